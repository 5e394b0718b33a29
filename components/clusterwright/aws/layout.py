"""The layout of a cluster on AWS."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from clusterwright.contract.record import Values
from clusterwright.layout.addresses import nat_zones, subnet_ranges
from clusterwright.layout.cluster import Layout, groups_of
from clusterwright.layout.firewall import VPC, Rule, api_rules, cluster_rules
from clusterwright.spec import AwsCluster, Problem, SpecError
from clusterwright.spec.aws import AwsMachine, OwnedNetwork, ZoneSubnets

_RESERVED_ADDRESSES = 5 + 8  # AWS reserves five addresses in each subnet, and a load balancer needs eight free ones.


@dataclass(frozen=True)
class AwsLayout(Layout[AwsMachine]):
    spec: AwsCluster
    subnets: dict[str, ZoneSubnets]  # empty when the network is borrowed
    nat: dict[str, str]  # for each zone, the zone of its NAT gateway
    rules: tuple[Rule, ...]

    def worked_out(self) -> Values:
        ranges = {f"aws.network.subnets.{zone}": pair.model_dump(mode="json") for zone, pair in self.subnets.items()}
        return {"aws.network": "owned" if isinstance(self.spec.aws.network, OwnedNetwork) else "borrowed", **ranges}

    def cautions(self) -> list[str]:
        network = self.spec.aws.network
        if self.machines and isinstance(network, OwnedNetwork) and network.nat == "none":
            return [
                "aws.network.nat is none, so the machines have no way out. They boot only once you route the "
                "private subnets to Secrets Manager, package and image mirrors, and a public API."
            ]
        return []


def lay_out(
    spec: AwsCluster, machine_zones: Mapping[str, str] | None = None, nat_gateways: Collection[str] = ()
) -> AwsLayout:
    """`machine_zones` and `nat_gateways` give the zones of existing machines and gateways, so that none is moved."""
    aws, api = spec.aws, spec.api
    owned = aws.network if isinstance(aws.network, OwnedNetwork) else None
    layout = AwsLayout(
        spec=spec,
        subnets=subnet_ranges(owned, aws.zones) if owned else {},
        nat=nat_zones(owned.nat, aws.zones, nat_gateways) if owned else {},
        rules=api_rules(api.port, api.internal, api.allowed_cidrs, str(owned.cidr) if owned else VPC)
        + cluster_rules(spec.kubernetes.cni),
        groups=groups_of(spec, aws.zones, machine_zones or {}),
    )
    _check_capacity(layout)
    return layout


def _check_capacity(layout: AwsLayout) -> None:
    zones = list(layout.machines.values())
    problems = [
        Problem("aws.network", f"{pair.private} in {zone} has room for {room} machines, not {count}; widen it")
        for zone, pair in layout.subnets.items()
        if (count := zones.count(zone)) > (room := pair.private.num_addresses - _RESERVED_ADDRESSES)
    ]
    if problems:
        raise SpecError(problems)
