"""Calls to Ironic, with each error sorted into one that passes and one that does not."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar
from urllib.parse import urlsplit

import openstack
from keystoneauth1 import exceptions as auth_errors
from openstack.exceptions import SDKException

from clusterwright_provider.base.progress import Failure, Progress, Wait

API_VERSION = "1.81"  # Ironic 21.4, the first with a node's inventory
_HEADERS = {"X-OpenStack-Ironic-API-Version": API_VERSION, "Accept": "application/json"}
POLLS_A_SECOND = 4  # of all hosts together, as Ironic's API is often one Python process
_LONGEST_POLL_SECONDS = 10
_REQUEST_SECONDS = 60
ERASE_SECONDS = 48 * 60 * 60  # a large spinning disk is overwritten twice, at about 150 MB a second
_ERASE_REMEDY = "Ironic goes on erasing it: run the same command again to go on waiting."
_READ_SECONDS = 30  # how long a preview, a guard or an audit waits for an Ironic that is down
_LONGEST_WORDS = 500
_PASSING_CONFLICTS = ("is locked", "state transition is in progress")

Body = dict[str, Any]
_T = TypeVar("_T")


class Waiting(Exception):
    """Nothing can be done just now. The text completes "waiting for"."""


class Erasing(Waiting):
    """A full erase is under way. It can take far longer than anything else, so it has a deadline of its own."""


class Rejected(Failure):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Ironic:
    def __init__(self, url: str) -> None:
        self.url = url
        self._session: Any = None
        self._connecting, self._pacing, self._next_poll = threading.Lock(), threading.Lock(), 0.0

    def call(self, method: str, path: str, body: object = None) -> Body:
        """Plain requests, as the SDK's helpers repeat lasting conflicts and believe a cached power state."""
        try:
            # A redirect could lead to plain HTTP, and would be sent the login and the body again.
            reply = self._connected().request(
                f"{self.url}/v1{path}", method, json=body, headers=dict(_HEADERS), raise_exc=False, redirect=False
            )
        except auth_errors.SSLError as error:
            raise Failure(f"Ironic at {self.url} is not trusted: {error}. Set OS_CACERT to its CA's file.") from None
        except auth_errors.Unauthorized:
            raise self._login_refused() from None
        except (auth_errors.ConnectionError, auth_errors.DiscoveryFailure, auth_errors.HttpError, SDKException):
            raise Waiting(f"Ironic at {self.url}, which does not answer") from None
        if reply.status_code >= 300:
            raise self._error(method, reply.status_code, _words(reply.text))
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
        """Only Ironic's own "not found" means that something is gone."""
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
            # Behind a proxy, the link names a host that we cannot reach.
            query = urlsplit(page.get("next") or "").query

    def poll_until(self, attempt: Callable[[], _T], wait: Wait) -> _T:
        """Tries until it need not wait."""
        erase: Wait | None = None
        while True:
            began, is_erasing = time.monotonic(), False
            try:
                return attempt()
            except Erasing as erasing:
                erase, is_erasing = erase or Wait(wait.progress, ERASE_SECONDS, _ERASE_REMEDY), True
                erase.pause(str(erasing), _LONGEST_POLL_SECONDS)
            except Waiting as waiting:
                wait.pause(str(waiting), _LONGEST_POLL_SECONDS)
            with self._pacing:
                turn = self._next_poll = max(self._next_poll + 1 / POLLS_A_SECOND, time.monotonic())
            wait.progress.cancelled.wait(turn - time.monotonic())
            wait.progress.stop_if_cancelled()
            if is_erasing:
                wait.deadline += time.monotonic() - began

    def briefly(self, attempt: Callable[[], _T], progress: Progress | None = None) -> _T:
        progress = progress or Progress(_unheard, _unheard, _unheard)
        return self.poll_until(
            attempt, Wait(progress, _READ_SECONDS, "Check its URL and the route to it, and run again.")
        )

    def _connected(self) -> Any:
        with self._connecting:
            # The SDK's client for Ironic would first ask for its versions, and take any bad reply for an outage.
            self._session = self._session or _connect(self.url).session
            return self._session

    def _error(self, method: str, status: int, words: str | None) -> Exception:
        if status == 401:
            return self._login_refused()
        if status == 406:
            return Failure(f"Ironic at {self.url} lacks API version {API_VERSION}. Upgrade it to 21.4 or later.")
        if status >= 500 or status == 429 or (status == 409 and any(t in (words or "") for t in _PASSING_CONFLICTS)):
            return Waiting(f"Ironic, which answers {status}" + (f": {words}" if words else ""))
        if words is None:
            return self._not_ironic(status)
        return Rejected(f"Ironic refused a {'read' if method == 'GET' else 'change'} ({status}): {words}", status)

    def _login_refused(self) -> Failure:
        return Failure(f"Ironic at {self.url} refused the login. Set OS_USERNAME and OS_PASSWORD, or OS_CLOUD.")

    def _not_ironic(self, status: int) -> Failure:
        return Failure(f"{self.url} answers {status}, but not as Ironic does. Check metal.ironic.url or OS_ENDPOINT.")


def _key_in_reply(method: str, path: str) -> str:
    """A key that Ironic's own reply always has. Without it, a proxy's `{}` would pass for a missing node."""
    parts = urlsplit(path).path.strip("/").split("/")
    return parts[-1] if method == "GET" and len(parts) != 2 else "uuid"


def _unheard(message: str) -> None:
    pass


@cache
def _shared(url: str) -> Ironic:
    return Ironic(url)


_sharing = threading.Lock()


def ironic_at(url: str) -> Ironic:
    with _sharing:
        return _shared(url)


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


def _words(text: str) -> str | None:
    try:
        return shortened(json.loads(json.loads(text)["error_message"])["faultstring"])
    except (ValueError, LookupError, TypeError):
        return None


def shortened(words: str) -> str:
    line = " ".join(words.split()).rstrip(".")
    return line if len(line) <= _LONGEST_WORDS else line[:_LONGEST_WORDS] + "…"
