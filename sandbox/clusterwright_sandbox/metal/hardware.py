"""One simulated host: its power state, its disks, and a history of everything that was done to it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from clusterwright_sandbox.metal import rack
from clusterwright_sandbox.metal.disks import Disk, disks_of
from clusterwright_sandbox.wanted import Machine


@dataclass
class Host:
    number: int
    run_ramdisk: Callable[["Host", threading.Event], None]  # runs until the event signals that the power is off
    is_on: bool = False
    boot_device: str = "Hdd"
    medium: bytes = b""  # the image in the virtual CD drive
    disks: list[Disk] = field(init=False)
    _boot_disk: Disk = field(init=False)  # the disk that was written last
    password: str = rack.BMC_PASSWORD
    bmc_answers: bool = True
    events: list[str] = field(default_factory=list)
    _power_lost: threading.Event = field(default_factory=threading.Event)

    def __post_init__(self) -> None:
        self.disks = disks_of(self.number)
        self._boot_disk = self.disks[0]

    @property
    def disk(self) -> dict[str, Any] | None:
        """Returns the image that the host would boot, with the contents of its config drive."""
        return self._boot_disk.image

    def write(self, disk: Disk, image: dict[str, Any]) -> None:
        disk.write(image)
        self._boot_disk = disk

    def name_disks(self, *, swapped: bool) -> None:
        names = sorted((disk.name for disk in self.disks), reverse=swapped)
        for disk, name in zip(self.disks, names, strict=True):
            disk.name = name

    @property
    def name(self) -> str:
        return rack.name_of(self.number)

    @property
    def mac(self) -> str:
        return rack.mac_of(self.number)

    def power_on(self) -> None:
        if self.is_on:
            return
        self.is_on, self._power_lost = True, threading.Event()
        if self.boot_device == "Pxe" or (self.boot_device == "Cd" and self.medium):
            self.events.append("boot ramdisk")
            threading.Thread(target=self.run_ramdisk, args=(self, self._power_lost), daemon=True).start()
        else:
            self.events.append("boot disk")
            self._fill_blank_disks()

    def _fill_blank_disks(self) -> None:
        """Writes data to blank disks, as a storage workload would.

        The text differs at each boot, so a test cannot mistake rewritten data for data that was preserved.
        """
        for disk in self.disks:
            if self.disk and not (disk.image or disk.data):
                disk.data = f"data written in boot {self.events.count('boot disk')}"

    def power_off(self) -> None:
        if self.is_on:
            self.is_on = False
            self._power_lost.set()
            self.events.append("power off")

    def running(self) -> Machine | None:
        boots = [event for event in self.events if event.startswith("boot")]
        if not (self.is_on and self.disk and boots[-1] == "boot disk"):
            return None
        static = [network.get("ip_address") for network in (self.disk["networkData"] or {}).get("networks", ())]
        address = next(filter(None, static), rack.lease_of(self.number))
        return Machine(f"{self.name}-{len(boots)}", self.name, address, self.disk["userData"] or "")

    def record(self) -> dict[str, Any]:
        power, disks = "on" if self.is_on else "off", [disk.record() for disk in self.disks]
        return {"power": power, "disk": self.disk, "disks": disks, "events": list(self.events)}
