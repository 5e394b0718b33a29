"""Compares `validate` of a large cluster with the time to import pydantic, which any pydantic program pays."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import yaml

from benchmarks.commands import Shell
from benchmarks.figures import Figure
from benchmarks.stacks import example
from clusterwright.spec.parse import CONFIG_KEY

_MACHINES, _RUNS = 1000, 15
# Each baseline statement, with the target for our ratio to it. The bare import has no target, because it is lazy and
# loads none of the code that a model needs.
_BASELINES = {"from pydantic import BaseModel": 4, "import pydantic": None}


def measure(folder: Path) -> Iterator[Figure]:
    (project := folder / "project").mkdir()
    spec = example("aws")
    spec["pools"]["general"]["count"] = _MACHINES - spec["controlPlane"]["count"]
    spec["kubernetes"]["podCidr"] = "100.64.0.0/13"  # large enough to give each machine a /24
    (project / "Pulumi.dev.yaml").write_text(yaml.safe_dump({"config": {CONFIG_KEY: spec}}))
    shell = Shell(project, os.environ)
    validate = (str(Path(sys.executable).with_name("clusterwright")), "validate", "Pulumi.dev.yaml")
    commands = [validate, *((sys.executable, "-c", code) for code in _BASELINES)]
    rounds = [[shell.run(*command).seconds for command in commands] for _ in range(_RUNS)]
    ours, *baselines = map(median, zip(*rounds, strict=True))
    for (code, most), seconds in zip(_BASELINES.items(), baselines, strict=True):
        yield Figure(f"validate of 1,000 machines, against {code}", ours, seconds, "s", most)
