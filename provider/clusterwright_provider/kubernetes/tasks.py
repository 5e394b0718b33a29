"""Does the tasks of one Step or Gate, in the order that the program gave. `changes/phases.py` decides that order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import assert_never

from clusterwright.agent.snapshots import BEFORE_ROLL, LONGEST_UPLOAD
from clusterwright.contract.steps import AwaitEveryNode, Departure, Task, Tasks
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes import configuration
from clusterwright_provider.kubernetes.backup_agent import take_snapshot
from clusterwright_provider.kubernetes.key_rotation import rotate_key
from clusterwright_provider.kubernetes.labels import label_nodes
from clusterwright_provider.kubernetes.membership import Membership
from clusterwright_provider.kubernetes.restoring import Restoring, tighten_webhooks


def run_tasks(call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> dict[str, str]:
    """`earlier_nodes` gives the node that each machine had when the gate last passed.

    Returns the pod range of each node, if one of the tasks has waited for them all.
    """
    runner = _Runner(call, earlier_nodes)
    for task in call.work["tasks"]:
        runner.run(task)
    return runner.pod_ranges


class _Runner:
    def __init__(self, call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> None:
        self._cluster = Membership(call.work["access"], call.progress, call.timeout)
        self._restoring = Restoring(self._cluster, call.work["access"], call.progress)
        self._earlier_nodes, self._progress, self._access = earlier_nodes, call.progress, call.work["access"]
        self.pod_ranges: dict[str, str] = {}
        self._arrivals = [
            Machine.arriving(machine)
            for task in call.work["tasks"]
            if task["task"] == "awaitReady" or task["task"] == "awaitEveryNode"
            for machine in task["machines"]
        ]

    def run(self, task: Task) -> None:
        cluster = self._cluster
        match task["task"]:
            case "checkApi":
                cluster.check_api([Machine.leaving(machine) for machine in task["controlPlanes"]])
            case "checkVolumes":
                cluster.check_volumes(self._leaving(task["machines"]))
            case "configureKubeadm":
                cluster.retry(configuration.configure_kubeadm, task["configuration"])
            case "awaitReady":
                machines = [Machine.arriving(machine) for machine in task["machines"]]
                cluster.await_joined(machines, self._leaving(task["replaced"]))
                cluster.await_serving([machine for machine in machines if machine.control_plane])
            case "labelNodes":
                cluster.retry(label_nodes, task)
            case "rotateKey":
                rotate_key(cluster.api, self._progress, task, self._access)
            case "retire":
                cluster.retire(self._leaving(task["machines"]), self._leaving(task["expendable"]))
            case "requireHealthyEtcd":
                cluster.require_healthy_etcd(self._leaving(task["expendable"]))
            case "awaitEveryNode":
                self._await_every_node(task)
            case "takeSnapshot":
                self._take_snapshot(task["settings"])
            case "checkSnapshot":
                self._restoring.check_snapshot(task)
            case "takeLastSnapshot":
                self._restoring.take_last_snapshot(self._leaving(task["controlPlanes"]), is_wanted=task["isWanted"])
            case "fence":
                cluster.cloud.fence(self._leaving(task["machines"]), task["slots"])
            case "finishRestore":
                self._restoring.finish(Machine.arriving(task["founder"]), task["workers"])
            case _:
                assert_never(task)

    def _take_snapshot(self, settings: str) -> None:
        seconds = LONGEST_UPLOAD.total_seconds()
        try:
            name = take_snapshot(self._cluster.api, self._progress, BEFORE_ROLL, seconds, settings)
        except Failure as failure:
            self._progress.stop_if_cancelled()
            raise Failure(
                f"No control plane is replaced without a snapshot. {failure} Remove the cause, or set `backup: false` "
                "for this `up`, which keeps the snapshots that exist."
            ) from None
        self._progress.note(f"stored the snapshot {name}")

    def _await_every_node(self, task: AwaitEveryNode) -> None:
        cluster, machines = self._cluster, [Machine.arriving(machine) for machine in task["machines"]]
        nodes = {machine.node for machine in machines}
        replaced = self._leaving(machine for machine in task["kept"] if machine["node"] not in nodes)
        booted = {machine for machine in machines if self._earlier_nodes.get(machine.name) == machine.node}
        self.pod_ranges = cluster.await_joined(
            machines, replaced, booted=booted, is_new_cluster=not self._earlier_nodes
        )
        cluster.poll(lambda: tighten_webhooks(cluster.api))
        cluster.discard_payloads([machine for machine in machines if machine not in booted])
        if replaced:
            names = {machine.name for machine in replaced}
            cluster.await_serving([machine for machine in machines if machine.control_plane and machine.name in names])
            cluster.retire(replaced)

    def _leaving(self, departures: Iterable[Departure]) -> list[Machine]:
        """Blanks each node name and address that a new machine has too, so that the new one is never retired instead.

        That happens when a machine was deleted by hand, and the cloud has given its address to its replacement.
        """
        nodes = {machine.node for machine in self._arrivals}
        addresses = {machine.address for machine in self._arrivals}
        return [
            replace(
                machine,
                node="" if machine.node in nodes else machine.node,
                address="" if machine.address in addresses else machine.address,
            )
            for machine in map(Machine.leaving, departures)
        ]
