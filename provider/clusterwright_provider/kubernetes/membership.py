"""Brings machines into the cluster and takes them out. Each method starts from what it finds, so it can be repeated."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TypeVar

from clusterwright.contract.steps import ClusterAccess
from clusterwright.layout.names import listed
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations
from clusterwright_provider.kubernetes import post_kubeadm
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes, is_ready
from clusterwright_provider.kubernetes.boot_errors import START_AGAIN, BootFailure, boot_failure
from clusterwright_provider.kubernetes.boot_log import end_of_console
from clusterwright_provider.kubernetes.boot_watch import BootWatch
from clusterwright_provider.kubernetes.cloud_controller import controller_remedy, is_initialised
from clusterwright_provider.kubernetes.configuration import bind_kubelet_client
from clusterwright_provider.kubernetes.drain import drain
from clusterwright_provider.kubernetes.etcd import Etcd
from clusterwright_provider.kubernetes.node_health import has_failed_post_kubeadm
from clusterwright_provider.kubernetes.static_pods import Broken, StaticPods, forget_failed_join, require_no_failed_join
from clusterwright_provider.kubernetes.volumes import check_volumes

_T = TypeVar("_T")

_CALL_SECONDS = 5 * 60  # How long we retry a call to a cluster that should be running, unless readyTimeout is shorter.
_MOST_NAMED, _MOST_CONSOLES = 3, 3
_NO_API = (
    "Check the route from this runner, and api.allowedCidrs. "
    "If the first control plane never started, destroy and create the cluster again."
)
_NO_ROUTE = "If this runner has no route to the API, set kubernetes.waitForReady: false."
_READ_THE_LOG = "See /var/log/cloud-init-output.log on the machine. Run `pulumi up` again to go on waiting."
_LATE = f"{_READ_THE_LOG} For another machine, correct the spec, or raise this one's number under `replace`."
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

        def attempt() -> None:
            try:
                self.api.call("GET", "/api/v1/nodes", limit=1)
            except NotYet as silence:
                lost = watch.casualties(control_planes, unbooted=())
                if lost and not isinstance(silence, Denied) and len(lost) == len(control_planes):
                    raise boot_failure(lost, has_api=False) from None
                raise

        with self._watch() as watch:
            poll_until(attempt, Wait(self._progress, self._seconds, _NO_API))
        self.poll(partial(bind_kubelet_client, self.api))

    def check_volumes(self, leaving: Collection[Machine]) -> list[str]:
        """Stops the run if a machine holds a claimed volume. Returns warnings of the data that is given up."""
        return self.poll(partial(check_volumes, self.api, self.cloud, leaving)) if leaving else []

    def _watch(self) -> BootWatch:
        return BootWatch(lambda: self.cloud, self._progress)

    def await_joined(
        self,
        machines: Sequence[Machine],
        replaced: Collection[Machine] = (),
        *,
        booted: Collection[Machine] = (),
        is_new_cluster: bool = False,
        of_restore: str = "",
    ) -> dict[str, str]:
        """Waits until each machine's node is Ready, has been initialised by any cloud controller, and has run its
        postKubeadm. Returns each node's pod range.

        The `booted` machines have been nodes before. `of_restore` is the remedy if a restore's founder has failed.
        """
        late, remedy = list(machines), f"{_NO_API} {_NO_ROUTE}"
        require_ready, controller = self._access["requireReady"], self._access["controller"]
        old_control_planes = [machine for machine in replaced if machine.control_plane]
        nodes, pods, booted = dict[str, Item](), StaticPods(self.api), set(booted)

        def require_none_lost() -> None:
            if lost := watch.casualties(late, [machine for machine in late if machine not in booted]):
                raise boot_failure(lost, has_api=bool(nodes), is_new_cluster=is_new_cluster, of_restore=of_restore)

        def attempt() -> None:
            nonlocal late, remedy, nodes
            try:
                nodes = self._nodes()
            except NotYet:
                # Without the API we cannot tell which machines are late, and an old one may have been off for long.
                late = late if nodes else [machine for machine in late if machine not in booted]
                require_none_lost()
                raise
            late = [m for m in machines if m.node not in nodes or (require_ready and not is_ready(nodes[m.node]))]
            remedy = _LATE
            self._require_no_failed_commands(machines, nodes)
            for machine in late:
                if machine.control_plane:
                    require_no_failed_join(self.api, machine)
                    if is_new_cluster or of_restore:  # Before 1.33, `kubeadm init` does not wait for these two.
                        pods.require_no_crash_loop(machine, "kube-controller-manager", "kube-scheduler")
            require_none_lost()
            # If an old control plane dies meanwhile, its dead etcd member would keep its replacement from joining.
            if late and old_control_planes:
                with suppress(NotYet):
                    self._etcd.remove_dead(old_control_planes)
            if late:
                raise NotYet(f"{_named(late)} to {'be Ready' if require_ready else 'join'}")
            if controller and (tainted := [m for m in machines if not is_initialised(nodes[m.node])]):
                remedy = controller_remedy(self.api, controller)
                raise NotYet(f"the cloud controller to initialise {_named(tainted)}")

        try:
            with self._watch() as watch:
                poll_until(attempt, Wait(self._progress, self._seconds, remedy=""))
        except Broken as broken:
            has_others = any(m.control_plane and is_ready(nodes.get(m.node)) for m in machines)
            advice = f"If the cluster is new, {START_AGAIN}" if is_new_cluster and not has_others else _BROKEN
            raise Failure(f"{broken}\n{of_restore or advice}") from None
        except BootFailure:
            raise
        except Failure as failure:
            self._progress.stop_if_cancelled()
            if of_restore and (late or not nodes):
                remedy = f"{_READ_THE_LOG} If its restore has failed: {of_restore}"
            consoles = map(self._end_of_console, late[:_MOST_CONSOLES])
            raise Failure("\n".join([f"{failure}{remedy}", *consoles]).strip()) from None
        self._await_commands([machine for machine in machines if machine not in booted], nodes)
        return {machine.node: nodes[machine.node]["spec"].get("podCIDR", "") for machine in machines}

    def _nodes(self) -> dict[str, Item]:
        return {node["metadata"]["name"]: node for node in self.api.list_all("/api/v1/nodes")}

    def _require_no_failed_commands(self, machines: Sequence[Machine], nodes: Mapping[str, Item]) -> None:
        for machine in machines:
            if (node := nodes.get(machine.node)) and has_failed_post_kubeadm(node):
                raise post_kubeadm.post_kubeadm_failure(machine, node, self.cloud)

    def _await_commands(self, machines: Sequence[Machine], nodes: Mapping[str, Item]) -> None:
        """Commands that take long are no failure, so at the deadline the run goes on."""
        deadline = time.monotonic() + min(post_kubeadm.PATIENCE_SECONDS, self._seconds)
        while True:
            times = {m: post_kubeadm.running_for(nodes[m.node]) for m in machines if m.node in nodes}
            if not (running := {machine: seconds for machine, seconds in times.items() if seconds is not None}):
                return
            if time.monotonic() >= deadline or min(running.values()) >= post_kubeadm.PATIENCE_SECONDS:
                self._progress.warn(f"postKubeadm has not ended on {_named(running)}. The run goes on without it.")
                return
            self._progress.pause(1, f"postKubeadm to end on {_named(running)}", deadline)
            self._require_no_failed_commands(machines, nodes := self.poll(self._nodes))

    def _end_of_console(self, machine: Machine) -> str:
        try:
            shown = end_of_console(self.cloud.console(machine))
        except Failure as failure:
            return f"The console of {machine.name} cannot be read: {failure}"
        return f"The console of {machine.name} ends:\n{shown}" if shown else ""

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        if joined:
            self.cloud.discard_payloads(joined)

    def await_serving(self, control_planes: Sequence[Machine]) -> None:
        """Waits for each etcd member, static pod and balancer health check. A node is Ready before any of them is."""
        pods = StaticPods(self.api)

        def attempt() -> None:
            # A node stays Ready for a while after its machine has stopped, and its join can still fail.
            if lost := watch.casualties(control_planes, control_planes):
                raise boot_failure(lost, has_api=True)
            for machine in control_planes:
                pods.require_not_withdrawn(machine)
                if not any(m.healthy and m.votes and m.is_on([machine]) for m in self._etcd.members()):
                    require_no_failed_join(self.api, machine)
                    pods.require_no_crash_loop(machine, "etcd")
                    raise NotYet(f"etcd on {machine}")
                pods.require_ready(machine)

        if not control_planes:
            return
        try:
            with self._watch() as watch:
                poll_until(attempt, Wait(self._progress, self._seconds, _LATE))
        except Broken as broken:
            raise self._withdraw(broken, pods) from None
        except BootFailure:
            raise
        except Failure:
            self._progress.stop_if_cancelled()
            if (stuck := pods.not_started()) is None:
                raise
            raise self._withdraw(stuck, pods) from None
        # A control plane's node is Ready before its join has ended, so its postKubeadm may have begun only now.
        self._require_no_failed_commands(control_planes, nodes := self.poll(self._nodes))
        self._await_commands(control_planes, nodes)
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


def _named(machines: Collection[Machine]) -> str:
    """One machine is named with its node. Of many, only the first few are named."""
    return listed([str(machine) if len(machines) == 1 else machine.name for machine in machines], _MOST_NAMED)
