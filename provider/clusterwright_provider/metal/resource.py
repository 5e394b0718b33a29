"""The `MetalHost` resource. An update rebuilds a host in place, and the state keeps a host even if Ironic loses it."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

from clusterwright.metal.contract import HOST, Hints, HostInputs, HostOutputs, HostWork, OnDisk, RecordedHost
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.spec.cluster import group_field
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.base.resource import (
    UNDO_REPLACEMENT,
    Call,
    HalfMade,
    Replacement,
    Resource,
    changed_keys,
    require,
)
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.metal.api import Ironic, ironic_at
from clusterwright_provider.metal.claims import obstacle_to_claiming, obstacle_to_enrolling, obstacle_to_starting
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.deployable import obstacle_to_deploying, refuse_absent_bond_members
from clusterwright_provider.metal.host_plan import danger_to_cluster, next_request, plan_for_host
from clusterwright_provider.metal.nodes import ON, RUNNING, Node, read_inventory
from clusterwright_provider.metal.notices import leftover_keys_notice, plan_notice
from clusterwright_provider.metal.provisioning import Provisioning, root_for_rebuild
from clusterwright_provider.metal.removal import Removal
from clusterwright_provider.metal.survey import Survey, survey_of

PROVISION_SECONDS = 2 * 60 * 60  # inspection, cleaning and deployment each restart the host


class MetalHost(Resource[HostInputs, HostOutputs, HostWork]):
    contract = HOST
    secrets = ("password",)

    def __init__(self, run: Run) -> None:
        self._run = run
        self._declared: set[tuple[str, str]] = set()  # the cluster id and MAC of each host that this run has checked
        self._has_erased = False

    def identify(self, call: Call[HostWork], outputs: HostOutputs) -> str:
        return f"{outputs['ironic']}/{outputs['bootMac']}"

    def check(self, call: Call[HostWork], olds: HostInputs | None, news: HostInputs) -> HostInputs:
        if len(news) == 0:  # `pulumi import` runs no program, so it has no inputs to check
            return news
        require(call.work, *HostWork.__annotations__)
        if not _can_plan(news):
            return news
        host, recorded = Host.of(news), call.work["recorded"]
        on_disk = recorded.get("onDisk", {})
        self._declared.add((host.cluster_id, host.mac))
        if on_disk and olds and olds["bootMac"] != host.mac:
            raise Failure(
                f"The bootMac of {host.name} cannot change from {olds['bootMac']} while it holds an image. "
                "Change it back, or take the host out of its pool first."
            )
        if not (olds or recorded.get("isImported")):
            _refuse_replacement(host, recorded)
        survey, node = _survey_and_node(call, news)
        history = _history(host, node, DiskHistory().updated(recorded.get("history", {})))
        if node:
            obstacle = obstacle_to_claiming(host, node) or _obstacle_if_running(host, node, on_disk, history)
        else:
            obstacle = obstacle_to_enrolling(host, survey) if host.has_credentials or host.deployment or on_disk else ""
        if not (obstacle or call.work["restores"]):
            obstacle = danger_to_cluster(host, node, on_disk, survey.of_cluster(host.cluster_id))
        if obstacle:
            raise Failure(obstacle)
        plan = plan_for_host(host, node, on_disk, history)
        if plan.writes and (obstacle := obstacle_to_deploying(host, node, survey)):
            raise Failure(obstacle)
        if plan.writes and node:
            ironic = ironic_at(news["ironic"])
            ironic.poll_briefly(partial(refuse_absent_bond_members, ironic, host, node), call.progress)
        if plan.rebuilds:
            _checked_root(call, news, node, history)
        return news

    def replacement(self, call: Call[HostWork], olds: HostOutputs, news: HostInputs) -> Replacement | None:
        """A different MAC means a different host. `check` has made sure that the old host holds no image."""
        if is_known(news["clusterId"]) and news["clusterId"] != olds["clusterId"]:
            raise Failure(
                f"The host {olds['host']} belongs to the cluster {olds['clusterId']}. Take it out of this state."
            )
        return Replacement(["bootMac"], delete_first=True) if olds["bootMac"] != news["bootMac"] else None

    def diff(self, call: Call[HostWork], olds: HostOutputs, news: HostInputs) -> list[str]:
        before = olds.copy()
        # Release 0.1.0 did not have these inputs.
        before.setdefault("wipeIfRunning", False)
        before.setdefault("ramdiskNetwork", "host")
        # The deployment is compared with what is on the disk, and not with what the last run asked for.
        changed = [key for key in changed_keys(before, news) if key != "deployment"]
        if not _can_plan(news):
            return [*changed, "deployment"]
        host, (_, node) = Host.of(news), _survey_and_node(call, news)
        if node and node["fault"] == "power failure":
            call.progress.warn(f"Ironic cannot reach the BMC of {host.name}. Check the BMC, and bmc.password.")
        changed += [] if host.matches(olds["onDisk"]) else ["deployment"]
        history = _history(host, node, DiskHistory.of_state(olds))
        return changed or ([] if olds["ready"] and _needs_no_work(host, node, history) else ["ready"])

    def preview(self, call: Call[HostWork], olds: HostOutputs | None, news: HostInputs) -> Mapping[str, object]:
        if _can_plan(news):
            host, (_, node) = Host.of(news), _survey_and_node(call, news)
            if not olds:
                _refuse_replacement(host, call.work["recorded"])
            on_disk, disks = (olds["onDisk"], olds["disks"]) if olds else (OnDisk(), [])
            history = _history(host, node, DiskHistory.of_state(olds))
            plan = plan_for_host(host, node, on_disk, history)
            root = _checked_root(call, news, node, history) if plan.rebuilds else host.deployment.get("rootDevice", {})
            # The summary has said all there is to say of a host that is new to the cluster, and names no root disk.
            is_in_summary = host.deployment and not (olds or root or (node and node.belongs_to(host.cluster_id)))
            notice = plan_notice(host, plan, root, disks, after_destroy=call.work["afterDestroy"])
            if notice and not is_in_summary:
                call.progress.warn(notice)
            if plan.rebuilds and history.held_keys and on_disk.get("role") and not host.deployment["role"]:
                call.progress.warn(leftover_keys_notice(host))
            if node and not node.belongs_to(host.cluster_id):
                call.progress.note(f"{host.name} is {node}, which someone else enrolled. `up` claims it.")
        return {**olds, **news} if olds and olds["nodeId"] else news

    def apply(self, call: Call[HostWork], olds: HostOutputs | None, news: HostInputs) -> HostOutputs:
        ironic, host = ironic_at(news["ironic"]), Host.of(news)
        if not olds:
            _refuse_replacement(host, call.work["recorded"])
        task = Provisioning(ironic, host, olds, call.work)
        try:
            with _redacting(host.password):
                ironic.poll_until(task.advance, call.progress, call.timeout or PROVISION_SECONDS)
        except Failure as failure:
            if not (olds or task.node):
                raise
            raise HalfMade(str(failure), _outputs(ironic, task, olds, news, ready=False)) from None
        finally:
            for warning in task.warnings:
                call.progress.warn(warning)
        return _outputs(ironic, task, olds, news, ready=True)

    def read(self, call: Call[HostWork], state: HostOutputs) -> HostOutputs:
        """Never reports a host as gone, because the next `up` would take the running host for a new one and wipe it."""
        _, node = _survey_and_node(call, state)
        if not (node and node.belongs_to(state["clusterId"])):
            return state
        fresh: HostOutputs = {**state, "onDisk": node.on_disk}
        history = _history(Host.of(state), node, DiskHistory.of_state(state))
        return fresh if DiskHistory.of_state(fresh) == history else {**fresh, "history": history.record()}

    def import_(self, call: Call[HostWork], identifier: str) -> HostOutputs:
        if not (found := re.fullmatch(r"(https?://.+)/((?:[0-9a-f]{2}:){5}[0-9a-f]{2})", identifier)):
            raise Failure(f"Give {identifier} as IRONIC-URL/BOOT-MAC, with the MAC in lower case.")
        ironic = ironic_at(found[1])
        node = ironic.poll_briefly(lambda: survey_of(ironic), call.progress).holders.get(found[2])
        if node is None or not node.mark:
            raise Failure(f"No cluster has claimed a host with the MAC {found[2]}. List it in metal.hosts instead.")
        return HostOutputs(
            ironic=ironic.url,
            clusterId=node.mark["clusterId"],
            host=node.mark["host"],
            bootMac=node.mark["bootMac"],
            nodeId=node.id,
            onDisk=node.on_disk,
            confirmed=bool(node.mark.get("confirmed")),
            disks=[],
            ready=False,
            history=node.history,
        )

    def delete(self, call: Call[HostWork], state: HostOutputs) -> None:
        host, ironic = Host.of(state), ironic_at(state["ironic"])
        if (host.cluster_id, host.mac) in self._declared:  # the host stays in the cluster, under another URN
            return
        task = Removal(ironic, host, state)
        seconds: float = state.get("timeoutSeconds", PROVISION_SECONDS)
        # The engine may reach this host only after another host's full erase, which must not count against the
        # destroy's deadline. So once any host has needed one, each later host gets the whole timeout.
        if not self._has_erased:
            seconds = self._run.deadline(host.cluster_id, seconds) - time.monotonic()
        self._has_erased = self._has_erased or task.history.held_keys
        remedy = f"{host.name} stays in state: run the same command again."
        with _redacting(host.password):
            ironic.poll_until(task.advance, call.progress, call.timeout or seconds, remedy)
        for warning in task.warnings:
            call.progress.warn(_redacted(warning, host.password))


def _can_plan(news: HostInputs) -> bool:
    """Returns whether a preview knows enough of the inputs to compare the host with Ironic.

    Two inputs may be unknown: a cluster that has no id yet has claimed nothing, and we need no password to read.
    """
    needed = news.copy()
    needed["clusterId"] = needed["password"] = ""
    return is_known(needed)


def _survey_and_node(call: Call[HostWork], values: HostInputs) -> tuple[Survey, Node | None]:
    """The node is the one that has the host's MAC, or else a node of ours that has not been given its port yet."""
    ironic, host = ironic_at(values["ironic"]), Host.of(values)
    survey = ironic.poll_briefly(lambda: survey_of(ironic), call.progress)
    return survey, survey.holders.get(host.mac) or survey.nodes.get(host.claim_id)


def _history(host: Host, node: Node | None, recorded: DiskHistory) -> DiskHistory:
    """Returns the history from the state, updated with what the node shows if the node is ours."""
    return recorded.updated(node.history if node and node.belongs_to(host.cluster_id) else {})


def _checked_root(call: Call[HostWork], news: HostInputs, node: Node | None, history: DiskHistory) -> Hints:
    """Returns the hints for a rebuild. Raises Failure if they could select another disk than the root disk."""
    ironic, host = ironic_at(news["ironic"]), Host.of(news)
    return ironic.poll_briefly(lambda: root_for_rebuild(ironic, host, node, history, call.work), call.progress)


def _refuse_replacement(host: Host, recorded: RecordedHost) -> None:
    """Call this when the engine treats a host as new. If the state has the same host, the engine is replacing it.

    We refuse that, because neither the create nor the delete would do anything to the host.
    """
    if recorded.get("bootMac") != host.mac:
        return
    if not host.deployment:
        how = "It is a spare, so there is nothing to rebuild."
    elif pool := host.deployment["pool"]:
        how = f"To drain and rebuild it, raise its number in {group_field(pool)}.replace, as in {{{host.name}: 1}}."
    else:
        how = "To rebuild it, change the `settings` of its Deployment."
    raise Failure(
        f"Pulumi cannot replace the host {host.name}, as it is only ever rebuilt in place. Nothing was done to it. "
        f"{UNDO_REPLACEMENT} {how} If you have only moved it to another parent, give it an alias."
    )


def _obstacle_if_running(host: Host, node: Node, recorded: OnDisk, history: DiskHistory) -> str:
    """Goes by the power state that Ironic last saw. Asking the BMC takes a new node, which only `up` may create."""
    if not node.belongs_to(host.cluster_id):
        return "" if recorded and node.state != "available" else obstacle_to_starting(host, node)
    is_due = node.mark.get("confirmed") and node.is_at_rest and next_request(host, node, history)
    return (
        obstacle_to_starting(host, node) if is_due and node["power_state"] == ON and not node.was_started_by_us else ""
    )


def _needs_no_work(host: Host, node: Node | None, history: DiskHistory) -> bool:
    if node is None:
        return not host.has_credentials
    if not node.belongs_to(host.cluster_id) or not node.mark.get("confirmed"):
        return False
    is_left_to_operator = node.state in RUNNING and node.is_held_by_operator and host.matches(node.on_disk)
    return is_left_to_operator or ((node.is_at_rest or node.state in RUNNING) and not next_request(host, node, history))


def _outputs(
    ironic: Ironic, task: Provisioning, olds: HostOutputs | None, news: HostInputs, *, ready: bool
) -> HostOutputs:
    node, disks = task.node, olds["disks"] if olds else []
    if node and not disks:
        with suppress(NotYet, Failure):  # the names only make a preview's warnings more exact
            disks = [str(disk.get("name")) for disk in read_inventory(ironic, node.id).get("disks") or ()]
    return {
        **news,
        "nodeId": task.node_id,
        "onDisk": task.on_disk,
        "confirmed": bool(node.mark.get("confirmed") if node else olds and olds["confirmed"]),
        "disks": disks,
        "history": task.history.record(),
        "ready": ready,
    }


def _redacted(text: str, password: str) -> str:
    return text.replace(password, "[secret]") if password else text


@contextmanager
def _redacting(password: str) -> Iterator[None]:
    """Our errors quote Ironic and the BMC, and we cannot be sure that their messages never include the password."""
    try:
        yield
    except Failure as failure:
        raise Failure(_redacted(str(failure), password)) from None
