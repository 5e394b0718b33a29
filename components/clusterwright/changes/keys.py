"""Finds the row of the table for a key as it stands in a spec, such as `pools.general.machine.type`."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from clusterwright.changes.effects import TABLE
from clusterwright.changes.rows import Row

# The keys that hold other keys with rows of their own.
_BLOCKS = {key[: dot.start()] for key in TABLE for dot in re.finditer(r"\.", key)} | {"pools"}


@lru_cache(maxsize=4096)
def general_key(key: str) -> str:
    """Returns the key as the table writes it. The names that a user gives are DNS labels, so they hold no dot."""
    key = re.sub(r"^(controlPlane|pools\.[^.]+)(?=\.|$)", "GROUP", key)
    key = re.sub(r"^(machineDefaults|MACHINE)(?=\.(kubelet|kubeletArgs|files|preKubeadm|postKubeadm)\b)", "GROUP", key)
    key = re.sub(r"^(machineDefaults|GROUP\.machine)(?=\.|$)", "MACHINE", key)
    return re.sub(r"^(metal\.hosts|addons|aws\.podRoles)\.[^.]+", r"\1.NAME", key)


def row_for(key: str) -> Row | None:
    """A key inside a value, such as one label, has the row of that value. A block such as `api` has no row."""
    general = general_key(key)
    while general and general not in TABLE:
        general = general.rpartition(".")[0]
    return TABLE.get(general)


def keys_in(block: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Row, Any]]:
    """Yields each key of a dumped spec, with its row and its value."""
    for name, value in block.items():
        key = prefix + name
        if (general := general_key(key)) in _BLOCKS:
            yield from keys_in(value or {}, f"{key}.")
        elif general in TABLE:
            yield key, TABLE[general], value
        else:
            raise LookupError(f"The spec key {general} has no row in changes/effects.py. Add one.")
