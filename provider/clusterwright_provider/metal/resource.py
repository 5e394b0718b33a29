"""The host resource. A host is rebuilt in Update, and stays in state whatever Ironic forgets."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.root_disk import Hints, described
from clusterwright.spec.cluster import group_field
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, HalfMade, Replacement, Resource, Values
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.metal.api import Body, Ironic, Waiting, ironic_at
from clusterwright_provider.metal.claims import obstacle_to_claiming, obstacle_to_enrolling, obstacle_to_starting
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.host_plan import HostPlan, danger_to_cluster, next_request, plan_for_host
from clusterwright_provider.metal.nodes import ON, RUNNING, Node, read_inventory
from clusterwright_provider.metal.provisioning import Orders, Provisioning, root_for_rebuild
from clusterwright_provider.metal.removal import Removal
from clusterwright_provider.metal.survey import Survey, survey_of

PROVISION_SECONDS = 2 * 60 * 60  # inspection, cleaning and deployment each restart the host
_TRANSIENT = ("userData", "afterDestroy", "mayChangeDisk", "recorded")
_ADDED_INPUTS = {"wipeIfRunning": False}  # what a state from before each of these inputs means


class MetalHost(Resource):
    secrets = ("password",)

    def __init__(self, run: Run) -> None:
        self._run = run
        self._transient: dict[str, Values] = {}  # by URN, from Check to the Create or Update of the same run
        self._declared: set[tuple[str, str]] = set()
        self._has_erased = False

    def identify(self, call: Call, outputs: Values) -> str:
        return f"{outputs['ironic']}/{outputs['bootMac']}"

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        if not news:  # `pulumi import` has no program
            return news
        transient = self._transient[call.urn] = {key: news.pop(key) for key in _TRANSIENT}
        if not _is_readable(news):
            return news
        host, state = Host.of(news), transient["recorded"]
        recorded = state.get("onDisk", {})
        self._declared.add((host.cluster_id, host.mac))
        if recorded and olds.get("bootMac", host.mac) != host.mac:
            raise Failure(
                f"The bootMac of {host.name} cannot change from {olds['bootMac']} while it holds an image. "
                "Change it back, or take the host out of its pool first."
            )
        if not (olds or state.get("isImported")):
            _refuse_replacement(host, state)
        survey, node = _sight(call, news)
        history = _history(host, node, state)
        if node:
            obstacle = obstacle_to_claiming(host, node) or _obstacle_in_power(host, node, recorded, history)
        else:
            obstacle = (
                obstacle_to_enrolling(host, survey) if host.has_credentials or host.deployment or recorded else ""
            )
        if obstacle := obstacle or danger_to_cluster(host, node, recorded, survey.of_cluster(host.cluster_id)):
            raise Failure(obstacle)
        if plan_for_host(host, node, recorded, history).rebuilds:
            self._root(call, news, node, history)
        return news

    def _orders(self, call: Call) -> Orders:
        transient = self._transient[call.urn]
        return Orders(transient["userData"], transient["afterDestroy"], transient["mayChangeDisk"])

    def _root(self, call: Call, news: Values, node: Node | None, history: DiskHistory) -> Hints:
        ironic, host, orders = ironic_at(news["ironic"]), Host.of(news), self._orders(call)
        return ironic.briefly(lambda: root_for_rebuild(ironic, host, node, history, orders), call.progress)

    def replacement(self, call: Call, olds: Values, news: Values) -> Replacement | None:
        """Another MAC is another host. Check has made sure that this one is empty."""
        if is_known(news["clusterId"]) and news["clusterId"] != olds["clusterId"]:
            raise Failure(f"The host {olds['host']} is cluster {olds['clusterId']}'s. Take it out of this state.")
        return Replacement(["bootMac"], delete_first=True) if olds["bootMac"] != news["bootMac"] else None

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        edited = super().diff(call, _ADDED_INPUTS | olds, news)
        changed = [key for key in edited if key not in ("deployment", *_TRANSIENT)]
        if not _is_readable(news):
            return [*changed, "deployment"]
        host, (_, node) = Host.of(news), _sight(call, news)
        if node and node["fault"] == "power failure":
            call.progress.warn(f"Ironic cannot reach the BMC of {host.name}. Check the BMC, and bmc.password.")
        changed += [] if host.is_content_with(olds["onDisk"]) else ["deployment"]
        return changed or ([] if olds["ready"] and _is_settled(host, node, _history(host, node, olds)) else ["ready"])

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        if _is_readable(news):
            host, (_, node) = Host.of(news), _sight(call, news)
            if not olds:
                _refuse_replacement(host, self._transient[call.urn]["recorded"])
            history = _history(host, node, olds)
            plan = plan_for_host(host, node, olds.get("onDisk", {}), history)
            root = self._root(call, news, node, history) if plan.rebuilds else host.deployment.get("rootDevice", {})
            if notice := _notice(host, plan, root, olds, after_destroy=self._orders(call).after_destroy):
                call.progress.warn(notice)
            if (
                plan.rebuilds
                and history.held_keys
                and olds.get("onDisk", {}).get("role")
                and not host.deployment["role"]
            ):
                call.progress.warn(
                    f"{host.name} becomes a worker, and its root disk's free space may still hold the cluster's keys. "
                    "It is fully erased when it leaves the cluster. To erase it now, make it a spare in one `up` first."
                )
            if node and not node.is_of(host.cluster_id):
                call.progress.note(f"{host.name} is {node}, which someone else enrolled. `up` claims it.")
        return olds | news if olds.get("nodeId") else news

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        ironic, host = ironic_at(news["ironic"]), Host.of(news)
        if not olds:
            _refuse_replacement(host, self._transient[call.urn]["recorded"])
        task = Provisioning(ironic, host, olds, self._orders(call))
        try:
            with _hiding(news["password"]):
                ironic.poll_until(task.advance, Wait(call.progress, call.timeout or PROVISION_SECONDS))
        except Failure as failure:
            if not (olds or task.node):
                raise
            raise HalfMade(str(failure), news | _facts(ironic, task, olds) | {"ready": False}) from None
        finally:
            for remark in task.remarks:
                call.progress.warn(remark)
        return news | _facts(ironic, task, olds) | {"ready": True}

    def read(self, call: Call, state: Values) -> Values:
        """Never gone: the next `up` would take the running host for a new one, and wipe it."""
        _, node = _sight(call, state)
        if not (node and node.is_of(state["clusterId"])):
            return state
        fresh, history = state | {"onDisk": node.on_disk}, _history(Host.of(state), node, state)
        return fresh if DiskHistory.of_state(fresh) == history else fresh | {"history": history.record()}

    def import_(self, call: Call, identifier: str) -> Values:
        if not (found := re.fullmatch(r"(https?://.+)/((?:[0-9a-f]{2}:){5}[0-9a-f]{2})", identifier)):
            raise Failure(f"Give {identifier} as IRONIC-URL/BOOT-MAC, with the MAC in lower case.")
        ironic = ironic_at(found[1])
        node = ironic.briefly(lambda: survey_of(ironic), call.progress).holders.get(found[2])
        if node is None or not node.mark:
            raise Failure(f"No cluster has claimed a host with the MAC {found[2]}. List it in metal.hosts instead.")
        claim = {key: node.mark[key] for key in ("clusterId", "host", "bootMac")}
        facts = {"nodeId": node.id, "onDisk": node.on_disk, "confirmed": bool(node.mark.get("confirmed")), "disks": []}
        return claim | facts | {"ironic": ironic.url, "ready": False, "history": node.history}

    def delete(self, call: Call, state: Values) -> None:
        host, ironic = Host.of(state), ironic_at(state["ironic"])
        if (host.cluster_id, host.mac) in self._declared:  # a new URN of a host that stays
            return
        task, seconds = Removal(ironic, host, state), state.get("timeoutSeconds", PROVISION_SECONDS)
        # A host may get its turn only after another's full erase, which the destroy's own deadline does not count.
        if not self._has_erased:
            seconds = self._run.deadline(host.cluster_id, seconds) - time.monotonic()
        self._has_erased = self._has_erased or task.history.held_keys
        remedy = f"{host.name} stays in state: run the same command again."
        with _hiding(host.password):
            ironic.poll_until(task.advance, Wait(call.progress, call.timeout or seconds, remedy))
        for remark in task.remarks:
            call.progress.warn(_without(host.password, remark))


def _is_readable(news: Values) -> bool:
    """A cluster that has no id yet has claimed nothing, and a password is not needed to look."""
    return is_known({key: value for key, value in news.items() if key not in ("clusterId", "password", *_TRANSIENT)})


def _sight(call: Call, values: Values) -> tuple[Survey, Node | None]:
    ironic, host = ironic_at(values["ironic"]), Host.of(values)
    survey = ironic.briefly(lambda: survey_of(ironic), call.progress)
    return survey, survey.holders.get(host.mac) or survey.nodes.get(host.claim_id)


def _history(host: Host, node: Node | None, state: Values) -> DiskHistory:
    return DiskHistory.of_state(state).updated(node.history if node and node.is_of(host.cluster_id) else {})


def _refuse_replacement(host: Host, recorded: Values) -> None:
    """For a host that the engine treats as new. If the state has it too, a create and a delete would do nothing."""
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


def _obstacle_in_power(host: Host, node: Node, recorded: Body, history: DiskHistory) -> str:
    """By the power state that Ironic last saw. Only `up` can ask the BMC."""
    if not node.is_of(host.cluster_id):
        return "" if recorded and node.state != "available" else obstacle_to_starting(host, node)
    is_due = node.mark.get("confirmed") and node.is_at_rest and next_request(host, node, history)
    return (
        obstacle_to_starting(host, node) if is_due and node["power_state"] == ON and not node.was_started_by_us else ""
    )


def _is_settled(host: Host, node: Node | None, history: DiskHistory) -> bool:
    if node is None:
        return not host.has_credentials
    if not node.is_of(host.cluster_id) or not node.mark.get("confirmed"):
        return False
    is_left_to_operator = node.state in RUNNING and node.is_held_by_operator and host.is_content_with(node.on_disk)
    return is_left_to_operator or ((node.is_at_rest or node.state in RUNNING) and not next_request(host, node, history))


def _notice(host: Host, plan: HostPlan, root: Hints, olds: Values, *, after_destroy: bool) -> str:
    parts = []
    if plan.adopts:
        parts.append("adopts it as it runs, since Ironic has lost its record")
    if plan.wipes:
        disks = ", ".join(olds.get("disks", ()))
        parts.append(f"wipes every disk{disks and f' ({disks})'}")
    if plan.erases_fully:
        parts.append("erases them fully, as it has been a control plane, which can take hours")
    if plan.writes:
        unnamed = "its only disk" if plan.rebuilds else "the smallest disk (rootDevice chooses another)"
        parts.append(
            f"writes {host.deployment['image']['url']} over {f'the disk with {described(root)}' if root else unnamed}"
        )
    if plan.rebuilds:
        parts.append("keeps any other disk")
    doubt = " If an interrupted destroy has left it off, it is deployed again." if after_destroy else ""
    return f"{host.name}: `up` {', and '.join(parts)}.{doubt if plan.adopts else ''}" if parts else ""


def _facts(ironic: Ironic, task: Provisioning, olds: Values) -> Body:
    node, disks = task.node, olds.get("disks", [])
    if node and not disks:
        with suppress(Waiting, Failure):  # they only make a preview more exact
            disks = [str(disk.get("name")) for disk in read_inventory(ironic, node.id).get("disks") or ()]
    confirmed = bool(node.mark.get("confirmed")) if node else olds.get("confirmed", False)
    facts = {"nodeId": task.node_id, "onDisk": task.on_disk, "confirmed": confirmed, "disks": disks}
    return facts | {"history": task.history.record()}


def _without(password: str, text: str) -> str:
    return text.replace(password, "[secret]") if password else text


@contextmanager
def _hiding(password: str) -> Iterator[None]:
    """Ironic's words and a BMC's are not ours to vouch for."""
    try:
        yield
    except Failure as failure:
        raise Failure(_without(password, str(failure))) from None
