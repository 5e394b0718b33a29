"""Warns if a run would exceed a quota. It is not an error, because room may be freed before the run gets there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Quota:
    things: str  # what is counted, and where
    used: int
    needed: int
    limit: int
    remedy: str
    is_default: bool = False  # `limit` is the cloud's default, because the account's own could not be read


def quota_warnings(quotas: Iterable[Quota]) -> Iterator[str]:
    for quota in quotas:
        if quota.used + quota.needed > quota.limit:
            yield (
                f"`up` needs {quota.needed} more {quota.things}, where {quota.used} are in use, and "
                f"{'the default' if quota.is_default else 'your'} quota is {quota.limit}. "
                f"{'Unless yours is higher, `up`' if quota.is_default else 'It'} will fail there. "
                f"Have the quota raised, delete some, or {quota.remedy}."
            )
