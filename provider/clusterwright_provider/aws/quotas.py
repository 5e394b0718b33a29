"""The regional quotas that a few clusters fill."""

from collections.abc import Iterator, Mapping

from clusterwright.aws import marks
from clusterwright_provider.aws.api import AwsApi, Item, aws_api
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.quotas import Quota

_DEFAULT = 5  # for each of them
_BORROW = "borrow a VPC with aws.network.vpcId"
# By kind: its name in Service Quotas, its listing, and what else the user can do.
_COUNTED = {
    marks.VPC.name: ("VPCs", "vpc", "L-F678F1CE", "describe_vpcs", "Vpcs", _BORROW),
    marks.INTERNET_GATEWAY.name: (
        *("internet gateways", "vpc", "L-A4707A72"),
        *("describe_internet_gateways", "InternetGateways", _BORROW),
    ),
    marks.ADDRESS.name: (
        *("Elastic IP addresses", "ec2", "L-0263D0A3"),
        *("describe_addresses", "Addresses", "use fewer NAT gateways, with aws.network.nat"),
    ),
}


def aws_quotas(region: str, needed: Mapping[str, int]) -> Iterator[Quota]:
    api = aws_api(region)
    for kind, (things, service, code, operation, key, remedy) in _COUNTED.items():
        if count := needed.get(kind, 0):
            used = sum(_counts(api, item) for item in api.items("ec2", operation, key))
            own = _own_limit(api, service, code) if used + count > _DEFAULT else None
            yield Quota(f"{things} in {region}", used, count, _DEFAULT if own is None else own, remedy, own is None)


def _counts(api: AwsApi, item: Item) -> bool:
    """Not what another account shares, what a service holds, or an address that you brought."""
    ours = item.get("OwnerId", api.account) == api.account
    return ours and not item.get("ServiceManaged") and item.get("PublicIpv4Pool", "amazon") == "amazon"


def _own_limit(api: AwsApi, service: str, code: str) -> int | None:
    """A deployer need not be allowed to ask."""
    try:
        reply = api.call("service-quotas", "get_service_quota", ServiceCode=service, QuotaCode=code)
    except Failure:
        return None
    return int(reply["Quota"]["Value"])
