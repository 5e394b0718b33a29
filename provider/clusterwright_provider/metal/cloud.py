"""One cluster's nodes in Ironic, for guards and audit. Neither ever wipes a disk."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial

from clusterwright.metal import marks
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.metal.api import Body, Ironic, Waiting, ironic_at
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.nodes import RUNNING, Node, mark_with, read_disks
from clusterwright_provider.metal.removal import Removal
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.ownership.audit import Found, Unread
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused, receipt_for


class MetalCloud:
    layers: tuple[str, ...] = marks.LAYERS
    names_own_blockers = True

    def __init__(self, url: str, cluster_id: str) -> None:
        self.cluster_id, self.region, self._ironic = cluster_id, url, ironic_at(url)
        self.receipts = _Receipts(self._ironic, cluster_id)
        self._removals: dict[str, Removal] = {}

    def marked(self) -> list[CloudObject]:
        return [
            CloudObject(
                "host",
                node.mark["bootMac"],
                Owner.OURS,
                slot=marks.slot(node.mark["host"]),
                layer=0,
                parent=node.id,
                note=f"{node.mark['host']}, {node.state}" + ("" if node.is_enrolled_by_us else f", claimed {node}"),
                cluster_name=node.mark.get("clusterName", ""),
                is_machine=True,
                booted=bool(node.deployment),
                adoptable=True,
            )
            for node in _nodes_of(self._ironic, self.cluster_id)
        ]

    survey = marked

    def remove(self, target: CloudObject) -> list[str]:
        host = Host(self.cluster_id, target.slot.partition("/")[2], target.key)
        removal = self._removals.setdefault(target.key, Removal(self._ironic, host, {"nodeId": target.parent}))
        try:
            removal.advance()
        except Waiting:
            return []
        except Failure as failure:
            raise Refused(str(failure), may_pass=False) from None
        return self._removals.pop(target.key).remarks


class _Receipts:
    """Each is part of its node's mark, and goes with that."""

    def __init__(self, ironic: Ironic, cluster_id: str) -> None:
        self._ironic, self._cluster_id = ironic, cluster_id

    def read(self) -> frozenset[str]:
        nodes = _nodes_of(self._ironic, self._cluster_id)
        return frozenset(receipt_for(node.mark["bootMac"]) for node in nodes if node.mark.get("recorded"))

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        for node in _nodes_of(self._ironic, self._cluster_id) if digests else ():
            # One that is under way takes no change. Its resource is about to be updated, and writes the receipt.
            if receipt_for(node.mark["bootMac"]) in digests and not node.mark.get("recorded") and node.is_at_rest:
                changes = [mark_with("recorded", True)]
                self._ironic.briefly(partial(self._ironic.call, "PATCH", f"/nodes/{node.id}", changes))

    replace = add


def _nodes_of(ironic: Ironic, cluster_id: str) -> list[Node]:
    return ironic.briefly(lambda: survey_of(ironic, fresh=True)).of_cluster(cluster_id)


def cluster_ids_in(url: str) -> set[str]:
    ironic = ironic_at(url)
    return {node.mark["clusterId"] for node in ironic.briefly(lambda: survey_of(ironic)).nodes.values() if node.mark}


def hosts_of(url: str, cluster_id: str) -> dict[str, dict[str, object]]:
    """For the program, which plans by what Ironic shows."""
    ironic = ironic_at(url)
    return {
        node.mark["host"]: {
            "deployment": node.deployment,
            "running": node.state in RUNNING,
            "used": node.is_deployed or node.owes_wipe,
            "history": node.history,
            "disks": _disks_of(ironic, node),
        }
        for node in _nodes_of(ironic, cluster_id)
    }


def _disks_of(ironic: Ironic, node: Node) -> list[Body]:
    """They matter only to a rebuild, which is refused without them. So a failure here must not stop other edits."""
    if node.is_deployed or node.history.get("keepsData"):
        with suppress(Waiting, Failure):
            return read_disks(ironic, node.id)
    return []


def find_on_metal(url: str, cluster_id: str | None) -> tuple[list[Found], Unread]:
    clouds = [MetalCloud(url, found) for found in sorted(cluster_ids_in(url)) if cluster_id in (None, found)]
    return [Found("metal", cloud, cloud.survey()) for cloud in clouds], {}
