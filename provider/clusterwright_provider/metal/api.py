"""Calls Ironic's API. A temporary error raises NotYet, and any other error raises Failure."""

import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

from clusterwright_provider.base.progress import KEEP_WAITING, Failure, NotYet, Progress, poll_until
from clusterwright_provider.metal.outages import NoCapacity, Unavailable, giving_up_at
from clusterwright_provider.metal.pacing import PacedWait, RateLimit
from clusterwright_provider.metal.transport import Transport

API_VERSION = "1.81"  # the first with a node's inventory
_HEADERS = {"X-OpenStack-Ironic-API-Version": API_VERSION, "Accept": "application/json"}
_LONGEST_POLL_SECONDS = 10
_READ_SECONDS = 30  # how long a preview, a guard or an audit waits for an Ironic that is down
_LONGEST_REASON = 500
_TEMPORARY_CONFLICTS = ("is locked", "state transition is in progress")
# Ironic's words for each lack of capacity, and the settings in its [conductor] section that give it more.
_CAPACITIES = {
    "free conductor workers": "workers_pool_size",
    "concurrent action limit": "max_concurrent_deploy or max_concurrent_clean",
}

Body = dict[str, Any]
_T = TypeVar("_T")


class Rejected(Failure):
    """Ironic itself has refused a request."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Denied(Rejected):
    """Ironic's policy does not let this login make the request. The message includes the remedy."""

    def __init__(self, message: str) -> None:
        super().__init__(message, 403)


class Ironic:
    def __init__(self, url: str) -> None:
        self.url = url
        self.newest_version: int | None = None  # the minor number of its newest API version, once it has told us
        self._transport, self._rate_limit = Transport(url), RateLimit()

    def call(self, method: str, path: str, body: object = None) -> Body:
        """Sends a plain request. The SDK's own methods retry permanent conflicts, and trust a cached power state."""
        asked_at = time.monotonic()
        reply = self._transport.send(method, f"/v1{path}", _HEADERS, body)
        if newest := re.fullmatch(r"1\.(\d+)", reply.headers.get("X-OpenStack-Ironic-API-Maximum-Version", "")):
            self.newest_version = int(newest[1])
        if reply.status_code >= 300:
            raise self._error(method, reply.status_code, _fault_text(reply.text), asked_at)
        if method != "GET" and not reply.content and reply.status_code != 200:
            return {}
        try:
            found = reply.json()
        except ValueError:
            found = None
        if not (isinstance(found, dict) and _key_in_reply(method, path) in found):
            raise self._not_ironic(reply.status_code)
        return found

    def find(self, path: str) -> Body | None:
        """Returns None if Ironic itself answers 404. A 404 from a proxy is an error, as the object may still exist."""
        try:
            return self.call("GET", path)
        except Rejected as rejection:
            if rejection.status == 404:
                return None
            raise

    def pages(self, kind: str, query: str) -> Iterator[Body]:
        while query:
            page = self.call("GET", f"/{kind}?{query}")
            yield from page[kind]
            # Take only the query, because behind a proxy the link names a host that we cannot reach.
            query = urlsplit(page.get("next") or "").query

    def poll_until(
        self, attempt: Callable[[], _T], progress: Progress, seconds: float, remedy: str = KEEP_WAITING
    ) -> _T:
        """Repeats `attempt` for as long as it raises NotYet. A full erase does not count against `seconds`."""
        wait = PacedWait(self._rate_limit, progress, seconds, remedy)

        def timed_attempt() -> _T:
            token = giving_up_at.set(min(wait.deadline, wait.outage.deadline))
            try:
                return attempt()
            finally:
                giving_up_at.reset(token)

        return poll_until(timed_attempt, wait, _LONGEST_POLL_SECONDS)

    def poll_briefly(self, attempt: Callable[[], _T], progress: Progress | None = None) -> _T:
        """For a single read or write. It outlasts a short outage of Ironic, and gives up on a long one.

        No request is cut short, because a large Ironic may need longer than this wait to list its nodes.
        """
        progress = progress or Progress(_discard, _discard, _discard)
        wait = PacedWait(self._rate_limit, progress, _READ_SECONDS, "Nothing is lost: run the same command again.")
        return poll_until(attempt, wait, _LONGEST_POLL_SECONDS)

    def _error(self, method: str, status: int, reason: str | None, asked_at: float) -> Exception:
        if status == 406:
            return Failure(f"Ironic at {self.url} lacks API version {API_VERSION}. Upgrade it to 22.1 or later.")
        if status == 409 and any(phrase in (reason or "") for phrase in _TEMPORARY_CONFLICTS):
            return NotYet(f"Ironic, which answers {status}: {reason}")
        if status >= 500 or status == 429:
            answer = f"Ironic at {self.url}, which answers {status}" + (f": {reason}" if reason else "")
            if setting := next((name for words, name in _CAPACITIES.items() if words in (reason or "")), ""):
                advice = f"If this lasts, lower --parallel, or raise {setting} in ironic.conf."
                return NoCapacity(answer, advice, asked_at)
            return Unavailable(answer, "First look for the cause in the logs of Ironic and of any proxy.", asked_at)
        if reason is None:
            return self._not_ironic(status)
        refusal = f"Ironic refused a {'read' if method == 'GET' else 'change'} ({status}): {reason}"
        if status == 403 and "Access was denied" in reason:
            return Denied(f"{refusal}. Have this login given a role that Ironic's policy allows that, and run again.")
        return Rejected(refusal, status)

    def _not_ironic(self, status: int) -> Failure:
        return Failure(f"{self.url} answers {status}, but not as Ironic does. Check metal.ironic.url or OS_ENDPOINT.")


def _key_in_reply(method: str, path: str) -> str:
    """Returns a key that Ironic's own reply always has, so that a proxy's `{}` is not taken for a missing node."""
    parts = urlsplit(path).path.strip("/").split("/")
    return parts[-1] if method == "GET" and len(parts) != 2 else "uuid"


def _discard(message: str) -> None:
    pass


@cache
def _client_for(url: str) -> Ironic:
    return Ironic(url)


_clients_lock = threading.Lock()


def ironic_at(url: str) -> Ironic:
    """Returns the one client for this URL, so that all hosts share its session and its rate limit."""
    with _clients_lock:
        return _client_for(url)


def _fault_text(text: str) -> str | None:
    """Returns the message in an error reply, or None if the reply does not have Ironic's format."""
    try:
        return shortened(json.loads(json.loads(text)["error_message"])["faultstring"])
    except (ValueError, LookupError, TypeError):
        return None


def shortened(text: str) -> str:
    line = " ".join(text.split()).rstrip(".")
    return line if len(line) <= _LONGEST_REASON else line[:_LONGEST_REASON] + "…"
