"""Tells the program what Ironic shows of a cluster's hosts. The program plans by that, as the state can be outdated."""

from clusterwright.metal.contract import HostInIronic, HostsArguments, HostsReply
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Body, Ironic, ironic_at
from clusterwright_provider.metal.nodes import RUNNING, Node, disks_in, macs_in, read_inventory
from clusterwright_provider.metal.survey import nodes_of_cluster


def get_hosts(arguments: HostsArguments) -> HostsReply:
    ironic = ironic_at(arguments["ironic"])
    nodes = nodes_of_cluster(ironic, arguments["clusterId"])
    return HostsReply(hosts={node.mark["host"]: _described(ironic, node) for node in nodes})


def _described(ironic: Ironic, node: Node) -> HostInIronic:
    inventory, error = _inventory_of(ironic, node)
    return HostInIronic(
        deployment=node.deployment,
        running=node.state in RUNNING,
        used=node.is_deployed or node.owes_wipe,
        history=node.history,
        disks=disks_in(inventory),
        macs=macs_in(inventory),
        disksError=error,
    )


def _inventory_of(ironic: Ironic, node: Node) -> tuple[Body, str]:
    """Returns the inventory and any refusal. Only a rebuild needs it, so a failure must not stop other edits."""
    if not (node.is_deployed or node.history.get("keepsData")):
        return {}, ""
    try:
        return read_inventory(ironic, node.id), ""
    except NotYet:
        return {}, ""
    except Failure as failure:
        return {}, str(failure)
