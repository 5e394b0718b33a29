"""The VPC that holds the load balancers, and the transit gateway that joins it to the workspace."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network

import pulumi

from clusterwright.powervs import marks
from clusterwright.powervs.layout import vpc_subnets
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs_zones import needs_global_routing


class Vpc(pulumi.ComponentResource):
    """A VPC with a subnet in each zone. It has no default prefixes, which all VPCs on a gateway would share."""

    def __init__(
        self, name: str, ledger: PowerVsLedger, *, cidr: str, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("clusterwright:powervs:Vpc", name, None, opts)
        region, group = ledger.vpc_region, {"resourceGroupId": ledger.resource_group_id}
        vpc = ledger.own(marks.VPC, name, self, region, group)
        self.vpc_id: pulumi.Output[str] = vpc.output("key")
        self.vpc_name: pulumi.Output[str] = vpc.output("name")
        self.crn: pulumi.Output[str] = vpc.output("crn")
        subnets = [
            ledger.own(
                marks.SUBNET,
                f"{name}-{zone}",
                self,
                region,
                group | {"vpcId": self.vpc_id, "zone": zone, "cidr": str(part)},
            )
            for zone, part in vpc_subnets(region, IPv4Network(cidr)).items()
        ]
        self.subnet_ids: pulumi.Output[list[str]] = pulumi.Output.all(*(s.output("key") for s in subnets))
        self.subnet_names: pulumi.Output[list[str]] = pulumi.Output.all(*(s.output("name") for s in subnets))
        self.cidrs: pulumi.Output[list[str]] = pulumi.Output.from_input([cidr])
        self.register_outputs({})


class BorrowedVpc(pulumi.ComponentResource):
    """Looks up someone else's VPC, and checks that the subnets are in it. It changes nothing."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        vpc: Reference,
        subnet_ids: Sequence[pulumi.Input[str]],
        keep_clear_of: Mapping[str, pulumi.Input[str]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`keep_clear_of` gives ranges, by the field that set them, which the VPC may not overlap."""
        super().__init__("clusterwright:powervs:BorrowedVpc", name, None, opts)
        wanted = {
            "region": ledger.vpc_region,
            "vpc": vpc.as_input(),
            "subnetIds": list(subnet_ids),
            "keepClearOf": dict(keep_clear_of or {}),
        }
        found = ledger.look_up("PowerVsVpcLookup", name, self, wanted, ["vpcId", "name", "crn", "subnetNames", "cidrs"])
        self.vpc_id: pulumi.Output[str] = found.output("vpcId")
        self.vpc_name: pulumi.Output[str] = found.output("name")
        self.crn: pulumi.Output[str] = found.output("crn")
        self.subnet_ids: pulumi.Output[list[str]] = found.output("subnetIds")
        self.subnet_names: pulumi.Output[list[str]] = found.output("subnetNames")
        self.cidrs: pulumi.Output[list[str]] = found.output("cidrs")
        self.register_outputs({})


class TransitGateway(pulumi.ComponentResource):
    """Connects a workspace and a VPC, through a new gateway or a `borrowed` one.

    A connection that is already there is used as it is, and is never deleted.
    """

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        workspace_crn: pulumi.Input[str],
        vpc_crn: pulumi.Input[str],
        borrowed: Reference | None = None,
        new_ranges: Mapping[str, str] | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`new_ranges` gives, by field, the ranges that a borrowed gateway must not already route."""
        super().__init__("clusterwright:powervs:TransitGateway", name, None, opts)
        where = {"location": ledger.vpc_region, "global": needs_global_routing(ledger.zone, ledger.vpc_region)}
        self.gateway_id: pulumi.Output[str]
        if borrowed:
            wanted = where | {"gateway": borrowed.as_input(), "newRanges": dict(new_ranges or {})}
            found = ledger.look_up("PowerVsGatewayLookup", name, self, wanted, ["gatewayId"])
            self.gateway_id = found.output("gatewayId")
        else:
            inputs = where | {"resourceGroupId": ledger.resource_group_id}
            self.gateway_id = ledger.own(marks.GATEWAY, name, self, "global", inputs).output("key")
        ends = {"workspace": ("power_virtual_server", workspace_crn), "vpc": ("vpc", vpc_crn)}
        for end, (kind, crn) in ends.items():
            ledger.own(
                marks.CONNECTION, f"{name}-{end}", self, self.gateway_id, {"networkType": kind, "networkCrn": crn}
            )
        self.register_outputs({})
