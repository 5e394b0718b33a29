"""Calls Ironic's API. A temporary error raises NotYet, and any other error raises Failure."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openstack
from keystoneauth1 import exceptions as auth_errors
from openstack.exceptions import SDKException

from clusterwright_provider.base.progress import KEEP_WAITING, Failure, NotYet, Progress, poll_until
from clusterwright_provider.metal.pacing import PacedWait, RateLimit

API_VERSION = "1.81"  # Ironic 21.4, the first with a node's inventory
_HEADERS = {"X-OpenStack-Ironic-API-Version": API_VERSION, "Accept": "application/json"}
_LONGEST_POLL_SECONDS = 10
_REQUEST_SECONDS = 60
_READ_SECONDS = 30  # how long a preview, a guard or an audit waits for an Ironic that is down
_LONGEST_REASON = 500
_TEMPORARY_CONFLICTS = ("is locked", "state transition is in progress")

Body = dict[str, Any]
_T = TypeVar("_T")


class Rejected(Failure):
    """Ironic itself has refused a request."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Ironic:
    def __init__(self, url: str) -> None:
        self.url = url
        self._session: Any = None
        self._session_lock, self._rate_limit = threading.Lock(), RateLimit()

    def call(self, method: str, path: str, body: object = None) -> Body:
        """Sends a plain request. The SDK's own methods retry permanent conflicts, and trust a cached power state."""
        try:
            # Follow no redirect: it could send the login and the body to an address that uses plain HTTP.
            reply = self._connected().request(
                f"{self.url}/v1{path}", method, json=body, headers=dict(_HEADERS), raise_exc=False, redirect=False
            )
        except auth_errors.SSLError as error:
            raise Failure(f"Ironic at {self.url} is not trusted: {error}. Set OS_CACERT to its CA's file.") from None
        except auth_errors.Unauthorized:
            raise self._login_refused() from None
        except (auth_errors.ConnectionError, auth_errors.DiscoveryFailure, auth_errors.HttpError, SDKException):
            raise NotYet(f"Ironic at {self.url}, which does not answer") from None
        if reply.status_code >= 300:
            raise self._error(method, reply.status_code, _fault_text(reply.text))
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
        return poll_until(attempt, PacedWait(self._rate_limit, progress, seconds, remedy), _LONGEST_POLL_SECONDS)

    def poll_briefly(self, attempt: Callable[[], _T], progress: Progress | None = None) -> _T:
        """For a single read or write. It outlasts a short outage of Ironic, and gives up on a long one."""
        progress = progress or Progress(_discard, _discard, _discard)
        return self.poll_until(attempt, progress, _READ_SECONDS, "Check its URL and the route to it, and run again.")

    def _connected(self) -> Any:
        with self._session_lock:
            # The SDK's client for Ironic would first ask for its versions, and take any bad reply for an outage.
            self._session = self._session or _connect(self.url).session
            return self._session

    def _error(self, method: str, status: int, reason: str | None) -> Exception:
        if status == 401:
            return self._login_refused()
        if status == 406:
            return Failure(f"Ironic at {self.url} lacks API version {API_VERSION}. Upgrade it to 21.4 or later.")
        is_busy = status == 409 and any(phrase in (reason or "") for phrase in _TEMPORARY_CONFLICTS)
        if status >= 500 or status == 429 or is_busy:
            return NotYet(f"Ironic, which answers {status}" + (f": {reason}" if reason else ""))
        if reason is None:
            return self._not_ironic(status)
        return Rejected(f"Ironic refused a {'read' if method == 'GET' else 'change'} ({status}): {reason}", status)

    def _login_refused(self) -> Failure:
        return Failure(f"Ironic at {self.url} refused the login. Set OS_USERNAME and OS_PASSWORD, or OS_CLOUD.")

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


def _connect(url: str) -> Any:
    environment, login = os.environ, dict[str, Any]()
    if not any(environment.get(key) for key in ("OS_CLOUD", "OS_AUTH_TYPE", "OS_AUTH_URL")):
        login = {"auth_type": "http_basic" if environment.get("OS_USERNAME") else "none"}
    try:
        connection = openstack.connect(
            load_yaml_config=bool(environment.get("OS_CLOUD")),
            baremetal_endpoint_override=f"{url}/v1",
            api_timeout=_REQUEST_SECONDS,
            app_name="clusterwright",
            **login,
        )
    except (SDKException, auth_errors.ClientException, TypeError) as error:
        raise Failure(f"The OS_ variables give no login for Ironic: {error}") from None
    return connection


def _fault_text(text: str) -> str | None:
    """Returns the message in an error reply, or None if the reply does not have Ironic's format."""
    try:
        return shortened(json.loads(json.loads(text)["error_message"])["faultstring"])
    except (ValueError, LookupError, TypeError):
        return None


def shortened(text: str) -> str:
    line = " ".join(text.split()).rstrip(".")
    return line if len(line) <= _LONGEST_REASON else line[:_LONGEST_REASON] + "…"
