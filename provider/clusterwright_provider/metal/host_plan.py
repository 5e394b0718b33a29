"""What `up` would do to a host. Pure: Diff, preview and the work itself all go by it."""

from collections.abc import Iterable
from dataclasses import dataclass

from clusterwright.metal.disk_history import DiskHistory
from clusterwright_provider.metal.api import Body
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.nodes import OFF, ON, RUNNING, Node
from clusterwright_provider.metal.task import BACK_TO_MANAGEABLE


def next_request(host: Host, node: Node, history: DiskHistory) -> str:
    """For a node of ours that is at rest and known to be this host. Empty when it is as wanted."""
    wanted = bool(host.deployment)
    if node.state in RUNNING and wanted and host.is_content_with(node.on_disk):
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
    is_known = node["inspection_finished_at"] or node["inspect_interface"] == "no-inspect"
    return "inspect" if host.inspect and node.is_enrolled_by_us and not is_known else "provide"


@dataclass(frozen=True)
class HostPlan:
    adopts: bool
    wipes: bool
    writes: bool
    rebuilds: bool  # it writes the same disk as before, and keeps the others
    erases_fully: bool


def plan_for_host(host: Host, node: Node | None, recorded: Body, history: DiskHistory) -> HostPlan:
    """`node` is ours, free to claim, or missing. `recorded` is what state says is on the disk."""
    is_ours, is_clean = bool(node and node.is_of(host.cluster_id)), bool(node and node.state == "available")
    held = node.deployment if node and is_ours else {} if is_clean else recorded
    writes = bool(host.deployment) and not host.is_content_with(held)
    is_half_removed = bool(node and is_ours and (node.owes_wipe or node.state == "error"))
    rebuilds = writes and not is_half_removed and bool(held or history.keeps_data)
    is_spoilt = is_half_removed or bool(node and is_ours and node.state == "deploy failed")
    clears = not (is_clean or rebuilds) and (is_spoilt or not host.is_content_with(held))
    erases_fully = host.erases and history.held_keys and not host.deployment
    adopts = bool(held) and not (node and is_ours and (node.state in RUNNING or not node.on_disk))
    return HostPlan(adopts, (clears and host.erases) or erases_fully, writes, rebuilds, erases_fully)


def danger_to_cluster(host: Host, node: Node | None, recorded: Body, cluster: Iterable[Node]) -> str:
    """Why deploying this control plane would found a second cluster, or join none."""
    if not (role := host.deployment.get("role")):
        return ""
    held = node.deployment if node and node.is_of(host.cluster_id) else {}
    others = {other.mark["host"]: other.deployment.get("role") for other in cluster if other.mark["host"] != host.name}
    founder = next((name for name, their_role in others.items() if their_role == "founder"), "")
    writes = plan_for_host(host, node, recorded, DiskHistory()).writes
    if role == "founder" and founder:
        return f"An interrupted run made {founder} found this cluster. Keep it in controlPlane.hosts, or destroy."
    if role == "founder" and held and not writes and held["role"] != role:
        return f"{host.name} was deployed to join a cluster that no host has founded. List another host first."
    if writes and held.get("role") == "founder" and role == "founder":
        return f"{host.name} has founded this cluster with other settings. Change them back, or destroy."
    if writes and (recorded.get("role") or held.get("role")) and role != "founder" and not any(others.values()):
        return (
            f"{host.name} would be deployed again, and no other control plane is left for it to join. "
            "Run `pulumi destroy`, then `pulumi up`, and restore your workloads from a backup."
        )
    return ""
