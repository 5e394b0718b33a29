"""One cluster in one AWS region, and how to find the clusters in a region."""

from clusterwright.aws import marks
from clusterwright.layout.names import CLUSTER_ID, controller_name
from clusterwright_provider.aws import balancers, marked, removal
from clusterwright_provider.aws.api import aws_api
from clusterwright_provider.aws.receipts import SsmReceipts, clusters_with_receipts
from clusterwright_provider.aws.surroundings import LOAD_BALANCER_CONTROLLER_TAG, Surroundings
from clusterwright_provider.ownership.objects import CloudObject, Owner


class AwsCloud:
    layers: tuple[str, ...] = marks.LAYERS
    names_own_blockers = False

    def __init__(self, region: str, cluster_id: str) -> None:
        self.region, self.cluster_id = region, cluster_id
        self._api = aws_api(region)
        self.receipts = SsmReceipts(self._api, cluster_id)

    def marked(self) -> list[CloudObject]:
        return marked.MarkedLister(self._api, self.cluster_id).find()

    def survey(self) -> list[CloudObject]:
        listed = self.marked()
        ours = [item for item in listed if item.owner is Owner.OURS]
        around = Surroundings(self._api, self.cluster_id, ours).find()
        return list({item.key: item for item in [*around, *listed]}.values())

    def remove(self, target: CloudObject) -> None:
        removal.remove(self._api, target)


def enabled_regions(home: str) -> list[str]:
    return sorted(item["RegionName"] for item in aws_api(home).items("ec2", "describe_regions", "Regions"))


def cluster_ids_in(region: str) -> set[str]:
    """Every id that something in the region mentions. What is left under it may turn out to be nothing."""
    api = aws_api(region)
    keys = [marks.ID_TAG, marks.cluster_tag("*"), LOAD_BALANCER_CONTROLLER_TAG]
    listings = [balancers.balancers, balancers.target_groups, balancers.classic_balancers]
    listings += [marked.secrets, marked.iam_roles, marked.iam_profiles]
    tags = [(tag["Key"], tag["Value"]) for tag in api.ec2("describe_tags", "Tags", "key", keys)]
    tags += [pair for listing in listings for _, found in listing(api) for pair in found.items()]
    mentioned = {_mentioned(key, value) for key, value in tags}
    return {found for found in mentioned if CLUSTER_ID.fullmatch(found)} | clusters_with_receipts(api)


def _mentioned(key: str, value: str) -> str:
    if key == marks.ID_TAG:
        return value
    if key == LOAD_BALANCER_CONTROLLER_TAG:
        return value.partition(controller_name(""))[2]
    return key.partition(marks.cluster_tag(""))[2]
