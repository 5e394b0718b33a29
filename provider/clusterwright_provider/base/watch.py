"""Keeps asking a cloud whether it still answers, while another plugin is calling it.

That plugin may retry in silence, or wait for a reply for ever. It shows us nothing of its calls, and ignores the
engine's Cancel. So we make harmless calls of our own, tell the user what they meet, and in the end stop the run.
"""

import contextvars
import threading
import time
from collections.abc import Callable, Iterable
from typing import Protocol

from clusterwright_provider.base.progress import Failure, duration

PROBE_SECONDS = 10.0
# This is longer than the AWS provider's own retries, because a run that ends by its error leaves nothing pending.
GIVE_UP_SECONDS = 90.0
# A probe may take this long to notice that an outage has passed: its pause, and one wait for a reply that is lost.
NOTICE_SECONDS = 45.0

Probe = Callable[[], object]


class Outage(Failure):
    """No call to some part of the cloud can succeed, whoever makes it."""

    def __init__(self, message: str, *, may_pass: bool) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class Engine(Protocol):
    def warn(self, message: str) -> None: ...

    def error(self, message: str) -> None: ...

    def is_waiting_for_us(self) -> bool:
        """Whether this plugin has an operation under way."""

    def terminate(self) -> None:
        """Ends the run without waiting for the calls that are under way."""


class Watch:
    """Watches the cloud of one cluster, in threads of its own, until it is stopped."""

    def __init__(self, engine: Engine, probes: Iterable[Probe]) -> None:
        self._engine, self._stopped, self._lock = engine, threading.Event(), threading.Lock()
        self._outages: dict[Probe, tuple[float, Outage]] = {}  # for each failing probe: since when, and why
        for probe in probes:
            _in_background(self._repeat, probe)
        _in_background(self._supervise)

    def stop(self) -> None:
        self._stopped.set()

    def _repeat(self, probe: Probe) -> None:
        while not self._stopped.wait(PROBE_SECONDS):
            began = time.monotonic()
            try:
                probe()
            except Outage as outage:
                self._note(probe, began, outage)
                continue
            except Exception:
                pass  # A denial, throttling or a garbled reply concerns only this call. Other plugins report their own.
            with self._lock:
                self._outages.pop(probe, None)

    def _note(self, probe: Probe, began: float, outage: Outage) -> None:
        with self._lock:
            is_news = all(known.may_pass != outage.may_pass for _, known in self._outages.values())
            self._outages.setdefault(probe, (began, outage))
        if is_news and not self._stopped.is_set():
            (self._engine.warn if outage.may_pass else self._engine.error)(str(outage))

    def _supervise(self) -> None:
        last_busy = time.monotonic()
        while not self._stopped.wait(PROBE_SECONDS / 10):
            with self._lock:
                limit = time.monotonic() - GIVE_UP_SECONDS
                lasting = [outage for began, outage in self._outages.values() if began <= limit]
            # An operation of ours, such as a drain, may not need the cloud, and has a deadline of its own.
            # When it ends, that may be because the outage has just passed.
            if lasting and self._engine.is_waiting_for_us():
                last_busy = time.monotonic()
            elif lasting and time.monotonic() - last_busy >= NOTICE_SECONDS:
                self._engine.error(
                    f"{lasting[0]} This has lasted {duration(GIVE_UP_SECONDS)}, so the run is being ended, as a second "
                    "Ctrl-C would end it. The next run cleans up after the cluster's unfinished calls."
                )
                self._engine.terminate()
                self.stop()


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=contextvars.copy_context().run, args=[work, *arguments], daemon=True).start()
