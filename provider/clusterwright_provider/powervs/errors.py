"""The ways in which a call to IBM fails, each with a message that a user can act on."""

from ibm_cloud_sdk_core import ApiException

from clusterwright_provider.base.progress import Failure, duration
from clusterwright_provider.powervs import remedies
from clusterwright_provider.powervs.endpoints import Endpoint
from clusterwright_provider.powervs.patience import Unanswered
from clusterwright_provider.powervs.replies import is_own_error

THROTTLED = 429
_GONE = (404, 410)
# IBM reports a DHCP server that is gone with one of these texts, under an HTTP status that it does not document.
_NO_DHCP_SERVER = ("dhcp server does not exist", "could not retrieve dhcp server")


class IbmError(Failure):
    def __init__(self, operation: str, status: int, detail: str, message: str) -> None:
        """A status of 0 says that no reply came."""
        self.status, self.detail = status, detail
        self.cause = f"{operation}: {status or 'no reply'}, {detail}"
        self.denied = False  # True if IBM accepts the key, but does not allow it this call
        super().__init__(message)

    @property
    def not_found(self) -> bool:
        return self.status in _GONE

    @property
    def is_conflict(self) -> bool:
        return self.status == 409

    @property
    def may_mean_gone(self) -> bool:
        """Whether this could be PowerVS's answer for something that is gone. Another call must confirm that."""
        return self.status in (400, 403, 500)

    @property
    def denies_dhcp_server(self) -> bool:
        """Whether IBM says that a DHCP server does not exist. Only a listing can confirm that."""
        return any(text in self.detail for text in _NO_DHCP_SERVER)

    @property
    def is_transient(self) -> bool:
        return self.status in (0, 408, THROTTLED) or self.status >= 500


class ForeignReply(IbmError):
    """Something else, such as a proxy, answered in IBM's place, so the reply says nothing about any object.

    The body is never shown, as a proxy's error page can quote the request with its token.
    """

    def __init__(self, operation: str, status: int, endpoint: Endpoint, fault: str) -> None:
        detail = f"the reply from {endpoint} is not IBM's, as {fault}"
        remedy = f"Check {endpoint.variable} and any proxy on the way, then run the command again."
        super().__init__(operation, status, detail, f"Could not {operation} ({status}: {detail}). {remedy}")

    @property
    def not_found(self) -> bool:
        return False

    @property
    def may_mean_gone(self) -> bool:
        return False


class NoAnswer(IbmError):
    """The endpoint accepted the connection, and sent no reply in time. The call may still take effect."""

    def __init__(self, operation: str, endpoint: Endpoint, silence: Unanswered) -> None:
        self.is_final = silence.is_final  # True if an earlier call went unanswered too, or the time is up
        detail = f"{endpoint} accepts connections, but gave no answer within {duration(silence.seconds)}"
        super().__init__(operation, 0, detail, f"Could not {operation}: {detail}. {endpoint.remedy}")


def refusal_of(operation: str, endpoint: Endpoint, status: int, detail: str, code: str = "") -> IbmError:
    words, is_login = f"{code} {detail}", endpoint.service == "IAM"
    remedy = remedies.for_refusal(status, words, is_login=is_login, service=str(endpoint))
    error = IbmError(
        operation, status, detail, f"IBM refused to {operation} ({status}: {detail.rstrip('.')}). {remedy}"
    )
    error.denied = status == 403 and not is_login and not remedies.is_quota(words)
    return error


def error_from(operation: str, endpoint: Endpoint, error: ApiException) -> IbmError:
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
    detail = str(body.get("description") or error.message)
    code = body["errors"][0]["code"] if is_own_error("IS_NG", body) else ""
    return refusal_of(operation, endpoint, status, detail, code)
