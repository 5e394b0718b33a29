"""Tells whether the spec gives up the volumes on a leaving machine's own disks, and how the user could do so."""

from typing import Any

from clusterwright.changes.existing import Existing
from clusterwright.changes.record import MachineInstance
from clusterwright.changes.values import as_number
from clusterwright.layout.cluster import Layout
from clusterwright.spec.cluster import group_field


def ignores_volumes(old: Existing, layout: Layout[Any], leaving: MachineInstance) -> bool:
    group = layout.groups.get(leaving.group)
    return bool(group and group.settings.rollout.local_volumes == "ignore") or _is_requested(old, layout, leaving)


def _is_requested(old: Existing, layout: Layout[Any], leaving: MachineInstance) -> bool:
    """A number under `replace` gives up the data only of an instance that was made before the number was raised."""
    numbers = [group.settings.replace.get(leaving.machine, 0) for group in layout.groups.values()]
    if not (any(numbers) and (made_with := old.made_with(leaving))):
        return False
    used = [as_number(number) for key, number in made_with.items() if key.endswith(f".replace.{leaving.machine}")]
    return max(numbers) > max(used, default=0)


def volumes_remedy(layout: Layout[Any], leaving: MachineInstance) -> str:
    """Returns the end of the sentence "To give that data up, …"."""
    field, setting = group_field(leaving.group), "rollout.localVolumes: ignore"
    if leaving.group not in layout.groups:
        empty = "hosts: []" if layout.rebuilds_in_place else "count: 0"
        return f"put {field} back with `{empty}` and `{setting}`, and remove it after that `up`"
    if leaving.machine not in layout.groups[leaving.group].zones:
        return f"set `{field}.{setting}`"
    return f"raise the number at {field}.replace.{leaving.machine}, or set `{field}.{setting}`"
