"""Reads where the subnets of a borrowed VPC send their traffic."""

from ipaddress import IPv4Network

from clusterwright.layout.firewall import ANYWHERE
from clusterwright_provider.aws.api import AwsApi, Item

_INTERNAL = tuple(map(IPv4Network, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10")))


class Routes:
    def __init__(self, api: AwsApi, vpc_id: str) -> None:
        self._tables: dict[str | None, Item] = {}  # by subnet id. The key None is for the VPC's main route table
        for table in api.ec2("describe_route_tables", "RouteTables", "vpc-id", [vpc_id]):
            for association in table.get("Associations", ()):
                if association.get("Main") or association.get("SubnetId"):
                    self._tables[association.get("SubnetId")] = table
        # An account that only shares the VPC is not shown its NAT gateways, so one that is missing here may well work.
        listed = api.ec2("describe_nat_gateways", "NatGateways", "vpc-id", [vpc_id])
        self._gateways = {gateway["NatGatewayId"]: gateway for gateway in listed}

    def are_visible(self, subnet_id: str) -> bool:
        return subnet_id in self._tables or None in self._tables

    def are_complete(self, subnet_id: str) -> bool:
        """Says whether the subnet already has a table of its own, with a default route."""
        return subnet_id in self._tables and bool(self.default(subnet_id))

    def of(self, subnet_id: str) -> list[Item]:
        """Returns the IPv4 routes that leave the VPC, without those that lead only to S3 or DynamoDB."""
        table = self._tables.get(subnet_id) or self._tables.get(None) or {}
        return [
            route
            for route in table.get("Routes", ())
            if route.get("GatewayId") != "local"
            and not route.get("DestinationIpv6CidrBlock")
            and not (route.get("DestinationPrefixListId") and route.get("GatewayId", "").startswith("vpce-"))
        ]

    def default(self, subnet_id: str) -> Item:
        return next((route for route in self.of(subnet_id) if route.get("DestinationCidrBlock") == ANYWHERE), {})

    def nat_address(self, subnet_id: str) -> str:
        """Returns the public address of the NAT gateway that the subnet routes to, or an empty text."""
        addresses = self._gateways.get(self.default(subnet_id).get("NatGatewayId"), {}).get("NatGatewayAddresses", ())
        return next((str(a["PublicIp"]) for a in addresses if a.get("PublicIp") and a.get("IsPrimary", True)), "")

    def is_public(self, subnet_id: str) -> bool:
        """Says whether replies can reach the internet. A firewall may stand between the subnet and the gateway."""
        return not self.are_visible(subnet_id) or any(
            route.get("State") != "blackhole"
            and leads_to_internet(route)
            and (route.get("GatewayId", "").startswith(("igw-", "vpce-")) or route.get("NetworkInterfaceId"))
            for route in self.of(subnet_id)
        )

    def dead_end(self, route: Item, *, follow: bool = True) -> str:
        """Says why a machine with no public address cannot use this route, or returns an empty text if it may.

        `follow` also looks at the subnet that a NAT gateway is in.
        """
        nat = self._gateways.get(route.get("NatGatewayId"), {})
        if route.get("State") == "blackhole" or nat.get("State") in ("failed", "deleting", "deleted"):
            return "routes to a gateway that is gone"
        if route.get("GatewayId", "").startswith("igw-"):
            return f"is a public subnet: it routes to {route['GatewayId']}, which needs a public address"
        is_public_nat = nat.get("SubnetId") and nat.get("ConnectivityType") != "private"
        if follow and is_public_nat and not self._passes_on(nat["SubnetId"], route):
            return f"routes to {nat['NatGatewayId']}, whose own subnet has no route to an internet gateway"
        return ""

    def _passes_on(self, nat_subnet_id: str, route: Item) -> bool:
        """A public NAT gateway can also send traffic on to a transit gateway or a VPN, from its private address."""
        return not self.are_visible(nat_subnet_id) or any(
            onward.get("State") != "blackhole"
            and not onward.get("NatGatewayId")
            and (leads_to_internet(onward) or not leads_to_internet(route))
            for onward in self.of(nat_subnet_id)
        )


def leads_to_internet(route: Item) -> bool:
    """A route to a prefix list counts, because the list may hold any range."""
    destination = IPv4Network(route.get("DestinationCidrBlock") or ANYWHERE)
    return not any(destination.subnet_of(internal) for internal in _INTERNAL)
