"""Tells the program what Ironic shows of a cluster's hosts. The program plans by that, as the state can be outdated."""

from clusterwright.metal.contract import Disk, HostInIronic, HostsArguments, HostsReply
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Ironic, ironic_at
from clusterwright_provider.metal.nodes import RUNNING, Node, read_disks
from clusterwright_provider.metal.survey import nodes_of_cluster


def get_hosts(arguments: HostsArguments) -> HostsReply:
    ironic = ironic_at(arguments["ironic"])
    nodes = nodes_of_cluster(ironic, arguments["clusterId"])
    return HostsReply(hosts={node.mark["host"]: _described(ironic, node) for node in nodes})


def _described(ironic: Ironic, node: Node) -> HostInIronic:
    disks, error = _disks_of(ironic, node)
    return HostInIronic(
        deployment=node.deployment,
        running=node.state in RUNNING,
        used=node.is_deployed or node.owes_wipe,
        history=node.history,
        disks=disks,
        disksError=error,
    )


def _disks_of(ironic: Ironic, node: Node) -> tuple[list[Disk], str]:
    """Returns the disks and any refusal. Only a rebuild needs the disks, so a failure must not stop other edits."""
    if not (node.is_deployed or node.history.get("keepsData")):
        return [], ""
    try:
        return read_disks(ironic, node.id), ""
    except NotYet:
        return [], ""
    except Failure as failure:
        return [], str(failure)
