"""Faults that wait for a call to an emulator."""

import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum

from clusterwright_sandbox import SandboxError


class Mode(StrEnum):
    FAIL_BEFORE = "fail-before"  # answers 500, and does nothing
    FAIL_AFTER = "fail-after"  # takes effect, then answers 500
    HOLD = "hold"  # takes effect, and holds the reply
    THROTTLE = "throttle"  # answers that the rate is exceeded, and does nothing
    LIST_LATE = "list-late"  # takes effect, but listings lag behind
    OFF = "off"  # disarms the operation, and lets its held replies go
    # Only some operations have these.
    FAIL_MIDWAY = "fail-midway"  # makes a part, then answers 500
    END_IN_ERROR = "end-in-error"  # is accepted, and fails later
    REFUSE = "refuse"  # is refused, as the real service has been seen to
    SLOW = "slow"  # is accepted, and takes longer
    DOWN = "down"  # Ironic or a BMC answers nothing
    LOSE_DATABASE = "lose-database"  # Ironic starts again, knowing no node
    ROTATE_PASSWORD = "rotate-password"  # a BMC takes another password
    SWAP_NAMES = "swap-names"  # a host's two disks have each other's device names


EVERYWHERE = frozenset({Mode.FAIL_BEFORE, Mode.FAIL_AFTER, Mode.HOLD, Mode.THROTTLE, Mode.LIST_LATE, Mode.OFF})
_DEFAULT_SECONDS = {Mode.HOLD: 600.0, Mode.LIST_LATE: 4.0, Mode.SLOW: 10.0}


@dataclass
class Fault:
    mode: Mode
    times: int
    seconds: float
    released: threading.Event
    skip: int = 0  # calls to let pass first


class Faults:
    def __init__(self, operations: Callable[[], Mapping[str, Collection[Mode]]]) -> None:
        """`operations` gives the modes of each."""
        self.operations = operations
        self._armed: dict[str, dict[Mode, Fault]] = {}
        self._released: dict[str, threading.Event] = {}
        self._lock = threading.Lock()

    def arm(self, operation: str, mode: str, times: int, seconds: float | None, skip: int = 0) -> None:
        if mode not in (modes := self.operations()[operation]):
            raise SandboxError(f"{operation} has no fault {mode}; use one of {', '.join(sorted(modes))}.")
        with self._lock:
            if (chosen := Mode(mode)) is Mode.OFF:
                self._armed.pop(operation, None)
                self._released.pop(operation, threading.Event()).set()
                return
            released = self._released.setdefault(operation, threading.Event())
            lasting = _DEFAULT_SECONDS.get(chosen, 0) if seconds is None else seconds
            self._armed.setdefault(operation, {})[chosen] = Fault(chosen, times, lasting, released, skip)

    def fire(self, operation: str) -> dict[Mode, Fault]:
        """The faults that this call meets. Those that stop a call are used up before those that follow its effect."""
        with self._lock:
            waiting = self._armed.get(operation, {})
            armed = {mode: fault for mode, fault in waiting.items() if fault.times > 0 and not fault.skip}
            for fault in waiting.values():
                fault.skip = max(fault.skip - 1, 0)
            early = next((mode for mode in (Mode.THROTTLE, Mode.FAIL_BEFORE) if mode in armed), None)
            met: dict[Mode, Fault] = {early: armed[early]} if early else armed
            for fault in met.values():
                fault.times -= 1
            return met
