"""Brings a host to what the program declares, from wherever an earlier run left it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.marks import MARK, PREVIOUS_MARK
from clusterwright.metal.root_disk import Hints, first_root, identity_in, same_root
from clusterwright.spec import SpecError
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.metal.api import Body, Ironic, Rejected, Waiting, shortened
from clusterwright_provider.metal.claims import (
    obstacle_to_claiming,
    obstacle_to_enrolling,
    obstacle_to_starting,
    running_host_refusal,
)
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.hints import hints_from_ironic
from clusterwright_provider.metal.host_plan import next_request
from clusterwright_provider.metal.nodes import OFF, ON, RUNNING, Node, mark_with, read_disks, set_to
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.metal.task import Task

_AGAIN = "run `pulumi up` again"
_FAILURES = {
    "inspect failed": ("Inspection of {} failed", f"Put that right and {_AGAIN}, or set the host's inspect: false."),
    "adopt failed": ("Ironic did not take the running {} back", f"It is untouched. Put that right, and {_AGAIN}."),
    "clean failed": ("The wipe of {} failed", f"It is not used until a wipe succeeds: repair it, and {_AGAIN}."),
    "deploy failed": ("Deploying {} failed", f"Check its image and rootDevice, and {_AGAIN}."),
}
_BMC_FAILURE = ("Ironic cannot control {}", f"Check its bmc.address and that the BMC answers, and {_AGAIN}.")
_LOGIN_FAILURE = ("The BMC of {} refused the login", f"Correct bmc.username or bmc.password, and {_AGAIN}.")
_DISK_FAILURE = (
    "Deploying {} failed",
    "No disk was written. Give rootDevice the serialNumber or wwn that `lsblk` shows for the root disk, which can "
    f"differ from the BMC's, and {_AGAIN}. If the host was being rebuilt, also raise its number under `replace`.",
)
_STARTS_THE_HOST = ("inspect", "provide", "clean", "active", "rebuild", "deleted")


@dataclass(frozen=True)
class Orders:
    """What the program says for this run only."""

    user_data: str = field(default="", repr=False)
    after_destroy: bool = False  # a destroy may have begun since the state was recorded
    may_change_disk: bool = False


def root_for_rebuild(ironic: Ironic, host: Host, node: Node | None, history: DiskHistory, orders: Orders) -> Hints:
    disks = read_disks(ironic, node.id) if node else []
    try:
        wanted = host.deployment["rootDevice"]
        return same_root(host.name, history.root_device, wanted, disks, may_be_new=orders.may_change_disk)
    except SpecError as error:
        raise Failure(str(error)) from None


class Provisioning(Task):
    """Nothing is tried twice in one run: a second wrong login may lock the BMC's account."""

    def __init__(self, ironic: Ironic, host: Host, state: Body, orders: Orders) -> None:
        super().__init__(ironic, host, state, is_leaving=not host.deployment)
        self._orders, self._recorded = orders, bool(state)
        self._login_sent = self._power_is_fresh = self._secure_boot_ended = False
        self._login_is_untried = bool(state) and (not state["ready"] or _login_of(Host.of(state)) != _login_of(host))
        self._ending: Failure | None = None

    def _step(self) -> bool:
        node, host = self._look(), self.host
        if node is None:
            if not (host.has_credentials or host.deployment or self.on_disk):
                return True
            _stop_at(obstacle_to_enrolling(host, survey_of(self._ironic)))
            self._enrol(recorded=self._recorded)
            self._login_sent = True
            return False
        _stop_at(obstacle_to_claiming(host, node))
        if not node.is_of(host.cluster_id):
            self._claim(node)
            return False
        self._power_is_fresh = self._power_is_fresh or node.state == "enroll"  # `manage` reads it from the BMC
        is_operators = node.state in RUNNING and (node.state != "active" or node.is_held_by_operator)
        if is_operators and not next_request(host, node, self.history):
            if node.is_held_by_operator and self._owes_login(node):
                raise self._held(node)
            if self._owes_login(node):
                raise Failure(
                    f"{host.name} is in {node.state}, so Ironic was not given its BMC settings. Afterwards, {_AGAIN}."
                )
            return True
        self._await_rest(node)
        self._stop_after_failure(node)
        if node.is_held_by_operator:
            if self._is_as_wanted(node) and not self._owes_login(node):
                return True
            raise self._held(node)
        if self._has_another_bmc(node):
            # Only a new node can be inspected, which shows whether the new address is this host's.
            _stop_at(obstacle_to_enrolling(host, survey_of(self._ironic, fresh=True)))
            self._delete(node)
        elif changes := self._changes(node):
            self._patch(node, *changes)
            self._login_sent = True
        elif not node.mark.get("confirmed"):
            if node.state == "manageable":
                self._stop_at_running_host(node)
            if doubt := self._confirm(node):
                raise Failure(f"{doubt}. Nothing was done to it. Check bmc.address and bootMac, or set inspect: false.")
        else:
            return self._go_on(node)
        return False

    def _has_another_bmc(self, node: Node) -> bool:
        return node.is_enrolled_by_us and self.host.has_credentials and node.mark["bmc"] != self.host.bmc

    def _owes_login(self, node: Node) -> bool:
        return self._has_another_bmc(node) or (node.is_enrolled_by_us and self._login_is_untried)

    def _is_as_wanted(self, node: Node) -> bool:
        return bool(node.mark.get("confirmed")) and not next_request(self.host, node, self.history)

    def _claim(self, node: Node) -> None:
        held = [set_to(f"/instance_info/{MARK}", self.on_disk)] if self.on_disk and node.state != "available" else []
        if not held:
            _stop_at(obstacle_to_starting(self.host, node))
        found = {"state": node.state, "automatedClean": node["automated_clean"]}
        mark = self.host.mark() | {"confirmed": True, "recorded": self._recorded, "found": found}
        self._patch(node, set_to("/instance_uuid", self.host.claim_id), set_to(f"/extra/{MARK}", mark), *held)

    def _stop_at_running_host(self, node: Node) -> None:
        host = self.host
        if host.wipe_if_running or node.was_started_by_us:
            return
        can_ask = node.is_enrolled_by_us and host.has_credentials and not self._power_is_fresh
        if node["power_state"] == ON or not can_ask:
            obstacle = obstacle_to_starting(host, node)
        else:
            probe = self._probe.read(node)
            if probe.state == "enroll":
                raise self._failure(probe, shortened(probe["last_error"]))
            obstacle = "" if probe["power_state"] == OFF else running_host_refusal(host)
        if obstacle and not node.mark.get("confirmed"):
            # While Ironic has a node for the host, it would undo any change of power that the host's user makes.
            self._delete(node)
            self.node = None
        _stop_at(obstacle)

    def _changes(self, node: Node) -> list[Body]:
        host, changes = self.host, self._upkeep(node)
        if self._recorded and not node.mark.get("recorded"):
            changes.append(mark_with("recorded", True))
        if node.is_enrolled_by_us and not self._login_sent:  # Ironic hides the password, so it cannot be compared
            changes.append(set_to("/properties/capabilities", f"boot_mode:{host.capabilities()['boot_mode']}"))
            login = host.login() if host.has_credentials else {}
            changes += [set_to(f"/driver_info/{key}", value) for key, value in login.items()]
        return changes

    def _go_on(self, node: Node) -> bool:
        host, request = self.host, next_request(self.host, node, self.history)
        if not request and node.state == "active" and self._login_is_untried and node.is_enrolled_by_us:
            request = ON  # it is on, so this only shows whether the BMC takes the login
        if request and node.owes_wipe and not host.erases:
            raise Failure(
                f"The last wipe of {host.name} failed, and it is not used until one succeeds. "
                "Set metal.cleaning: metadata, or take the host out of its pool."
            )
        if request in _STARTS_THE_HOST:
            self._stop_at_running_host(node)
        if node["maintenance"] and (request or not node.owes_wipe):
            self._end_maintenance(node)
        elif request == "adopt" and node["power_state"] == OFF and self._orders.after_destroy:
            self._forget_disk(node)
        elif request in ("active", "rebuild"):
            self._deploy(node, request)
        elif request in _STARTS_THE_HOST:
            self._start(node, request)
            self._login_is_untried = False
        elif request:
            self._request(node, request)
            self._login_is_untried = False
            if request == "adopt" and node["power_state"] == OFF:
                self.remarks.append(
                    f"{host.name} was off when it was adopted. If an interrupted run had wiped it, "
                    "take it out of its pool in one `up`, and put it back in another."
                )
        elif node.mark.get("started") and (node.state in RUNNING or node["power_state"] == OFF):
            self._patch(node, mark_with("started", False))  # whoever powers on the empty host from now on is not us
        return not request and not (node["maintenance"] and not node.owes_wipe)

    def _deploy(self, node: Node, request: str) -> None:
        host, history = self.host, self.history
        if node.state in RUNNING - {"active"}:
            raise Failure(f"{host.name} is in {node.state}, so it cannot be rebuilt. When it is active, {_AGAIN}.")
        keeps_data = request == "rebuild" or history.keeps_data
        root = (
            root_for_rebuild(self._ironic, host, node, history, self._orders) if keeps_data else self._first_root(node)
        )
        if request == "rebuild" and self._ends_secure_boot(node):
            return
        info = host.instance_info(root)
        if node.state == "active":
            info[PREVIOUS_MARK] = {"onDisk": node.on_disk, "rootDevice": history.root_device or {}}
        held_keys = history.held_keys or bool(host.deployment["role"])
        history = DiskHistory(held_keys, keeps_data, root or hints_from_ironic(node.owners_hints))
        marks = {"written": True, "erased": False, "history": history.record()}
        changes = [set_to("/instance_info", info), *(mark_with(key, value) for key, value in marks.items())]
        self._start(node, request, *changes, configdrive=host.config_drive(self._orders.user_data))
        self._login_is_untried = False

    def _first_root(self, node: Node) -> Hints:
        if not (wanted := self.host.deployment["rootDevice"]) and node.owners_hints:
            return {}
        disks = read_disks(self._ironic, node.id)
        if not identity_in(root := first_root(wanted, disks)) and len(disks) != 1:
            self.remarks.append(
                f"Nothing identifies the root disk of {self.host.name}, so its first roll will be refused until "
                f"metal.hosts.{self.host.name}.rootDevice gives its serialNumber or wwn."
            )
        return root

    def _ends_secure_boot(self, node: Node) -> bool:
        """Ironic turns it off when it undeploys, but not for a rebuild, and its ramdisk is often unsigned.

        It turns it on again at the end of any deployment that asks for it.
        """
        capabilities = (node["instance_info"] or {}).get("capabilities") or self.host.capabilities()
        if self._secure_boot_ended or not (node["secure_boot"] and "secure_boot" in capabilities):
            return False
        self._ironic.call("PUT", f"/nodes/{node.id}/states/secure_boot", {"target": False})
        self._secure_boot_ended = True
        return True

    def _forget_disk(self, node: Node) -> None:
        """A destroy that is killed just after it deleted a node leaves a record of a host that is empty and off."""
        if self.on_disk["role"]:
            raise Failure(f"An interrupted destroy has removed the control plane {self.host.name}. Finish that first.")
        # It may also just be off, with its data intact, so it is deployed without a wipe.
        kept = replace(self.history, keeps_data=True)
        self._patch(node, set_to("/instance_info", {}), mark_with("history", kept.record()))

    def _stop_after_failure(self, node: Node) -> None:
        if self._ending:
            raise self._ending
        if not self._failed_request(node):
            return
        self._ending = self._failure(node, self._cause(node))
        if node.state == "clean failed" and node["power_state"] != OFF:
            # Ironic leaves it on, and a restart would boot what is left on the disk.
            with suppress(Rejected):
                self._request(node, OFF)
                raise Waiting(f"{self.host.name} to power off")
        raise self._ending

    def _failure(self, node: Node, cause: str) -> Failure:
        what, remedy = _LOGIN_FAILURE if "code 401" in cause else _FAILURES.get(node.state, _BMC_FAILURE)
        if "No suitable device" in cause:
            what, remedy = _DISK_FAILURE
        return Failure(f"{what.format(self.host.name)}: {cause}. {remedy}")


def _login_of(host: Host) -> tuple[str, str, bool]:
    return host.username, host.password, host.verify_tls


def _stop_at(obstacle: str) -> None:
    if obstacle:
        raise Failure(obstacle)
