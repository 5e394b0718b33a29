"""How long we wait for one of IBM's endpoints to answer.

A run makes hundreds of calls. If each had its full time, an endpoint that never answers would hold the run for hours.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import requests

from clusterwright_provider.base.operation import current_operation

CONNECT_SECONDS = 10.0
# A read has as long as IBM's SDKs give it. A change has less, because its caller tries it twice.
READ_SECONDS, CREATE_SECONDS, CHANGE_SECONDS = 60.0, 75.0, 45.0
SECOND_CHANCE_SECONDS = 30.0
LEAST_SECONDS = 10.0  # Even after the operation's deadline, a call to a healthy endpoint must be able to succeed.
_GIVEN_UP_SECONDS = 60.0
_ANY_CALL = ""


class Unanswered(Exception):
    def __init__(self, seconds: float, *, is_final: bool) -> None:
        self.seconds, self.is_final = seconds, is_final


class Patience:
    """After one unanswered call, the next gets less time. After that one too, calls fail at once for a while.

    This is tracked for the endpoint as a whole, and for each kind of read, as one read can hang while others work.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._suspect: set[str] = set()
        self._given_up: dict[str, tuple[float, float]] = {}  # until when, and how long the last call had

    @contextmanager
    def allowance(self, seconds: float, read: str = _ANY_CALL) -> Iterator[tuple[float, float]]:
        """Yields the timeouts for one request, and raises Unanswered if they run out."""
        keys, now = {_ANY_CALL, read}, time.monotonic()
        with self._lock:
            for until, waited in (self._given_up[key] for key in keys & self._given_up.keys()):
                if now < until:
                    raise Unanswered(waited, is_final=True)
            suspect = keys & self._suspect
        deadline = current_operation().deadline
        seconds = min(seconds, SECOND_CHANCE_SECONDS if suspect else seconds, max(deadline - now, LEAST_SECONDS))
        is_silent = False
        try:
            yield min(CONNECT_SECONDS, seconds), seconds
        except requests.ReadTimeout:
            is_silent, now = True, time.monotonic()
            with self._lock:
                # If another call was answered meanwhile, the endpoint as a whole is no longer suspect.
                silent = keys if now >= deadline else suspect & self._suspect
                self._given_up |= dict.fromkeys(silent, (now + _GIVEN_UP_SECONDS, seconds))
                self._suspect |= keys
            raise Unanswered(seconds, is_final=bool(silent)) from None
        finally:
            if not is_silent:
                with self._lock:
                    self._suspect -= keys
                    self._given_up = {key: value for key, value in self._given_up.items() if key not in keys}
