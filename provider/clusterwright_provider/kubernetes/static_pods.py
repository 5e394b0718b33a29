"""Watches a new control plane's own pods, so that one which cannot start is reported early, with its cause."""

from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.api import Item, Kubernetes, is_ready

_COMPONENTS = {
    "kube-apiserver": "the API server",
    "kube-controller-manager": "the controller manager",
    "kube-scheduler": "the scheduler",
}
# An API server crashes as a matter of course while its etcd member starts, so only later crashes count.
_CRASHES_UNTIL_BROKEN = 3
_LOG_LINES = 5
_WITHDRAWN = "clusterwright/removed-from-etcd"


class Broken(Exception):
    """A pod of this control plane cannot start. The text says which, and why."""

    def __init__(self, machine: Machine, cause: str) -> None:
        super().__init__(cause)
        self.machine = machine


class StaticPods:
    def __init__(self, api: Kubernetes) -> None:
        self._api = api
        self._earlier_restarts: dict[str, int] = {}
        self.not_started: Broken | None = None  # what to report if the wait ends before the last pod has ever started

    def require_ready(self, machine: Machine) -> None:
        """Call this only while the machine's etcd member is healthy. Raises NotYet or Broken."""
        self.not_started = None
        for component, label in _COMPONENTS.items():
            name = f"{component}-{machine.node}"
            if is_ready(pod := self._api.find(f"/api/v1/namespaces/kube-system/pods/{name}")):
                continue
            container: Item = next(iter((pod or {}).get("status", {}).get("containerStatuses", ())), {})
            restarts = container.get("restartCount", 0)
            if restarts - self._earlier_restarts.setdefault(name, restarts) >= _CRASHES_UNTIL_BROKEN:
                raise Broken(machine, f"On {machine}, {label} keeps crashing. {self._end_of_log(name)}")
            if waiting := container.get("state", {}).get("waiting"):
                cause = self._end_of_log(name) if restarts else f"{waiting.get('reason')}. {self._last_warning(name)}"
                self.not_started = Broken(machine, f"On {machine}, {label} does not start. {cause}")
            raise NotYet(f"{label} on {machine}")

    def require_not_withdrawn(self, machine: Machine) -> None:
        node = self._api.find(f"/api/v1/nodes/{machine.node}") or {}
        if _WITHDRAWN in node.get("metadata", {}).get("annotations", {}):
            raise Broken(machine, f"An earlier run took {machine} out of etcd, because its pods did not start.")

    def note_withdrawn(self, machine: Machine) -> None:
        self._api.patch(f"/api/v1/nodes/{machine.node}", {"metadata": {"annotations": {_WITHDRAWN: "true"}}})

    def _end_of_log(self, pod: str) -> str:
        try:
            lines = self._api.log(pod, _LOG_LINES).splitlines()
        except NotYet:
            return f"See `kubectl -n kube-system logs {pod}`."
        return "\n".join(["Its log ends:", *("  | " + "".join(filter(str.isprintable, line)) for line in lines)])

    def _last_warning(self, pod: str) -> str:
        selector = f"involvedObject.name={pod},type=Warning"
        events = self._api.list_all("/api/v1/namespaces/kube-system/events", field_selector=selector)
        return str(events[-1].get("message", "")) if events else ""
