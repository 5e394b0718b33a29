"""Chooses which statuses to show. Where output is piped, each becomes a line of its own, and a wait has thousands."""

import threading
import time
from collections.abc import Callable

_FIRST_HEARTBEAT_SECONDS, _LONGEST_HEARTBEAT_SECONDS = 15.0, 600.0


class StatusLines:
    """Shows a status at once if its subject is new, and after that at growing intervals. No line is shown twice.

    The subject is the status without its last bracket, which holds the time or the percentage. Each subject keeps its
    own interval, so two that take turns are no noisier than two that follow each other.
    """

    def __init__(self, show: Callable[[str], None], clock: Callable[[], float] = time.monotonic) -> None:
        self._show, self._clock, self._lock = show, clock, threading.Lock()
        self._subjects: dict[str, tuple[float, float]] = {}  # when each was last shown, and its interval
        self._shown: set[str] = set()

    def __call__(self, status: str) -> None:
        if self._is_due(status):
            self._show(status)

    def _is_due(self, status: str) -> bool:
        subject, now = (status.endswith(")") and status.rpartition(" (")[0]) or status, self._clock()
        with self._lock:
            last, interval = self._subjects.get(subject, (float("-inf"), _FIRST_HEARTBEAT_SECONDS / 2))
            if status in self._shown or now - last < interval:
                return False
            self._subjects[subject] = now, min(2 * interval, _LONGEST_HEARTBEAT_SECONDS)
            self._shown.add(status)
        return True

    @property
    def has_shown_any(self) -> bool:
        return bool(self._shown)
