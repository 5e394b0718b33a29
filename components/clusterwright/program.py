"""The Pulumi program: reads the spec from the stack, makes one Cluster, and exports its outputs."""

import gc
import os
import signal
from pathlib import Path

import pulumi

from clusterwright.cluster import Cluster
from clusterwright.engine.private import stack_config
from clusterwright.spec import Problem, Spec, SpecError
from clusterwright.spec.aws_keys import aws_key_problems
from clusterwright.spec.config_keys import find_key, margin_problems, secret_problems, stack_problems
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.spelling import parse_as_written
from clusterwright.spec.stack_file import decode_cluster
from clusterwright.spec.yaml_text import load_as_written, read_limited

_ALREADY_REPORTED = 32  # the exit status to which Pulumi adds no error of its own


def main() -> None:
    gc.set_threshold(100_000)  # The SDKs define thousands of classes, and each collection would walk them all.
    # When a run fails, a current engine ends the program with SIGINT. Python's traceback would hide the real error.
    signal.signal(signal.SIGINT, lambda *_: os._exit(_ALREADY_REPORTED))
    try:
        spec, secrets = _read_stack()
    except SpecError as error:
        raise pulumi.RunError(str(error)) from None
    # The resource is not named after the spec. If it were, an edit of `name` would delete the cluster and make another.
    for key, value in Cluster("cluster", spec, secrets=secrets).outputs.items():
        pulumi.export(key, value)


def _read_stack() -> tuple[Spec, dict[str, str]]:
    values, secret = stack_config()
    plain = values.keys() - secret
    document = _as_written(stack := Path("stacks", f"Pulumi.{pulumi.get_stack()}.yaml"))
    if CONFIG_KEY not in values:
        raise SpecError([Problem(CONFIG_KEY, f"is not set; write the spec under `config` in {stack}")])
    project = pulumi.get_project()
    if problems := [*stack_problems(plain, secret, project), *margin_problems(document)]:
        raise SpecError(problems)
    spec = parse_as_written(cluster := decode_cluster(values[CONFIG_KEY]), document)
    if problems := [*aws_key_problems(values, secret, cluster), *secret_problems(spec, project, plain, secret)]:
        raise SpecError(problems)
    names = [name for _, name in spec.secret_references()]
    return spec, {name: values[key] for name in names if (key := find_key(name, project, secret))}


def _as_written(stack: Path) -> object:
    """Reads the stack file itself, because the engine hides how a value was written: it passes `010` on as 8."""
    return load_as_written(read_limited(stack), str(stack)) if stack.exists() else None
