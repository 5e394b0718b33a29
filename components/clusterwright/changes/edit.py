"""Sorts the machines of an edit by what must happen to them. The phases then put them in order."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Change, MachineInstance
from clusterwright.changes.restore import RestorePlan
from clusterwright.changes.review import Review
from clusterwright.changes.tasks import Batch
from clusterwright.layout.cluster import Group, Layout
from clusterwright.spec.groups import CONTROL_PLANE


class Edit:
    """One edit of the spec, with its machines sorted into lists such as `added`, `unhealthy` and `outdated`.

    The lists hold only machines that must be handled in a certain order. So they are all empty for a new cluster, whose
    machines boot at once, for an edit that only adds workers, and with `waitForReady: false`.
    """

    def __init__(self, old: Existing, layout: Layout[Any], changes: Review, restore: RestorePlan | None = None) -> None:
        self.old, self.layout, self._changes, self.restore = old, layout, changes, restore
        self._groups = layout.membership
        uses_api = old.initialised and layout.spec.kubernetes.wait_for_ready
        # The instances that this edit itself replaces or removes. An unfinished earlier run may have left more.
        self.outgoing = [old.current(machine) for machine in (*changes.rolled, *changes.removed)] if uses_api else []
        leaving = [*old.superseded(), *self.outgoing] if uses_api else []
        # A restore ends the control planes without the API, so they are not among the machines to retire.
        self.fenced = [left for left in leaving if left.is_control_plane and restore]
        due = [left for left in leaving if not left.retired and left not in self.fenced]
        self._to_retire: dict[str, list[MachineInstance]] = {}
        for instance in due:
            self._to_retire.setdefault(instance.machine, []).append(instance)
        self.removed = [left for left in due if left.machine not in self._groups]

        adds_control_plane = any(self._groups[machine] == CONTROL_PLANE for machine in changes.added)
        needs_order = uses_api and bool(leaving or old.change.has_work or adds_control_plane)
        affected = {*changes.added, *changes.rolled, *self._to_retire, *old.change.awaited}
        # A dict keeps the machines' order, and is quick to search.
        self._awaited = dict.fromkeys(machine for machine in self._groups if needs_order and machine in affected)

        self.change = Change(old.change.number + 1, tuple(leaving), tuple(self._awaited))
        self.change = replace(self.change, restoring=restore.in_place if restore else None)
        if not (uses_api and (self.change.has_work or old.change.has_work)):
            self.change = Change(old.change.number)

    @property
    def moves_machines(self) -> bool:
        return bool(self._awaited or self.removed)

    @property
    def staying(self) -> list[str]:
        return [machine for machine in self._groups if machine in self.old.machines and machine not in self._awaited]

    @property
    def control_plane_joins(self) -> bool:
        return any(self._groups[machine] == CONTROL_PLANE for machine in self._awaited)

    @property
    def takes_snapshot(self) -> bool:
        """One is taken before a control plane leaves. A restore takes its own."""
        leaves = any(instance.is_control_plane and not instance.retired for instance in self.outgoing)
        return leaves and self.layout.spec.backups is not None and not self.restore

    def added(self, *, control_planes: bool) -> list[str]:
        """A machine whose earlier instance was lost comes first, because that instance may still be in etcd."""
        machines = [
            machine
            for machine in self._changes.added
            if machine in self._awaited and (self._groups[machine] == CONTROL_PLANE) == control_planes
        ]
        return sorted(machines, key=lambda machine: machine not in self._to_retire)

    def unhealthy(self, group: Group[Any]) -> list[str]:
        """Returns the machines that roll and may be broken.

        Those that an earlier run tried to replace come first, and then those whose number under `replace` was raised.
        """
        rolled = self._rolled(group)
        retried = [machine for machine in rolled if self._was_tried_before(machine)]
        requested = [machine for machine in rolled if machine in self._changes.requested]
        return [*dict.fromkeys([*retried, *requested])]

    def unfinished(self, group: Group[Any]) -> list[str]:
        """Returns the machines whose new instance an earlier run has created. They are still to be waited for."""
        return [
            machine
            for machine in group.zones
            if machine in self._awaited and machine in self.old.machines and machine not in self._changes.rolled
        ]

    def outdated(self, group: Group[Any]) -> list[str]:
        """Returns the other machines that roll. They are presumed to be healthy."""
        unhealthy = set(self.unhealthy(group))
        return [machine for machine in self._rolled(group) if machine not in unhealthy]

    def _rolled(self, group: Group[Any]) -> list[str]:
        return [machine for machine in group.zones if machine in self._awaited and machine in self._changes.rolled]

    def _was_tried_before(self, machine: str) -> bool:
        """Says whether an earlier run has already begun to replace this machine.

        If none has, the machine has exactly one instance to retire, and no unfinished change created that instance.
        """
        if len(self._to_retire.get(machine, ())) != 1:
            return True
        earlier = self.old.change
        return machine in earlier.awaited and self.old.current(machine).id not in {left.id for left in earlier.leaving}

    def batches(self, machines: Sequence[str], size: int, *, may_be_dead: bool) -> Iterator[Batch]:
        for start in range(0, len(machines), max(size, 1)):
            batch = machines[start : start + max(size, 1)]
            leaving = [instance for machine in batch for instance in self._to_retire.get(machine, ())]
            before = [instance for instance in leaving if self._must_leave_first(instance)]
            yield Batch(batch, before, [instance for instance in leaving if instance not in before], may_be_dead)

    def _must_leave_first(self, instance: MachineInstance) -> bool:
        # An instance whose id was lost leaves first too, because its replacement may be given the same node name.
        return not (instance.id and self.layout.surge(self.layout.groups[self._groups[instance.machine]]))
