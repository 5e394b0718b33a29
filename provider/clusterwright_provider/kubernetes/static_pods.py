"""Watches a new control plane's own pods, so that one which cannot start is reported early, with its cause."""

from contextlib import suppress

from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.api import Item, Kubernetes, is_ready
from clusterwright_provider.kubernetes.boot_log import quoted

_COMPONENTS = {
    "kube-apiserver": "the API server",
    "kube-controller-manager": "the controller manager",
    "kube-scheduler": "the scheduler",
}
_NAMES = {"etcd": "etcd", **_COMPONENTS}
# An API server crashes as a matter of course while its etcd member starts, so only later restarts count. The first
# of those may be the one that works.
_CRASHES_UNTIL_BROKEN = 2
_PODS = "/api/v1/namespaces/kube-system/pods"
_FAILED_JOIN = "/api/v1/namespaces/kube-system/configmaps/clusterwright-failed."  # see boot/scripts/failed-join.sh
_RESTARTS_IN_A_LOOP = 4  # as in boot/scripts/bootstrap.sh
_LOG_LINES = 25
_WITHDRAWN = "clusterwright/removed-from-etcd"


class Broken(Exception):
    """A pod of this control plane cannot start. The text says which, and why."""

    def __init__(self, machine: Machine, cause: str) -> None:
        super().__init__(cause)
        self.machine = machine


def require_no_failed_join(api: Kubernetes, machine: Machine) -> None:
    """A control plane whose API server or etcd does not start never becomes a node. It reports that in a ConfigMap."""
    if report := api.find(_FAILED_JOIN + machine.node):
        data = report.get("data", {})
        name, log = _NAMES.get(data.get("pod"), "the API server"), _shown(data.get("log", ""))
        raise Broken(machine, f"On {machine}, {name} does not start, so the machine has left etcd. {log}")


def forget_failed_join(api: Kubernetes, machine: Machine) -> None:
    """A bare-metal host keeps its node's name when it is rebuilt."""
    if api.find(_FAILED_JOIN + machine.node):
        api.find(_FAILED_JOIN + machine.node, "DELETE")


class StaticPods:
    def __init__(self, api: Kubernetes) -> None:
        self._api = api
        self._earlier_restarts: dict[str, int] = {}
        self._stuck: list[tuple[Machine, str, Item]] = []  # each component that was not running, with its status

    def require_ready(self, machine: Machine) -> None:
        """Call this only while the machine's etcd member is healthy. Raises NotYet or Broken."""
        pods = {component: self._api.find(f"{_PODS}/{component}-{machine.node}") or {} for component in _COMPONENTS}
        late: dict[str, Item] = {
            component: next(iter(pod.get("status", {}).get("containerStatuses", ())), {})
            for component, pod in pods.items()
            if not is_ready(pod)
        }
        crashes = {component: self._new_crashes(machine, component, status) for component, status in late.items()}
        if max(crashes.values(), default=0) >= _CRASHES_UNTIL_BROKEN:
            # The others may crash only because the API server does, so we report the first that does.
            crashing = next(component for component in crashes if crashes[component])
            log = self._end_of_log(f"{crashing}-{machine.node}")
            raise Broken(machine, f"On {machine}, {_COMPONENTS[crashing]} keeps crashing. {log}")
        self._stuck = [(machine, component, status) for component, status in late.items() if _is_waiting(status)]
        if late:
            raise NotYet(f"{_COMPONENTS[next(iter(late))]} on {machine}")

    def require_no_crash_loop(self, machine: Machine, *components: str) -> None:
        """Raises Broken if one of these has crashed often, and has done so again since we first looked."""
        for component in components:
            pod = self._api.find(f"{_PODS}/{component}-{machine.node}") or {}
            status: Item = next(iter(pod.get("status", {}).get("containerStatuses", ())), {})
            has_crashed = status and self._new_crashes(machine, component, status)
            if (
                has_crashed
                and "running" not in status.get("state", {})
                and status["restartCount"] >= _RESTARTS_IN_A_LOOP
            ):
                log = self._end_of_log(f"{component}-{machine.node}")
                raise Broken(machine, f"On {machine}, {_NAMES[component]} keeps crashing. {log}")

    def _new_crashes(self, machine: Machine, component: str, container: Item) -> int:
        restarts: int = container.get("restartCount", 0)
        return restarts - self._earlier_restarts.setdefault(f"{component}-{machine.node}", restarts)

    def not_started(self) -> Broken | None:
        """Returns what to report at the deadline, if a pod was then not even running."""
        if not self._stuck:
            return None
        machine, component, container = self._stuck[0]
        pod = f"{component}-{machine.node}"
        cause = self._end_of_log(pod) if container.get("restartCount") else self._last_warning(pod)
        return Broken(machine, f"On {machine}, {_COMPONENTS[component]} does not start. {cause}")

    def require_not_withdrawn(self, machine: Machine) -> None:
        node = self._api.find(f"/api/v1/nodes/{machine.node}") or {}
        if _WITHDRAWN in node.get("metadata", {}).get("annotations", {}):
            raise Broken(machine, f"An earlier run took {machine} out of etcd, because its pods did not start.")

    def note_withdrawn(self, machine: Machine) -> None:
        self._api.patch(f"/api/v1/nodes/{machine.node}", {"metadata": {"annotations": {_WITHDRAWN: "true"}}})

    def _end_of_log(self, pod: str) -> str:
        try:
            return _shown(self._api.log(pod, _LOG_LINES))
        except NotYet:
            return f"See `kubectl -n kube-system logs {pod}`."

    def _last_warning(self, pod: str) -> str:
        selector = f"involvedObject.name={pod},type=Warning"
        with suppress(NotYet):
            if events := self._api.list_all("/api/v1/namespaces/kube-system/events", field_selector=selector):
                return str(events[-1].get("message", ""))
        return f"See `kubectl -n kube-system describe pod {pod}`."


def _shown(log: str) -> str:
    return f"Its log ends:\n{quoted(log.splitlines())}"


def _is_waiting(container: Item) -> bool:
    return "waiting" in container.get("state", {})
