"""Subnet ranges. A zone's ranges are derived from its letter, never from its position in a list."""

from collections.abc import Iterable
from ipaddress import IPv4Network

from clusterwright.spec.aws import OwnedNetwork, ZoneSubnets
from clusterwright.spec.aws_checks import SLOT_LETTERS


def zone_slot(vpc: IPv4Network, zone: str) -> ZoneSubnets:
    """Returns the default subnets of a zone.

    The VPC is cut into eighths. The first seven are the private subnets of zones a to g, and the last is divided into
    the public subnets.
    """
    slot = SLOT_LETTERS.index(zone[-1])
    eighths = list(vpc.subnets(prefixlen_diff=3))
    return ZoneSubnets(private=eighths[slot], public=list(eighths[-1].subnets(prefixlen_diff=3))[slot])


def subnet_ranges(network: OwnedNetwork, zones: Iterable[str]) -> dict[str, ZoneSubnets]:
    return {zone: network.subnets.get(zone) or zone_slot(network.cidr, zone) for zone in sorted(zones)}


def nat_zones(mode: str, zones: Iterable[str], existing: Iterable[str] = ()) -> dict[str, str]:
    """Maps each zone to the zone whose NAT gateway it uses. An existing single gateway stays in its zone."""
    zones = sorted(zones)
    if mode == "none":
        return {}
    if mode == "perZone":
        return {zone: zone for zone in zones}
    return dict.fromkeys(zones, min(set(existing) & set(zones) or zones))
