"""How often we poll Ironic, and how long we wait for a full erase."""

import threading
import time

from clusterwright_provider.base.progress import NotYet, Progress, Wait

POLLS_A_SECOND = 4  # for all hosts together, because Ironic's API is often a single Python process
ERASE_SECONDS = 48 * 60 * 60  # a large spinning disk is overwritten twice, at about 150 MB a second
_ERASE_REMEDY = "Ironic continues the erase: run the same command again to go on waiting."


class Erasing(NotYet):
    """A full erase is under way. It can take far longer than anything else, so it has a deadline of its own."""


class RateLimit:
    """Spaces out the polls of all the threads that wait for one Ironic."""

    def __init__(self) -> None:
        self._lock, self._last_turn = threading.Lock(), 0.0

    def wait_for_turn(self, progress: Progress) -> None:
        with self._lock:
            turn = self._last_turn = max(self._last_turn + 1 / POLLS_A_SECOND, time.monotonic())
        progress.cancelled.wait(turn - time.monotonic())
        progress.stop_if_cancelled()


class PacedWait(Wait):
    """A wait that keeps to the rate limit, and that does not count the time of a full erase against its deadline."""

    def __init__(self, rate_limit: RateLimit, progress: Progress, seconds: float, remedy: str) -> None:
        super().__init__(progress, seconds, remedy)
        self._rate_limit, self._attempt_began = rate_limit, time.monotonic()
        self._erase: Wait | None = None

    def pause_after(self, cause: NotYet, longest: float) -> None:
        if isinstance(cause, Erasing):
            self._erase = self._erase or Wait(self.progress, ERASE_SECONDS, _ERASE_REMEDY)
            self._erase.pause_after(cause, longest)
        else:
            super().pause_after(cause, longest)
        self._rate_limit.wait_for_turn(self.progress)
        now = time.monotonic()
        if isinstance(cause, Erasing):
            self.deadline += now - self._attempt_began
        self._attempt_began = now
