"""A snapshot of all of Ironic's nodes, ports and drivers, which is read once and shared by many hosts."""

import threading
import time
from dataclasses import dataclass

from clusterwright.spec.bmc_address import BmcAddress
from clusterwright_provider.metal.api import Body, Ironic
from clusterwright_provider.metal.nodes import FIELDS, Node

_USABLE_SECONDS = 30


@dataclass(frozen=True)
class Survey:
    nodes: dict[str, Node]  # by id
    holders: dict[str, Node]  # by the MAC of each of their ports
    by_bmc_host: dict[str, list[Node]]
    drivers: dict[str, Body]
    newest_version: int | None  # the minor number of Ironic's newest API version, unless a proxy hides it
    taken_at: float

    def of_cluster(self, cluster_id: str) -> list[Node]:
        return [node for node in self.nodes.values() if node.belongs_to(cluster_id)]


_latest: dict[str, Survey] = {}
_lock = threading.Lock()


def survey_of(ironic: Ironic, *, fresh: bool = False) -> Survey:
    """Returns a survey that may be up to 30 seconds old. Give `fresh` if a change will be made on the basis of it."""
    with _lock:
        known = _latest.get(ironic.url)
        if fresh or known is None or time.monotonic() - known.taken_at > _USABLE_SECONDS:
            known = _latest[ironic.url] = _take(ironic)
        return known


def nodes_of_cluster(ironic: Ironic, cluster_id: str) -> list[Node]:
    """Returns the nodes that carry the cluster's mark, from a fresh survey."""
    return ironic.poll_briefly(lambda: survey_of(ironic, fresh=True)).of_cluster(cluster_id)


def _take(ironic: Ironic) -> Survey:
    nodes = {fields["uuid"]: Node(fields) for fields in ironic.pages("nodes", f"fields={FIELDS}")}
    ports = ironic.pages("ports", "fields=uuid,address,node_uuid")
    holders = {port["address"].lower(): nodes[port["node_uuid"]] for port in ports if port["node_uuid"] in nodes}
    by_bmc_host: dict[str, list[Node]] = {}
    for node in nodes.values():
        for address in BmcAddress.of_node(node["driver_info"] or {}):
            by_bmc_host.setdefault(address.host, []).append(node)
    drivers = {driver["name"]: driver for driver in ironic.pages("drivers", "detail=true")}
    return Survey(nodes, holders, by_bmc_host, drivers, ironic.newest_version, time.monotonic())
