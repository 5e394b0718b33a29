"""A host's disks: their contents, what stays readable after an erase, and which disk the ramdisk writes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from oslo_utils import specs_matcher

from clusterwright_sandbox.metal import rack

_KEYS_FILE = "pki/ca.key"


@dataclass
class Disk:
    serial: str
    label: str  # the BMC's name for the disk, which udev reports as a second serial number
    wwn: str
    name: str  # the Linux device name, which can change at any boot
    image: dict[str, Any] | None = None  # the deployed image and the contents of the config drive
    data: str | None = None  # the data that a workload has written
    # Contents that no file system lists, but that remain in the raw blocks.
    readable: list[str] = field(default_factory=list)

    def erase_metadata(self) -> None:
        """Like the real step, this clears only partition tables and signatures."""
        held_keys = self.image and _KEYS_FILE in (self.image["userData"] or "")
        lost = ["CA keys" if held_keys else "a node's files"] if self.image else [self.data] if self.data else []
        self.image, self.data, self.readable = None, None, [*dict.fromkeys([*self.readable, *lost])]

    def erase_fully(self) -> None:
        self.image, self.data, self.readable = None, None, []

    def write(self, image: dict[str, Any]) -> None:
        """Writes an image. The image is smaller than the disk, so the old contents stay readable."""
        self.erase_metadata()
        self.image = image

    def matches(self, hints: Mapping[str, Any]) -> bool:
        facts = {"name": [self.name], "serial": [self.serial, self.label], "size": [str(rack.DISK_GIB)]}
        facts |= {"wwn": [self.wwn], "wwn_with_extension": [self.wwn]}
        facts |= {"model": ["C123"], "vendor": ["Contoso"], "rotational": ["true"]}
        return all(
            any(specs_matcher.match(fact.lower(), str(hint).lower()) for fact in facts.get(key, ()))
            for key, hint in hints.items()
        )

    def record(self) -> dict[str, Any]:
        holds = self.image["image"] if self.image else self.data
        return {"name": self.name, "serial": self.serial, "wwn": self.wwn, "holds": holds, "readable": self.readable}


def disks_of(number: int) -> list[Disk]:
    first, second = (
        Disk(rack.serial_of(number, index), label, rack.wwn_of(number, index), f"/dev/sd{'ab'[index]}")
        for index, label in enumerate(rack.DISKS)
    )
    second.data = "an earlier user's data"
    return [first, second]


def pick_root(disks: list[Disk], hints: Mapping[str, Any]) -> Disk | None:
    """Picks the first disk that matches the hints, as the real ramdisk does.

    With no hints, the real ramdisk picks the smallest disk, and the first of several that have the same size.
    """
    return next((disk for disk in sorted(disks, key=lambda disk: disk.name) if disk.matches(hints)), None)
