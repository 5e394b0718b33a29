"""Brings a host to what the program declares, from wherever an earlier run left it."""

from contextlib import suppress
from dataclasses import replace

from clusterwright.metal.contract import Hints, HostOutputs, HostWork
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.marks import MARK, PREVIOUS_MARK
from clusterwright.metal.root_disk import first_root, identity_in, same_root
from clusterwright.spec import SpecError
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.metal.api import Body, Ironic, Rejected, shortened
from clusterwright_provider.metal.claims import (
    obstacle_to_claiming,
    obstacle_to_enrolling,
    obstacle_to_starting,
    running_host_refusal,
)
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.deployable import refuse_absent_bond_members
from clusterwright_provider.metal.failures import RUN_AGAIN, provisioning_failure
from clusterwright_provider.metal.hints import hints_from_ironic
from clusterwright_provider.metal.host_plan import next_request
from clusterwright_provider.metal.nodes import OFF, ON, RUNNING, Node, mark_with, read_disks, set_to
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.metal.task import Task

_STARTS_THE_HOST = ("inspect", "provide", "clean", "active", "rebuild", "deleted")


def root_for_rebuild(ironic: Ironic, host: Host, node: Node | None, history: DiskHistory, work: HostWork) -> Hints:
    disks = read_disks(ironic, node.id) if node else []
    try:
        wanted = host.deployment["rootDevice"]
        return same_root(host.name, history.root_device, wanted, disks, may_be_new=work["mayChangeDisk"])
    except SpecError as error:
        raise Failure(str(error)) from None


class Provisioning(Task):
    """A request that fails is not tried again in the same run, as a second wrong login may lock the BMC's account."""

    def __init__(self, ironic: Ironic, host: Host, state: HostOutputs | None, work: HostWork) -> None:
        # A host that leaves its pool needs its address once more, for the wipe.
        host = replace(host, earlier_network=state.get("deployment", {}).get("networkData", "") if state else "")
        super().__init__(ironic, host, state, is_leaving=not host.deployment)
        self._work, self._recorded = work, bool(state)
        self._login_sent = self._power_is_fresh = self._secure_boot_is_off = False
        self._login_is_untried = bool(state and (not state["ready"] or _login_of(Host.of(state)) != _login_of(host)))
        self._final_failure: Failure | None = None

    def _step(self) -> bool:
        node, host = self._find_node(), self.host
        if node is None:
            if not (host.has_credentials or host.deployment or self.on_disk):
                return True
            _refuse_if(obstacle_to_enrolling(host, survey_of(self._ironic)))
            self._enrol(recorded=self._recorded)
            self._login_sent = True
            return False
        _refuse_if(obstacle_to_claiming(host, node))
        if not node.belongs_to(host.cluster_id):
            self._claim(node)
            return False
        self._power_is_fresh = self._power_is_fresh or node.state == "enroll"  # `manage` reads it from the BMC
        is_with_operator = node.state in RUNNING and (node.state != "active" or node.is_held_by_operator)
        if is_with_operator and not next_request(host, node, self.history):
            if node.is_held_by_operator and self._has_new_bmc_settings(node):
                raise self._maintenance_failure(node)
            if self._has_new_bmc_settings(node):
                raise Failure(
                    f"{host.name} is in the state {node.state}, so Ironic was not given its BMC settings. "
                    f"When it is active, {RUN_AGAIN}."
                )
            return True
        self._await_rest(node)
        self._stop_after_failure(node)
        if node.is_held_by_operator:
            if self._is_as_wanted(node) and not self._has_new_bmc_settings(node):
                return True
            raise self._maintenance_failure(node)
        if self._has_another_bmc(node):
            # An inspection must show that the new address is this host's. Ironic cannot inspect a deployed node, so we
            # delete the node and enrol it again.
            _refuse_if(obstacle_to_enrolling(host, survey_of(self._ironic, fresh=True)))
            self._delete(node)
        elif changes := self._node_changes(node):
            self._patch(node, *changes)
            self._login_sent = True
        elif not node.mark.get("confirmed"):
            if node.state == "manageable":
                self._refuse_running_host(node)
            if mismatch := self._confirm_bmc_step(node):
                raise Failure(
                    f"{mismatch}. Nothing was done to it. Check bmc.address and bootMac, or set inspect: false."
                )
        else:
            return self._send_next_request(node)
        return False

    def _has_another_bmc(self, node: Node) -> bool:
        return node.is_enrolled_by_us and self.host.has_credentials and node.mark["bmc"] != self.host.bmc

    def _has_new_bmc_settings(self, node: Node) -> bool:
        """Returns whether the BMC has a new address or login that Ironic has not tried yet."""
        return self._has_another_bmc(node) or (node.is_enrolled_by_us and self._login_is_untried)

    def _is_as_wanted(self, node: Node) -> bool:
        return bool(node.mark.get("confirmed")) and not next_request(self.host, node, self.history)

    def _claim(self, node: Node) -> None:
        keep_image = (
            [set_to(f"/instance_info/{MARK}", self.on_disk)] if self.on_disk and node.state != "available" else []
        )
        if not keep_image:
            _refuse_if(obstacle_to_starting(self.host, node))
        as_found = {"state": node.state, "automatedClean": node["automated_clean"]}
        mark = self.host.mark() | {"confirmed": True, "recorded": self._recorded, "found": as_found}
        self._patch(node, set_to("/instance_uuid", self.host.claim_id), set_to(f"/extra/{MARK}", mark), *keep_image)

    def _refuse_running_host(self, node: Node) -> None:
        host = self.host
        if host.wipe_if_running or node.was_started_by_us:
            return
        can_ask = node.is_enrolled_by_us and host.has_credentials and not self._power_is_fresh
        if node["power_state"] == ON or not can_ask:
            obstacle = obstacle_to_starting(host, node)
        else:
            probe = self._probe.read(node)
            if probe.state == "enroll":
                raise provisioning_failure(host.name, probe.state, shortened(probe["last_error"]))
            obstacle = "" if probe["power_state"] == OFF else running_host_refusal(host)
        if obstacle and not node.mark.get("confirmed"):
            # Delete our new node. Otherwise Ironic would undo any change of power that the host's real user makes.
            self._delete(node)
            self.node = None
        _refuse_if(obstacle)

    def _node_changes(self, node: Node) -> list[Body]:
        host, changes = self.host, self._changes_before_cleaning(node)
        if self._recorded and not node.mark.get("recorded"):
            changes.append(mark_with("recorded", True))
        if node.is_enrolled_by_us and not self._login_sent:  # Ironic hides the password, so it cannot be compared
            changes.append(set_to("/properties/capabilities", f"boot_mode:{host.capabilities()['boot_mode']}"))
            login = host.login() if host.has_credentials else {}
            changes += [set_to(f"/driver_info/{key}", value) for key, value in login.items()]
        return changes

    def _send_next_request(self, node: Node) -> bool:
        """Takes the next step for a node whose BMC is confirmed. Returns True when nothing is left to do."""
        host, request = self.host, next_request(self.host, node, self.history)
        if not request and node.state == "active" and self._login_is_untried and node.is_enrolled_by_us:
            request = ON  # the host is already on, so this only tests whether the BMC accepts the login
        if request and node.owes_wipe and not host.erases:
            raise Failure(
                f"The last wipe of {host.name} failed, and it is not used until one succeeds. "
                "Set metal.cleaning: metadata, or take the host out of its pool."
            )
        if request in _STARTS_THE_HOST:
            self._refuse_running_host(node)
            refuse_absent_bond_members(self._ironic, host, node)  # A new host has been inspected only by now.
        if node["maintenance"] and (request or not node.owes_wipe):
            self._end_maintenance(node)
        elif request == "adopt" and node["power_state"] == OFF and self._work["afterDestroy"]:
            self._forget_disk(node)
        elif request in ("active", "rebuild"):
            self._deploy(node, request)
        elif request in _STARTS_THE_HOST:
            self._request_start(node, request)
            self._login_is_untried = False
        elif request:
            self._request(node, request)
            self._login_is_untried = False
            if request == "adopt" and node["power_state"] == OFF:
                self.warnings.append(
                    f"{host.name} was off when it was adopted. If an interrupted run had wiped it, "
                    "take it out of its pool in one `up`, and put it back in another."
                )
        elif node.mark.get("started") and (node.state in RUNNING or node["power_state"] == OFF):
            # If the host is later found empty and powered on, someone else must have powered it on.
            self._patch(node, mark_with("started", False))
        return not request and not (node["maintenance"] and not node.owes_wipe)

    def _deploy(self, node: Node, request: str) -> None:
        host, history = self.host, self.history
        if node.state in RUNNING - {"active"}:
            raise Failure(
                f"{host.name} is in the state {node.state}, so it cannot be rebuilt. When it is active, {RUN_AGAIN}."
            )
        keeps_data = request == "rebuild" or history.keeps_data
        root = root_for_rebuild(self._ironic, host, node, history, self._work) if keeps_data else self._first_root(node)
        if request == "rebuild" and self._turn_off_secure_boot(node):
            return
        info = host.instance_info(root)
        if node.state == "active":
            info[PREVIOUS_MARK] = {"onDisk": node.on_disk, "rootDevice": history.root_device or {}}
        held_keys = history.held_keys or bool(host.deployment["role"])
        history = DiskHistory(held_keys, keeps_data, root or hints_from_ironic(node.owners_hints))
        marks = {"written": True, "erased": False, "history": history.record()}
        changes = [set_to("/instance_info", info), *(mark_with(key, value) for key, value in marks.items())]
        self._request_start(node, request, *changes, configdrive=host.config_drive(self._work["userData"]))
        self._login_is_untried = False

    def _first_root(self, node: Node) -> Hints:
        if not (wanted := self.host.deployment["rootDevice"]) and node.owners_hints:
            return {}
        disks = read_disks(self._ironic, node.id)
        if not identity_in(root := first_root(wanted, disks)) and len(disks) != 1:
            self.warnings.append(
                f"Nothing identifies the root disk of {self.host.name}, so its first roll will be refused until "
                f"metal.hosts.{self.host.name}.rootDevice gives its serialNumber or wwn."
            )
        return root

    def _turn_off_secure_boot(self, node: Node) -> bool:
        """Turns Secure Boot off before a rebuild, as Ironic's ramdisk is often unsigned. Returns whether it had to.

        Ironic turns Secure Boot off itself when it undeploys, but not for a rebuild. It turns it on again at the end
        of any deployment that asks for it.
        """
        capabilities = (node["instance_info"] or {}).get("capabilities") or self.host.capabilities()
        if self._secure_boot_is_off or not (node["secure_boot"] and "secure_boot" in capabilities):
            return False
        self._ironic.call("PUT", f"/nodes/{node.id}/states/secure_boot", {"target": False})
        self._secure_boot_is_off = True
        return True

    def _forget_disk(self, node: Node) -> None:
        """Drops the record of the host's image, so that the host is deployed again and not adopted.

        If a destroy is killed just after it deleted a node, the state still records an image on a host that is empty
        and powered off.
        """
        if self.on_disk["role"]:
            raise Failure(
                f"An interrupted destroy has removed the control plane {self.host.name}. "
                "Finish it with `pulumi destroy` first."
            )
        # The host may also just be off, with its data intact, so we deploy it without a wipe.
        kept = replace(self.history, keeps_data=True)
        self._patch(node, set_to("/instance_info", {}), mark_with("history", kept.record()))

    def _stop_after_failure(self, node: Node) -> None:
        if self._final_failure:
            raise self._final_failure
        if not self._failed_request(node):
            return
        self._final_failure = provisioning_failure(self.host.name, node.state, self._cause(node))
        if node.state == "clean failed" and node["power_state"] != OFF:
            # Ironic leaves the host on after a failed wipe, and a restart would boot whatever is left on the disk.
            with suppress(Rejected):
                self._request(node, OFF)
                raise NotYet(f"{self.host.name} to power off")
        raise self._final_failure


def _login_of(host: Host) -> tuple[str, str, bool]:
    return host.username, host.password, host.verify_tls


def _refuse_if(obstacle: str) -> None:
    if obstacle:
        raise Failure(obstacle)
