"""IBM's SDKs with a login, paging, and a check of every reply."""

import logging
import threading
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any, TypeVar
from urllib.parse import parse_qs, quote, urlsplit

import jwt
import requests
from ibm_cloud_networking_services import TransitGatewayApisV1
from ibm_cloud_sdk_core import ApiException, BaseService, DetailedResponse
from ibm_cloud_sdk_core.authenticators import IAMAuthenticator
from ibm_platform_services import GlobalSearchV2, GlobalTaggingV1, ResourceControllerV2, ResourceManagerV2
from ibm_vpc import VpcV1

from clusterwright.powervs.login import disagreement_in_environment
from clusterwright.spec.powervs import deployers_api_key
from clusterwright.spec.powervs_zones import region_of
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.accounts import require_account
from clusterwright_provider.powervs import patience
from clusterwright_provider.powervs.absence import is_out_of_service
from clusterwright_provider.powervs.attempts import Timeouts, call_once, call_patiently
from clusterwright_provider.powervs.endpoints import Endpoint
from clusterwright_provider.powervs.errors import ForeignReply, IbmError, error_from, refusal_of
from clusterwright_provider.powervs.memory import RunMemory
from clusterwright_provider.powervs.replies import Item, WrongShape, checked

__all__ = ["ForeignReply", "IbmApi", "IbmError", "check_account", "ibm_api", "unless_gone"]

_T = TypeVar("_T")

_GATEWAY_API_DATE = "2026-01-01"

logging.getLogger("ibm-cloud-sdk-core").addHandler(logging.NullHandler())  # Otherwise the SDK prints tracebacks.


class _Login(IAMAuthenticator):  # type: ignore[misc]
    """Renews the token before it expires.

    A failed login raises a plain Failure. As an IbmError it could be taken for the "not found" of the call being made.
    """

    def __init__(self, key: str) -> None:
        self._endpoint = Endpoint("IAM")
        super().__init__(key, url=self._endpoint.url)
        self._lock = threading.Lock()
        self._refusal = ""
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
        def fetch(timeouts: Timeouts) -> str:
            self.token_manager.http_config = {"timeout": timeouts}
            self.token_manager.request_time = 0  # Otherwise the SDK waits a minute for a request that has failed.
            return str(self.token_manager.get_token())

        with self._lock:
            if self._refusal:  # The SDK would let other calls go on with the last token, and fail one by one.
                raise Failure(self._refusal)
            try:
                return call_patiently("log in", self._endpoint, fetch, read="log in")
            except IbmError as error:
                if not (error.is_transient or isinstance(error, ForeignReply)):
                    self._refusal = str(error)
                raise Failure(str(error)) from None

    def discard_token(self) -> None:
        with self._lock:
            self.token_manager.expire_time = 0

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
        self._endpoints: dict[Any, Endpoint] = {}
        self.gateways = self._service(TransitGatewayApisV1(_GATEWAY_API_DATE, login), "TG")
        self.resources = self._service(ResourceControllerV2(login), "RESOURCE_CONTROLLER")
        self.groups = self._service(ResourceManagerV2(login), "RESOURCE_MANAGEMENT")
        self.tags = self._service(GlobalTaggingV1(login), "GT")
        self.search = self._service(GlobalSearchV2(login), "GS")
        self._regional: dict[tuple[str, str], Any] = {}

    def _service(self, service: Any, name: str, region: str = "") -> Any:
        self._endpoints[service] = Endpoint(name, region)
        service.set_service_url(self._endpoints[service].url)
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
        name = method.__name__
        is_read = name.startswith(("get_", "list_", "search"))
        attempt = partial(
            call_patiently,
            name.replace("_", " "),
            self._endpoints[method.__self__],
            lambda timeouts: _body(name, _within(timeouts, method, *arguments, **keywords)),
            read=name if is_read or name == "attach_tag" else "",
            creates=name.startswith("create_"),
        )
        reply: Item = self._with_valid_token(attempt)
        return reply

    def _with_valid_token(self, attempt: Callable[[], _T]) -> _T:
        """A token can stop working before its time, or look valid to a computer whose clock is wrong."""
        try:
            return attempt()
        except IbmError as error:
            if error.status != 401:
                raise
        self._login.discard_token()
        return attempt()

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
        if not all(ids):  # With an empty id, the path would name another object or a whole collection.
            raise Failure(f"An id for {method} {path.removeprefix('~')} is empty, so IBM was not called.")
        if ("power", region := region_of(zone)) not in self._regional:
            self._regional["power", region] = self._service(BaseService(authenticator=self._login), "PI", region)
        service = self._regional["power", region]
        filled = path.format(*(quote(part, safe="") for part in ids))
        url = filled.replace("~", f"/pcloud/v1/cloud-instances/{workspace}", 1) if path.startswith("~") else filled
        headers = {"Accept": "application/json"}
        if workspace:
            headers["CRN"] = f"crn:v1:bluemix:public:power-iaas:{zone}:a/{self.account}:{workspace}::"

        operation, endpoint = f"{method} {filled.removeprefix('~')}", self._endpoints[service]
        addressed = ids[0] if path == "/v1/workspaces/{}" else workspace

        def send(timeouts: Timeouts) -> Any:
            request = service.prepare_request(method, url, headers=dict(headers), data=body)
            return _body(f"{method} {path}", service.send(request, timeout=timeouts))

        def read(timeouts: Timeouts) -> Any:
            """Turns what PowerVS says of a workspace that is out of service into "not found"."""
            try:
                return send(timeouts)
            except ApiException as exception:
                error = error_from(operation, endpoint, exception)
                if error.may_mean_gone and not error.denies_dhcp_server and self._is_out_of_service(addressed):
                    detail = f"workspace {addressed} is not in service"
                    raise refusal_of(operation, endpoint, 404, detail) from None
                if not error.denied:
                    raise
            return send(timeouts)  # The workspace may have come into service only after the refusal.

        is_read = method == "GET"
        sender = read if is_read and addressed else send
        return self._with_valid_token(
            partial(call_patiently, operation, endpoint, sender, read=path if is_read else "", creates=method == "POST")
        )

    def _is_out_of_service(self, workspace: str) -> bool:
        """Returns False if the resource controller cannot say. It is asked once, as the caller does the retrying."""
        get = self.resources.get_resource_instance
        try:
            return is_out_of_service(
                call_once(
                    "get resource instance",
                    self._endpoints[self.resources],
                    lambda timeouts: _body(get.__name__, get(workspace, timeout=timeouts)),
                    patience.LEAST_SECONDS,
                )
            )
        except IbmError as error:
            return error.not_found and error.status == 410  # A 404 might only mean that this key may not see it.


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


def _within(timeouts: Timeouts, method: Any, *arguments: Any, **keywords: Any) -> DetailedResponse:
    """Calls a method of an SDK with these timeouts. `search` uses the keyword for something else."""
    if method.__name__ == "search":
        method.__self__.http_config = {"timeout": timeouts}
        return method(*arguments, **keywords)
    return method(*arguments, **keywords, timeout=timeouts)
