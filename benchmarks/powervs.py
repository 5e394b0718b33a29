"""Compares the PowerVS example's `up` with the shortest time that the simulator's delays allow."""

import json
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.figures import Figure
from benchmarks.stacks import Stack, example
from clusterwright_sandbox.control import Control
from clusterwright_sandbox.ibm import balancers, dhcp, gateways, images, machines, vpc, workspaces
from clusterwright_sandbox.session import running

_TARGET = 1.05
# For each step that the example waits for: its duration at IBM in seconds, how many times the example runs it, and the
# steps that must finish first. Our own guards, and their waits for IBM's tag index, are not among them.
_Delays = dict[str, tuple[float, int, tuple[str, ...]]]


def _delays(turns: int) -> _Delays:
    """`turns` is how many builds the last control plane waits for, as a placement group builds one at a time."""
    return {
        "workspace": (workspaces.PROVISION_SECONDS, 1, ()),
        "router": (workspaces.ROUTER_SECONDS, 1, ("workspace",)),
        "image": (images.IMPORT_SECONDS, 1, ("workspace",)),
        "dhcp": (dhcp.CREATE_SECONDS, 1, ("router",)),
        "vpc": (vpc.VPC_SECONDS, 1, ()),
        "subnet": (vpc.SUBNET_SECONDS, 3, ("vpc",)),
        "gateway": (gateways.GATEWAY_SECONDS, 1, ()),
        "connection": (gateways.CONNECT_SECONDS, 2, ("gateway", "router", "vpc")),
        "balancer": (balancers.CREATE_SECONDS, 2, ("subnet",)),
        # A turn ends when the machine is active, before it has its lease. The sum counts these builds under "machine".
        "earlier control planes": (turns * machines.ACTIVE_SECONDS, 0, ("image", "dhcp")),
        "machine": (machines.LEASE_SECONDS, 5, ("earlier control planes",)),
        "members": (balancers.CHANGE_SECONDS, 2, ("machine", "balancer")),
    }


def _earliest_end(delays: _Delays, step: str) -> float:
    seconds, _, needs = delays[step]
    return seconds + max((_earliest_end(delays, need) for need in needs), default=0)


def measure(folder: Path, time_scale: float, *, spread: bool = True) -> Iterator[Figure]:
    spec = example("powervs")
    spec["controlPlane"]["spread"] = spread
    with running(["powervs"], time_scale=time_scale, upstream=True) as sandbox:
        stack = Stack(folder / "clusterwright", sandbox.environment, spec)
        started, seconds = time.monotonic(), stack.up().seconds
        # This log is the profile: each call, with the seconds from the start of `up`.
        calls = [call | {"time": round(call["time"] - started, 2)} for call in Control(sandbox.environment).calls()]
    (folder / "calls.jsonl").write_text("".join(f"{json.dumps(call)}\n" for call in calls))

    delays = _delays(spec["controlPlane"]["count"] - 1 if spread else 0)
    critical_path = max(_earliest_end(delays, step) for step in delays)
    plain_sum = sum(delay * count for delay, count, _ in delays.values())
    is_scaled = time_scale < 1  # Start-up and polling do not shrink with the scale, so they weigh more than at IBM.
    title = f"PowerVS up{'' if spread else ' without spread'}{f' at time scale {time_scale:g}' if is_scaled else ''}"
    yield Figure(f"{title}, against the critical path", seconds, critical_path * time_scale, "s", _TARGET, is_scaled)
    yield Figure(f"{title}, against the sum of the delays", seconds, plain_sum * time_scale, "s", None, is_scaled)
