"""The network, security groups and load balancer of an AWS cluster, which can all exist without machines."""

from collections.abc import Mapping, Sequence

import pulumi

from clusterwright.aws.balancer import ApiBalancer
from clusterwright.aws.layout import AwsLayout
from clusterwright.aws.ledger import AwsLedger
from clusterwright.aws.network import BorrowedVpc, ByZone, Gateways, Subnets, Vpc
from clusterwright.aws.security_groups import SecurityGroups
from clusterwright.layout.firewall import ANYWHERE, Role, Rule
from clusterwright.spec.aws import BorrowedNetwork


class Infrastructure:
    """Wires the components together. It is not a component itself, so it adds nothing to URNs."""

    def __init__(self, name: str, ledger: AwsLedger, layout: AwsLayout, parent: pulumi.Resource) -> None:
        opts = pulumi.ResourceOptions(parent=parent)
        spec = layout.spec
        network, api = spec.aws.network, spec.api
        allowed = [ANYWHERE] if api.allowed_cidrs is None else [str(cidr) for cidr in api.allowed_cidrs]
        # Machines reach a public balancer from their NAT addresses, which a limited `api.allowedCidrs` would block.
        needs_nat_rules = not api.internal and ANYWHERE not in allowed

        self.vpc: Vpc | BorrowedVpc
        self.subnets: Subnets | BorrowedVpc
        if isinstance(network, BorrowedNetwork):
            self.vpc = self.subnets = BorrowedVpc(
                name,
                ledger,
                vpc_id=network.vpc_id,
                zones=spec.aws.zones,
                private_subnet_ids=network.private_subnet_ids,
                public_subnet_ids=network.public_subnet_ids,
                keep_clear_of=spec.kubernetes.ranges(),
                needs_nat_addresses=needs_nat_rules and bool(layout.machines),
                opts=opts,
            )
            sources = _distinct_sources(self.vpc.nat_addresses, self.vpc.private_cidrs, allowed)
        else:
            self.vpc = Vpc(name, ledger, cidr=str(network.cidr), opts=opts)
            self.subnets = Subnets(
                name,
                ledger,
                vpc_id=self.vpc.vpc_id,
                internet_gateway_id=self.vpc.internet_gateway_id,
                ranges=layout.subnets,
                opts=opts,
            )
            gateways = Gateways(name, ledger, subnets=self.subnets, nat=layout.nat, opts=opts)
            private = {zone: str(pair.private) for zone, pair in layout.subnets.items()}
            sources = _distinct_sources(gateways.addresses, private, allowed)

        self.groups = SecurityGroups(
            name, ledger, vpc_id=self.vpc.vpc_id, vpc_cidr=self.vpc.cidr, rules=layout.rules, opts=opts
        )
        if needs_nat_rules:
            for zone, cidr in sources.items():
                self.groups.allow(Rule(Role.API, f"from-nat-{zone}", "tcp", (api.port, api.port), zone), cidr)
        self.balancer = ApiBalancer(
            name,
            ledger,
            vpc_id=self.vpc.vpc_id,
            subnet_ids=list(
                (self.subnets.private_subnet_ids if api.internal else self.subnets.public_subnet_ids).values()
            ),
            security_group_id=self.groups.ids[Role.API],
            internal=api.internal,
            port=api.port,
            opts=opts,
        )


def _distinct_sources(addresses: ByZone, private: Mapping[str, pulumi.Input[str]], allowed: Sequence[str]) -> ByZone:
    """Returns, for each zone, the range to allow so that its machines can reach a public balancer.

    That is normally the zone's NAT address. But each zone's rule is declared before the addresses are known, and AWS
    refuses the same rule twice. So a zone that has no address, or whose address is already allowed, gets its own
    private range instead, which opens nothing new.
    """
    zones = list(addresses)

    def source(index: int) -> pulumi.Output[str]:
        def choose(known: Sequence[str]) -> pulumi.Input[str]:
            *earlier, address = known
            is_new = address and address not in earlier and f"{address}/32" not in allowed
            return f"{address}/32" if is_new else private[zones[index]]

        return pulumi.Output.all(*(addresses[zone] for zone in zones[: index + 1])).apply(choose)

    return {zone: source(index) for index, zone in enumerate(zones)}
