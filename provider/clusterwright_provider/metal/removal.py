"""Lets a host go: undeploy, erase, power off, then delete its node, or release one that someone else enrolled."""

from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.marks import MARK
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.metal.api import Body, Ironic, Waiting
from clusterwright_provider.metal.claims import obstacle_to_enrolling
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.erasing import retirement
from clusterwright_provider.metal.nodes import OFF, ON, Node, set_to
from clusterwright_provider.metal.power_off import ATTEMPTS, Then, at_power_off
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.metal.task import Task

_UNMARK = {"op": "remove", "path": f"/extra/{MARK}"}
_NOT_WIPED = "was not wiped, so its disk may still hold the cluster's keys"


class Removal(Task):
    def __init__(self, ironic: Ironic, host: Host, state: Body) -> None:
        """It wipes only if `host.erases`. A sweep has no `state`, and gives a host that does not."""
        super().__init__(ironic, host, state, is_leaving=True)
        self._guards_keys = state.get("cleaning") != "none"  # a sweep cannot erase them, but must not hand them on
        # A BMC that never proved to be this host's may be a foreign one, so it is not tried again.
        self._was_ours = bool(state.get("confirmed"))
        self._undeploy_failures = self._power_failures = 0
        self._last_cause = ""
        self._is_off = self._is_letting_go = self._erase_has_failed = False
        self._said: dict[str, str] = {}

    def _step(self) -> bool:
        node, trouble = None, None
        try:
            if (node := self._look()) and self.node:
                if node.is_taken_over:
                    return self._hand_over(node)
                self._await_rest(node)
        except Waiting as waiting:
            trouble = waiting
        if not trouble and not self.node and (node or self._is_letting_go):
            holds_ours = node and (self.history.held_keys or (self.on_disk and node.state != "available"))
            if holds_ours and not self._is_letting_go:
                self._say("power", f"may still be on, and hold the cluster's keys: {node} has lost the cluster's claim")
            return self._finish()
        if not trouble and node and self._prepare(node):
            return False
        then = at_power_off(
            transient_error=trouble is not None,
            node_in_ironic=node is not None,
            has_credentials=self.host.has_credentials,
            failures=self._power_failures,
        )
        if then is Then.RETRY:
            raise trouble or AssertionError
        if node is None:
            return self._register_again() if then is Then.REGISTER_AGAIN else self._finish_without_node()
        if then is Then.DELETE_AND_WARN:
            self._say("power", f"may still be on, as {ATTEMPTS} attempts to power it off failed: {self._last_cause}")
        elif not self._is_off and self._work_towards_off(node):
            return False
        elif self._erase_has_failed:
            raise self._kept_for_erasing(node)
        self._let_go(node)
        return False

    def _prepare(self, node: Node) -> bool:
        """Takes a step of undeploying, if one is due."""
        if node["protected"]:
            raise Failure(
                f"An operator has protected {node} ({self.host.name}), so it is left alone. "
                f"Run `baremetal node unset --protected {node.id}`, then this again."
            )
        if node.is_held_by_operator:
            raise self._held(node)
        self._count_outcome(node)
        if not node.mark.get("confirmed") or self._is_letting_go:
            return False
        if node.mark.get("eraseAfter"):
            self._patch(node, *self._record_of_erase(node))
            return True
        is_deployed, held_keys = node.is_deployed, self.history.held_keys
        # Only the state says that a node which was enrolled again is still our host. That is too little for a wipe.
        is_unproven = bool(node.on_disk) and not is_deployed
        may_wipe = self.host.erases and not is_unproven and (node["power_state"] != ON or self._is_ours_to_stop(node))
        if (is_deployed or is_unproven or held_keys) and not may_wipe:
            self._say("disk", _NOT_WIPED)
        if not (is_deployed or (may_wipe and (held_keys or node.owes_wipe))):
            return False
        if changes := self._upkeep(node):
            self._patch(node, *changes)
        elif self._undeploy_failures >= ATTEMPTS:
            self._said.setdefault("disk", self._not_wiped())
            self._erase_has_failed = may_wipe and held_keys
            return False
        elif node["maintenance"]:
            self._end_maintenance(node)
        elif is_deployed:
            self._start(node, "deleted")
        elif node.state == "manageable":
            self._start(node, "clean" if held_keys else "provide")
        else:
            self._request(node, "manage")
        return True

    def _is_ours_to_stop(self, node: Node) -> bool:
        return self.host.wipe_if_running or node.was_started_by_us

    def _kept_for_erasing(self, node: Node) -> Failure:
        """Its BMC has just powered it off, so another attempt can succeed."""
        return Failure(
            f"{self.host.name} has been a control plane, and its disks still hold the cluster's keys: {ATTEMPTS} "
            f"attempts to erase them failed: {self._last_cause}. It is powered off, and {node} stays claimed and "
            "retired, so that Ironic gives it to nobody else. Repair or remove the disk, and run this again. To give "
            f"the host up unerased, run `baremetal node unset --extra {MARK} {node.id}` first."
        )

    def _not_wiped(self) -> str:
        return f"may still hold the cluster's keys, as {ATTEMPTS} attempts to wipe it failed: {self._last_cause}"

    def _count_outcome(self, node: Node) -> None:
        sent = self._sent
        if not (failed := self._failed_request(node)):
            self._is_off = self._is_off or sent == OFF
            return
        self._last_cause = self._cause(node)
        if failed in ("deleted", "provide", "clean"):
            self._undeploy_failures += 1
        else:
            self._power_failures += 1
            self._inspected = False
        raise Waiting(f"another attempt on {self.host.name}")

    def _work_towards_off(self, node: Node) -> bool:
        """False if the host is not known to be ours to power off."""
        if not self._is_ours_to_stop(node):
            if node.state == "enroll" and self._was_ours:
                self._request(node, "manage")  # only to learn whether it is on
                return True
            if node["power_state"] == ON:
                self._say("power", "is left running, as this cluster did not power it on")
            return False
        if node.mark.get("confirmed"):
            self._request(node, OFF)
            return True
        doubt = self._confirm(node) if self._was_ours else "Its BMC was never shown to be this host's"
        if doubt:
            self._say("power", f"is left as it is, and may still be on. {doubt}")
        return not doubt

    def _register_again(self) -> bool:
        if not self._was_ours:
            return self._finish()
        if obstacle := obstacle_to_enrolling(self.host, survey_of(self._ironic, fresh=True)):
            self._say("power", f"is left as it is, and may still be on. {obstacle.rstrip('.')}")
            return self._finish()
        if self.history.held_keys:
            self._say("disk", _NOT_WIPED)
        self.history = DiskHistory()  # or the new node would seem to prove that the host is ours to erase
        self._enrol(recorded=True)
        return False

    def _finish_without_node(self) -> bool:
        self._say("power", "may still be on: Ironic has no node for it, and it has no BMC login to make one with")
        return self._finish()

    def _let_go(self, node: Node) -> None:
        self._is_letting_go = True
        if node.is_enrolled_by_us:
            self._delete(node)
            return
        found = node.mark["found"]
        holds_keys = self._guards_keys and self.history.held_keys
        # Its owner's `provide` then wipes what we did not.
        if node.state == "available" and (
            found["state"] != "available" or holds_keys or self._may_hold_our_image(node)
        ):
            self._request(node, "manage")
            return
        if changes := retirement(node, holds_keys=holds_keys):
            self._patch(node, *changes)
            return
        if holds_keys:
            self._say(
                "node", f"is left retired in Ironic. Erase it, then run `baremetal node unset --retired {node.id}`"
            )
        is_blank = node.mark.get("erased") and not (node["retired"] or node["maintenance"])
        if is_blank and (node.state, found["state"]) == ("manageable", "available"):
            self._patch(node, set_to("/automated_clean", False))  # there is nothing left to wipe
            self._request(node, "provide")
            return
        unclaim = [{"op": "remove", "path": "/instance_uuid"}] if node["instance_uuid"] else []
        unwritten = [set_to("/instance_info", {})] if node.mark.get("written") or node.deployment else []
        self._patch(node, *unclaim, *unwritten, set_to("/automated_clean", found["automatedClean"]), _UNMARK)

    def _may_hold_our_image(self, node: Node) -> bool:
        return bool(node.mark.get("written")) and not self.host.erases

    def _hand_over(self, node: Node) -> bool:
        self._patch(node, _UNMARK)
        self._say("power", f"is left as it is: another user of Ironic took {node} while it was empty")
        return self._finish()

    def _say(self, topic: str, remark: str) -> None:
        self._said[topic] = remark

    def _finish(self) -> bool:
        self.remarks = [f"{self.host.name} {remark}." for remark in self._said.values()]
        return True
