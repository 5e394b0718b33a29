"""The faults of Ironic itself, and of its policy, the hosts' network, BMCs and disks.

These do not wait for a call: they take effect as soon as they are armed, and last until `off`.
"""

from collections.abc import Collection

from clusterwright_sandbox.faults import Faults, Mode
from clusterwright_sandbox.metal import front, rack, ramdisk
from clusterwright_sandbox.metal.hardware import Host
from clusterwright_sandbox.metal.ironic import Ironic

_SETTINGS = {
    Mode.FLAT_BY_DEFAULT: "[DEFAULT]\ndefault_network_interface = flat\n",
    Mode.FLAT_ONLY: "[DEFAULT]\ndefault_network_interface = flat\nenabled_network_interfaces = flat\n",
    # Release 21.4 stores no inventory after an inspection through the BMC.
    Mode.OLD_RELEASE: "[DEFAULT]\npin_release_version = 21.4\n[inventory]\ndata_backend = none\n",
}
_OF_IRONIC = (Mode.DOWN, Mode.LOSE_DATABASE, Mode.SILENT, Mode.NO_CAPACITY, Mode.EXPIRE, *_SETTINGS, Mode.OFF)


class SiteFaults(Faults):
    def __init__(self, ironic: Ironic) -> None:
        super().__init__(self._modes)
        self._ironic = ironic
        self.front, self.ramdisks = front.Front(ironic, self), ramdisk.Ramdisks(ironic, self)
        self.bmcs: dict[str, list[Host]] = {}
        self.disks: dict[str, list[Host]] = {}

    def _modes(self) -> dict[str, Collection[Mode]]:
        return {
            **dict.fromkeys(front.OPERATIONS, front.MODES | {Mode.DENY}),
            **dict.fromkeys(ramdisk.OPERATIONS, (Mode.END_IN_ERROR, Mode.HOLD, Mode.OFF)),
            **dict.fromkeys(self.disks, (Mode.SWAP_NAMES, Mode.OFF)),
            **dict.fromkeys(self.bmcs, (Mode.DOWN, Mode.ROTATE_PASSWORD, Mode.OFF)),
            "Ironic": _OF_IRONIC,
            "Dhcp": (Mode.DOWN, Mode.OFF),
        }

    def arm(self, operation: str, mode: str, times: int | None, seconds: float | None, skip: int = 0) -> None:
        super().arm(operation, mode, 1 if times is None else times, seconds, skip)
        if operation == "Ironic":
            self._disturb_ironic(Mode(mode))
        if operation == "Dhcp":
            self.ramdisks.has_dhcp = mode == Mode.OFF
        if mode == Mode.DENY:
            self.front.denied.add(operation)
        if mode == Mode.OFF:
            self.front.denied.discard(operation)
        for host in self.disks.get(operation, ()):
            host.name_disks(swapped=mode == Mode.SWAP_NAMES)
        for host in self.bmcs.get(operation, ()):
            host.bmc_answers = mode != Mode.DOWN
            if mode != Mode.DOWN:
                host.password = rack.BMC_PASSWORD if mode == Mode.OFF else rack.ROTATED_BMC_PASSWORD

    def _disturb_ironic(self, mode: Mode) -> None:
        """Each mode ends the one before it."""
        ironic = self._ironic
        ironic.is_down = mode is Mode.DOWN
        ironic.set_password(rack.ROTATED_IRONIC_PASSWORD if mode is Mode.EXPIRE else rack.IRONIC_PASSWORD)
        ironic.override_settings(_SETTINGS.get(mode, ""))
        if mode in (Mode.DOWN, Mode.LOSE_DATABASE):
            ironic.stop(lose_database=mode is Mode.LOSE_DATABASE)
        self.front.has_workers = mode is not Mode.NO_CAPACITY
        if mode is Mode.SILENT:
            self.front.answers.clear()
        else:
            self.front.answers.set()
