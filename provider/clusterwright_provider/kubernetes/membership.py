"""Machines come into the cluster, and leave it. Each part starts from what it finds, so any may be repeated."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, TypeVar

from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.clouds.backends import open_machine_operations
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations
from clusterwright_provider.kubernetes import configuration
from clusterwright_provider.kubernetes.api import Item, Kubernetes, NotYet, is_ready, poll_until
from clusterwright_provider.kubernetes.cloud_controller import controller_remedy, is_initialised
from clusterwright_provider.kubernetes.drain import drain
from clusterwright_provider.kubernetes.etcd import Etcd
from clusterwright_provider.kubernetes.volumes import check_volumes

_T = TypeVar("_T")

_CALL_SECONDS = 5 * 60  # for a cluster that should be running, unless its readyTimeout is shorter
_CONSOLE_LINES, _MOST_CONSOLES = 20, 3
_NO_API = (
    "Check the route from this runner, and api.allowedCidrs. "
    "If the first control plane never started, destroy and create the cluster again."
)
_NO_ROUTE = "If this runner has no route to the API, set kubernetes.waitForReady: false."
_LATE = (
    "See /var/log/cloud-init-output.log on the machine. Run `pulumi up` again to go on waiting. "
    "For another machine, correct the spec, or raise this one's number under `replace`."
)
_UNWELL = (
    "No healthy member was removed. Fix that machine, or raise its number under controlPlane.replace. "
    "If it is none of this stack's machines, remove it with `etcdctl member remove`."
)


class Membership:
    def __init__(self, work: Mapping[str, Any], progress: Progress, timeout: float = 0) -> None:
        self._work, self._progress, self._seconds = work, progress, timeout or work["readySeconds"]
        self._api = Kubernetes(work["kubeconfig"])

    @cached_property
    def _machines(self) -> MachineOperations:
        return open_machine_operations(self._work["scope"], self._work["balancers"], self._progress)

    @cached_property
    def _etcd(self) -> Etcd:
        return Etcd(self._api, self._work["etcd"], self._progress)

    def _poll_until(self, attempt: Callable[[], _T], remedy: str = _NO_API) -> _T:
        return poll_until(attempt, self._progress, min(self._seconds, _CALL_SECONDS), remedy)

    def open(self, serving: Sequence[Machine]) -> None:
        """No machine is touched unless the cluster answers."""
        self._machines.admit(serving)
        poll_until(partial(self._api.call, "GET", "/api/v1/nodes", limit=1), self._progress, self._seconds, _NO_API)
        self._poll_until(partial(configuration.bind_kubelet_client, self._api))

    def check_volumes(self, leaving: Collection[Machine]) -> list[str]:
        """Stops the run if one of them holds a claimed volume. Returns warnings of the data that is given up."""
        return self._poll_until(partial(check_volumes, self._api, self._machines, leaving)) if leaving else []

    def configure(self, wanted: Item) -> None:
        self._poll_until(partial(configuration.configure_kubeadm, self._api, wanted))

    def await_joined(self, machines: Sequence[Machine], replaced: Collection[Machine] = ()) -> None:
        late, remedy = list(machines), f"{_NO_API} {_NO_ROUTE}"
        require_ready, expendable = self._work["requireReady"], [m for m in replaced if m.control_plane]

        def attempt() -> None:
            nonlocal late, remedy
            nodes = {node["metadata"]["name"]: node for node in self._api.list_all("/api/v1/nodes")}
            late = [m for m in machines if m.node not in nodes or (require_ready and not is_ready(nodes[m.node]))]
            remedy = _LATE
            if late and expendable:
                with suppress(NotYet):
                    self._etcd.prune(expendable)
            if late:
                raise NotYet(f"{', '.join(map(str, late))} to {'be Ready' if require_ready else 'join'}")
            controller = self._work["controller"]
            if controller and (tainted := [str(m) for m in machines if not is_initialised(nodes[m.node])]):
                remedy = controller_remedy(self._api, controller)
                raise NotYet(f"the cloud controller to initialise {', '.join(tainted)}")

        try:
            poll_until(attempt, self._progress, self._seconds, remedy="")
        except Failure as failure:
            self._progress.stop_if_cancelled()
            raise Failure(
                "\n".join([f"{failure}{remedy}", *map(self._console, late[:_MOST_CONSOLES])]).strip()
            ) from None

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        if joined:
            self._machines.discard_payloads(joined)

    def _console(self, machine: Machine) -> str:
        try:
            lines = self._machines.console(machine).splitlines()[-_CONSOLE_LINES:]
        except Failure as failure:
            return f"The console of {machine.name} cannot be read: {failure}"
        shown = ["  | " + "".join(filter(str.isprintable, line)) for line in lines]
        return "\n".join([f"The console of {machine.name} ends:", *shown]) if shown else ""

    def await_serving(self, control_planes: Sequence[Machine]) -> None:
        """A node is Ready before its API server is, and before its member of etcd votes."""

        def attempt() -> None:
            for machine in control_planes:
                if not is_ready(self._api.find(f"/api/v1/namespaces/kube-system/pods/kube-apiserver-{machine.node}")):
                    raise NotYet(f"the API server on {machine}")
                if not any(m.healthy and m.votes and m.is_on([machine]) for m in self._etcd.members()):
                    raise NotYet(f"etcd on {machine}")

        if control_planes:
            poll_until(attempt, self._progress, self._seconds, _LATE)
            self._machines.admit(control_planes)
            self._machines.await_healthy(control_planes)

    def require_whole_etcd(self, expendable: Collection[Machine]) -> None:
        self._poll_until(partial(self._etcd.require_whole, expendable), _UNWELL)

    def retire(self, machines: Sequence[Machine], expendable: Collection[Machine] = ()) -> None:
        """Nothing that cannot be undone begins until every one of them is drained."""
        nodes = [machine for machine in machines if machine.node]
        control_planes = [machine for machine in machines if machine.control_plane]
        expendable = [*expendable, *control_planes]
        warnings = self.check_volumes(nodes)
        if control_planes:
            self.require_whole_etcd(expendable)
        if nodes:
            # A pod that was scheduled just before the cordon may have been given a volume since the first check.
            drain(self._api, nodes, self._progress, confirm=partial(check_volumes, self._api, self._machines, nodes))
        for warning in warnings:
            self._progress.warn(warning)
        for machine in control_planes:
            self._machines.dismiss(machine)
            self._poll_until(partial(self._etcd.release, machine, expendable), _UNWELL)
        self._machines.terminate(machines)  # first, as a kubelet that restarts registers its node again
        for machine in nodes:
            self._poll_until(partial(self._api.find, f"/api/v1/nodes/{machine.node}", "DELETE"))
            self._progress.note(f"retired {machine}")

    def finish(self, version: str, add_ons: Sequence[Any]) -> None:
        if version:
            self._poll_until(partial(configuration.upgrade_kube_proxy, self._api, version))
        pending = [item for manifest in add_ons for item in configuration.objects_in(manifest)]
        self._poll_until(
            partial(configuration.apply_all, self._api, pending), "Check kubernetes.manifests, and run again."
        )
