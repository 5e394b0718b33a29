"""Does the tasks of one Step or Gate, in the order that the program gave. `changes/phases.py` decides that order."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import assert_never

from clusterwright.contract.steps import AwaitEveryNode, Departure, Task, Tasks
from clusterwright_provider.base.resource import Call
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes import configuration
from clusterwright_provider.kubernetes.membership import Membership


def run_tasks(call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> None:
    """`earlier_nodes` gives the node that each machine had when the gate last passed."""
    runner = _Runner(call, earlier_nodes)
    for task in call.work["tasks"]:
        runner.run(task)


class _Runner:
    def __init__(self, call: Call[Tasks], earlier_nodes: Mapping[str, str]) -> None:
        self._cluster = Membership(call.work["access"], call.progress, call.timeout)
        self._earlier_nodes = earlier_nodes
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
            case "retire":
                cluster.retire(self._leaving(task["machines"]), self._leaving(task["expendable"]))
            case "requireHealthyEtcd":
                cluster.require_healthy_etcd(self._leaving(task["expendable"]))
            case "awaitEveryNode":
                self._await_every_node(task)
            case _:
                assert_never(task)

    def _await_every_node(self, task: AwaitEveryNode) -> None:
        cluster, machines = self._cluster, [Machine.arriving(machine) for machine in task["machines"]]
        nodes = {machine.node for machine in machines}
        replaced = self._leaving(machine for machine in task["kept"] if machine["node"] not in nodes)
        cluster.await_joined(machines, replaced)
        cluster.discard_payloads(
            [machine for machine in machines if self._earlier_nodes.get(machine.name) != machine.node]
        )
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
