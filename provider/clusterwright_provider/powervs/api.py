"""IBM's SDKs with deadlines, paging, and errors that a user can act on."""

import logging
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar
from urllib.parse import parse_qs, quote, urlsplit

import jwt
import requests
from ibm_cloud_networking_services import TransitGatewayApisV1
from ibm_cloud_sdk_core import ApiException, BaseService, DetailedResponse
from ibm_cloud_sdk_core.authenticators import IAMAuthenticator
from ibm_platform_services import GlobalTaggingV1, ResourceControllerV2, ResourceManagerV2
from ibm_vpc import VpcV1
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from clusterwright.powervs.login import disagreement_in_environment
from clusterwright.spec.powervs import deployers_api_key
from clusterwright.spec.powervs_zones import region_of
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.accounts import require_account
from clusterwright_provider.powervs.memory import RunMemory
from clusterwright_provider.powervs.replies import Item, WrongShape, checked, is_own_error

_T = TypeVar("_T")

_ENDPOINTS = {
    "IAM": "https://iam.cloud.ibm.com",
    "PI": "https://{region}.power-iaas.cloud.ibm.com",
    "IS_NG": "https://{region}.iaas.cloud.ibm.com/v1",
    "TG": "https://transit.cloud.ibm.com/v1",
    "RESOURCE_CONTROLLER": "https://resource-controller.cloud.ibm.com",
    "RESOURCE_MANAGEMENT": "https://resource-controller.cloud.ibm.com",
    "GT": "https://tags.global-search-tagging.cloud.ibm.com",
}
_GATEWAY_API_DATE = "2026-01-01"
_TIMEOUTS = {"timeout": (10, 300)}  # IBM's own client gives a create five minutes
_ATTEMPTS = 7
_THROTTLED = 429
_GONE = (404, 410)
# IBM reports a DHCP server that is gone with one of these texts, under an HTTP status that it does not document.
_NO_DHCP_SERVER = ("dhcp server does not exist", "could not retrieve dhcp server")

logging.getLogger("ibm-cloud-sdk-core").addHandler(logging.NullHandler())  # Otherwise the SDK prints tracebacks.


@dataclass(frozen=True)
class _Endpoint:
    service: str
    region: str = ""

    @property
    def variable(self) -> str:
        return f"IBMCLOUD_{self.service}_API_ENDPOINT"

    @property
    def url(self) -> str:
        url = (os.environ.get(self.variable) or _ENDPOINTS[self.service]).replace("{region}", self.region)
        return url.rstrip("/") if "://" in url else f"https://{url}"

    def __str__(self) -> str:
        """Returns the URL without any user name and password."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


class IbmError(Failure):
    def __init__(self, operation: str, status: int, detail: str, message: str = "") -> None:
        """A status of 0 says that no reply came."""
        self.status, self.detail = status, detail
        self.cause = f"{operation}: {status or 'no reply'}, {detail}"
        if status == 401 or operation == "log in":
            remedy = "Check IBMCLOUD_API_KEY and the network."
        elif status == 403:
            remedy = "Give the API key's owner access to this, then run the command again."
        elif self.is_transient:
            remedy = "Nothing is lost: run the command again."
        else:
            remedy = "Correct that in the spec or the account, then run the command again."
        refusal = f"IBM refused to {operation} ({status or 'no reply'}: {detail.rstrip('.')}). {remedy}"
        super().__init__(message or refusal)

    @property
    def not_found(self) -> bool:
        return self.status in _GONE

    @property
    def is_conflict(self) -> bool:
        return self.status == 409

    @property
    def denies_dhcp_server(self) -> bool:
        """Whether IBM says that a DHCP server does not exist. Only a listing can confirm that."""
        return any(text in self.detail for text in _NO_DHCP_SERVER)

    @property
    def is_transient(self) -> bool:
        return self.status in (0, 408, _THROTTLED) or self.status >= 500


class ForeignReply(IbmError):
    """Something else, such as a proxy, answered in IBM's place, so the reply says nothing about any object.

    The body is never shown, as a proxy's error page can quote the request with its token.
    """

    def __init__(self, operation: str, status: int, endpoint: _Endpoint, fault: str) -> None:
        detail = f"the reply from {endpoint} is not IBM's, as {fault}"
        remedy = f"Check {endpoint.variable} and any proxy on the way, then run the command again."
        super().__init__(operation, status, detail, f"Could not {operation} ({status}: {detail}). {remedy}")

    @property
    def not_found(self) -> bool:
        return False


class _Login(IAMAuthenticator):  # type: ignore[misc]
    """Renews the token before it expires.

    A failed login raises a plain Failure. As an IbmError it could be taken for the "not found" of the call being made.
    """

    def __init__(self, key: str) -> None:
        self._endpoint = _Endpoint("IAM")
        super().__init__(key, url=self._endpoint.url)
        self._lock = threading.Lock()
        self._request_token = self.token_manager.request_token
        self.token_manager.request_token = self._checked_token  # The SDK would store any reply without a check.

    def _checked_token(self) -> Item:
        try:
            reply: Item = checked("log in", self._request_token())
            _account_in(reply["access_token"])
        except requests.JSONDecodeError:
            raise WrongShape("the body is not JSON") from None
        except (jwt.PyJWTError, KeyError, TypeError):
            raise WrongShape("the token names no account") from None
        return reply

    def token(self) -> str:
        def fetch() -> str:
            self.token_manager.request_time = 0  # Otherwise the SDK waits a minute for a request that has failed.
            return str(self.token_manager.get_token())

        with self._lock:
            try:
                return _attempt("log in", self._endpoint, fetch, repeatable=True)
            except IbmError as error:
                raise Failure(str(error)) from None

    def authenticate(self, req: Item) -> None:
        req["headers"]["Authorization"] = f"Bearer {self.token()}"


class IbmApi:
    """The clients for one login, and what the run has learnt through them. `ibm_api` returns the shared instance."""

    def __init__(self) -> None:
        if error := disagreement_in_environment():
            raise Failure(error)
        if not (key := deployers_api_key()):
            raise Failure("No IBM Cloud API key was found. Set IBMCLOUD_API_KEY.")
        try:
            self._login = login = _Login(key)
        except ValueError:
            raise Failure("IBMCLOUD_API_KEY starts or ends with a quote or a brace. Set it to the key alone.") from None
        self.memory = RunMemory()
        self._endpoints: dict[Any, _Endpoint] = {}
        self.gateways = self._service(TransitGatewayApisV1(_GATEWAY_API_DATE, login), "TG")
        self.resources = self._service(ResourceControllerV2(login), "RESOURCE_CONTROLLER")
        self.groups = self._service(ResourceManagerV2(login), "RESOURCE_MANAGEMENT")
        self.tags = self._service(GlobalTaggingV1(login), "GT")
        self._regional: dict[tuple[str, str], Any] = {}

    def _service(self, service: Any, name: str, region: str = "") -> Any:
        self._endpoints[service] = _Endpoint(name, region)
        service.set_service_url(self._endpoints[service].url)
        service.set_http_config(_TIMEOUTS)
        return service

    @cached_property
    def account(self) -> str:
        return _account_in(self._login.token())

    def vpc(self, region: str) -> Any:
        if ("vpc", region) not in self._regional:
            self._regional["vpc", region] = self._service(VpcV1(authenticator=self._login), "IS_NG", region)
        return self._regional["vpc", region]

    def call(self, method: Any, *arguments: Any, **keywords: Any) -> Item:
        """Calls a method of an SDK, and retries only if that is safe. The SDK's own retries would repeat a create."""
        repeatable = method.__name__.startswith(("get_", "list_", "attach_tag"))
        reply: Item = _attempt(
            method.__name__.replace("_", " "),
            self._endpoints[method.__self__],
            lambda: _body(method.__name__, method(*arguments, **keywords)),
            repeatable=repeatable,
        )
        return reply

    def items(self, method: Any, key: str, *arguments: Any, **keywords: Any) -> list[Item]:
        """Calls a method that lists objects, and returns the items under `key` from every page."""
        found: list[Item] = []
        starts: list[str | None] = [None]
        while True:
            page = self.call(method, *arguments, **keywords, start=starts[-1], limit=100)
            found += page[key]
            following = page.get("next_url") or (page.get("next") or {}).get("href")
            if not following:
                return found
            start = parse_qs(urlsplit(following).query).get("start", [None])[0]
            if start in starts:
                endpoint = self._endpoints[method.__self__]
                raise ForeignReply(method.__name__.replace("_", " "), 200, endpoint, "its link leads to no new page")
            starts.append(start)

    def power(self, method: str, place: str, path: str, *ids: str, body: Item | None = None) -> Any:
        """Calls the PowerVS API.

        `place` is a zone, or `zone/workspace`. In `path`, `~` stands for that workspace, and each `{}` takes an id.
        """
        zone, _, workspace = place.partition("/")
        if ("power", region := region_of(zone)) not in self._regional:
            self._regional["power", region] = self._service(BaseService(authenticator=self._login), "PI", region)
        service = self._regional["power", region]
        filled = path.format(*(quote(part, safe="") for part in ids))
        url = filled.replace("~", f"/pcloud/v1/cloud-instances/{workspace}", 1) if path.startswith("~") else filled
        headers = {"Accept": "application/json"}
        if workspace:
            headers["CRN"] = f"crn:v1:bluemix:public:power-iaas:{zone}:a/{self.account}:{workspace}::"

        def send() -> Any:
            request = service.prepare_request(method, url, headers=dict(headers), data=body)
            return _body(f"{method} {path}", service.send(request))

        operation = f"{method} {filled.removeprefix('~')}"
        return _attempt(operation, self._endpoints[service], send, repeatable=method == "GET")


_shared_api = cache(IbmApi)
_shared_api_lock = threading.Lock()


def ibm_api() -> IbmApi:
    """Returns the one instance of this process. The engine starts a new process for each preview, up or destroy."""
    with _shared_api_lock:  # By itself, `cache` could give two threads an instance each, and so split the run's memory.
        return _shared_api()


def check_account(recorded: str) -> None:
    require_account(ibm_api().account, recorded, "IBMCLOUD_API_KEY")


def unless_gone(fetch: Callable[[], _T]) -> _T | None:
    """Returns None if the object is gone. Only the service's own "not found" counts as that."""
    try:
        return fetch()
    except IbmError as error:
        if error.not_found:
            return None
        raise


def _account_in(token: str) -> str:
    return str(jwt.decode(token, options={"verify_signature": False})["account"]["bss"])


def _body(call: str, reply: DetailedResponse) -> Any:
    if isinstance(result := reply.get_result(), requests.Response):  # The SDK returns a body that it cannot parse.
        raise WrongShape("the body is not JSON")
    return checked(call, result)


def _attempt(operation: str, endpoint: _Endpoint, send: Callable[[], _T], *, repeatable: bool) -> _T:
    def once() -> _T:
        try:
            return send()
        except WrongShape as fault:
            raise ForeignReply(operation, 200, endpoint, str(fault)) from None
        except ApiException as error:
            raise _error_from(operation, endpoint, error) from None
        except requests.RequestException as error:
            where = urlsplit(str(error.request.url)).netloc if error.request else "IBM"
            raise IbmError(operation, 0, f"{type(error).__name__} at {where}") from None

    def worth_repeating(error: BaseException) -> bool:
        if not isinstance(error, IbmError) or error.denies_dhcp_server:
            return False
        return error.status == _THROTTLED or (repeatable and error.is_transient)

    return Retrying(
        retry=retry_if_exception(worth_repeating),
        stop=stop_after_attempt(_ATTEMPTS),
        wait=wait_exponential(0.5) + wait_random(0, 0.5),
        reraise=True,
    )(once)


def _error_from(operation: str, endpoint: _Endpoint, error: ApiException) -> IbmError:
    status = error.status_code
    try:
        body = error.http_response.json(strict=False)
    except ValueError:
        return ForeignReply(operation, status, endpoint, "the body is not JSON")
    # The gateways in front of IBM's services have their own forms of error for a bad login or too many requests. So we
    # insist on the service's own form only for "not found".
    if not isinstance(body, dict) or (status in _GONE and not is_own_error(endpoint.service, body)):
        return ForeignReply(operation, status, endpoint, "the body is not one of this service's errors")
    # For PowerVS the SDK would show only "bad request".
    return IbmError(operation, status, str(body.get("description") or error.message))
