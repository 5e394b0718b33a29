"""Sends a call to IBM, and repeats it where that is safe and may help."""

import time
from collections.abc import Callable
from typing import TypeVar, cast

import requests
from ibm_cloud_sdk_core import ApiException
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_exponential, wait_random

from clusterwright_provider.base.network_errors import plain_cause
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.powervs import patience
from clusterwright_provider.powervs.endpoints import Endpoint
from clusterwright_provider.powervs.errors import THROTTLED, ForeignReply, IbmError, NoAnswer, error_from
from clusterwright_provider.powervs.patience import Unanswered
from clusterwright_provider.powervs.replies import WrongShape

_T = TypeVar("_T")
Timeouts = tuple[float, float]  # to connect, and to get the reply

_ATTEMPTS = 7
_RETRY_SECONDS = 70  # IBM's rate limits count calls by the minute, so a throttled call must outlast one.


def call_once(operation: str, endpoint: Endpoint, send: Callable[[Timeouts], _T], seconds: float, read: str = "") -> _T:
    try:
        with endpoint.patience.allowance(seconds, read) as timeouts:
            return send(timeouts)
    except Unanswered as silence:
        raise NoAnswer(operation, endpoint, silence) from None
    except WrongShape as fault:
        raise ForeignReply(operation, 200, endpoint, str(fault)) from None
    except ApiException as error:
        raise error_from(operation, endpoint, error) from None
    except requests.RequestException as error:
        detail = f"{endpoint}: {plain_cause(error)}"
        raise IbmError(operation, 0, detail, f"Could not {operation} ({detail}). {endpoint.remedy}") from None


def call_patiently(
    operation: str, endpoint: Endpoint, send: Callable[[Timeouts], _T], *, read: str, creates: bool = False
) -> _T:
    """`read` names the kind of call if it is safe to repeat, and is otherwise empty."""
    seconds = patience.READ_SECONDS if read else patience.CREATE_SECONDS if creates else patience.CHANGE_SECONDS
    current = current_operation()
    deadline = min(time.monotonic() + _RETRY_SECONDS, current.deadline)

    def worth_repeating(error: BaseException) -> bool:
        if not isinstance(error, IbmError) or error.denies_dhcp_server:
            return False
        if isinstance(error, NoAnswer):
            return bool(read) and not error.is_final
        return error.status == THROTTLED or (bool(read) and error.is_transient)

    def failure_of(state: RetryCallState) -> IbmError:
        return cast(IbmError, state.outcome and state.outcome.exception())

    def has_had_enough(state: RetryCallState) -> bool:
        is_counted = failure_of(state).status != THROTTLED
        return time.monotonic() >= deadline or (is_counted and state.attempt_number >= _ATTEMPTS)

    def show(state: RetryCallState) -> None:
        if (failure := failure_of(state)).status in (0, THROTTLED):
            current.progress.status(f"waiting to try again ({failure.cause})")

    return Retrying(
        retry=retry_if_exception(worth_repeating),
        stop=has_had_enough,
        wait=wait_exponential(0.5, max=16) + wait_random(0, 0.5),
        before_sleep=show,
        reraise=True,
    )(lambda: call_once(operation, endpoint, send, seconds, read))
