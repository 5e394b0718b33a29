"""Errors for the user, and waiting with a deadline, a status line and a way to be interrupted."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from clusterwright.spec import Problem, SpecError

_T = TypeVar("_T")

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.25, 15.0
INTERRUPTED = "Interrupted. Nothing is lost: run the same command again to go on."
KEEP_WAITING = "Nothing is lost: run `pulumi up` again to go on waiting."


class Failure(Exception):
    """An error for the user: it names the resource, the cause and the remedy."""

    denied = False  # True if the cloud accepts the caller's credentials, but does not allow it this one call


class NotYet(Exception):
    """An attempt cannot succeed yet, and is worth repeating. The text completes the sentence "waiting for"."""

    def __init__(self, awaited: str, remedy: str = "") -> None:
        """If the wait gives up on this cause, the user is shown `remedy` in place of the wait's own."""
        super().__init__(awaited)
        self.remedy = remedy

    def as_failure(self) -> Failure:
        """For a caller that does not wait."""
        return Failure(f"This needs {self}. {self.remedy or 'Nothing is lost: run the same command again.'}")


def refusal(problems: list[Problem]) -> Failure:
    return Failure(str(SpecError(problems)))


def refuse(problems: list[Problem]) -> None:
    if problems:
        raise refusal(problems)


@dataclass
class Progress:
    status: Callable[[str], None]  # replaces the last status
    note: Callable[[str], None]
    warn: Callable[[str], None]
    cancelled: threading.Event = field(default_factory=threading.Event)  # set by Ctrl-C
    _began: dict[float, float] = field(default_factory=dict, repr=False)  # the first pause before each deadline

    def pause(self, seconds: float, waiting_for: str, deadline: float, began: float | None = None) -> None:
        now = time.monotonic()
        waited, left = now - (began or self._began.setdefault(deadline, now)), max(deadline - now, 0)
        self.status(f"waiting for {waiting_for} ({duration(waited)} of at most {duration(waited + left)})")
        self.cancelled.wait(min(seconds, max(left, 0.1)))
        self.stop_if_cancelled()

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Failure(INTERRUPTED)


class Wait:
    """One deadline. Its pauses grow longer for as long as it waits for the same thing."""

    def __init__(self, progress: Progress, seconds: float, remedy: str = KEEP_WAITING) -> None:
        self._remedy = remedy
        self._began = time.monotonic()
        self.progress, self.deadline = progress, self._began + seconds
        self._seconds, self._poll, self._awaited = seconds, _FIRST_POLL_SECONDS, ""

    def pause(self, waiting_for: str, longest: float = _LONGEST_POLL_SECONDS, remedy: str = "") -> None:
        """Raises Failure once the deadline has passed."""
        if time.monotonic() >= self.deadline:
            waited = f"Gave up after {duration(self._seconds)} of waiting for {waiting_for}."
            raise Failure(f"{waited} {remedy or self._remedy}")
        self._poll = min(self._poll * 1.5, longest) if waiting_for == self._awaited else _FIRST_POLL_SECONDS
        self._awaited = waiting_for
        self.progress.pause(self._poll, waiting_for, self.deadline, self._began)

    def pause_after(self, cause: NotYet, longest: float) -> None:
        """Called by `poll_until` between two attempts. A subclass can treat some causes differently."""
        self.pause(str(cause), longest, cause.remedy)


def poll_until(attempt: Callable[[], _T], wait: Wait, longest_pause: float = 3) -> _T:
    """Repeats `attempt` for as long as it raises NotYet, and returns its result."""
    while True:
        try:
            return attempt()
        except NotYet as waiting:
            wait.pause_after(waiting, longest_pause)


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"
