"""The values that the record holds, and how they are shown to the user."""

import hashlib
import json
from typing import Any

from clusterwright.contract.record import Value

UNSET = ""  # stands for a key that the spec does not set
SECRET_PREFIX = "the secret "  # begins the key under which the digest of a secret's value is recorded
_DIGEST_PREFIX = "sha256:"
_LONGEST_SHOWN = 60


def plain(dumped: Any) -> Value:
    """Returns a dumped value of the spec without its nulls, which would not survive the way through Pulumi's state."""
    if isinstance(dumped, dict):
        return {key: plain(item) for key, item in dumped.items() if item is not None}
    if isinstance(dumped, list):
        return [plain(item) for item in dumped]
    value: Value = UNSET if dumped is None else dumped
    return value


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, sort_keys=True)


def digest(value: object) -> str:
    return _DIGEST_PREFIX + hashlib.sha256(as_text(value).encode()).hexdigest()[:16]


def is_digest(value: Value) -> bool:
    return isinstance(value, str) and value.startswith(_DIGEST_PREFIX)


def is_secret_key(key: str) -> bool:
    return key.startswith(SECRET_PREFIX)


def as_number(value: Value) -> int:
    """Reads `revision` or a number under `replace`. One that is not set counts as 0."""
    return int(value) if isinstance(value, int | float) else 0


def describe_change(was: Value, now: Value) -> str:
    """Leaves out the values if one is long or is a digest, because neither would help the user."""
    shown = [_shown(was), _shown(now)]
    if is_digest(was) or is_digest(now) or max(map(len, shown)) > _LONGEST_SHOWN:
        return "changes"
    return f"changes from {shown[0]} to {shown[1]}"


def _shown(value: Value) -> str:
    return as_text(with_whole_numbers(value)) or "none"


def with_whole_numbers(value: Value) -> Value:
    """The state gives every number back as a float."""
    if isinstance(value, dict):
        return {key: with_whole_numbers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_whole_numbers(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
