"""Checks a borrowed VPC and its subnets, and sorts them by zone."""

from collections.abc import Callable, Iterator
from typing import Literal

from clusterwright.aws.contract import NETWORK_LOOKUP, NetworkLookupInputs, NetworkLookupOutputs, ZoneNetwork
from clusterwright.contract.base import NoWork
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.spec import Problem
from clusterwright_provider.aws.api import AwsApi, Item, aws_api, not_found
from clusterwright_provider.base.progress import refuse
from clusterwright_provider.base.ranges import overlaps
from clusterwright_provider.base.resource import Call, Lookup
from clusterwright_provider.base.unknown import UNKNOWN, is_known

_SubnetsKey = Literal["privateSubnetIds", "publicSubnetIds"]


class NetworkLookup(Lookup[NetworkLookupInputs, NetworkLookupOutputs, NoWork]):
    contract = NETWORK_LOOKUP

    def look_up(
        self, call: Call[NoWork], before: NetworkLookupOutputs | None, wanted: NetworkLookupInputs
    ) -> NetworkLookupOutputs:
        if not is_known(wanted):
            return {**wanted, "cidr": UNKNOWN, "byZone": UNKNOWN}
        return _look_up_network(wanted, before["byZone"] if before else {}, call.progress.warn)


def _look_up_network(
    wanted: NetworkLookupInputs, recorded: dict[str, ZoneNetwork], warn: Callable[[str], None]
) -> NetworkLookupOutputs:
    api, vpc_id, zones = aws_api(wanted["region"]), wanted["vpcId"], wanted["zones"]
    vpcs = api.ec2("describe_vpcs", "Vpcs", "vpc-id", [vpc_id])
    if [vpc["VpcId"] for vpc in vpcs] != [vpc_id]:
        refuse([not_found(api, "aws.network.vpcId", vpc_id)])
    problems = list(_overlaps(vpcs[0], wanted["keepClearOf"]))
    private = _by_zone(api, "privateSubnetIds", wanted, problems)
    public = _by_zone(api, "publicSubnetIds", wanted, problems) if wanted["publicSubnetIds"] else {}
    for zone, subnet in private.items():
        if zone in recorded and (was := recorded[zone]["private"]) != subnet["SubnetId"]:
            message = f"takes the place of {was} in {zone}, which would rebuild its machines; change it back"
            problems.append(Problem("aws.network.privateSubnetIds", message, subnet["SubnetId"]))
    refuse(problems)

    addresses = _nat_addresses(api, vpc_id, private) if wanted["needsNatAddresses"] else {}
    if wanted["needsNatAddresses"] and (without_nat := [zone for zone in zones if zone not in addresses]):
        warn(
            f"The private subnets in {', '.join(without_nat)} do not route to a public NAT gateway. "
            "Make sure that api.allowedCidrs holds the addresses that their machines reach the internet from."
        )
    by_zone = {
        zone: ZoneNetwork(
            private=private[zone]["SubnetId"],
            privateCidr=private[zone]["CidrBlock"],
            public=public[zone]["SubnetId"] if public else "",
            natAddress=addresses.get(zone, ""),
        )
        for zone in zones
    }
    return {**wanted, "cidr": vpcs[0]["CidrBlock"], "byZone": by_zone}


def _overlaps(vpc: Item, ranges: dict[str, str]) -> Iterator[Problem]:
    associated = [
        block for block in vpc.get("CidrBlockAssociationSet", ()) if block["CidrBlockState"]["State"] == "associated"
    ]
    blocks = sorted({vpc["CidrBlock"], *(block["CidrBlock"] for block in associated)})
    return overlaps(ranges, dict.fromkeys(blocks, str(vpc["VpcId"])))


def _by_zone(api: AwsApi, key: _SubnetsKey, wanted: NetworkLookupInputs, problems: list[Problem]) -> dict[str, Item]:
    """Returns the subnet that the list under `key` gives for each zone, and adds the list's faults to `problems`."""
    field, vpc_id, zones = f"aws.network.{key}", wanted["vpcId"], wanted["zones"]
    found = {item["SubnetId"]: item for item in api.ec2("describe_subnets", "Subnets", "subnet-id", wanted[key])}
    by_zone: dict[str, Item] = {}
    for index, subnet_id in enumerate(wanted[key]):
        if (subnet := found.get(subnet_id)) is None:
            problems.append(not_found(api, f"{field}[{index}]", subnet_id))
            continue
        zone = subnet["AvailabilityZone"]
        if subnet["VpcId"] != vpc_id:
            message = f"is in {subnet['VpcId']}, but aws.network.vpcId is {vpc_id}; give a subnet of that VPC"
        elif zone not in zones:
            message = f"is in {zone}, which aws.zones lacks; add the zone, or remove the subnet"
        elif by_zone.setdefault(zone, subnet) is not subnet:
            message = f"is in {zone}, as is {by_zone[zone]['SubnetId']}; give one subnet for each zone"
        else:
            continue
        problems.append(Problem(f"{field}[{index}]", message, subnet_id))
    for zone in zones:
        if zone not in by_zone:
            message = f"has no subnet of {vpc_id} in {zone}, which aws.zones lists; add one, or remove the zone"
            problems.append(Problem(field, message, wanted[key]))
    return by_zone


def _nat_addresses(api: AwsApi, vpc_id: str, subnets: dict[str, Item]) -> dict[str, str]:
    """Returns the public address of the NAT gateway that each zone's subnet routes to, for the zones that have one."""
    gateway_of: dict[str | None, str | None] = {}  # by subnet id. The key None is for the VPC's main route table
    for table in api.ec2("describe_route_tables", "RouteTables", "vpc-id", [vpc_id]):
        default: Item = next((route for route in table["Routes"] if route.get("DestinationCidrBlock") == ANYWHERE), {})
        for association in table.get("Associations", ()):
            if association.get("Main") or association.get("SubnetId"):
                gateway_of[association.get("SubnetId")] = default.get("NatGatewayId")
    address_of = {
        gateway["NatGatewayId"]: address["PublicIp"]
        for gateway in api.ec2("describe_nat_gateways", "NatGateways", "vpc-id", [vpc_id])
        for address in gateway.get("NatGatewayAddresses", ())
        if address.get("PublicIp") and address.get("IsPrimary", True)
    }
    gateways = {zone: gateway_of.get(subnet["SubnetId"], gateway_of.get(None)) for zone, subnet in subnets.items()}
    return {zone: address_of[gateway] for zone, gateway in gateways.items() if gateway in address_of}
