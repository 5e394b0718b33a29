"""Compares the AWS example with the same topology in OpenTofu. The two tools take turns on one emulator."""

import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks.figures import Figure
from benchmarks.opentofu import Tofu
from benchmarks.stacks import Stack, example
from clusterwright_sandbox.control import Control
from clusterwright_sandbox.session import running

_TARGETS = {"preview": None, "up": 1.05, "empty preview": 1.0, "destroy": 1.1}
# The seconds that each command took, and the number of objects of each kind that `up` built.
_Round = tuple[dict[str, float], dict[str, int]]


def measure(folder: Path, rounds: int) -> Iterator[Figure]:
    ours, theirs = [], []
    with running(["aws"], upstream=True) as sandbox:
        cloud = Control(sandbox.environment)
        stack = Stack(folder / "clusterwright", sandbox.environment, example("aws"))
        tofu = Tofu(folder / "opentofu", sandbox.environment)
        # Warm up, so that neither tool's times include the emulator's imports or a cold disk cache.
        for tool in (stack, tofu):
            tool.preview()
        for _ in range(rounds):
            (our_times, we_built), (their_times, they_built) = _run_round(stack, cloud), _run_round(tofu, cloud)
            if we_built != they_built:
                sys.exit(f"main.tf (first) and the example (second) build different objects:\n{they_built}\n{we_built}")
            ours.append(our_times)
            theirs.append(their_times)
    for command, most in _TARGETS.items():
        times = [median(run[command] for run in runs) for runs in (ours, theirs)]
        yield Figure(f"AWS {command}, against OpenTofu", times[0], times[1], "s", most)


def _run_round(tool: Stack | Tofu, cloud: Control) -> _Round:
    before = cloud.inventory()
    costs = {"preview": tool.preview(), "up": tool.up()}
    built = {kind: len(set(ids) - set(before.get(kind, ()))) for kind, ids in cloud.inventory().items()}
    built.pop("parameter", None)  # SSM parameters hold our receipts, which OpenTofu does not write.
    costs |= {"empty preview": tool.empty_preview(), "destroy": tool.destroy()}
    if cloud.inventory() != before:
        sys.exit(f"A destroy left something behind: {cloud.inventory()}")
    return {command: cost.seconds for command, cost in costs.items()}, built
