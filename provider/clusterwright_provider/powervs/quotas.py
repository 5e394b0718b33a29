"""IBM's published default quotas. IBM has no call that returns an account's actual quotas."""

from collections.abc import Iterator, Mapping

from clusterwright.powervs import marks
from clusterwright_provider.interface.quotas import Quota
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_provider.powervs.kinds.gateway import Gateway
from clusterwright_provider.powervs.kinds.vpc import Vpc

_VPCS_IN_A_REGION, _GATEWAYS_IN_A_REGION, _GATEWAYS_IN_AN_ACCOUNT = 10, 5, 10


def ibm_quotas(region: str, needed: Mapping[str, int]) -> Iterator[Quota]:
    if count := needed.get(marks.VPC.name, 0):
        used, remedy = len(Vpc(ibm_api()).find(region)), "borrow one with powervs.vpc"
        yield Quota(f"VPCs in {region}", used, count, _VPCS_IN_A_REGION, remedy, is_default=True)
    if count := needed.get(marks.GATEWAY.name, 0):
        locations = [obj.item["location"] for obj in Gateway(ibm_api()).find("global")]
        remedy = "share one with powervs.transitGateway"
        for where, used, limit in (
            (region, locations.count(region), _GATEWAYS_IN_A_REGION),
            ("this account", len(locations), _GATEWAYS_IN_AN_ACCOUNT),
        ):
            yield Quota(f"transit gateways in {where}", used, count, limit, remedy, is_default=True)
