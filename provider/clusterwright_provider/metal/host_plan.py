"""Decides what `up` would do to a host. It does not call Ironic, and Diff, the preview and `up` itself all use it."""

from collections.abc import Iterable
from dataclasses import dataclass

from clusterwright.metal.contract import OnDisk
from clusterwright.metal.disk_history import DiskHistory
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.nodes import OFF, ON, RUNNING, Node
from clusterwright_provider.metal.task import BACK_TO_MANAGEABLE


def next_request(host: Host, node: Node, history: DiskHistory) -> str:
    """Returns the provision or power target to request next, or an empty text if the node is as the program wants.

    The node must be ours, at rest, and confirmed to be this host's.
    """
    wanted = bool(host.deployment)
    if node.state in RUNNING and wanted and host.matches(node.on_disk):
        return ON if (node.state, node["power_state"]) == ("active", OFF) else ""
    if wanted and (node.state in RUNNING or (node.state == "deploy failed" and history.keeps_data)):
        return "rebuild"  # it writes the root disk, and cleans nothing
    if node.is_deployed:
        return "deleted"
    if not wanted and history.held_keys and host.erases and not node.on_disk:
        return "clean" if node.state == "manageable" else "manage"
    if node.state == "available":
        return "active" if wanted else ""
    if not (wanted or node.on_disk or (node.owes_wipe and host.erases)):
        return ""
    if node.state in BACK_TO_MANAGEABLE:
        return "manage"
    if node.on_disk:
        return "adopt"  # `provide` would wipe a running host
    is_inspected = node["inspection_finished_at"] or node["inspect_interface"] == "no-inspect"
    return "inspect" if host.inspect and node.is_enrolled_by_us and not is_inspected else "provide"


@dataclass(frozen=True)
class HostPlan:
    adopts: bool  # Ironic has lost its record of the running host, and takes the host back without a restart
    wipes: bool  # every disk is wiped
    writes: bool  # the image is written
    rebuilds: bool  # the image is written to the same disk as before, and the other disks are kept
    erases_fully: bool


def plan_for_host(host: Host, node: Node | None, recorded: OnDisk, history: DiskHistory) -> HostPlan:
    """`node` is ours, free to claim, or missing. `recorded` is what the state says is on the disk."""
    is_ours, is_clean = bool(node and node.belongs_to(host.cluster_id)), bool(node and node.state == "available")
    on_disk: OnDisk = node.deployment if node and is_ours else {} if is_clean else recorded
    writes = bool(host.deployment) and not host.matches(on_disk)
    is_half_removed = bool(node and is_ours and (node.owes_wipe or node.state == "error"))
    rebuilds = writes and not is_half_removed and bool(on_disk or history.keeps_data)
    is_damaged = is_half_removed or bool(node and is_ours and node.state == "deploy failed")
    clears = not (is_clean or rebuilds) and (is_damaged or not host.matches(on_disk))
    erases_fully = host.erases and history.held_keys and not host.deployment
    adopts = bool(on_disk) and not (node and is_ours and (node.state in RUNNING or not node.on_disk))
    return HostPlan(adopts, (clears and host.erases) or erases_fully, writes, rebuilds, erases_fully)


def danger_to_cluster(host: Host, node: Node | None, recorded: OnDisk, cluster: Iterable[Node]) -> str:
    """Returns an error if deploying this control plane would initialise a second cluster, or find none to join.

    Returns an empty text if it is safe, or if the host is no control plane.
    """
    if not (role := host.deployment.get("role")):
        return ""
    on_disk = node.deployment if node and node.belongs_to(host.cluster_id) else {}
    others = {other.mark["host"]: other.deployment.get("role") for other in cluster if other.mark["host"] != host.name}
    founder = next((name for name, their_role in others.items() if their_role == "founder"), "")
    writes = plan_for_host(host, node, recorded, DiskHistory()).writes
    if role == "founder" and founder:
        return (
            f"An interrupted run chose {founder} to initialise this cluster. "
            "Keep it in controlPlane.hosts, or run `pulumi destroy`."
        )
    if role == "founder" and on_disk and not writes and on_disk["role"] != role:
        return (
            f"{host.name} was deployed to join a cluster that no host has initialised. "
            "List another host first in controlPlane.hosts."
        )
    if writes and on_disk.get("role") == "founder" and role == "founder":
        return (
            f"{host.name} has initialised this cluster with other settings. Change them back, or run `pulumi destroy`."
        )
    if writes and (recorded.get("role") or on_disk.get("role")) and role != "founder" and not any(others.values()):
        return (
            f"{host.name} would be deployed again, and no other control plane is left for it to join. "
            "Set `backup.restore: {snapshot: latest}`. Without backups, run `pulumi destroy`, then `pulumi up`."
        )
    return ""
