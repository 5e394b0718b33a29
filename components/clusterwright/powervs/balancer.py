"""The application load balancer in front of the API servers, and its security group."""

from collections.abc import Sequence

import pulumi

from clusterwright.engine.resources import PluginResource
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.powervs import marks
from clusterwright.powervs.ledger import PowerVsLedger


class SecurityGroup(pulumi.ComponentResource):
    """Lets `allowed_cidrs` reach a balancer, and the balancer reach the API servers. Others' rules are left alone."""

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
                *({"direction": "inbound", "port": port, "cidr": cidr} for cidr in sorted(set(known[0]))),
                {"direction": "outbound", "port": API_SERVER_PORT, "cidr": known[1]},
            ]
        )
        inputs = {"resourceGroupId": ledger.resource_group_id, "vpcId": vpc_id, "rules": rules}
        group = ledger.own(marks.SECURITY_GROUP, name, self, ledger.vpc_region, inputs)
        self.group_id: pulumi.Output[str] = group.output("key")
        self.register_outputs({})


class ApiBalancer(pulumi.ComponentResource):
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
        inputs = {
            "resourceGroupId": ledger.resource_group_id,
            "subnetIds": pulumi.Output.from_input(subnet_ids).apply(sorted),
            "securityGroupId": security_group_id,
            "public": not internal,
            "port": port,
        }
        self._ledger = ledger
        self._balancer = ledger.own(marks.BALANCER, name, self, ledger.vpc_region, inputs, ["hostname", "poolId"])
        self.host: pulumi.Output[str] = self._balancer.output("hostname")
        self.pool: dict[str, pulumi.Input[str]] = {
            "region": ledger.vpc_region,
            "balancerId": self._balancer.output("key"),
            "poolId": self._balancer.output("poolId"),
        }
        self.register_outputs({})

    def lead_to(
        self, addresses: Sequence[pulumi.Input[str]], after: pulumi.Input[Sequence[pulumi.Resource]] | None = None
    ) -> None:
        """Call it once, when the machines are declared. All are set in one change, as each takes a minute or more."""
        inputs = {**self.pool, "addresses": pulumi.Output.all(*addresses).apply(sorted)}
        layer = marks.MACHINE.layer
        opts = pulumi.ResourceOptions(parent=self, depends_on=[self._ledger.guard_before(layer)])
        opts = opts.merge(pulumi.ResourceOptions(depends_on=after))
        name = self._balancer.pulumi_resource_name
        self._ledger.enter(layer, PluginResource(marks.BALANCER_MEMBERS, name, inputs, opts))
