"""Decides how long to go on trying when Ironic cannot serve a request. Waiting for a host's work is another matter."""

import time
from contextvars import ContextVar

from clusterwright_provider.base.progress import NotYet

PATIENCE_SECONDS = 90  # enough for Ironic to restart
REQUEST_SECONDS, _SHORTEST_REQUEST_SECONDS = 60, 10
# When the wait that this thread is in will give up. No request may run far past that time.
giving_up_at: ContextVar[float] = ContextVar("giving_up_at", default=float("inf"))


class Unavailable(NotYet):
    """Ironic or Keystone gives no answer, or answers with an error of its own."""

    def __init__(self, awaited: str, advice: str, asked_at: float) -> None:
        super().__init__(awaited)
        self.advice, self.asked_at = advice, asked_at


class NoCapacity(Unavailable):
    """Ironic has no free worker, or is already cleaning or deploying as many hosts as it may."""


class Outage:
    """Times one unbroken series of attempts that Ironic could not serve."""

    def __init__(self) -> None:
        self.began: float | None = None
        self._attempts = 0

    @property
    def deadline(self) -> float:
        return float("inf") if self.began is None else self.began + PATIENCE_SECONDS

    def has_lasted_too_long(self, cause: NotYet, last_work: float) -> bool:
        """Call this after each failed attempt. `last_work` is when Ironic was last seen at work on one of our hosts.

        Our own hosts may be what uses up Ironic's capacity. The others then only wait for their turn.
        """
        if not isinstance(cause, Unavailable):
            self.began, self._attempts = None, 0
            return False
        self._attempts += 1
        began = cause.asked_at if self.began is None else self.began
        self.began = max(began, last_work) if isinstance(cause, NoCapacity) else began
        return time.monotonic() >= self.deadline

    def next_pause(self, longest: float) -> float:
        return min(self._attempts / 2, longest)


def request_seconds() -> float:
    return min(REQUEST_SECONDS, max(giving_up_at.get() - time.monotonic(), _SHORTEST_REQUEST_SECONDS))
