"""The firewall rules, by role and CNI. Rule names are part of URNs, so they must not change."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final

API_SERVER_PORT = 6443
ANYWHERE = "0.0.0.0/0"
VPC: Final = "vpc"  # a peer that stands for the range of a borrowed VPC


class Role(StrEnum):
    API = "api"  # the API's load balancer
    CONTROL_PLANE = "control-plane"
    NODE = "node"  # every machine, control planes included
    CONTROLLERS = "controllers"  # Every machine has this role. Only in-cluster controllers write its rules.


@dataclass(frozen=True)
class Rule:
    role: Role
    name: str
    protocol: str
    ports: tuple[int, int] | None
    peer: Role | str  # a role, a range, or VPC
    egress: bool = False


def _port(role: Role, name: str, port: int, peer: Role | str, protocol: str = "tcp") -> Rule:
    return Rule(role, name, protocol, (port, port), peer)


_ALWAYS = (
    Rule(
        Role.API,
        "to-control-plane",
        "tcp",
        (API_SERVER_PORT, API_SERVER_PORT),
        Role.CONTROL_PLANE,
        egress=True,
    ),
    _port(Role.CONTROL_PLANE, "api-from-balancer", API_SERVER_PORT, Role.API),
    _port(Role.CONTROL_PLANE, "api-from-nodes", API_SERVER_PORT, Role.NODE),
    Rule(Role.CONTROL_PLANE, "etcd", "tcp", (2379, 2380), Role.CONTROL_PLANE),
    Rule(Role.NODE, "outbound", "-1", None, ANYWHERE, egress=True),
)
_KUBELET = _port(Role.NODE, "kubelet", 10250, Role.NODE)
_BETWEEN_NODES = {
    "calico": (
        _KUBELET,
        _port(Role.NODE, "bgp", 179, Role.NODE),
        Rule(Role.NODE, "ip-in-ip", "4", None, Role.NODE),
    ),
    "flannel": (_KUBELET, _port(Role.NODE, "vxlan", 8472, Role.NODE, "udp")),
}
# The ports of a user's own CNI are unknown, so all traffic between nodes is allowed. etcd is then protected only by its
# client certificates.
_ANY_CNI = (Rule(Role.NODE, "between-nodes", "-1", None, Role.NODE),)


def cluster_rules(cni: str) -> tuple[Rule, ...]:
    return _ALWAYS + _BETWEEN_NODES.get(cni, _ANY_CNI)


def api_rules(port: int, internal: bool, allowed: tuple[object, ...] | None, vpc: str = VPC) -> tuple[Rule, ...]:
    """Returns the rules for who may reach the API's load balancer.

    Machines reach a public load balancer from their NAT addresses. Those are not known yet, so their rules are not
    included.
    """
    peers = [vpc if internal else ANYWHERE] if allowed is None else [str(cidr) for cidr in allowed]
    rules = tuple(_port(Role.API, f"from-{peer}", port, peer) for peer in peers)
    return (*rules, _port(Role.API, "from-nodes", port, Role.NODE)) if internal else rules
