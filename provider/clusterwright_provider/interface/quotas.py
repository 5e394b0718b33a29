"""Warns of what a run will create and the cloud has no room for. Only warns, as others may free some meanwhile."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Quota:
    things: str  # what is counted, and where
    used: int
    needed: int
    limit: int
    remedy: str
    is_default: bool = False  # the account's own limit could not be read


def quota_warnings(quotas: Iterable[Quota]) -> Iterator[str]:
    for quota in quotas:
        if quota.used + quota.needed > quota.limit:
            yield (
                f"`up` needs {quota.needed} more {quota.things}, where {quota.used} are in use, and "
                f"{'the default' if quota.is_default else 'your'} quota is {quota.limit}. "
                f"{'Unless yours is higher, `up`' if quota.is_default else 'It'} will fail there. "
                f"Have the quota raised, delete some, or {quota.remedy}."
            )
