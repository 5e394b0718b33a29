"""Lists and releases one cluster's nodes in Ironic, for the guards and for `audit`. Neither ever wipes a disk."""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import partial

from clusterwright.metal import marks
from clusterwright.metal.contract import HostOutputs
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Ironic, ironic_at
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.nodes import mark_with
from clusterwright_provider.metal.outages import Outage, Unavailable
from clusterwright_provider.metal.pacing import AtWork
from clusterwright_provider.metal.removal import Removal
from clusterwright_provider.metal.survey import nodes_of_cluster, survey_of
from clusterwright_provider.ownership.audit import Found, Unread
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused, receipt_for


class MetalCloud:
    layers: tuple[str, ...] = marks.LAYERS
    names_own_blockers = True

    def __init__(self, url: str, cluster_id: str) -> None:
        self.cluster_id, self.region, self._ironic = cluster_id, url, ironic_at(url)
        self.receipts = _Receipts(self._ironic, cluster_id)
        self._removals: dict[str, Removal] = {}
        self._outages: dict[str, Outage] = defaultdict(Outage)
        self._last_work = float("-inf")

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
            for node in nodes_of_cluster(self._ironic, self.cluster_id)
        ]

    survey = marked

    def remove(self, target: CloudObject) -> list[str]:
        # No state has this host, so we know only what its node showed. Without `cleaning`, nothing is wiped.
        state = HostOutputs(
            ironic=self._ironic.url,
            clusterId=self.cluster_id,
            host=target.slot.partition("/")[2],
            bootMac=target.key,
            nodeId=target.parent,
            onDisk={},
            confirmed=False,
            disks=[],
            ready=False,
        )
        removal = self._removals.setdefault(target.key, Removal(self._ironic, Host.of(state), state))
        try:
            removal.advance()
        except NotYet as cause:
            if isinstance(cause, AtWork):
                self._last_work = time.monotonic()
            is_hopeless = self._outages[target.key].has_lasted_too_long(cause, self._last_work)
            if isinstance(cause, Unavailable):
                raise Refused(f"it needs {cause}. {cause.advice}", may_pass=not is_hopeless) from None
            return []
        except Failure as failure:
            raise Refused(str(failure), may_pass=False) from None
        return self._removals.pop(target.key).warnings


class _Receipts:
    """A host's receipt is a flag in its node's mark, so it disappears with the mark and never needs removing."""

    def __init__(self, ironic: Ironic, cluster_id: str) -> None:
        self._ironic, self._cluster_id = ironic, cluster_id

    def read(self) -> frozenset[str]:
        nodes = nodes_of_cluster(self._ironic, self._cluster_id)
        return frozenset(receipt_for(node.mark["bootMac"]) for node in nodes if node.mark.get("recorded"))

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None:
        for node in nodes_of_cluster(self._ironic, self._cluster_id) if digests else ():
            # Ironic accepts no change to a node that is between states. The resource of such a host is about to be
            # updated, and that update writes the receipt.
            if receipt_for(node.mark["bootMac"]) in digests and not node.mark.get("recorded") and node.is_at_rest:
                changes = [mark_with("recorded", True)]
                self._ironic.poll_briefly(partial(self._ironic.call, "PATCH", f"/nodes/{node.id}", changes))

    replace = add


def cluster_ids_in(url: str) -> set[str]:
    ironic = ironic_at(url)
    survey = ironic.poll_briefly(lambda: survey_of(ironic))
    return {node.mark["clusterId"] for node in survey.nodes.values() if node.mark}


def find_on_metal(url: str, cluster_id: str | None) -> tuple[list[Found], Unread]:
    clouds = [MetalCloud(url, found) for found in sorted(cluster_ids_in(url)) if cluster_id in (None, found)]
    return [Found("metal", cloud, cloud.survey()) for cloud in clouds], {}
