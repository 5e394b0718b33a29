"""The order in which machines come and go. Between one wave and the next stands a step, which needs the API."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from clusterwright.changes.existing import Change, Existing, MachineInstance
from clusterwright.changes.review import Review
from clusterwright.changes.settings import ADD_ONS, Settings, settings_of_machine, version_in
from clusterwright.layout.cluster import Group, Layout
from clusterwright.spec.groups import CONTROL_PLANE


@dataclass(frozen=True)
class Step:
    awaited: Sequence[str] = ()  # first these machines are Ready
    retired: Sequence[MachineInstance] = ()  # then these leave
    admits_control_plane: bool = False  # and then etcd must be whole, as a dead member blocks a join
    expendable: Sequence[MachineInstance] = ()  # whose members are removed out of turn, if they are dead
    inspected: Sequence[
        MachineInstance
    ] = ()  # they leave later, but a volume on one of them stops the run already here

    @property
    def summary(self) -> str:
        parts = {"wait for": self.awaited, "retire": [*dict.fromkeys(one.machine for one in self.retired)]}
        return ", then ".join(f"{verb} {', '.join(names)}" for verb, names in parts.items() if names) or "check the API"


@dataclass(frozen=True)
class Roll:
    change: Change = field(default_factory=Change)
    steps: Sequence[Step] = ()
    holds: dict[str, int] = field(default_factory=dict)  # the step before which a machine is not touched


@dataclass(frozen=True)
class _Wave:
    machines: Sequence[str] = ()
    before: Sequence[MachineInstance] = ()  # they leave before the machines are made
    after: Sequence[MachineInstance] = ()  # they leave once those are Ready
    mends: bool = False  # those that leave may be dead


def plan_roll(old: Existing, layout: Layout[Any], new: Settings, changes: Review) -> Roll:
    if not (old.initialised and layout.spec.kubernetes.wait_for_ready):
        return Roll(Change(old.change.number))
    leaving = [*old.superseded(), *map(old.current, [*changes.rolled, *changes.removed])]
    waves = list(_waves(old, layout, changes, [one for one in leaving if not one.retired]))
    awaited = [machine for wave in waves for machine in wave.machines if machine in layout.machines]
    if not (leaving or old.change.has_work or set(awaited) & set(layout.groups[CONTROL_PLANE].zones)):
        waves, awaited = [], []  # new workers need no order
    change = Change(old.change.number + 1, tuple(leaving), tuple(awaited), _add_ons(old, layout, new))
    if not (change.has_work or old.change.has_work):
        return Roll(Change(old.change.number))
    steps, holds = _steps(layout, waves)
    # Look at every machine before the first is made, while putting the spec back still undoes the whole edit.
    # One that an earlier run has replaced waits for its turn, so that it does not block a control plane's repair.
    if first := [one for one in map(old.current, [*changes.rolled, *changes.removed]) if not one.retired]:
        steps[0] = replace(steps[0], inspected=[*dict.fromkeys([*first, *steps[0].inspected])])
    return Roll(change, steps, holds)


def _waves(old: Existing, layout: Layout[Any], changes: Review, leaving: list[MachineInstance]) -> Iterator[_Wave]:
    """What is missing or may be broken comes first, so that no sound machine is given up while it is."""
    earlier: dict[str, list[MachineInstance]] = {}
    for one in leaving:
        earlier.setdefault(one.machine, []).append(one)
    groups, control_plane = layout.membership, layout.groups[CONTROL_PLANE]

    def waves(machines: list[str], size: int, *, mends: bool = True) -> Iterator[_Wave]:
        for batch in (machines[start : start + size] for start in range(0, len(machines), size)):
            going = [one for machine in batch for one in earlier.get(machine, ())]
            # One that the state has lost must make way, as its successor may be given the same name.
            first = [one for one in going if not (one.id and layout.surge(layout.groups[groups[one.machine]]))]
            yield _Wave(batch, first, [one for one in going if one not in first], mends)

    def roll(group: Group[Any], added: list[str]) -> Iterator[_Wave]:
        rolled = [machine for machine in group.zones if machine in changes.rolled]
        named = [machine for machine in rolled if machine in changes.named]
        again = [m for m in rolled if len(earlier.get(m, ())) != 1 or (m in old.change.awaited and _is_new(old, m))]
        kept = [machine for machine in group.zones if machine in old.machines and machine not in changes.rolled]
        begun = [machine for machine in kept if machine in earlier or machine in old.change.awaited]
        size = max(layout.surge(group), 1)
        yield from waves([*dict.fromkeys([*again, *named])], size)
        yield from waves(begun + added, 1 if group.is_control_plane else max(len(begun), 1))
        yield from waves([machine for machine in rolled if machine not in (*again, *named)], size, mends=False)

    added = sorted(changes.added, key=lambda machine: machine not in earlier)
    dropped = [one for one in leaving if one.machine not in groups]
    yield from roll(control_plane, [machine for machine in added if machine in control_plane.zones])
    yield from (_Wave([one.machine], [one], mends=True) for one in reversed(dropped) if one.is_control_plane)
    # Any pool's new machines may be the room that another's drain needs.
    yield from waves([machine for machine in added if machine not in control_plane.zones], len(added) or 1)
    for group in layout.groups.values():
        yield from () if group.is_control_plane else roll(group, [])
    if workers := [one for one in dropped if not one.is_control_plane]:
        yield _Wave([one.machine for one in workers], workers)


def _is_new(old: Existing, machine: str) -> bool:
    return old.current(machine).id not in {one.id for one in old.change.leaving}


def _steps(layout: Layout[Any], waves: Sequence[_Wave]) -> tuple[list[Step], dict[str, int]]:
    steps, holds, groups = [Step()], dict[str, int](), layout.membership
    suspects = [one for wave in waves for one in (*wave.before, *wave.after) if wave.mends and one.is_control_plane]
    for wave in waves:
        steps[-1] = replace(
            steps[-1],
            retired=[*steps[-1].retired, *wave.before],
            admits_control_plane=any(groups.get(machine) == CONTROL_PLANE for machine in wave.machines),
            expendable=[*dict.fromkeys([*suspects, *(one for one in wave.after if one.is_control_plane)])],
            inspected=wave.after,
        )
        suspects = [one for one in suspects if one not in steps[-1].retired]
        holds |= dict.fromkeys(wave.machines, len(steps) - 1)
        steps.append(Step([machine for machine in wave.machines if machine in groups], wave.after))
    return (steps if steps[-1].awaited else steps[:-1]), holds


def _add_ons(old: Existing, layout: Layout[Any], new: Settings) -> tuple[str, ...]:
    """The cloud controller follows Kubernetes' version."""
    due = {
        "controller": version_in(settings_of_machine(old.settings, CONTROL_PLANE, ""))
        != layout.spec.kubernetes.version,
        "manifests": old.settings.get(ADD_ONS, new[ADD_ONS]) != new[ADD_ONS],
    }
    return tuple(name for name, changed in due.items() if changed or name in old.change.add_ons)
