"""Finds every cluster in an account by its marks alone."""

from functools import partial

from clusterwright.aws import marks
from clusterwright.layout.names import CLUSTER_ID, controller_name
from clusterwright_provider.aws import listings
from clusterwright_provider.aws.api import aws_api
from clusterwright_provider.aws.cloud import AwsCloud
from clusterwright_provider.aws.receipts import clusters_with_receipts
from clusterwright_provider.aws.surroundings import LOAD_BALANCER_CONTROLLER_TAG
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.audit import Found, Unread


def find_on_aws(regions: list[str], cluster_id: str | None) -> tuple[list[Found], Unread]:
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


def enabled_regions(home: str) -> list[str]:
    return sorted(item["RegionName"] for item in aws_api(home).items("ec2", "describe_regions", "Regions"))


def cluster_ids_in(region: str) -> set[str]:
    """Returns every cluster id that a tag or a receipt in the region mentions. Its cluster may have no objects left."""
    api = aws_api(region)
    keys = [marks.ID_TAG, marks.cluster_tag("*"), LOAD_BALANCER_CONTROLLER_TAG]
    outside_ec2 = [listings.balancers, listings.target_groups, listings.classic_balancers]
    outside_ec2 += [listings.secrets, listings.iam_roles, listings.iam_profiles]
    tags = [(tag["Key"], tag["Value"]) for tag in api.ec2("describe_tags", "Tags", "key", keys)]
    tags += [pair for listing in outside_ec2 for _, found in listing(api) for pair in found.items()]
    mentioned = {_cluster_id_in_tag(key, value) for key, value in tags}
    return {found for found in mentioned if CLUSTER_ID.fullmatch(found)} | clusters_with_receipts(api)


def _cluster_id_in_tag(key: str, value: str) -> str:
    if key == marks.ID_TAG:
        return value
    if key == LOAD_BALANCER_CONTROLLER_TAG:
        return value.partition(controller_name(""))[2]
    return key.partition(marks.cluster_tag(""))[2]
