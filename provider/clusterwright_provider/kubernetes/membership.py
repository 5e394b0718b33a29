"""Brings machines into the cluster and takes them out. Each method starts from what it finds, so it can be repeated."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

from clusterwright.contract.steps import ClusterAccess
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations
from clusterwright_provider.kubernetes.api import Kubernetes, is_ready
from clusterwright_provider.kubernetes.cloud_controller import controller_remedy, is_initialised
from clusterwright_provider.kubernetes.configuration import bind_kubelet_client
from clusterwright_provider.kubernetes.drain import drain
from clusterwright_provider.kubernetes.etcd import Etcd
from clusterwright_provider.kubernetes.static_pods import Broken, StaticPods, forget_failed_join, require_no_failed_join
from clusterwright_provider.kubernetes.volumes import check_volumes

_T = TypeVar("_T")

_CALL_SECONDS = 5 * 60  # How long we retry a call to a cluster that should be running, unless readyTimeout is shorter.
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
_BROKEN = (
    "The other control planes are untouched. Correct the spec, or raise this machine's number under "
    "controlPlane.replace, and run `pulumi up` again."
)
_UNHEALTHY = (
    "No healthy member was removed. Fix that machine, or raise its number under controlPlane.replace. "
    "If it is none of this stack's machines, remove it with `etcdctl member remove`."
)


class Membership:
    def __init__(self, access: ClusterAccess, progress: Progress, timeout: float = 0) -> None:
        self._access, self._progress, self._seconds = access, progress, timeout or access["readySeconds"]
        self.api = Kubernetes(access["kubeconfig"])

    @cached_property
    def cloud(self) -> MachineOperations:
        scope = self._access["scope"]
        return backend_of(scope["cloud"]).machine_operations(scope, self._access["backends"], self._progress)

    @cached_property
    def _etcd(self) -> Etcd:
        return Etcd(self.api, self._access["etcd"], self._progress)

    def poll(self, attempt: Callable[[], _T], remedy: str = _NO_API) -> _T:
        return poll_until(attempt, Wait(self._progress, min(self._seconds, _CALL_SECONDS), remedy))

    def retry(self, change: Callable[[Kubernetes, _T], None], argument: _T, remedy: str = _NO_API) -> None:
        """Makes a change through the API, and repeats it while the API is unavailable."""
        self.poll(partial(change, self.api, argument), remedy)

    def check_api(self, control_planes: Sequence[Machine]) -> None:
        """Waits for the API to answer, and lets API servers reach kubelets, which our calls to etcd depend on."""
        # The first `up` may have ended before it told the balancers of any machine.
        self.cloud.add_to_balancers(control_planes)
        list_nodes = partial(self.api.call, "GET", "/api/v1/nodes", limit=1)
        poll_until(list_nodes, Wait(self._progress, self._seconds, _NO_API))
        self.poll(partial(bind_kubelet_client, self.api))

    def check_volumes(self, leaving: Collection[Machine]) -> list[str]:
        """Stops the run if a machine holds a claimed volume. Returns warnings of the data that is given up."""
        return self.poll(partial(check_volumes, self.api, self.cloud, leaving)) if leaving else []

    def await_joined(
        self, machines: Sequence[Machine], replaced: Collection[Machine] = (), remedy_if_late: str = ""
    ) -> dict[str, str]:
        """Waits until each machine's node is Ready, and has been initialised by any cloud controller.

        Returns each node's pod range.
        """
        late, remedy = list(machines), remedy_if_late or f"{_NO_API} {_NO_ROUTE}"
        require_ready, controller = self._access["requireReady"], self._access["controller"]
        old_control_planes = [machine for machine in replaced if machine.control_plane]

        def attempt() -> dict[str, str]:
            nonlocal late, remedy
            nodes = {node["metadata"]["name"]: node for node in self.api.list_all("/api/v1/nodes")}
            late = [m for m in machines if m.node not in nodes or (require_ready and not is_ready(nodes[m.node]))]
            remedy = remedy_if_late or _LATE
            for machine in late:
                if machine.control_plane:
                    require_no_failed_join(self.api, machine)
            # If an old control plane dies meanwhile, its dead etcd member would keep its replacement from joining.
            if late and old_control_planes:
                with suppress(NotYet):
                    self._etcd.remove_dead(old_control_planes)
            if late:
                raise NotYet(f"{', '.join(map(str, late))} to {'be Ready' if require_ready else 'join'}")
            if controller and (tainted := [str(m) for m in machines if not is_initialised(nodes[m.node])]):
                remedy = controller_remedy(self.api, controller)
                raise NotYet(f"the cloud controller to initialise {', '.join(tainted)}")
            return {machine.node: nodes[machine.node]["spec"].get("podCIDR", "") for machine in machines}

        try:
            return poll_until(attempt, Wait(self._progress, self._seconds, remedy=""))
        except Broken as broken:
            raise Failure(f"{broken}\n{_BROKEN}") from None
        except Failure as failure:
            self._progress.stop_if_cancelled()
            consoles = map(self._end_of_console, late[:_MOST_CONSOLES])
            raise Failure("\n".join([f"{failure}{remedy}", *consoles]).strip()) from None

    def _end_of_console(self, machine: Machine) -> str:
        try:
            lines = self.cloud.console(machine).splitlines()[-_CONSOLE_LINES:]
        except Failure as failure:
            return f"The console of {machine.name} cannot be read: {failure}"
        shown = ["  | " + "".join(filter(str.isprintable, line)) for line in lines]
        return "\n".join([f"The console of {machine.name} ends:", *shown]) if shown else ""

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        if joined:
            self.cloud.discard_payloads(joined)

    def await_serving(self, control_planes: Sequence[Machine]) -> None:
        """Waits for each etcd member, static pod and balancer health check. A node is Ready before any of them is."""
        pods = StaticPods(self.api)

        def attempt() -> None:
            for machine in control_planes:
                pods.require_not_withdrawn(machine)
                if not any(m.healthy and m.votes and m.is_on([machine]) for m in self._etcd.members()):
                    raise NotYet(f"etcd on {machine}")
                pods.require_ready(machine)

        if not control_planes:
            return
        try:
            poll_until(attempt, Wait(self._progress, self._seconds, _LATE))
        except Broken as broken:
            raise self._withdraw(broken, pods) from None
        except Failure:
            self._progress.stop_if_cancelled()
            if (stuck := pods.not_started()) is None:
                raise
            raise self._withdraw(stuck, pods) from None
        self.cloud.add_to_balancers(control_planes)
        self.cloud.await_healthy(control_planes)

    def _withdraw(self, broken: Broken, pods: StaticPods) -> Failure:
        """Takes a broken control plane out of etcd if quorum would otherwise depend on it, and returns the error.

        Of two members, both are needed. So deleting or rebooting the broken machine would stop the whole cluster.
        """
        machine, done = broken.machine, ""
        voters = [member for member in self.poll(self._etcd.members) if member.votes]
        if len(voters) % 2 == 0 and any(member.is_on([machine]) for member in voters):
            self.poll(partial(self._etcd.remove_member_of, machine, [machine]), _UNHEALTHY)
            self.poll(partial(pods.note_withdrawn, machine))
            done = "It was taken out of etcd, so that quorum does not depend on it. "
        return Failure(f"{broken}\n{done}{_BROKEN}")

    def require_healthy_etcd(self, expendable: Collection[Machine]) -> None:
        self.poll(partial(self._etcd.require_healthy, expendable), _UNHEALTHY)

    def retire(self, machines: Sequence[Machine], expendable: Collection[Machine] = ()) -> None:
        """Drains the machines, takes them out of the balancers and etcd, terminates them, and deletes their nodes.

        Nothing that cannot be undone begins until every one of them is drained.
        """
        nodes = [machine for machine in machines if machine.node]
        control_planes = [machine for machine in machines if machine.control_plane]
        expendable = [*expendable, *control_planes]
        warnings = self.check_volumes(nodes)
        if control_planes:
            self.require_healthy_etcd(expendable)
        if nodes:
            # A pod that was scheduled just before the cordon may have been given a volume since the first check.
            drain(self.api, nodes, self._progress, confirm=partial(check_volumes, self.api, self.cloud, nodes))
        for warning in warnings:
            self._progress.warn(warning)
        for machine in control_planes:
            self.cloud.remove_from_balancers(machine)
            self.poll(partial(self._etcd.remove_member_of, machine, expendable), _UNHEALTHY)
        # The machines go before their nodes, because a kubelet that restarts would register its node again.
        self.cloud.terminate(machines)
        for machine in nodes:
            if machine.control_plane:
                self.poll(partial(forget_failed_join, self.api, machine))
            self.poll(partial(self.api.find, f"/api/v1/nodes/{machine.node}", "DELETE"))
            self._progress.note(f"retired {machine}")
