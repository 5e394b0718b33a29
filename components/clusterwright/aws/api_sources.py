"""The rules that let ranges reach the API's balancer: those that the spec lists, the VPC's, and the NAT addresses."""

from collections.abc import Mapping
from typing import NamedTuple

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.contract import NETWORK_LOOKUP
from clusterwright.aws.existing import recorded_api_rules
from clusterwright.aws.layout import AwsLayout
from clusterwright.aws.ledger import AwsLedger
from clusterwright.aws.network import BorrowedVpc, Gateways, gateway_name
from clusterwright.aws.rule_names import rule_names
from clusterwright.aws.security_groups import SecurityGroups
from clusterwright.engine.private import value_of
from clusterwright.layout.firewall import ANYWHERE, VPC, Role, Rule


class _Source(NamedTuple):
    expected: str  # the range as far as it is known yet, or else empty
    cidr: pulumi.Input[str]


def is_api_source(rule: Rule) -> bool:
    return rule.role is Role.API and not rule.egress and not isinstance(rule.peer, Role)


def needs_nat_rules(layout: AwsLayout) -> bool:
    """Machines reach a public balancer from their NAT addresses, which a limited `api.allowedCidrs` would block."""
    return not layout.spec.api.internal and all(rule.peer != ANYWHERE for rule in layout.rules if is_api_source(rule))


class ApiSources:
    def __init__(self, name: str, ledger: AwsLedger, layout: AwsLayout, groups: SecurityGroups) -> None:
        self._name, self._ledger, self._layout, self._groups = name, ledger, layout, groups
        self._peers = {rule.name: rule.peer for rule in layout.rules if is_api_source(rule)}
        self._recorded = recorded_api_rules(name, ledger.recorded, ledger.recorded_ids)

    def allow_in_owned_vpc(self, gateways: Gateways) -> None:
        sources, private = {}, {}
        for zone, address in gateways.addresses.items() if needs_nat_rules(self._layout) else ():
            recorded = self._ledger.recorded.get_raw(marks.ADDRESS_TYPE, gateway_name(self._name, zone)) or {}
            sources[_nat_rule(zone)] = _Source(_alone(recorded.get("publicIp", "")), address.apply(_alone))
            private[zone] = str(self._layout.subnets[zone].private)
        self._declare(sources, private)

    def allow_in_borrowed_vpc(self, vpc: BorrowedVpc) -> None:
        """The rules depend on what the look-up finds, so they are declared once it has answered.

        In a preview that does not know the network's ids yet, the last run's answer stands in for it.
        """
        before = self._ledger.recorded.get(NETWORK_LOOKUP, self._name)

        async def declare() -> None:
            sources, private = dict[str, _Source](), dict[str, str]()
            if VPC in self._peers.values():
                others = await value_of(vpc.other_cidrs)
                primary = await value_of(vpc.cidr) or (before["cidr"] if before else "")
                sources[f"from-{VPC}"] = _Source(primary, vpc.cidr)
                for cidr in before.get("otherCidrs", ()) if before and others is None else others or ():
                    sources[f"from-{cidr}"] = _Source(cidr, cidr)
            for zone in vpc.nat_addresses if needs_nat_rules(self._layout) else ():
                if found := await value_of(vpc.by_zone[zone]) or (before["byZone"].get(zone) if before else None):
                    private[zone] = found["privateCidr"]
                    if cidr := _alone(found["natAddress"]):
                        sources[_nat_rule(zone)] = _Source(cidr, cidr)
                else:
                    sources[_nat_rule(zone)] = _Source("", vpc.nat_addresses[zone].apply(_alone))
            self._declare(sources, private)

        self._ledger.before_closing(declare)

    def _declare(self, found: Mapping[str, _Source], private: Mapping[str, str]) -> None:
        """`found` comes before the spec's list, so that a rule follows a NAT address that is replaced."""
        listed = {key: _Source(peer, peer) for key, peer in self._peers.items() if peer != VPC}
        sources = {**found, **listed}
        names = rule_names({key: source.expected for key, source in sources.items()}, self._recorded)
        rules = {name: sources[key].cidr for key, name in names.items()}
        # A first preview knows no addresses, and plans one rule for each zone. So that `up` keeps to that plan, a zone
        # that turns out to need none gets its own private range, which opens nothing on a public balancer.
        taken = {source.expected for source in sources.values()}
        for zone, cidr in private.items():
            if cidr not in taken and (not self._recorded or self._recorded.get(_nat_rule(zone)) == cidr):
                rules.setdefault(_nat_rule(zone), cidr)
        port = self._layout.spec.api.port
        for name, source in rules.items():
            self._groups.allow(Rule(Role.API, name, "tcp", (port, port), ""), source)


def _nat_rule(zone: str) -> str:
    return f"from-nat-{zone}"


def _alone(address: str) -> str:
    return f"{address}/32" if address else ""
