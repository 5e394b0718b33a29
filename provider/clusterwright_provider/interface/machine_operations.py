"""What a roll or a restore needs from a cloud."""

import re
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Self

from clusterwright.contract.steps import ApiBackends, Arrival, Departure
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner
from clusterwright_provider.ownership.strays import outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep

BALANCER_SECONDS = 30 * 60
_TERMINATE_SECONDS = 90 * 60


@dataclass(frozen=True)
class Machine:
    """An `Arrival` or a `Departure`. The contract explains the fields."""

    name: str
    id: str
    node: str
    address: str
    control_plane: bool
    drain_seconds: float = 0
    ignores_volumes: bool = False
    volumes_remedy: str = ""
    successors: tuple[str, ...] = ()

    @classmethod
    def arriving(cls, given: Arrival) -> Self:
        return cls(given["name"], given["id"], given["node"], given["address"], given["controlPlane"])

    @classmethod
    def leaving(cls, given: Departure) -> Self:
        return replace(
            cls.arriving(given),
            drain_seconds=given["drainSeconds"],
            ignores_volumes=given["ignoresVolumes"],
            volumes_remedy=given["volumesRemedy"],
            successors=tuple(given["successors"]),
        )

    def __str__(self) -> str:
        return self.name if self.node in ("", self.name) else f"{self.name} ({self.node})"


class MachineOperations:
    """Most of these do nothing on bare metal. Its balancer is not ours, and a host's own resource rebuilds it."""

    has_consoles = False  # whether `console` can return anything

    def add_to_balancers(self, control_planes: Collection[Machine]) -> None:
        """Adds each control plane that the API's balancers do not have yet."""

    def await_healthy(self, control_planes: Collection[Machine]) -> None:
        """Returns once the balancers send traffic to these control planes."""

    def remove_from_balancers(self, control_plane: Machine) -> None:
        """Returns once the balancers no longer send traffic to it."""

    def terminate(self, machines: Collection[Machine]) -> None:
        """Returns once the machines are gone."""

    def existing(self, machines: Collection[Machine]) -> list[Machine]:
        """Returns the machines that still have their disks, running or not. A host has an id while it is deployed."""
        return [machine for machine in machines if machine.id]

    def passing_health_checks(self, control_planes: Collection[Machine]) -> list[Machine]:
        """Returns those that a balancer of ours sees serving."""
        return []

    def running_control_planes(self) -> list[str]:
        """Names every control plane of the cluster that runs or could be started, whether or not a state has it."""
        raise NotImplementedError

    def require_fenceable(self, machines: Collection[Machine]) -> None:
        """Raises Failure if `fence` is bound to fail."""

    def fence(self, machines: Collection[Machine], slots: Collection[str]) -> None:
        """Returns once these control planes, and any other of the cluster's in these slots, can serve no more."""
        raise NotImplementedError

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        """Deletes any boot payload that its machine has failed to delete."""

    def halted(self, machines: Collection[Machine]) -> dict[Machine, str]:
        """Returns those that the cloud shows as gone, off or failed, each with words such as "is stopped in EC2"."""
        return {}

    def console(self, machine: Machine) -> str:
        """Returns the machine's console log, or nothing if the cloud keeps none."""
        return ""


class CloudMachineOperations(MachineOperations):
    """For clouds whose machines we create and delete."""

    def __init__(self, cloud: Cloud, backends: Sequence[ApiBackends], progress: Progress) -> None:
        self._cloud, self._backends, self._progress = cloud, backends, progress

    def existing(self, machines: Collection[Machine]) -> list[Machine]:
        slots = {item.key: item.slot for item in self._cloud.marked() if item.is_machine and not item.leaving}

        def is_hidden(machine: Machine) -> bool:
            """After `--replace`, the state hides the old machine's id. It shows as a second machine in one slot."""
            successors_slots = {slots.get(key) for key in machine.successors}
            return any(slot in successors_slots and key not in machine.successors for key, slot in slots.items())

        return [machine for machine in machines if machine.id in slots or is_hidden(machine)]

    def running_control_planes(self) -> list[str]:
        machines = (item for item in self._cloud.marked() if item.is_machine and item.owner is Owner.OURS)
        return [str(item) for item in machines if re.search(r"control-plane-\d+$", item.slot) and not item.leaving]

    def fence(self, machines: Collection[Machine], slots: Collection[str]) -> None:
        self._terminate(machines, slots, "A restore needs it gone. Remove the cause, then run `pulumi up` again.")

    def terminate(self, machines: Collection[Machine]) -> None:
        """The engine would delete them too, but only at the end of the run, when a roll has doubled the cluster."""
        self._terminate(machines, (), "It has left the cluster. Remove the cause, then run `pulumi up` again.")

    def _terminate(self, machines: Collection[Machine], slots: Collection[str], remedy: str) -> None:
        """Terminates a machine only if it carries the cluster's mark, and has one of these ids or slots."""
        ids = {machine.id for machine in machines} - {""}

        def goal(listed: list[CloudObject]) -> Goal:
            ours = [item for item in listed if item.is_machine and item.owner is Owner.OURS]
            targets = [item for item in ours if item.key in ids or item.slot in slots]
            return Goal(targets, outsiders_holding(targets, targets, listed))

        if ids or slots:
            sweep(self._cloud, goal, self._progress, time.monotonic() + _TERMINATE_SECONDS, remedy=remedy)
