"""Measures how time, memory, state and cloud calls grow when an example goes from 20 workers to 200."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks.commands import Cost
from benchmarks.figures import Figure
from benchmarks.stacks import Stack, example
from clusterwright_sandbox.control import Control
from clusterwright_sandbox.session import running

_FEW, _MANY, _MOST_GROWTH, _MOST_KB_PER_WORKER = 20, 200, 10, 12
_MOST_GROWTH_OF_UP = {"aws": 5}
_FAST_FLAGS = ("--skip-preview", "--parallel", "64")
_TITLES = {"aws": "AWS", "powervs": "PowerVS"}


@dataclass(frozen=True)
class _Measurements:
    up: Cost
    preview: Cost
    state_kb: float
    own_calls: int  # cloud calls made by our plugin, from create to destroy


def measure(folder: Path, cloud: str) -> Iterator[Figure]:
    title, few, many = _TITLES[cloud], _measure_cluster(folder, cloud, _FEW), _measure_cluster(folder, cloud, _MANY)

    def growth(measure: str, ours: float, reference: float, unit: str, most: float | None = _MOST_GROWTH) -> Figure:
        return Figure(f"{title}, {_MANY} workers against {_FEW}: {measure}", ours, reference, unit, most)

    yield growth("empty preview", many.preview.seconds, few.preview.seconds, "s")
    yield growth("peak memory of up", many.up.peak_bytes // 10**6, few.up.peak_bytes // 10**6, "MB")
    yield growth("state", round(many.state_kb), round(few.state_kb), "KB")
    yield growth("our own cloud calls", many.own_calls, few.own_calls, "calls")
    yield growth("up", round(many.up.seconds), round(few.up.seconds), "s", _MOST_GROWTH_OF_UP.get(cloud))
    per_worker = (many.state_kb - few.state_kb) / (_MANY - _FEW)
    yield Figure(f"{title} state per worker, against its budget", per_worker, _MOST_KB_PER_WORKER, "KB", 1)


def _measure_cluster(folder: Path, cloud: str, workers: int) -> _Measurements:
    with running([cloud], upstream=True) as sandbox:
        stack = Stack(folder / f"workers-{workers}", sandbox.environment, example(cloud, workers))
        up, preview, state_bytes = stack.up(*_FAST_FLAGS), stack.empty_preview(), stack.state_bytes()
        stack.destroy(*_FAST_FLAGS)
        calls = Control(sandbox.environment).calls()
    ours = [call for call in calls if cloud != "aws" or call["client"] == "Boto3"]
    return _Measurements(up, preview, state_bytes / 1000, len(ours))
