"""Finds and removes clusters by their marks alone, for when the state is lost."""

import time
from dataclasses import dataclass, field

from clusterwright_provider.base.progress import Progress
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner
from clusterwright_provider.ownership.strays import leftovers, outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep

Unread = dict[str, str]  # Each place that could not be searched, with the reason. Policies often deny a region.


@dataclass(frozen=True)
class Found:
    cloud_name: str
    cloud: Cloud
    objects: list[CloudObject]
    receipt_pages: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Returns the longest name on any object, because an object with a short name holds only the start."""
        return max((item.cluster_name for item in self.objects), key=len, default="")


def delete_cluster(cloud: Cloud, progress: Progress, seconds: float, *, data_too: bool) -> list[CloudObject]:
    """Returns the data volumes and the bucket of backups that were kept."""

    def goal(listed: list[CloudObject]) -> Goal:
        ours = [item for item in listed if item.owner is Owner.OURS and (data_too or not item.is_data)]
        # Machines go first, or their controllers would make the leftovers again.
        remove = [item for item in ours if item.is_machine] or ours + leftovers(listed, data_too=data_too)
        return Goal(remove, outsiders_holding(remove, remove, listed))

    remedy = "Remove what is not the cluster's, then run this again."
    left = sweep(cloud, goal, progress, time.monotonic() + seconds, remedy=remedy)
    cloud.receipts.replace((), {})
    return [item for item in left if item.is_data]
