"""Asks the cloud whether the machines that we wait for can still come up. It needs no Kubernetes API."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from typing import Self

from clusterwright_provider.base.operation import Operation, performing
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure, Progress, duration
from clusterwright_provider.interface.machine_operations import Machine, MachineOperations
from clusterwright_provider.kubernetes.boot_log import FailedBoot, failed_boot, missing_payload, quoted

FIRST_ROUND_SECONDS, ROUND_SECONDS = 3.0, 10.0
# EC2 allows an account a burst of 100 such calls, and 20 a second after that. We take at most 6 a second.
CONSOLES_A_ROUND = 60
PAYLOAD_SECONDS = 300.0  # A new role, policy or NAT gateway works long before this.
_STEPS = {
    "payload": "unpacking its boot payload",
    "install": "preparing the machine and installing packages",
    "restore": "restoring the snapshot",
    "add-ons": "applying the first add-ons",
}


@dataclass(frozen=True)
class Casualty:
    machine: Machine
    cause: str  # completes a sentence that begins with the machine's name
    boot: FailedBoot | None = None
    lacks_payload: bool = False

    @classmethod
    def of_boot(cls, machine: Machine, boot: FailedBoot) -> Self:
        step = f"kubeadm {'init' if boot.is_founder else 'join'}" if boot.step == "kubeadm" else boot.step
        what = f"the {step} command `{boot.command}`" if boot.command else _STEPS.get(step, step)
        output = f"The output ends:\n{quoted(boot.output)}" if boot.output else "There was no output."
        return cls(machine, f"failed to boot: {what} ended with status {boot.status}. {output}", boot)

    def __str__(self) -> str:
        return f"{self.machine} {self.cause}"


class BootWatch:
    """It asks in a thread of its own, so that a cloud which is slow, or refuses, neither delays nor fails the wait."""

    def __init__(self, open_cloud: Callable[[], MachineOperations], progress: Progress) -> None:
        self._open_cloud, self._progress, self._stopped = open_cloud, progress, threading.Event()
        self._late: Sequence[Machine] = ()
        self._unbooted: Sequence[Machine] = ()
        self._suspects: dict[Machine, str] = {}
        self._halted: dict[Machine, Casualty] = {}
        self._failed: dict[Machine, Casualty] = {}
        self._last_read: dict[Machine, float] = {}
        self._without_payload: dict[Machine, tuple[float, int]] = {}  # since when, and a hash of the last console
        self._is_denied = False

    def __enter__(self) -> Self:
        threading.Thread(target=copy_context().run, args=[self._repeat], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()

    def casualties(self, late: Sequence[Machine], unbooted: Sequence[Machine]) -> list[Casualty]:
        """Watches the `late` machines from now on, and returns those that are known to be lost. It does not block.

        Only the consoles of the `unbooted` are read. Another machine's may show a failure that has long been repaired.
        """
        self._late, self._unbooted = late, unbooted
        failed = {machine: self._failed.get(machine) for machine in unbooted}
        return [found for machine in late if (found := failed.get(machine) or self._halted.get(machine))]

    def _repeat(self) -> None:
        pause = FIRST_ROUND_SECONDS
        # The cloud's client must not replace the wait's status with its own.
        with performing(Operation(Progress(lambda _: None, lambda _: None, lambda _: None))):
            while not self._stopped.wait(pause):
                pause = ROUND_SECONDS
                for ask in (self._read_consoles, self._read_states):
                    with suppress(Exception):  # The next round asks again, and the wait has its deadline.
                        if self._late and not self._stopped.is_set():
                            ask(self._open_cloud())

    def _read_states(self, cloud: MachineOperations) -> None:
        """A machine counts once two rounds in a row have seen it halted, as a reboot can look like that briefly."""
        earlier, self._suspects = self._suspects, {}
        self._suspects = cloud.halted([machine for machine in self._late if machine.id])
        self._halted = {m: Casualty(m, f"{state}.") for m, state in self._suspects.items() if m in earlier}

    def _read_consoles(self, cloud: MachineOperations) -> None:
        """Control planes are read in every round, and the workers take turns."""
        if cloud.has_consoles and not self._is_denied:
            in_turn = sorted(self._unbooted, key=lambda m: (not m.control_plane, self._last_read.get(m, 0)))
            side_by_side(partial(self._read_console, cloud, machine) for machine in in_turn[:CONSOLES_A_ROUND])
            if self._is_denied:
                self._progress.warn(
                    "The machines' consoles cannot be read, so a failed boot is noticed only at "
                    "kubernetes.readyTimeout. Allow ec2:GetConsoleOutput to the deployer."
                )

    def _read_console(self, cloud: MachineOperations, machine: Machine) -> tuple[()]:
        if self._is_denied or self._stopped.is_set():
            return ()
        now = self._last_read[machine] = time.monotonic()
        try:
            console = cloud.console(machine)
        except Failure as failure:
            self._is_denied |= failure.denied
            return ()
        boot, (since, earlier) = failed_boot(console, machine.id), self._without_payload.pop(machine, (now, 0))
        # The node's annotation tells of postKubeadm, and the user can accept that failure there.
        if boot and boot.step != "postKubeadm":
            self._failed[machine] = Casualty.of_boot(machine, boot)
        elif error := missing_payload(console):
            self._without_payload[machine] = since, hash(console)
            # On Xen the console is an old copy, which does not change.
            if now - since >= PAYLOAD_SECONDS and hash(console) != earlier:
                cause = f"has tried for {duration(now - since)} to fetch its boot payload {error}."
                self._failed[machine] = Casualty(machine, cause, lacks_payload=True)
        else:
            self._failed.pop(machine, None)
        return ()
