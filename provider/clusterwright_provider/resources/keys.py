"""The cluster's certificate authorities, and the admin's kubeconfig that they sign."""

from datetime import UTC, datetime

from clusterwright.boot import pki
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Errand, Resource, Values, require
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import open_cloud
from clusterwright_provider.ownership.objects import CloudObject, Owner
from clusterwright_provider.ownership.strays import RecordedKeys


class Pki(Resource):
    """Makes the authorities, once in a cluster's life."""

    secrets = ("files",)
    irreplaceable = "The cluster's certificate authorities cannot be replaced: every node and kubeconfig trusts them."

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "scope")
        if not olds and is_known(news["scope"]) and (machines := _machines_with_keys(news["scope"])):
            raise Failure(
                f"The state has lost this cluster's certificate authorities, and new ones would lock out "
                f"{', '.join(map(str, machines))}. Nothing was changed. To keep the cluster, import a state that has "
                "them with `pulumi stack import`. To give it up, run `pulumi destroy`, and then "
                f"`clusterwright audit --id {news['scope']['clusterId']} --delete` for whatever that leaves."
            )
        return news

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        return news | ({"files": olds["files"]} if olds else {})

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        return news | {"files": olds.get("files") or pki.new_pki()}


def _machines_with_keys(scope: Values) -> list[CloudObject]:
    """A host gets a receipt even as a spare, so of a machine that can be adopted only its boot tells."""
    cloud = open_cloud(scope)
    machines = [i for i in cloud.marked() if i.is_machine and i.owner is Owner.OURS and not i.leaving]
    known = RecordedKeys(frozenset(), cloud.receipts.read() if machines else frozenset())
    return [item for item in machines if item.booted or (known.was_recorded(item) and not item.adoptable)]


class Kubeconfig(Errand):
    """Renews the admin's credential at half its life."""

    secrets = ("kubeconfig",)

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        require(news, "server", "work")
        return super().check(call, olds, news)

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        return super().diff(call, olds, news) + (["kubeconfig"] if _is_due(olds["kubeconfig"]) else [])

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        return news

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        work = self._work[call.urn]
        earlier = work.get("earlier", {})
        keeps = earlier.get("server") == news["server"] and not _is_due(earlier["kubeconfig"])
        text = earlier["kubeconfig"] if keeps else pki.admin_kubeconfig(work["files"], news["cluster"], news["server"])
        return news | {"kubeconfig": text}


def _is_due(kubeconfig: str) -> bool:
    return pki.past_half_life(kubeconfig, datetime.now(UTC))
