"""Refuses the replacement of a pulumi-aws resource that a running cluster cannot do without.

The engine tells neither the program nor other plugins about `--replace` or a taint. But before it deletes a resource in
order to replace it, it asks each dependent whether it must be replaced too. It asks with a Diff in which the dependent
property is unknown. An error in that Diff ends the run before anything is deleted or created. `destroy --target` asks
the same question, and we cannot tell the two apart, so that is refused too.
"""

from clusterwright.aws.contract import ANCHOR, AnchorValues
from clusterwright.contract.base import NoWork
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, Resource
from clusterwright_provider.base.unknown import UNKNOWN


class Anchor(Resource[AnchorValues, AnchorValues, NoWork]):
    """The program always gives both maps, even if an id in one is unknown. So only the engine makes a map unknown."""

    contract = ANCHOR

    def diff(self, call: Call[NoWork], olds: AnchorValues, news: AnchorValues) -> list[str]:
        remedy = (
            f"{UNDO_REPLACEMENT} To delete it for good with `destroy --target`, "
            f"first run `pulumi destroy --target-dependents --target '{call.urn}'`."
        )
        if news.get("infrastructure") == UNKNOWN:
            raise Failure(
                "This run would replace or delete a part of the cluster that its machines are bound to: its network, a "
                f"security group, a role, the load balancer or the AWS provider. That would take it down. {remedy}"
            )
        if news.get("controlPlanes") == UNKNOWN:
            raise Failure(
                "This run would replace or delete a control plane outside a roll, which could lose etcd. Raise that "
                f"machine's number under controlPlane.replace instead. {remedy}"
            )
        return super().diff(call, olds, news)
