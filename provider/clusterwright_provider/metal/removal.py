"""Removes a host from the cluster.

The host is undeployed, erased and powered off. Its node is then deleted, or released if someone else enrolled it.
"""

from clusterwright.metal.contract import HostOutputs
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.marks import MARK
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Ironic
from clusterwright_provider.metal.claims import obstacle_to_enrolling
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.erasing import retirement
from clusterwright_provider.metal.failures import with_advice
from clusterwright_provider.metal.nodes import OFF, ON, Node, set_to
from clusterwright_provider.metal.power_off import ATTEMPTS, NextAction, at_power_off
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.metal.task import Task

_UNMARK = {"op": "remove", "path": f"/extra/{MARK}"}
_NOT_WIPED = "was not wiped, so its disk may still hold the cluster's keys"


class Removal(Task):
    def __init__(self, ironic: Ironic, host: Host, state: HostOutputs) -> None:
        """The disks are wiped only if `host.erases` is set. It never is when a guard or `audit` removes a host."""
        super().__init__(ironic, host, state, is_leaving=True)
        # A guard or `audit` cannot erase the keys, but must still keep them from Ironic's other users.
        self._protects_keys = state.get("cleaning") != "none"
        # A BMC that was never confirmed as this host's may belong to a foreign machine, so we do not contact it again.
        self._was_confirmed = state["confirmed"]
        self._undeploy_failures = self._power_failures = 0
        self._last_cause = ""
        self._is_off = self._is_releasing = self._erase_has_failed = False
        self._warnings_by_topic: dict[str, str] = {}

    def _step(self) -> bool:
        node, delay = None, None
        try:
            if (node := self._find_node()) and self.node:
                if node.is_taken_over:
                    return self._hand_over(node)
                self._await_rest(node)
        except NotYet as waiting:
            delay = waiting
        if not delay and not self.node and (node or self._is_releasing):
            holds_our_data = node and (self.history.held_keys or (self.on_disk and node.state != "available"))
            if holds_our_data and not self._is_releasing:
                self._warn(
                    "power", f"may still be on, and hold the cluster's keys: {node} has lost the cluster's claim"
                )
            return self._finish()
        if not delay and node and self._undeploy_step(node):
            return False
        action = at_power_off(
            transient_error=delay is not None,
            node_in_ironic=node is not None,
            has_credentials=self.host.has_credentials,
            failures=self._power_failures,
        )
        if action is NextAction.RETRY:
            raise delay or AssertionError
        if node is None:
            return self._register_again() if action is NextAction.REGISTER_AGAIN else self._finish_without_node()
        if action is NextAction.DELETE_AND_WARN:
            self._warn("power", f"may still be on, as {ATTEMPTS} attempts to power it off failed: {self._last_cause}")
        elif not self._is_off and self._power_off_step(node):
            return False
        elif self._erase_has_failed:
            raise self._erase_failure(node)
        self._release_step(node)
        return False

    def _undeploy_step(self, node: Node) -> bool:
        """Takes one step towards an undeployed and wiped host. Returns False if no such step is left."""
        if node["protected"]:
            raise Failure(
                f"An operator has protected {node} ({self.host.name}), so it is left alone. "
                f"Run `baremetal node unset --protected {node.id}`, then run this command again."
            )
        if node.is_held_by_operator:
            raise self._maintenance_failure(node)
        self._count_outcome(node)
        if not node.mark.get("confirmed") or self._is_releasing:
            return False
        if node.mark.get("eraseAfter"):
            self._patch(node, *self._record_of_erase(node))
            return True
        is_deployed, held_keys = node.is_deployed, self.history.held_keys
        # If the node was enrolled again, only the state says that the host is still ours. That cannot justify a wipe.
        is_unproven = bool(node.on_disk) and not is_deployed
        may_wipe = self.host.erases and not is_unproven and (node["power_state"] != ON or self._is_ours_to_stop(node))
        if (is_deployed or is_unproven or held_keys) and not may_wipe:
            self._warn("disk", _NOT_WIPED)
        if not (is_deployed or (may_wipe and (held_keys or node.owes_wipe))):
            return False
        if changes := self._changes_before_cleaning(node):
            self._patch(node, *changes)
        elif self._undeploy_failures >= ATTEMPTS:
            self._warnings_by_topic.setdefault("disk", self._wipe_warning())
            self._erase_has_failed = may_wipe and held_keys
            return False
        elif node["maintenance"]:
            self._end_maintenance(node)
        elif is_deployed:
            self._request_start(node, "deleted")
        elif node.state == "manageable":
            self._request_start(node, "clean" if held_keys else "provide")
        else:
            self._request(node, "manage")
        return True

    def _is_ours_to_stop(self, node: Node) -> bool:
        return self.host.wipe_if_running or node.was_started_by_us

    def _erase_failure(self, node: Node) -> Failure:
        """The BMC has just powered the host off, so it works. We keep the host, because a later erase can succeed."""
        return Failure(
            f"{self.host.name} has been a control plane, and its disks still hold the cluster's keys: {ATTEMPTS} "
            f"attempts to erase them failed: {self._last_cause}. It is powered off, and {node} stays claimed and "
            "retired, so that Ironic gives it to nobody else. Repair or remove the disk, and run this again. To give "
            f"the host up unerased, run `baremetal node unset --extra {MARK} {node.id}` first."
        )

    def _wipe_warning(self) -> str:
        return f"may still hold the cluster's keys, as {ATTEMPTS} attempts to wipe it failed: {self._last_cause}"

    def _count_outcome(self, node: Node) -> None:
        """Notes how the last request ended. If it failed, raises NotYet, so that the next attempt follows a pause."""
        sent = self._last_request
        if not (failed := self._failed_request(node)):
            self._is_off = self._is_off or sent == OFF
            return
        self._last_cause = with_advice(self._cause(node))
        if failed in ("deleted", "provide", "clean"):
            self._undeploy_failures += 1
        else:
            self._power_failures += 1
            self._inspected = False
        raise NotYet(f"another attempt on {self.host.name}")

    def _power_off_step(self, node: Node) -> bool:
        """Takes one step towards powering the host off. Returns False if we cannot be sure that we may do that."""
        if not self._is_ours_to_stop(node):
            if node.state == "enroll" and self._was_confirmed:
                self._request(node, "manage")  # this only makes Ironic read the power state
                return True
            if node["power_state"] == ON:
                self._warn("power", "is left running, as this cluster did not power it on")
            return False
        if node.mark.get("confirmed"):
            self._request(node, OFF)
            return True
        mismatch = self._confirm_bmc_step(node) if self._was_confirmed else "Its BMC was never shown to be this host's"
        if mismatch:
            self._warn("power", f"is left as it is, and may still be on. {mismatch}")
        return not mismatch

    def _register_again(self) -> bool:
        if not self._was_confirmed:
            return self._finish()
        if obstacle := obstacle_to_enrolling(self.host, survey_of(self._ironic, fresh=True)):
            self._warn("power", f"is left as it is, and may still be on. {obstacle.rstrip('.')}")
            return self._finish()
        if self.history.held_keys:
            self._warn("disk", _NOT_WIPED)
        # Drop the history. Otherwise the new node's mark would seem to prove that we may erase the host.
        self.history = DiskHistory()
        self._enrol(recorded=True)
        return False

    def _finish_without_node(self) -> bool:
        self._warn("power", "may still be on: Ironic has no node for it, and it has no BMC login to make one with")
        return self._finish()

    def _release_step(self, node: Node) -> None:
        """Deletes a node that we enrolled. For a borrowed node, takes one step towards returning it as we found it."""
        self._is_releasing = True
        if node.is_enrolled_by_us:
            self._delete(node)
            return
        as_found = node.mark["found"]
        holds_keys = self._protects_keys and self.history.held_keys
        # Leave the node `manageable` if it was found so, or may hold our data. Its owner's `provide` then wipes it.
        if node.state == "available" and (
            as_found["state"] != "available" or holds_keys or self._may_hold_our_image(node)
        ):
            self._request(node, "manage")
            return
        if changes := retirement(node, holds_keys=holds_keys):
            self._patch(node, *changes)
            return
        if holds_keys:
            self._warn(
                "node", f"is left retired in Ironic. Erase it, then run `baremetal node unset --retired {node.id}`"
            )
        is_blank = node.mark.get("erased") and not (node["retired"] or node["maintenance"])
        if is_blank and (node.state, as_found["state"]) == ("manageable", "available"):
            self._patch(node, set_to("/automated_clean", False))  # there is nothing left to wipe
            self._request(node, "provide")
            return
        unclaim = [{"op": "remove", "path": "/instance_uuid"}] if node["instance_uuid"] else []
        clear_image = [set_to("/instance_info", {})] if node.mark.get("written") or node.deployment else []
        self._patch(node, *unclaim, *clear_image, set_to("/automated_clean", as_found["automatedClean"]), _UNMARK)

    def _may_hold_our_image(self, node: Node) -> bool:
        return bool(node.mark.get("written")) and not self.host.erases

    def _hand_over(self, node: Node) -> bool:
        self._patch(node, _UNMARK)
        self._warn("power", f"is left as it is: another user of Ironic took {node} while it was empty")
        return self._finish()

    def _warn(self, topic: str, warning: str) -> None:
        """The user sees only the last warning on each topic. Its text follows the host's name."""
        self._warnings_by_topic[topic] = warning

    def _finish(self) -> bool:
        self.warnings = [f"{self.host.name} {warning}." for warning in self._warnings_by_topic.values()]
        return True
