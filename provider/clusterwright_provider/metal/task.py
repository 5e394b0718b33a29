"""The code that provisioning a host and removing it share.

Each step starts from what Ironic shows, and never assumes that the step before it worked. So a run can resume from
wherever an earlier run was killed.
"""

from abc import ABC, abstractmethod
from dataclasses import replace

from clusterwright.metal.contract import HostOutputs, OnDisk
from clusterwright.metal.disk_history import DiskHistory
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Body, Denied, Ironic, Rejected, shortened
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.erasing import FULL_ERASE, has_been_erased, note_of_erase, retirement
from clusterwright_provider.metal.node_network import network_changes
from clusterwright_provider.metal.nodes import (
    OFF,
    ON,
    OUR_MAINTENANCE,
    Node,
    macs_in,
    mark_with,
    read_holder,
    read_inventory,
    read_node,
    set_to,
)
from clusterwright_provider.metal.pacing import AtWork, Erasing
from clusterwright_provider.metal.probe import PowerProbe
from clusterwright_provider.metal.survey import survey_of

# Ironic accepts each of these requests at once. If the work then fails, the node ends in one of these states.
_FAILURE_STATES = {
    "manage": ("enroll",),
    "inspect": ("inspect failed",),
    "adopt": ("adopt failed",),
    "provide": ("clean failed",),
    "active": ("deploy failed",),
    "rebuild": ("deploy failed",),
    "clean": ("clean failed",),
    "deleted": ("error", "clean failed"),
}
# From these states, the request `manage` takes a node to `manageable`.
BACK_TO_MANAGEABLE = ("enroll", "inspect failed", "adopt failed", "clean failed")


class Task(ABC):
    def __init__(self, ironic: Ironic, host: Host, state: HostOutputs | None, *, is_leaving: bool) -> None:
        """`state` is None for a new host. `is_leaving` says that the host must end up with no image."""
        self.host, self.history = host, DiskHistory.of_state(state)
        self.on_disk = state["onDisk"] if state else OnDisk()
        self.node_id = state["nodeId"] if state else ""
        self.node: Node | None = None  # the node as we last read it, or None if it was missing or not ours
        self.warnings: list[str] = []
        self._ironic, self._probe, self._is_leaving = ironic, PowerProbe(ironic, host), is_leaving
        self._protects_keys = is_leaving and host.erases
        self._has_port = self._inspected = self._old_probe_is_gone = False
        self._last_request = ""
        self._rejections: set[str] = set()

    @abstractmethod
    def _step(self) -> bool:
        """Takes at most one action. Returns True when nothing is left to do."""

    def advance(self) -> None:
        """Takes steps until the task is done. Raises NotYet if it has to wait, and can then be called again."""
        try:
            while not self._step():
                pass
        except Denied as denial:
            raise Failure(f"{self.host.name}: {denial}") from None
        except Rejected as rejection:
            # The node may have changed since we read it, so a refusal is final only when we get it a second time.
            if rejection.status == 403 or str(rejection) in self._rejections:
                raise Failure(f"{self.host.name}: {rejection}. Fix that, and run the command again.") from None
            self._rejections.add(str(rejection))
            raise NotYet(f"{self.host.name} to be read again") from None

    def _find_node(self) -> Node | None:
        """Returns the node that has the host's port, whoever owns it. If our node lacks its port, that is created."""
        host, ironic = self.host, self._ironic
        node = read_node(ironic, self.node_id) if self._has_port else None
        if node is None:
            node = read_holder(ironic, host.mac)
            for candidate in {host.claim_id, self.node_id} - {"", node.id if node else ""}:
                if (portless := read_node(ironic, candidate)) and portless.belongs_to(host.cluster_id):
                    node = self._ensure_port(portless, node)
        self._has_port = bool(node and node.belongs_to(host.cluster_id))
        self.node = node if self._has_port else None
        if self.node:
            self.node_id, self.on_disk = self.node.id, self.node.on_disk
            self.history = self.history.updated(self.node.history)
            if self.node.is_enrolled_by_us and not self._old_probe_is_gone:
                self._probe.remove()
            self._old_probe_is_gone = True
        return node

    def _ensure_port(self, ours: Node, holder: Node | None) -> Node:
        if holder is None and ours.is_enrolled_by_us:
            self._ironic.call("POST", "/ports", {"node_uuid": ours.id, "address": self.host.mac})
        elif holder and ours.is_enrolled_by_us:  # someone else enrolled the host before we could create its port
            self._delete(ours)
            return holder
        return ours

    def _await_rest(self, node: Node) -> None:
        if node.is_held_by_operator and node.state.endswith(("wait", "wait call-back")):
            raise self._maintenance_failure(node)  # Ironic does not continue while a node is in maintenance
        if node.mark.get("eraseAfter") and node.state in ("cleaning", "clean wait") and not node["maintenance"]:
            raise Erasing(f"the full erase of {self.host.name}, which has been a control plane")
        if node.is_busy:
            raise AtWork(f"{self.host.name} ({node['target_power_state'] or node.state})")

    def _maintenance_failure(self, node: Node) -> Failure:
        return Failure(
            f"An operator has put {node} ({self.host.name}) in maintenance "
            f"({shortened(node['maintenance_reason'] or 'no reason given')}), so it is left alone. "
            f"When they are done, run `baremetal node maintenance unset {node.id}`, then run this command again."
        )

    def _failed_request(self, node: Node) -> str:
        """Returns the last request if it has failed, and otherwise an empty text. Each failure is returned once."""
        sent, self._last_request = self._last_request, ""
        if sent in (ON, OFF):
            return sent if node["last_error"] or node["power_state"] != sent else ""
        return sent if node.state in _FAILURE_STATES.get(sent, ()) else ""

    def _cause(self, node: Node) -> str:
        """Returns Ironic's reason for the node's last failure.

        A power action clears `last_error`, and Ironic ends a failed deployment with a power action. So we fall back
        on the node's history.
        """
        if reason := node["last_error"]:
            return shortened(reason)
        try:
            history = self._ironic.call("GET", f"/nodes/{node.id}/history?detail=true")["history"]
        except (NotYet, Rejected):
            history = []
        return next((shortened(e["event"]) for e in reversed(history) if e["severity"] == "ERROR"), "no reason given")

    def _request(self, node: Node, target: str, **more: object) -> None:
        kind = "power" if target in (ON, OFF) else "provision"
        self._ironic.call("PUT", f"/nodes/{node.id}/states/{kind}", {"target": target, **more})
        self._last_request, self._inspected = target, self._inspected or target == "inspect"

    def _request_start(self, node: Node, target: str, *changes: Body, **more: object) -> None:
        """Sends a request that powers the host on. The mark records that first, because the run may be killed."""
        if target == "clean":
            changes, more = (note_of_erase(node),), {"clean_steps": FULL_ERASE}
        if changes or not node.mark.get("started"):
            self._patch(node, mark_with("started", True), *changes)
        self._request(node, target, **more)

    def _patch(self, node: Node, *changes: Body) -> None:
        self._ironic.call("PATCH", f"/nodes/{node.id}", changes)

    def _changes_before_cleaning(self, node: Node) -> list[Body]:
        """Returns the changes that the node needs before any request that could clean its disks."""
        if node.mark.get("eraseAfter"):
            return self._record_of_erase(node)
        changes = [] if node["instance_uuid"] else [set_to("/instance_uuid", self.host.claim_id)]
        history = replace(self.history, keeps_data=False) if self._is_leaving and not node.is_deployed else self.history
        # If Ironic loses a node during a rebuild, the new node has to go through `provide`, which must wipe nothing.
        keeps_data = history.keeps_data and node.state == "manageable" and not node.owes_wipe
        if node["automated_clean"] != (cleans := self.host.erases and not keeps_data):
            changes.append(set_to("/automated_clean", cleans))
        if node.owes_wipe != bool(node.mark.get("wipeOwed")):
            changes.append(mark_with("wipeOwed", node.owes_wipe))
        if history != DiskHistory().updated(node.mark.get("history", {})):
            changes.append(mark_with("history", history.record()))
        changes += network_changes(self.host, node)
        return changes + retirement(node, holds_keys=self._protects_keys and history.held_keys)

    def _record_of_erase(self, node: Node) -> list[Body]:
        ended = [mark_with("eraseAfter", "")]
        if not has_been_erased(self._ironic, node):
            return ended
        blank = [set_to("/instance_info", {}), mark_with("history", DiskHistory().record())]
        return [*ended, *blank, mark_with("wipeOwed", False), mark_with("erased", True)]

    def _enrol(self, *, recorded: bool) -> None:
        driver = survey_of(self._ironic).drivers[self.host.address.driver]
        self._ironic.call("POST", "/nodes", self.host.enrolment(driver, self.on_disk, self.history, recorded=recorded))
        self._inspected = False

    def _confirm_bmc_step(self, node: Node) -> str:
        """Takes one step towards confirming that the BMC is this host's. Returns the reason if that has failed."""
        host = self.host
        if node.state in BACK_TO_MANAGEABLE:
            self._request(node, "manage")
            return ""
        if host.inspect and node.inspects_through_bmc:
            if not self._inspected:
                self._request(node, "inspect")
                return ""
            if not (macs := macs_in(read_inventory(self._ironic, node.id))):
                return f"Inspection of {host.bmc} gave Ironic no MAC, so nothing shows that this BMC is {host.name}'s"
            if host.mac not in macs:
                return (
                    f"The BMC {host.bmc} belongs to a machine with {', '.join(macs)}, and not {host.name}'s {host.mac}"
                )
        self._patch(node, mark_with("confirmed", True))
        return ""

    def _end_maintenance(self, node: Node) -> None:
        self._ironic.call("DELETE", f"/nodes/{node.id}/maintenance")

    def _delete(self, node: Node) -> None:
        """Ironic deletes a node that is in maintenance whatever its state, and leaves the host as it is."""
        if not node["maintenance"]:
            self._ironic.call("PUT", f"/nodes/{node.id}/maintenance", {"reason": OUR_MAINTENANCE})
        self._ironic.call("DELETE", f"/nodes/{node.id}")
        self._has_port = False
