"""Reads a stack file the way the Pulumi engine does, without the engine."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from clusterwright.spec.config_keys import margin_problems
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright.spec.placeholders import CIPHERTEXT
from clusterwright.spec.problems import Problem, SpecError
from clusterwright.spec.yaml_scalars import as_engine_reads
from clusterwright.spec.yaml_text import load_as_written, read_limited


@dataclass(frozen=True)
class StackFile:
    cluster: object
    plain_keys: frozenset[str]
    secret_keys: frozenset[str]
    unset_secrets: tuple[str, ...] = ()  # the secret keys that still hold a placeholder
    written: object = None  # the whole file, with each scalar's own spelling
    config: dict[str, Any] = field(default_factory=dict)  # every key, with its value as the engine reads it

    @property
    def is_readable(self) -> bool:
        return CONFIG_KEY not in self.secret_keys


def read_stack_file(path: Path) -> StackFile:
    written = load_as_written(read_limited(path), str(path))
    return replace(stack_file_of(as_engine_reads(written), str(path)), written=written)


def stack_file_of(document: object, path: str) -> StackFile:
    config = document.get("config") if isinstance(document, dict) else None
    if not isinstance(config, dict) or CONFIG_KEY not in config:
        raise SpecError([Problem(path, f"has no {CONFIG_KEY} under config; is it a stack file?")])
    if problems := list(margin_problems(document)):
        raise SpecError(problems)
    secret = frozenset(str(key) for key, value in config.items() if holds_ciphertext(value))
    cluster = None if CONFIG_KEY in secret else decode_cluster(config[CONFIG_KEY])
    unset = tuple(str(key) for key, value in config.items() if value == {"secure": CIPHERTEXT})
    values = {str(key): value for key, value in config.items()}
    return StackFile(cluster, frozenset(values) - secret, secret, unset, config=values)


def decode_cluster(value: object) -> object:
    """Parses the spec if it is a string of JSON.

    The engine passes every value to the program as text, so such a string means the same as a map.
    """
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value, object_pairs_hook=_without_repeats)
    except SpecError:
        raise
    except (ValueError, RecursionError) as error:
        message = "must be a map of keys and values, not text"
        if isinstance(error, json.JSONDecodeError) and value.lstrip().startswith("{"):
            message = f"is text, but not JSON: {error.msg} on its line {error.lineno}, column {error.colno}; correct it"
        raise SpecError([Problem(CONFIG_KEY, message)]) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if repeated := [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]:
        raise SpecError([Problem(CONFIG_KEY, f"its JSON sets {repeated[0]} twice in one object; keep one")])
    return dict(pairs)


def holds_ciphertext(value: object) -> bool:
    if isinstance(value, dict):
        return list(value) == ["secure"] or any(map(holds_ciphertext, value.values()))
    return isinstance(value, list) and any(map(holds_ciphertext, value))
