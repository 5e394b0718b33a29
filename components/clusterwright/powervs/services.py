"""Decides who may reach the Services of type LoadBalancer.

IBM's controller puts each Service's balancer in the VPC's default security group, which admits only its own members.
It never edits that group, and it ignores a Service's `loadBalancerSourceRanges`. Any server that is put in the VPC
without a group joins the same one. So we open the web's two ports by default, and no others.
"""

from collections.abc import Iterator

from clusterwright.changes.values import UNSET
from clusterwright.contract.record import Values
from clusterwright.layout.firewall import ANYWHERE
from clusterwright.powervs.contract.vpc import Rule
from clusterwright.spec import PowerVsCluster, Problem

SERVICES_KEY = "powervs.services"
_RESTRICTED = "restricted"  # recorded under that key while part of the internet is kept out


def service_access(spec: PowerVsCluster) -> str:
    return UNSET if ANYWHERE in _sources(spec) else _RESTRICTED


def service_rules(spec: PowerVsCluster) -> list[Rule]:
    ports = spec.powervs.services.ports if spec.powervs.controller_api_key else ()
    return [Rule(direction="inbound", port=port, cidr=cidr) for cidr in _sources(spec) for port in sorted(ports)]


def opened_services(spec: PowerVsCluster, recorded: Values) -> Iterator[Problem]:
    was_restricted = recorded.get(SERVICES_KEY) == _RESTRICTED
    if was_restricted and spec.powervs.services.allowed_cidrs is None and service_rules(spec):
        remedy = f"put the list back, or write [{ANYWHERE}] to let in everyone"
        yield Problem(f"{SERVICES_KEY}.allowedCidrs", f"is gone, which would open Services to the internet; {remedy}")


def _sources(spec: PowerVsCluster) -> list[str]:
    allowed = spec.powervs.services.allowed_cidrs
    return [ANYWHERE] if allowed is None else sorted(map(str, allowed))
