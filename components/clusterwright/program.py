"""The Pulumi program: reads the spec from the stack, makes one Cluster, and exports its outputs."""

import gc
import os
import signal
from pathlib import Path

import pulumi
from pulumi.runtime import config

from clusterwright.cluster import Cluster
from clusterwright.spec import Problem, Spec, SpecError, parse_spec
from clusterwright.spec.config_keys import find_key, margin_problems, secret_problems, stack_problems
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.stack_file import decode_cluster
from clusterwright.spec.yaml_text import load_yaml, read_limited

_ALREADY_REPORTED = 32  # the exit status to which Pulumi adds no error of its own


def main() -> None:
    gc.set_threshold(100_000)  # the SDKs define thousands of classes, and each collection walks them all
    # A current engine ends the program of a failed run with this signal. Python would bury the error in a traceback.
    signal.signal(signal.SIGINT, lambda *_: os._exit(_ALREADY_REPORTED))
    try:
        spec, secrets = _read_stack()
    except SpecError as error:
        raise pulumi.RunError(str(error)) from None
    # Not the spec's name: that would make an edit of it look like a new cluster, and delete the old one.
    for key, value in Cluster("cluster", spec, secrets=secrets).outputs.items():
        pulumi.export(key, value)


def _read_stack() -> tuple[Spec, dict[str, str]]:
    values = config.CONFIG.get()
    secret = {key for key in values if config.is_config_secret(key)}
    plain = values.keys() - secret
    document = _as_written(stack := Path("stacks", f"Pulumi.{pulumi.get_stack()}.yaml"))
    if CONFIG_KEY not in values:
        raise SpecError([Problem(CONFIG_KEY, f"is not set; write the spec under `config` in {stack}")])
    project = pulumi.get_project()
    if problems := [*stack_problems(plain, secret, project), *margin_problems(document)]:
        raise SpecError(problems)
    spec = parse_spec(decode_cluster(values[CONFIG_KEY]))
    if problems := list(secret_problems(spec, project, plain, secret)):
        raise SpecError(problems)
    names = [name for _, name in spec.secret_references()]
    return spec, {name: values[key] for name in names if (key := find_key(name, project, secret))}


def _as_written(stack: Path) -> object:
    """The engine hands over 8 for `010`, and no trace of it. Only a warning, as `--config-file` may name another."""
    try:
        return load_yaml(read_limited(stack), str(stack)) if stack.exists() else None
    except SpecError as error:
        pulumi.warn(str(error.problems[0]))
        return None
