"""Finds and removes clusters by their marks alone, for when the state is lost."""

import time
from dataclasses import dataclass, field
from functools import partial

from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner
from clusterwright_provider.ownership.strays import leftovers, outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep

Unread = dict[str, str]  # places that could not be searched, with why: policies often shut whole regions off


@dataclass(frozen=True)
class Found:
    cloud_name: str
    cloud: Cloud
    objects: list[CloudObject]
    receipt_pages: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """The longest, as a short cloud name holds only the start of it."""
        return max((item.cluster_name for item in self.objects), key=len, default="")


def find_on_aws(regions: list[str], cluster_id: str | None) -> tuple[list[Found], Unread]:
    from clusterwright_provider.aws.cloud import AwsCloud, cluster_ids_in

    unread: Unread = {}

    def search(region: str) -> list[Found]:
        try:
            clouds = [
                AwsCloud(region, found) for found in sorted(cluster_ids_in(region)) if cluster_id in (None, found)
            ]
            return [Found("aws", cloud, cloud.survey(), sorted(cloud.receipts.pages())) for cloud in clouds]
        except Failure as failure:
            unread[region] = str(failure)
            return []

    found = side_by_side(partial(search, region) for region in regions)
    if len(unread) == len(regions):
        raise Failure(unread[regions[0]])
    return [cluster for cluster in found if cluster.objects or cluster.receipt_pages], unread


def find_on_powervs(cluster_id: str | None) -> tuple[list[Found], Unread]:
    from clusterwright_provider.powervs.discovery import every_cluster

    clouds, unread = every_cluster()
    wanted = [cloud for cloud in clouds if cluster_id in (None, cloud.cluster_id)]
    # A copy that holds on to one of the cluster's objects is in the survey already.
    found = [
        Found("powervs", cloud, list({item.key: item for item in [*clouds[cloud], *cloud.survey()]}.values()))
        for cloud in wanted
    ]
    return [cluster for cluster in found if cluster.objects], unread


def find_on_metal(url: str, cluster_id: str | None) -> tuple[list[Found], Unread]:
    from clusterwright_provider.metal.cloud import MetalCloud, cluster_ids_in

    clouds = [MetalCloud(url, found) for found in sorted(cluster_ids_in(url)) if cluster_id in (None, found)]
    return [Found("metal", cloud, cloud.survey()) for cloud in clouds], {}


def delete_cluster(cloud: Cloud, progress: Progress, seconds: float, *, data_too: bool) -> list[CloudObject]:
    """Returns the data that was kept."""

    def goal(listed: list[CloudObject]) -> Goal:
        ours = [item for item in listed if item.owner is Owner.OURS]
        # Machines go first, or their controllers would make the leftovers again.
        remove = [item for item in ours if item.is_machine] or ours + leftovers(listed, data_too=data_too)
        return Goal(remove, outsiders_holding(remove, remove, listed))

    remedy = "Remove what is not the cluster's, then run this again."
    left = sweep(cloud, goal, progress, time.monotonic() + seconds, remedy=remedy)
    cloud.receipts.replace((), {})
    return [item for item in left if item.is_data]
