"""Works out who can reach whom, from the security groups and the default routes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv4Network
from typing import Any

from clusterwright_sandbox.wanted import ANY_PROTOCOL, OPERATORS_ADDRESS, OUTSIDE, UNKNOWN_ADDRESS, Flow

TCP = 6
_PROTOCOLS = {"icmp": 1, "tcp": TCP, "udp": 17, "icmpv6": 58}
_EVERY_PORT = (0, 65535)

Opening = tuple[int, tuple[int, int]]  # a protocol, and a range of ports


@dataclass(frozen=True)
class Peer:
    """One end of a connection, as a security group sees it."""

    address: str
    groups: tuple[Any, ...] = ()  # A peer with no groups filters nothing.


INTERNET, OPERATOR = Peer(UNKNOWN_ADDRESS), Peer(OPERATORS_ADDRESS)


def peer_of(instance: Any) -> Peer:
    return Peer(instance.private_ip, tuple(instance.nics[0].group_set))


def operator_in(vpc: Any) -> Peer:
    """The sandbox's command reaches private addresses as if it ran on a host in the VPC that is in no group."""
    return Peer(str(IPv4Network(vpc.cidr_block).broadcast_address - 1))


def seen_from_the_internet(instance: Any) -> Peer | None:
    """Returns the instance as a public balancer sees it, or None if it has no way out."""
    ec2 = instance.ec2_backend
    route = _default_route(ec2, ec2.get_subnet(instance.subnet_id))
    if route is None:
        return None
    if route.gateway:
        return Peer(instance.public_ip) if instance.public_ip else None
    if nat := route.nat_gateway:
        address = next((a.public_ip for a in ec2.addresses if a.eni is nat._eni), None)
        return (
            Peer(address)
            if nat.state != "deleted" and address and is_public(ec2, ec2.get_subnet(nat.subnet_id))
            else None
        )
    return INTERNET  # The way out leads through another network.


def is_public(ec2: Any, subnet: Any) -> bool:
    route = _default_route(ec2, subnet)
    return bool(route and route.gateway)


def lets_out(source: Peer, destination: Peer, port: int) -> bool:
    return _includes(_openings(source, destination, "egress_rules"), port)


def lets_in(destination: Peer, source: Peer, port: int) -> bool:
    return _includes(_openings(destination, source, "ingress_rules"), port)


def flows(instances: list[Any]) -> Iterator[Flow]:
    for instance in instances:
        peer, vpc = peer_of(instance), instance.ec2_backend.vpcs[instance.vpc_id]
        yield from (replace(flow, source=OUTSIDE) for flow in _between(operator_in(vpc), peer))
        if seen_from_the_internet(instance):
            yield from (replace(flow, destination=OUTSIDE) for flow in _between(peer, INTERNET))
        for other in instances:
            if other is not instance and other.vpc_id == instance.vpc_id:
                yield from _between(peer, peer_of(other))


def _between(source: Peer, destination: Peer) -> Iterator[Flow]:
    """A connection needs a rule that lets it out of the source, and one that lets it into the destination."""
    for sent, (low, high) in _openings(source, destination, "egress_rules"):
        for received, (other_low, other_high) in _openings(destination, source, "ingress_rules"):
            ports = max(low, other_low), min(high, other_high)
            if ports[0] <= ports[1] and (sent == received or ANY_PROTOCOL in (sent, received)):
                yield Flow(source.address, destination.address, max(sent, received), ports)


def _openings(own: Peer, other: Peer, direction: str) -> list[Opening]:
    if not own.groups:
        return [(ANY_PROTOCOL, _EVERY_PORT)]
    return [_opening(rule) for group in own.groups for rule in getattr(group, direction) if _names(rule, other)]


def _names(rule: Any, peer: Peer) -> bool:
    if cidr := rule.ip_range.get("CidrIp"):
        return IPv4Address(peer.address) in IPv4Network(cidr, strict=False)
    return any(group.id == rule.source_group.get("GroupId") for group in peer.groups)


def _opening(rule: Any) -> Opening:
    protocol = _PROTOCOLS.get(rule.ip_protocol) or int(rule.ip_protocol)
    return protocol, (rule.from_port, rule.to_port) if rule.ip_protocol in ("tcp", "udp") else _EVERY_PORT


def _includes(openings: Iterable[Opening], port: int) -> bool:
    return any(protocol in (TCP, ANY_PROTOCOL) and low <= port <= high for protocol, (low, high) in openings)


def _default_route(ec2: Any, subnet: Any) -> Any:
    tables = [table for table in ec2.route_tables.values() if table.vpc_id == subnet.vpc_id]
    own = [table for table in tables if subnet.id in table._associations.values()]
    routes = (
        route for table in own or [t for t in tables if t.main_association_id] for route in table._routes.values()
    )
    return next((route for route in routes if route.destination_cidr_block == "0.0.0.0/0"), None)
