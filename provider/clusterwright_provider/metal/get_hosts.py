"""Tells the program what Ironic shows of a cluster's hosts. The program plans by that, as the state can be outdated."""

from contextlib import suppress

from clusterwright.metal.contract import Disk, HostInIronic, HostsArguments, HostsReply
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Ironic, ironic_at
from clusterwright_provider.metal.nodes import RUNNING, Node, read_disks
from clusterwright_provider.metal.survey import nodes_of_cluster


def get_hosts(arguments: HostsArguments) -> HostsReply:
    ironic = ironic_at(arguments["ironic"])
    hosts = {
        node.mark["host"]: HostInIronic(
            deployment=node.deployment,
            running=node.state in RUNNING,
            used=node.is_deployed or node.owes_wipe,
            history=node.history,
            disks=_disks_of(ironic, node),
        )
        for node in nodes_of_cluster(ironic, arguments["clusterId"])
    }
    return HostsReply(hosts=hosts)


def _disks_of(ironic: Ironic, node: Node) -> list[Disk]:
    """Only a rebuild needs the disks, and it is refused without them. So a failure here must not stop other edits."""
    if node.is_deployed or node.history.get("keepsData"):
        with suppress(NotYet, Failure):
            return read_disks(ironic, node.id)
    return []
