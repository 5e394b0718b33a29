"""Refuses the replacement of a stock resource that a running cluster cannot do without.

The engine tells neither the program nor other plugins of `--replace` or a taint. But before it deletes a resource in
order to replace it, it asks each dependent whether it must go too, in a Diff where the dependent property is unknown.
An error in that Diff ends the run before anything is deleted or created.
"""

from clusterwright_provider.plugin import UNKNOWN
from clusterwright_provider.progress import Failure
from clusterwright_provider.resources.base import UNDO_REPLACEMENT, Call, Resource, Values


class Anchor(Resource):
    """Each input is a map of ids. The program may not know one of the ids, but it always gives the map."""

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        if news.get("infrastructure") == UNKNOWN:
            raise Failure(
                "This run would replace a part of the cluster that its machines are bound to: its network, a security "
                "group, a role, the load balancer or the AWS provider. That would take the cluster down, so make a new "
                f"cluster in another stack instead. {UNDO_REPLACEMENT}"
            )
        if news.get("controlPlanes") == UNKNOWN:
            raise Failure(
                "This run would replace a control plane outside a roll, which could lose etcd. Raise that machine's "
                f"number under controlPlane.replace instead. {UNDO_REPLACEMENT}"
            )
        return super().diff(call, olds, news)
