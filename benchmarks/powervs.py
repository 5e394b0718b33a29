"""Compares the PowerVS example's `up` with the shortest time that the simulator's delays allow."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.stacks import Stack, example
from clusterwright_sandbox.ibm import balancers, dhcp, gateways, images, machines, vpc, workspaces
from clusterwright_sandbox.session import running

# For each step that the example waits for: its duration at IBM in seconds, how many times the example runs it, and the
# steps that must finish first.
_DELAYS: dict[str, tuple[float, int, tuple[str, ...]]] = {
    "workspace": (workspaces.PROVISION_SECONDS, 1, ()),
    "router": (workspaces.ROUTER_SECONDS, 1, ("workspace",)),
    "image": (images.IMPORT_SECONDS, 1, ("workspace",)),
    "dhcp": (dhcp.CREATE_SECONDS, 1, ("router",)),
    "vpc": (vpc.VPC_SECONDS, 1, ()),
    "subnet": (vpc.SUBNET_SECONDS, 3, ("vpc",)),
    "gateway": (gateways.GATEWAY_SECONDS, 1, ()),
    "connection": (gateways.CONNECT_SECONDS, 2, ("gateway", "router", "vpc")),
    "balancer": (balancers.CREATE_SECONDS, 2, ("subnet",)),
    # A placement group builds one machine at a time. The sum counts these two builds under "machine".
    "earlier control planes": (2 * machines.ACTIVE_SECONDS, 0, ("image", "dhcp")),
    "machine": (machines.LEASE_SECONDS, 5, ("earlier control planes",)),
    "members": (balancers.CHANGE_SECONDS, 2, ("machine", "balancer")),
}


@cache
def _earliest_end(step: str) -> float:
    seconds, _, needs = _DELAYS[step]
    return seconds + max(map(_earliest_end, needs), default=0)


def measure(folder: Path, time_scale: float) -> Iterator[Figure]:
    with running(["powervs"], time_scale=time_scale) as sandbox:
        seconds = Stack(folder / "clusterwright", sandbox.environment, example("powervs")).up().seconds
    critical_path = max(map(_earliest_end, _DELAYS))
    plain_sum = sum(delay * count for delay, count, _ in _DELAYS.values())
    yield Figure("PowerVS up, against the critical path", seconds, critical_path * time_scale, "s", 1.10)
    yield Figure("PowerVS up, against the sum of the delays", seconds, plain_sum * time_scale, "s")
