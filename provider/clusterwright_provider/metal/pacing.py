"""How often we poll Ironic, and how long we wait for a full erase."""

import threading
import time

from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, duration
from clusterwright_provider.metal import outages

POLLS_A_SECOND = 4  # for all hosts together, because Ironic's API is often a single Python process
ERASE_SECONDS = 48 * 60 * 60  # a large spinning disk is overwritten twice, at about 150 MB a second
_ERASE_REMEDY = "Ironic continues the erase: run the same command again to go on waiting."


class AtWork(NotYet):
    """Ironic is working on one of our hosts, which takes some of its capacity."""


class Erasing(AtWork):
    """A full erase is under way. It can take far longer than anything else, so it has a deadline of its own."""


class RateLimit:
    """Spaces out the polls of all the threads that wait for one Ironic."""

    def __init__(self) -> None:
        self._lock, self._last_turn = threading.Lock(), 0.0
        self.last_work = float("-inf")  # when any of those threads last saw Ironic at work on its host

    def wait_for_turn(self, progress: Progress) -> None:
        with self._lock:
            turn = self._last_turn = max(self._last_turn + 1 / POLLS_A_SECOND, time.monotonic())
        progress.cancelled.wait(turn - time.monotonic())
        progress.stop_if_cancelled()


class PacedWait(Wait):
    """A wait that keeps to the rate limit, and that does not count the time of a full erase against its deadline.

    It ends early if Ironic stays unable to serve it.
    """

    def __init__(self, rate_limit: RateLimit, progress: Progress, seconds: float, remedy: str) -> None:
        super().__init__(progress, seconds, remedy)
        self._rate_limit, self._attempt_began = rate_limit, time.monotonic()
        self._erase: Wait | None = None
        self.outage, self._own_remedy = outages.Outage(), remedy

    def pause_after(self, cause: NotYet, longest: float) -> None:
        if isinstance(cause, AtWork):
            self._rate_limit.last_work = time.monotonic()
        is_hopeless = self.outage.has_lasted_too_long(cause, self._rate_limit.last_work)
        if isinstance(cause, outages.Unavailable):
            self._pause_in_outage(cause, longest, is_hopeless=is_hopeless)
        elif isinstance(cause, Erasing):
            self._erase = self._erase or Wait(self.progress, ERASE_SECONDS, _ERASE_REMEDY)
            self._erase.pause_after(cause, longest)
        else:
            super().pause_after(cause, longest)
        self._rate_limit.wait_for_turn(self.progress)
        now = time.monotonic()
        if isinstance(cause, Erasing):
            self.deadline += now - self._attempt_began
        self._attempt_began = now

    def _pause_in_outage(self, cause: outages.Unavailable, longest: float, *, is_hopeless: bool) -> None:
        remedy = f"{self._own_remedy} {cause.advice}"
        if is_hopeless:
            raise Failure(f"Gave up after {duration(outages.PATIENCE_SECONDS)} of waiting for {cause}. {remedy}")
        if self.deadline <= self.outage.deadline:
            self.pause(str(cause), longest, remedy)
        else:
            # A wait for capacity can go on while our other hosts are at work, so its status gives the remedy too.
            status = f"{cause}. {cause.advice}" if isinstance(cause, outages.NoCapacity) else str(cause)
            self.progress.pause(self.outage.next_pause(longest), status, self.outage.deadline)
