"""The application load balancer in front of the API servers, and its security group."""

from collections.abc import Sequence

import pulumi

from clusterwright.engine.resources import PluginResource, later
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.powervs import marks
from clusterwright.powervs.contract.vpc import (
    BALANCER_MEMBERS,
    BalancerInputs,
    BalancerMembersInputs,
    Pool,
    Rule,
    SecurityGroupInputs,
)
from clusterwright.powervs.ledger import PowerVsLedger


class SecurityGroup(pulumi.ComponentResource):
    """Lets `allowed_cidrs` reach a balancer, and the balancer reach the API servers. Foreign rules are kept."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        vpc_id: pulumi.Input[str],
        allowed_cidrs: pulumi.Input[Sequence[str]],
        machine_cidr: pulumi.Input[str],
        port: int = API_SERVER_PORT,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:SecurityGroup", name, None, opts)
        rules = pulumi.Output.all(allowed_cidrs, machine_cidr).apply(
            lambda known: [
                *(Rule(direction="inbound", port=port, cidr=cidr) for cidr in sorted(set(known[0]))),
                Rule(direction="outbound", port=API_SERVER_PORT, cidr=known[1]),
            ]
        )
        inputs: SecurityGroupInputs = {
            **ledger.common_inputs(marks.SECURITY_GROUP, name, ledger.vpc_region),
            "resourceGroupId": later(ledger.resource_group_id),
            "vpcId": later(vpc_id),
            "rules": later(rules),
        }
        group = ledger.own(marks.SECURITY_GROUP, name, self, inputs)
        self.group_id: pulumi.Output[str] = group.output(lambda out: out["key"])
        self.register_outputs({})


class ApiBalancer(pulumi.ComponentResource):
    """An application load balancer with one TCP listener. `lead_to` gives it its members."""

    def __init__(
        self,
        name: str,
        ledger: PowerVsLedger,
        *,
        subnet_ids: pulumi.Input[Sequence[str]],
        security_group_id: pulumi.Input[str],
        internal: bool = False,
        port: int = API_SERVER_PORT,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("clusterwright:powervs:ApiBalancer", name, None, opts)
        sorted_ids: pulumi.Output[list[str]] = pulumi.Output.from_input(subnet_ids).apply(sorted)
        inputs: BalancerInputs = {
            **ledger.common_inputs(marks.BALANCER, name, ledger.vpc_region),
            "resourceGroupId": later(ledger.resource_group_id),
            "subnetIds": later(sorted_ids),
            "securityGroupId": later(security_group_id),
            "public": not internal,
            "port": port,
        }
        self._ledger = ledger
        self._balancer = ledger.own(marks.BALANCER, name, self, inputs)
        self.balancer_id: pulumi.Output[str] = self._balancer.output(lambda out: out["key"])
        self.crn: pulumi.Output[str] = self._balancer.output(lambda out: out["crn"])
        self.host: pulumi.Output[str] = self._balancer.output(lambda out: out["hostname"])
        self.pool = Pool(
            region=ledger.vpc_region,
            balancerId=later(self.balancer_id),
            poolId=later(self._balancer.output(lambda out: out["poolId"])),
        )
        self.register_outputs({})

    def lead_to(
        self, addresses: Sequence[pulumi.Input[str]], after: pulumi.Input[Sequence[pulumi.Resource]] | None = None
    ) -> None:
        """Sets the balancer's members. Call it once, after the machines are declared.

        All members are set in one change, because IBM takes a minute or more over each change.
        """
        sorted_addresses: pulumi.Output[list[str]] = pulumi.Output.all(*addresses).apply(sorted)
        inputs: BalancerMembersInputs = {**self.pool, "addresses": later(sorted_addresses)}
        layer = marks.MACHINE.layer
        opts = pulumi.ResourceOptions(parent=self, depends_on=[self._ledger.guard_before(layer)])
        opts = opts.merge(pulumi.ResourceOptions(depends_on=after))
        name = self._balancer.pulumi_resource_name
        self._ledger.enter(layer, PluginResource(BALANCER_MEMBERS, name, inputs, opts))
