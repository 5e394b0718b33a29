"""What turns a call away before its handler sees it: rate limits, and the faults that any service can have."""

import threading
import time
from collections import deque
from collections.abc import Mapping

from clusterwright_sandbox.faults import Fault, Mode
from clusterwright_sandbox.ibm.routing import Operation
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Refusal, World

NO_HOST = "No valid host was found. There are not enough hosts available."
_CALLS_A_SECOND, _TAG_CALLS_A_MINUTE = 40, 100
_ANY_CALL = frozenset({Mode.DENY, Mode.EXPIRE, Mode.REVOKE, Mode.SILENT})


def modes_of(operation: Operation) -> frozenset[Mode]:
    creates = operation.name.startswith(("Create", "Import")) and operation.service != "iam"
    return _ANY_CALL | ({Mode.QUOTA, Mode.NO_CAPACITY} if creates else set())


class _RateLimit:
    def __init__(self, calls: int, seconds: float) -> None:
        self._recent: deque[float] = deque(maxlen=calls)
        self._seconds = seconds

    def is_exceeded(self) -> bool:
        now = time.monotonic()
        if len(self._recent) == self._recent.maxlen and now - self._recent[0] < self._seconds:
            return True
        self._recent.append(now)
        return False


class Hindrances:
    def __init__(self, world: World) -> None:
        self._overall = _RateLimit(_CALLS_A_SECOND, 1 if Switch.RATE_LIMIT in world.switches else 0)
        self._tagging = _RateLimit(_TAG_CALLS_A_MINUTE, 60 * world.scale)
        # These faults last beyond the call on which they fire. Each ends when `off` sets its event.
        self._silences: dict[str, threading.Event] = {}  # by service
        self._revocation: threading.Event | None = None
        self._tokens: set[str] = set()
        self._expired: set[str] = set()

    def silence(self, operation: Operation, faults: Mapping[Mode, Fault]) -> threading.Event | None:
        """If the operation's service answers nothing, returns the event that ends that."""
        if fault := faults.get(Mode.SILENT):
            self._silences[operation.service] = fault.released
        ended = self._silences.get(operation.service)
        return None if ended is None or ended.is_set() else ended

    def refuse(self, operation: Operation, authorization: str, faults: Mapping[Mode, Fault]) -> None:
        is_too_fast = self._overall.is_exceeded() or (operation.service == "tags" and self._tagging.is_exceeded())
        if Mode.THROTTLE in faults or is_too_fast:
            raise Refusal(429, "Too many requests", "too_many_requests")
        if Mode.FAIL_BEFORE in faults:
            raise Refusal(500, "An internal error has occurred (sandbox fault)", "internal_error")
        self._refuse_credentials(operation, authorization, faults)
        if Mode.DENY in faults:
            raise Refusal(403, "The user is not authorized to perform this action", "not_authorized")
        if Mode.QUOTA in faults and operation.service == "gateway":
            raise Refusal(403, "The limit for this account is reached.", "quota_exceeded")
        if Mode.QUOTA in faults:
            raise Refusal(400, "This request will put the user over quota.", "over_quota")
        if Mode.NO_CAPACITY in faults:
            raise Refusal(400, NO_HOST, "insufficient_capacity")

    def _refuse_credentials(self, operation: Operation, authorization: str, faults: Mapping[Mode, Fault]) -> None:
        if fault := faults.get(Mode.REVOKE):
            self._revocation = fault.released
        is_revoked = self._revocation is not None and not self._revocation.is_set()
        if operation.service == "iam":
            if is_revoked:
                raise Refusal(400, "Provided API key could not be found.", "BXNIM0415E")
            return
        self._tokens.add(authorization)
        if Mode.EXPIRE in faults:
            self._expired |= self._tokens
        if is_revoked or authorization in self._expired:
            raise Refusal(401, "The token is not valid: it has expired", "not_authenticated")
