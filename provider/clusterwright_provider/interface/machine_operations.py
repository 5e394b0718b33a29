"""What a roll needs from a cloud."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Self

from clusterwright_provider.base.progress import Progress
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner
from clusterwright_provider.ownership.strays import outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep

BALANCER_SECONDS = 30 * 60
_TERMINATE_SECONDS = 90 * 60


@dataclass(frozen=True)
class Machine:
    name: str
    id: str
    node: str
    address: str
    control_plane: bool
    drain_seconds: float = 0
    ignores_volumes: bool = False  # the spec gives up the volumes on its own disks
    volumes_remedy: str = ""  # how the spec could do so
    successors: tuple[str, ...] = ()  # where state has lost its id, the ids of the others that have had its name

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        facts = {key: given[key] for key in ("name", "id", "node", "address")}
        return cls(
            **facts,
            control_plane=given["controlPlane"],
            drain_seconds=given.get("drainSeconds", 0),
            ignores_volumes=given.get("ignoresVolumes", False),
            volumes_remedy=given.get("volumesRemedy", ""),
            successors=tuple(given.get("successors", ())),
        )

    def __str__(self) -> str:
        return self.name if self.node in ("", self.name) else f"{self.name} ({self.node})"


class MachineOperations:
    """As it stands, for bare metal: the balancer is not ours, and a host's own resource ends what runs on it."""

    def admit(self, control_planes: Collection[Machine]) -> None:
        """Makes sure that the API's balancers know them."""

    def await_healthy(self, control_planes: Collection[Machine]) -> None:
        """Until the balancers lead to them."""

    def dismiss(self, control_plane: Machine) -> None:
        """Returns once the balancers no longer lead to it."""

    def terminate(self, machines: Collection[Machine]) -> None:
        """Returns once they are gone."""

    def existing(self, machines: Collection[Machine]) -> list[Machine]:
        """Those that still have their disks, whether they run or not. A host has an id while it is deployed."""
        return [machine for machine in machines if machine.id]

    def discard_payloads(self, joined: Collection[Machine]) -> None:
        """Deletes any boot payload that its machine has failed to delete."""

    def console(self, machine: Machine) -> str:
        return ""


class CloudMachineOperations(MachineOperations):
    """The engine deletes replaced machines only when a run ends, so without this a roll would double the cluster."""

    def __init__(self, cloud: Cloud, balancers: Collection[Mapping[str, str]], progress: Progress) -> None:
        self._cloud, self._balancers, self._progress = cloud, balancers, progress

    def existing(self, machines: Collection[Machine]) -> list[Machine]:
        """State hides a machine that `--replace` has replaced. It is then one more in the slot of its successor."""
        slots = {item.key: item.slot for item in self._cloud.marked() if item.is_machine and not item.leaving}

        def is_hidden(machine: Machine) -> bool:
            shared = {slots.get(key) for key in machine.successors}
            return any(slot in shared and key not in machine.successors for key, slot in slots.items())

        return [machine for machine in machines if machine.id in slots or is_hidden(machine)]

    def terminate(self, machines: Collection[Machine]) -> None:
        """Only what state recorded, and what also carries the cluster's mark."""
        ids = {machine.id for machine in machines} - {""}

        def goal(listed: list[CloudObject]) -> Goal:
            doomed = [item for item in listed if item.key in ids and item.is_machine and item.owner is Owner.OURS]
            return Goal(doomed, outsiders_holding(doomed, doomed, listed))

        if ids:
            remedy = "It has left the cluster. Remove the cause, then run `pulumi up` again."
            sweep(self._cloud, goal, self._progress, time.monotonic() + _TERMINATE_SECONDS, remedy=remedy)
