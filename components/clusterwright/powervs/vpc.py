"""The VPC that holds the load balancers, and the transit gateway that joins it to the workspace."""

from collections.abc import Mapping, Sequence
from ipaddress import IPv4Network

import pulumi

from clusterwright.engine.resources import PluginResource, later
from clusterwright.powervs import marks
from clusterwright.powervs.contract.lookups import (
    GATEWAY_LOOKUP,
    VPC_LOOKUP,
    GatewayLookupInputs,
    LookupWork,
    VpcLookupInputs,
)
from clusterwright.powervs.contract.vpc import (
    SERVICE_RULES,
    ConnectionInputs,
    GatewayInputs,
    NetworkType,
    Routing,
    Rule,
    ServiceRulesInputs,
    SubnetInputs,
    VpcInputs,
)
from clusterwright.powervs.layout import vpc_subnets
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.powervs.references import id_or_name
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs_zones import needs_global_routing


class Vpc(pulumi.ComponentResource):
    """A VPC with a subnet in each zone.

    It has none of IBM's default address prefixes, because those would be the same for every VPC on a gateway.
    """

    def __init__(
        self, name: str, ledger: PowerVsLedger, *, cidr: str, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        super().__init__("clusterwright:powervs:Vpc", name, None, opts)
        region, group_id = ledger.vpc_region, later(ledger.resource_group_id)
        inputs: VpcInputs = {**ledger.common_inputs(marks.VPC, name, region), "resourceGroupId": group_id}
        vpc = ledger.own(marks.VPC, name, self, inputs)
        self.vpc_id: pulumi.Output[str] = vpc.output(lambda out: out["key"])
        self.vpc_name: pulumi.Output[str] = vpc.output(lambda out: out["name"])
        self.crn: pulumi.Output[str] = vpc.output(lambda out: out["crn"])
        ids, names = [], []
        for zone, subnet_cidr in vpc_subnets(region, IPv4Network(cidr)).items():
            subnet_inputs: SubnetInputs = {
                **ledger.common_inputs(marks.SUBNET, f"{name}-{zone}", region),
                "resourceGroupId": group_id,
                "vpcId": later(self.vpc_id),
                "zone": zone,
                "cidr": str(subnet_cidr),
            }
            subnet = ledger.own(marks.SUBNET, f"{name}-{zone}", self, subnet_inputs)
            ids.append(subnet.output(lambda out: out["key"]))
            names.append(subnet.output(lambda out: out["name"]))
        self.subnet_ids: pulumi.Output[list[str]] = pulumi.Output.all(*ids)
        self.subnet_names: pulumi.Output[list[str]] = pulumi.Output.all(*names)
        self.cidrs: pulumi.Output[list[str]] = pulumi.Output.from_input([cidr])
        self._name, self._ledger = name, ledger
        self.register_outputs({})

    def open_default_group(self, rules: Sequence[Rule]) -> None:
        """Adds rules to the VPC's default security group. Call it once. To take the rules away again, give none."""
        ledger, layer = self._ledger, marks.SECURITY_GROUP.layer
        ordered = sorted(rules, key=lambda rule: (rule["cidr"], rule["port"]))
        inputs = ServiceRulesInputs(region=ledger.vpc_region, vpcId=later(self.vpc_id), rules=ordered)
        opts = pulumi.ResourceOptions(parent=self, depends_on=[ledger.guard_before(layer)])
        ledger.enter(layer, PluginResource(SERVICE_RULES, self._name, inputs, opts))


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
        has_controller: bool = False,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`keep_clear_of` gives the ranges that the VPC may not overlap, each under the name of the key that set it.

        With `has_controller`, it warns if nobody could reach the balancers that the cloud controller puts in the VPC.
        """
        super().__init__("clusterwright:powervs:BorrowedVpc", name, None, opts)
        wanted = VpcLookupInputs(
            region=ledger.vpc_region,
            vpc=id_or_name(vpc),
            subnetIds=[later(subnet_id) for subnet_id in subnet_ids],
            keepClearOf={field: later(cidr) for field, cidr in (keep_clear_of or {}).items()},
        )
        found = ledger.look_up(VPC_LOOKUP, name, self, wanted, work=LookupWork(hasController=has_controller))
        self.vpc_id: pulumi.Output[str] = found.output(lambda out: out["vpcId"])
        self.vpc_name: pulumi.Output[str] = found.output(lambda out: out["name"])
        self.crn: pulumi.Output[str] = found.output(lambda out: out["crn"])
        self.subnet_ids: pulumi.Output[list[str]] = found.output(lambda out: out["subnetIds"])
        self.subnet_names: pulumi.Output[list[str]] = found.output(lambda out: out["subnetNames"])
        self.cidrs: pulumi.Output[list[str]] = found.output(lambda out: out["cidrs"])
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
        """`new_ranges` gives the ranges that a borrowed gateway must not already route, each under its key's name."""
        super().__init__("clusterwright:powervs:TransitGateway", name, None, opts)
        is_global = needs_global_routing(ledger.zone, ledger.vpc_region)
        routing: Routing = {"location": ledger.vpc_region, "global": is_global}
        self.gateway_id: pulumi.Output[str]
        self.crn: pulumi.Output[str]
        if borrowed:
            wanted: GatewayLookupInputs = {
                **routing,
                "gateway": id_or_name(borrowed),
                "newRanges": dict(new_ranges or {}),
            }
            found = ledger.look_up(GATEWAY_LOOKUP, name, self, wanted)
            self.gateway_id, self.crn = found.output(lambda out: out["gatewayId"]), found.output(lambda out: out["crn"])
        else:
            common = ledger.common_inputs(marks.GATEWAY, name, "global")
            inputs: GatewayInputs = {**common, **routing, "resourceGroupId": later(ledger.resource_group_id)}
            made = ledger.own(marks.GATEWAY, name, self, inputs)
            self.gateway_id, self.crn = made.output(lambda out: out["key"]), made.output(lambda out: out["crn"])

        def connect(connection_name: str, network_type: NetworkType, crn: pulumi.Input[str]) -> None:
            common = ledger.common_inputs(marks.CONNECTION, connection_name, self.gateway_id)
            inputs: ConnectionInputs = {**common, "networkType": network_type, "networkCrn": later(crn)}
            ledger.own(marks.CONNECTION, connection_name, self, inputs)

        connect(f"{name}-workspace", "power_virtual_server", workspace_crn)
        connect(f"{name}-vpc", "vpc", vpc_crn)
        self.register_outputs({})
