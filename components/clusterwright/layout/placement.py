"""Which zone each machine is in."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence


def place(machines: Sequence[str], zones: Iterable[str], existing: Mapping[str, str]) -> dict[str, str]:
    """Returns the zone of each machine.

    An existing machine keeps its zone as long as that zone is allowed. Any other machine goes to the zone with the
    fewest machines.
    """
    allowed = sorted(zones)
    placed = {name: existing[name] for name in machines if existing.get(name) in allowed}
    load = Counter(placed.values())
    for name in machines:
        if name not in placed:
            placed[name] = min(allowed, key=lambda zone: load[zone])
            load[placed[name]] += 1
    return {name: placed[name] for name in machines}
