"""The Pulumi program: reads the spec from the stack, makes one Cluster, and exports its outputs."""

import gc
import sys
import traceback
from pathlib import Path
from typing import Any

import pulumi

from clusterwright.cluster import Cluster
from clusterwright.contract.unexpected import describe_unexpected, passed_through_our_code
from clusterwright.engine.lifetime import ALREADY_REPORTED, end_with_engine
from clusterwright.engine.private import is_preview, stack_config
from clusterwright.spec import Problem, Spec, SpecError
from clusterwright.spec.aws_keys import aws_key_problems
from clusterwright.spec.config_keys import find_key, margin_problems, secret_problems, stack_problems
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.spelling import parse_as_written
from clusterwright.spec.stack_file import decode_cluster
from clusterwright.spec.yaml_text import load_as_written, read_limited

_UNHANDLED = "Program failed with an unhandled exception"  # how the language host begins a traceback


def main() -> None:
    gc.set_threshold(100_000)  # The SDKs define thousands of classes, and each collection would walk them all.
    end_with_engine()
    _describe_unexpected_errors()
    try:
        spec, secrets = _read_stack()
    except SpecError as error:
        raise pulumi.RunError(str(error)) from None
    # The resource is not named after the spec. If it were, an edit of `name` would delete the cluster and make another.
    cluster = Cluster("cluster", spec, secrets=secrets)
    for key, value in cluster.outputs.items():
        pulumi.export(key, _once_it_exists(cluster, value) if is_preview() and isinstance(value, dict) else value)


def _once_it_exists(cluster: Cluster, value: object) -> pulumi.Output[object]:
    """Otherwise the preview of a new cluster would follow its summary with a screen of unknown values."""
    return cluster.cluster_id.apply(lambda _: value)


def _describe_unexpected_errors() -> None:
    """An exception in an `apply` comes up after `main` has returned, so only the language host can catch it.

    The host has no hook for that. It logs the traceback, with the exception's text, and we put our own words there.
    """
    log_error = pulumi.log.error

    def log_described(message: str, *arguments: Any, **keywords: Any) -> None:
        if message.startswith(_UNHANDLED) and (error := sys.exception()):
            message = _described(error) or message
        log_error(message, *arguments, **keywords)
        if isinstance(refusal := sys.exception(), pulumi.RunError) and _was_caught_by_the_host(refusal):
            sys.exit(ALREADY_REPORTED)  # Pulumi would add that "an unhandled error occurred".

    vars(pulumi.log)["error"] = log_described


def _was_caught_by_the_host(error: BaseException) -> bool:
    return traceback.extract_tb(error.__traceback__)[0].filename.endswith("pulumi-language-python-exec")


def _described(error: BaseException) -> str:
    """Returns nothing for an exception of the user's own code. The SDK wraps one that an Output has raised."""
    chain = [error]
    for found in chain:
        chain += [inner for inner in (found.__cause__, found.__context__) if inner and inner not in chain]
    ours = next(filter(passed_through_our_code, chain), None)
    files = (frame.filename for found in chain for frame in traceback.extract_tb(found.__traceback__))
    if ours is None and any(file.endswith("__main__.py") for file in files):
        return ""
    if isinstance(ours, pulumi.RunError | SpecError):
        return str(ours)
    return describe_unexpected(ours or error, f"the program of the stack {pulumi.get_stack()}")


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
