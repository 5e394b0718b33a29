"""Describes each listener of a balancer to the hypervisor: its targets, their health check, and who gets through."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Network
from typing import Any

from clusterwright_sandbox.aws import reachability
from clusterwright_sandbox.aws.reachability import Peer, lets_in, lets_out, peer_of
from clusterwright_sandbox.health import MACHINES_BOOT
from clusterwright_sandbox.wanted import OUTSIDE, Balancer, HealthCheck, Target

_RESETS_UNHEALTHY = "target_health_state.unhealthy.connection_termination.enabled"
_FIRST_FREE_ADDRESS = 4  # AWS reserves those before it in each subnet


@dataclass(frozen=True)
class _Listener:
    ec2: Any
    port: int
    subnets: list[Any]
    group_ids: list[str]
    is_internal: bool
    preserves_clients: bool = False

    def target(
        self, key: str, instance_id: str, port: int, check_port: int, *, is_draining: bool = False
    ) -> Target | None:
        """Returns None for an instance that is not running, or that is in a zone which the balancer lacks."""
        instance = self.ec2.get_instance_by_id(instance_id)
        zone = instance.placement.zone if instance and instance.state == "running" else None
        if not (subnet := next((subnet for subnet in self.subnets if subnet.availability_zone == zone), None)):
            return None
        groups = tuple(filter(None, map(self.ec2.get_security_group_from_id, self.group_ids)))
        balancer, peer = Peer(str(IPv4Network(subnet.cidr_block)[_FIRST_FREE_ADDRESS]), groups), peer_of(instance)

        def passes(source: Peer, port: int) -> bool:
            return lets_out(balancer, peer, port) and lets_in(peer, source, port)

        clients = [
            name
            for name, client in self._clients(balancer, subnet.vpc_id)
            if lets_in(balancer, client, self.port)
            and passes(Peer(client.address, groups) if self.preserves_clients else balancer, port)
            # A target that sees its own address as the client's answers itself, and not the balancer.
            and not (self.preserves_clients and client.address == peer.address)
        ]
        return Target(key, peer.address, port, check_port, passes(balancer, check_port), clients, is_draining)

    def _clients(self, balancer: Peer, vpc_id: str) -> Iterator[tuple[str, Peer]]:
        """Yields whoever can send to this listener, each as the balancer sees it."""
        # Each of its addresses is published, so one subnet with no way to the internet is enough to fail clients.
        if not self.is_internal and not all(reachability.is_public(self.ec2, subnet) for subnet in self.subnets):
            return
        yield OUTSIDE, reachability.operator_in(self.ec2.vpcs[vpc_id]) if self.is_internal else reachability.OPERATOR
        # Only booted machines send anything, and a large cluster would make this slow.
        for instance in (i for i in self.ec2.all_instances() if MACHINES_BOOT and i.state == "running"):
            peer = peer_of(instance)
            if self.is_internal:
                if instance.vpc_id == vpc_id and lets_out(peer, balancer, self.port):
                    yield peer.address, peer
            elif lets_out(peer, reachability.INTERNET, self.port) and (
                seen := reachability.seen_from_the_internet(instance)
            ):
                yield peer.address, seen


def target_id(group: str, instance_id: str) -> str:
    return f"{group} {instance_id}"


def listeners_of(elb: Any, only: Any = None) -> Iterator[Balancer]:
    """Yields the listeners of network and application balancers, or `only` those that forward to that target group."""
    for balancer in elb.load_balancers.values():
        is_network = balancer.type == "network"
        for listener in balancer.listeners.values():
            groups = (elb.target_groups.get(action.data.get("TargetGroupArn")) for action in listener.default_actions)
            for group in (group for group in groups if group and only in (None, group)):
                preserves = is_network and _is_on(group, "preserve_client_ip.enabled", "true")
                place = balancer.subnets, list(balancer.security_groups or ()), balancer.scheme == "internal"
                targets = _targets(_Listener(elb.ec2_backend, int(listener.port), *place, preserves), group)
                yield Balancer(
                    balancer.dns_name,
                    int(listener.port),
                    list(filter(None, targets)),
                    _check(group),
                    fails_open=True,
                    resets_unhealthy=is_network and _is_on(group, _RESETS_UNHEALTHY, "true"),
                )


def _is_on(group: Any, attribute: str, default: str) -> bool:
    return str(group.attributes.get(attribute, default)).lower() == "true"


def draining(group: Any) -> list[dict[str, Any]]:
    """Returns the targets that are waiting out the deregistration delay. A machine that is only a record does not."""
    since = time.monotonic() - float(group.attributes["deregistration_delay.timeout_seconds"])
    return [target for target in group.deregistered_targets.values() if MACHINES_BOOT and target["left"] > since]


def _targets(listener: _Listener, group: Any) -> Iterator[Target | None]:
    # Without this attribute, a connection lasts for as long as its target runs.
    ends_connections = _is_on(group, "deregistration_delay.connection_termination.enabled", "false")
    leaving = draining(group) if ends_connections else list(group.deregistered_targets.values())
    for target in (*group.targets.values(), *leaving):
        port, key = int(target["Port"] or group.port), target["Id"]
        check_port = port if group.health_check_port == "traffic-port" else int(group.health_check_port)
        yield listener.target(target_id(group.arn, key), key, port, check_port, is_draining=key not in group.targets)


def _check(group: Any) -> HealthCheck:
    codes = [int(code) for code in re.findall(r"\d+", getattr(group, "matcher", {}).get("HttpCode", "200"))]
    return HealthCheck(
        group.health_check_protocol.lower(),
        group.health_check_path or "/",
        (min(codes), max(codes)),
        float(group.health_check_interval_seconds),
        float(group.health_check_timeout_seconds),
        int(group.healthy_threshold_count),
        int(group.unhealthy_threshold_count),
    )


def classic_listeners_of(ec2: Any, balancer: Any) -> Iterator[Balancer]:
    given = balancer.health_check
    protocol, check_port, path = re.findall(r"(\w+):(\d+)(.*)", given.target)[0]
    pace = float(given.interval), float(given.timeout), int(given.healthy_threshold), int(given.unhealthy_threshold)
    check = HealthCheck(protocol.lower(), path, (200, 200), *pace)
    place = list(map(ec2.get_subnet, balancer.subnets)), balancer.security_groups, balancer.scheme == "internal"
    for listener in balancer.listeners:
        front = _Listener(ec2, int(listener.load_balancer_port), *place)
        targets = (
            front.target(target_id(balancer.name, key), key, int(listener.instance_port), int(check_port))
            for key in balancer.instance_ids
        )
        yield Balancer(balancer.dns_name, front.port, list(filter(None, targets)), check)
