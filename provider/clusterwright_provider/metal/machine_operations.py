"""What a wait or a restore needs from Ironic. In a roll, a host's own resource wipes or rebuilds it."""

from collections.abc import Collection

from clusterwright.contract.ownership import Scope
from clusterwright_provider.base.progress import Failure, NotYet, Progress
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations
from clusterwright_provider.metal.api import Rejected, ironic_at
from clusterwright_provider.metal.nodes import FIELDS, OFF, RUNNING, Node, read_node
from clusterwright_provider.metal.survey import nodes_of_cluster

_FENCE_SECONDS = 30 * 60
_BY_HAND = (
    "A restore must know that it is off. Repair its BMC. Or cut its power yourself, say so with "
    "`baremetal node maintenance set --reason fenced {node}`, name another host in its place, and remove it from "
    "metal.hosts. Then run `pulumi up` again."
)


class MetalMachineOperations(MachineOperations):
    def __init__(self, scope: Scope, progress: Progress) -> None:
        self._ironic, self._cluster_id, self._progress = ironic_at(scope["ironic"]), scope["clusterId"], progress

    def halted(self, machines: Collection[Machine]) -> dict[Machine, str]:
        """A host that Ironic has lost, or whose BMC does not answer, may well be running."""
        nodes = [Node(fields) for fields in self._ironic.pages("nodes", f"fields={FIELDS}")]
        ours = {node.mark["host"]: node for node in nodes if node.belongs_to(self._cluster_id) and not node.is_busy}
        states = {machine: _halted_state(ours[machine.name]) for machine in machines if machine.name in ours}
        return {machine: state for machine, state in states.items() if state}

    def running_control_planes(self) -> list[str]:
        return [node.mark["host"] for node in self._control_planes() if not _is_fenced(node)]

    def require_fenceable(self, machines: Collection[Machine]) -> None:
        claimed = {node.mark["host"] for node in nodes_of_cluster(self._ironic, self._cluster_id)}
        if lost := [machine.name for machine in machines if machine.id and machine.name not in claimed]:
            raise Failure(
                f"Ironic has lost the node of {', '.join(lost)}, so a restore cannot power it off. Nothing was "
                "stopped. Run `pulumi up` without backup.restore, which enrols the host again, and then restore."
            )

    def fence(self, machines: Collection[Machine], slots: Collection[str]) -> None:
        for node in self._control_planes():
            self._power_off(node.id, node.mark["host"])

    def _control_planes(self) -> list[Node]:
        nodes = nodes_of_cluster(self._ironic, self._cluster_id)
        return [node for node in nodes if node.deployment.get("role") and not node.is_taken_over]

    def _power_off(self, node_id: str, host: str) -> None:
        """It asks even for a host that Ironic shows as off, because Ironic may not have heard from the BMC of late."""
        was_asked = False

        def attempt() -> None:
            nonlocal was_asked
            node = read_node(self._ironic, node_id)
            if node is None or _is_fenced_by_hand(node):
                return
            if not (node.is_busy or was_asked):
                try:
                    self._ironic.call("PUT", f"/nodes/{node_id}/states/power", {"target": OFF})
                except Rejected as refusal:
                    raise Failure(f"{host}: {refusal}. {_BY_HAND.format(node=node_id)}") from None
                was_asked = True
            elif not node.is_busy:
                if node["power_state"] == OFF and not node["last_error"]:
                    return
                raise Failure(f"{host} did not power off ({node['last_error']}). {_BY_HAND.format(node=node_id)}")
            raise NotYet(f"{host} to power off")

        self._ironic.poll_until(attempt, self._progress, _FENCE_SECONDS)
        self._progress.note(f"fenced {host}")


def _halted_state(node: Node) -> str:
    if node.state not in RUNNING and not node.on_disk:
        return f"is in Ironic's state `{node.state}`" + (f" ({node['last_error']})" if node["last_error"] else "")
    return "is powered off, says Ironic" if node["power_state"] == OFF else ""


def _is_fenced_by_hand(node: Node) -> bool:
    """Maintenance alone says nothing of the power, so the reason must."""
    return bool(node["maintenance"] and node["maintenance_reason"] == "fenced")


def _is_fenced(node: Node) -> bool:
    return node["power_state"] == OFF or _is_fenced_by_hand(node)
