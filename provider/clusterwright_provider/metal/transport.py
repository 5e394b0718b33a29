"""Logs in, and sends HTTP requests to Ironic. It knows nothing of what they mean."""

import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openstack
import requests
from keystoneauth1 import exceptions as auth_errors
from openstack.exceptions import SDKException

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.metal.outages import Unavailable, request_seconds

# After a request has gone unanswered for this long, others fail without being sent for this long.
_SLOW_FAILURE_SECONDS, _SILENCE_HOLDS_SECONDS = 3, 3


class Transport:
    def __init__(self, url: str) -> None:
        self._url = url
        self._session: Any = None
        self._login_lock = threading.Lock()
        self._has_logged_in = False
        self._silent, self._silence_holds_until = "", 0.0

    def send(self, method: str, path: str, headers: Mapping[str, str], body: object) -> requests.Response:
        """Raises Unavailable if there is no reply, and Failure if the login is refused."""
        session = self._logged_in()
        with self._asking(f"Ironic at {self._url}"):
            # Follow no redirect: it could send the login and the body to an address that uses plain HTTP.
            reply: requests.Response = session.request(
                self._url + path,
                method,
                json=body,
                headers=dict(headers),
                raise_exc=False,
                redirect=False,
                timeout=request_seconds(),
            )
        if reply.status_code == 401:  # With a password for Keystone, the session has already tried a new token.
            raise self._login_refused(f"Ironic at {self._url}")
        self._has_logged_in = self._has_logged_in or reply.ok
        return reply

    def _logged_in(self) -> Any:
        """Gets a token first if one is needed, so that a fault of Keystone's is not blamed on Ironic."""
        with self._login_lock:
            # The SDK's client for Ironic would first ask for its versions, and take any bad reply for an outage.
            self._session = self._session or _connect(self._url).session
            if getattr(self._session.auth, "auth_url", None):
                self._session.timeout = request_seconds() / 2  # A login takes two requests.
                with self._asking(self._keystone):
                    self._session.get_auth_headers()
            return self._session

    @property
    def _keystone(self) -> str:
        address = urlsplit(getattr(self._session.auth, "auth_url", None) or "")
        return f"Keystone at {address.scheme}://{address.netloc.rpartition('@')[2]}"

    @contextmanager
    def _asking(self, service: str) -> Iterator[None]:
        asked_at = time.monotonic()
        # Threads queue for the login and for the survey. They must not each wait out the same silence in turn.
        if asked_at < self._silence_holds_until:
            raise _no_answer(self._silent, asked_at)
        try:
            yield
        except auth_errors.SSLError as error:
            raise Failure(f"{service} is not trusted: {error}. Set OS_CACERT to its CA's file.") from None
        except auth_errors.HttpError as error:  # Only Keystone's replies are raised as errors.
            if (status := error.http_status or 0) < 500 and status not in (408, 429):
                raise self._login_refused(self._keystone) from None
            raise Unavailable(f"{self._keystone}, which answers {status}", "First look in its log.", asked_at) from None
        except (auth_errors.ConnectionError, auth_errors.DiscoveryFailure, SDKException):
            if (now := time.monotonic()) - asked_at > _SLOW_FAILURE_SECONDS:
                self._silent, self._silence_holds_until = service, now + _SILENCE_HOLDS_SECONDS
            raise _no_answer(service, asked_at) from None
        except auth_errors.ClientException as error:
            raise Failure(f"The OS_ variables give no login for Ironic: {error}") from None

    def _login_refused(self, service: str) -> Failure:
        if self._has_logged_in:
            return Failure(
                f"{service} has stopped accepting the login, so its token or password has expired or was changed. "
                "Renew OS_PASSWORD, OS_TOKEN or the login in OS_CLOUD, and run the same command again."
            )
        return Failure(
            f"{service} refused the login. Set OS_USERNAME and OS_PASSWORD, or OS_CLOUD. "
            "If the token or password has expired, renew it."
        )


def _no_answer(service: str, asked_at: float) -> Unavailable:
    advice = "First check that it is running, and check its URL and the route to it."
    return Unavailable(f"{service}, which does not answer", advice, asked_at)


def _connect(url: str) -> Any:
    environment, login = os.environ, dict[str, Any]()
    if not any(environment.get(key) for key in ("OS_CLOUD", "OS_AUTH_TYPE", "OS_AUTH_URL")):
        login = {"auth_type": "http_basic" if environment.get("OS_USERNAME") else "none"}
    try:
        return openstack.connect(
            load_yaml_config=bool(environment.get("OS_CLOUD")),
            baremetal_endpoint_override=f"{url}/v1",
            app_name="clusterwright",
            **login,
        )
    except (SDKException, auth_errors.ClientException, TypeError) as error:
        raise Failure(f"The OS_ variables give no login for Ironic: {error}") from None
