"""The VPC, its subnets, and its gateways to the internet."""

from __future__ import annotations  # Otherwise an annotation would load the SDK's EC2 classes before the ledger does.

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pulumi
import pulumi_aws as aws

from clusterwright.aws.contract import NETWORK_LOOKUP, NetworkLookupInputs, NetworkLookupWork, NetworkUse, ZoneNetwork
from clusterwright.aws.ledger import AwsLedger
from clusterwright.engine.resources import PluginResource, later
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.spec.aws import ZoneSubnets

ByZone = dict[str, pulumi.Output[str]]


class Vpc(pulumi.ComponentResource):
    """A VPC with its internet gateway."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        cidr: pulumi.Input[str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:aws:Vpc", name, None, opts)
        vpc = ledger.own(aws.ec2.Vpc, name, self, cidr_block=cidr, enable_dns_support=True, enable_dns_hostnames=True)
        gateway = ledger.own(aws.ec2.InternetGateway, name, self)
        # The attachment is a resource of its own. The gateway's create could attach it with a second call, but if that
        # call failed, the state would still record the gateway as attached.
        ledger.own(aws.ec2.InternetGatewayAttachment, name, self, internet_gateway_id=gateway.id, vpc_id=vpc.id)
        self.vpc_id: pulumi.Output[str] = vpc.id
        self.cidr: pulumi.Output[str] = vpc.cidr_block
        self.internet_gateway_id: pulumi.Output[str] = gateway.id
        self.register_outputs({})


class BorrowedVpc(pulumi.ComponentResource):
    """Looks up someone else's VPC, and checks that it has one subnet for each zone. It changes nothing."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        vpc_id: pulumi.Input[str],
        zones: Sequence[str],
        private_subnet_ids: Sequence[pulumi.Input[str]],
        public_subnet_ids: Sequence[pulumi.Input[str]] = (),
        keep_clear_of: Mapping[str, str] | None = None,
        needs_nat_addresses: bool = False,
        use: NetworkUse | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`keep_clear_of` gives the ranges that the VPC must not overlap, each under the spec key that set it.

        With `use`, it also checks that a cluster can work in the network.
        """
        super().__init__("clusterwright:aws:BorrowedVpc", name, None, opts)
        lookup = PluginResource(
            NETWORK_LOOKUP,
            name,
            NetworkLookupInputs(
                region=ledger.region,
                vpcId=later(vpc_id),
                zones=sorted(zones),
                privateSubnetIds=[later(subnet_id) for subnet_id in private_subnet_ids],
                publicSubnetIds=[later(subnet_id) for subnet_id in public_subnet_ids],
                keepClearOf=dict(keep_clear_of or {}),
                needsNatAddresses=needs_nat_addresses,
            ),
            pulumi.ResourceOptions(parent=self, depends_on=[ledger.identity]),
            work=NetworkLookupWork(use=use) if use else None,
        )
        ledger.require(lookup)
        networks = lookup.output(lambda out: out["byZone"])
        self.by_zone: dict[str, pulumi.Output[ZoneNetwork]] = {zone: networks[zone] for zone in sorted(zones)}

        def by_zone(pick: Callable[[ZoneNetwork], str]) -> ByZone:
            return {zone: network.apply(pick) for zone, network in self.by_zone.items()}

        self.vpc_id: pulumi.Output[str] = lookup.output(lambda out: out["vpcId"])
        self.cidr: pulumi.Output[str] = lookup.output(lambda out: out["cidr"])
        self.other_cidrs: pulumi.Output[list[str]] = lookup.output(lambda out: out["otherCidrs"])
        self.private_subnet_ids = by_zone(lambda zone: zone["private"])
        self.public_subnet_ids = by_zone(lambda zone: zone["public"]) if public_subnet_ids else {}
        self.private_cidrs = by_zone(lambda zone: zone["privateCidr"])
        self.nat_addresses = by_zone(lambda zone: zone["natAddress"])  # empty for a zone that has no NAT gateway
        self.register_outputs({})


class Subnets(pulumi.ComponentResource):
    """A private and a public subnet in each zone. Each private subnet has a route table of its own."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        vpc_id: pulumi.Input[str],
        internet_gateway_id: pulumi.Input[str],
        ranges: Mapping[str, ZoneSubnets],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:aws:Subnets", name, None, opts)

        def subnet(tier: str, zone: str, cidr: object, table: aws.ec2.RouteTable) -> pulumi.Output[str]:
            role = "kubernetes.io/role/elb" if tier == "public" else "kubernetes.io/role/internal-elb"
            created = ledger.own(
                aws.ec2.Subnet,
                f"{name}-{tier}-{zone}",
                self,
                vpc_id=vpc_id,
                availability_zone=zone,
                cidr_block=str(cidr),
                tags={role: "1"},
                for_controllers=True,
            )
            ledger.own(
                aws.ec2.RouteTableAssociation,
                f"{name}-{tier}-{zone}",
                self,
                subnet_id=created.id,
                route_table_id=table.id,
            )
            return created.id

        public = ledger.own(aws.ec2.RouteTable, f"{name}-public", self, vpc_id=vpc_id)
        _default_route(ledger, self, public, gateway_id=internet_gateway_id)
        self.private_route_tables = {
            zone: ledger.own(aws.ec2.RouteTable, f"{name}-private-{zone}", self, vpc_id=vpc_id) for zone in ranges
        }
        self.private_subnet_ids: ByZone = {
            zone: subnet("private", zone, pair.private, self.private_route_tables[zone])
            for zone, pair in ranges.items()
        }
        self.public_subnet_ids: ByZone = {
            zone: subnet("public", zone, pair.public, public) for zone, pair in ranges.items()
        }
        self.register_outputs({})


class Gateways(pulumi.ComponentResource):
    """NAT gateways, and the private subnets' routes to them."""

    def __init__(
        self,
        name: str,
        ledger: AwsLedger,
        *,
        subnets: Subnets,
        nat: Mapping[str, str],
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`nat` gives, for each zone, the zone whose gateway it uses."""
        super().__init__("clusterwright:aws:Gateways", name, None, opts)
        self.addresses: ByZone = {}
        gateways = {}
        for zone in sorted(set(nat.values())):
            address = ledger.own(aws.ec2.Eip, gateway_name(name, zone), self, domain="vpc")
            self.addresses[zone] = address.public_ip
            gateways[zone] = ledger.own(
                aws.ec2.NatGateway,
                gateway_name(name, zone),
                self,
                allocation_id=address.id,
                subnet_id=subnets.public_subnet_ids[zone],
            )
        for zone, gateway_zone in nat.items():
            table = subnets.private_route_tables[zone]
            _default_route(ledger, self, table, nat_gateway_id=gateways[gateway_zone].id)
        self.register_outputs({})


def gateway_name(component: str, zone: str) -> str:
    return f"{component}-nat-{zone}"


def _default_route(
    ledger: AwsLedger, parent: pulumi.Resource, table: aws.ec2.RouteTable, **target: pulumi.Input[str]
) -> None:
    """The route is a resource of its own. With inline routes, pulumi-aws would remove any that the user adds."""
    arguments: dict[str, Any] = {"route_table_id": table.id, "destination_cidr_block": ANYWHERE, **target}
    # A route has no tags to hold its slot. It is named after its table, so the plugin can work the slot out from that.
    ledger.own(aws.ec2.Route, table.pulumi_resource_name, parent, **arguments)
