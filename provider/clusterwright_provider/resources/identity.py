"""The cluster's random id, which every object that it owns carries."""

from typing import cast

from clusterwright.contract.ownership import IDENTITY, IdentityInputs, IdentityOutputs, IdentityWork, Scope
from clusterwright.layout.names import new_cluster_id
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Resource, changed_keys
from clusterwright_provider.base.unknown import UNKNOWN, is_known
from clusterwright_provider.clouds.backends import backend_of, open_cloud
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner

_LABELS = {"ironic": "URL of Ironic, from metal.ironic.url or OS_ENDPOINT,"}


class Identity(Resource[IdentityInputs, IdentityOutputs, IdentityWork]):
    contract = IDENTITY
    irreplaceable = "The cluster's identity cannot be replaced: everything that it owns carries its id."

    def check(self, call: Call[IdentityWork], olds: IdentityInputs | None, news: IdentityInputs) -> IdentityInputs:
        account = backend_of(news["cloud"]).account(news["region"])
        if news["expectedAccount"] not in ("", account):
            raise Failure(
                f"aws.accountId is {news['expectedAccount']}, but these credentials are for account {account}. "
                "Switch credentials, or correct aws.accountId."
            )
        if (earlier := call.work.get("earlierScope")) and (left := _owned(open_cloud(earlier))):
            raise Failure(
                f"The state has lost the identity of cluster {earlier['clusterId']}, which still has {left[0]}"
                f"{f' and {len(left) - 1} more' if len(left) > 1 else ''}. Nothing was changed. To keep the cluster, "
                "import a state that has it with `pulumi stack import`. To give it up, run "
                f"`clusterwright audit --id {earlier['clusterId']} --delete`."
            )
        return {**news, "account": account}

    def diff(self, call: Call[IdentityWork], olds: IdentityOutputs, news: IdentityInputs) -> list[str]:
        # Under `destroy --target` of a look-up, the engine asks in this way whether the identity must be deleted too.
        if news.get("where") == UNKNOWN:
            return []
        was, now = _location(olds), _location(news)
        for key in was:
            if is_known(now.get(key)) and was[key] != now.get(key):
                change = f"{_LABELS.get(key, key)} cannot change from {was[key] or 'none'} to {now.get(key) or 'none'}"
                raise Failure(f"The {change}. Change it back, or make a new cluster instead.")
        backend_of(olds["cloud"]).check_account(olds["scope"])
        return changed_keys(olds, news)

    def apply(self, call: Call[IdentityWork], olds: IdentityOutputs | None, news: IdentityInputs) -> IdentityOutputs:
        if olds:
            return {**olds, **news}
        cluster_id = new_cluster_id()
        scope = cast(Scope, _location(news) | {"account": news["account"], "clusterId": cluster_id})
        return {**news, "clusterId": cluster_id, "scope": scope}

    def read(self, call: Call[IdentityWork], state: IdentityOutputs) -> IdentityOutputs:
        backend_of(state["cloud"]).check_account(state["scope"])
        return state

    def delete(self, call: Call[IdentityWork], state: IdentityOutputs) -> None:
        cloud = open_cloud(state["scope"])
        if left := _owned(cloud):
            raise Failure(
                f"The cluster's id is still on {', '.join(map(str, left))}. "
                f"Remove that with `clusterwright audit --id {cloud.cluster_id} --delete`, then run this again."
            )
        cloud.receipts.replace((), {})


def _owned(cloud: Cloud) -> list[CloudObject]:
    return [item for item in cloud.marked() if item.owner is Owner.OURS and not item.leaving]


def _location(inputs: IdentityInputs) -> dict[str, object]:
    """Returns where the guards look. It can never change, or they would lose sight of the cluster's objects."""
    return {"cloud": inputs["cloud"], "region": inputs["region"], **inputs.get("where", {})}
