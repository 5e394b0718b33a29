"""The parts of a spec that a cluster can do without, such as one flag, label, file or command.

Each is converted on its own, and remembers where it came from. So one that cannot work is dropped alone, and reported.
"""

from dataclasses import dataclass, field
from typing import Any

from clusterwright_cli.convert.fields import Fields

Block = dict[str, Any]
_MAPS = ("Args", "labels", "tags", "kubelet")  # how the keys end whose entries form a map, and not a list
_SINGLE = ("iops", "throughput", "metadataHopLimit", "bond", "dns")  # the keys whose whole value is one entry


class Verbatim(dict[str, Any]):
    """A map whose empty values mean something, such as labels."""


class Switch(Verbatim):
    """A map that means something even when it is empty, such as that of a built-in add-on."""


@dataclass(eq=False)
class Entry:
    owner: Block  # the block of the spec that it belongs to
    key: str  # the key of that block that holds it, such as `files`
    name: str  # its key in a map. In a list, a name that is safe to show, or an empty string
    value: Any
    source: Fields
    is_part: bool = False  # true if `source` holds other entries too, as a flag with several labels does
    reason: str = ""  # why it is dropped, or an empty string while it is kept
    more_sources: list[Fields] = field(default_factory=list)  # such as the repeats of a flag

    def drop(self, reason: str) -> None:
        self.reason = self.reason or reason

    def report(self) -> None:
        if self.reason:
            text = f"{self.name}: {self.reason}" if self.name else self.reason
            for source in (self.source, *self.more_sources):
                (source.drop_part if self.is_part else source.drop)(text)


def kept(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if not entry.reason]


def place(offered: list[Entry], chosen: list[Entry]) -> None:
    """Writes the chosen entries into the spec, in their original order, and takes the other offered ones out of it."""
    for entry in offered:
        if entry.key in _SINGLE:
            entry.owner.pop(entry.key, None)
        else:
            entry.owner[entry.key] = Verbatim() if entry.key.endswith(_MAPS) else []
    for entry in filter(set(chosen).__contains__, offered):
        if entry.key in _SINGLE:
            entry.owner[entry.key] = entry.value
        elif isinstance(container := entry.owner[entry.key], dict):
            container[entry.name] = entry.value
        elif entry.key.endswith("Kubeadm") or entry.value not in container:  # Only a command may be worth repeating.
            container.append(entry.value)
