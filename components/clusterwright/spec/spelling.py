"""Refuses a spec that would not mean what was typed: text that the engine rewrites, and characters that nobody sees.

`validate` and the program both read the spec through `parse_as_written`, so that they agree.
"""

import re
from collections.abc import Iterator
from typing import Any

from clusterwright.spec.cluster import Spec
from clusterwright.spec.invisible import first_invisible, named
from clusterwright.spec.parse import CONFIG_KEY, parse_spec
from clusterwright.spec.problems import NO_VALUE, Problem, SpecError
from clusterwright.spec.yaml_scalars import ENGINES_DATE, Respelt, Scalar, as_text, engines_key
from clusterwright.spec.yaml_text import DEEPEST

Steps = tuple[str | int, ...]

_COMMANDS = ("preKubeadm", "postKubeadm")
_FLAGS = ("apiServerArgs", "controllerManagerArgs", "schedulerArgs", "kubeletArgs")
_FREE_TEXT = ("content", "sshKeys")
# What a shell does not split into words: quoted text, a comment, and everything after the start of a here-document.
_SHELLS_TEXT = re.compile(r"""'[^']*'|"[^"]*"|(?<!\S)#.*|<<(?s:.*)""")


def parse_as_written(cluster: object, written: object = None) -> Spec:
    """Parses the spec that the engine passes on. `written` is the stack file, as `load_as_written` returns it."""
    config = written.get("config") if isinstance(written, dict) else None
    config = config if isinstance(config, dict) else {}
    providers = {key: value for key, value in config.items() if str(key).startswith("aws:")}
    scalars = [*_scalars(config.get(CONFIG_KEY)), *_scalars(providers)]
    problems = {steps: problem for steps, *scalar in scalars if (problem := _rewritten(steps, *scalar))}
    for steps, value, _ in [*_scalars(cluster), *_scalars(providers)]:
        if isinstance(value, str) and steps not in problems and (problem := _unintended(steps, value)):
            problems[steps] = problem
    try:
        spec = parse_spec(cluster)
    except SpecError as error:
        # A field's own problem hides its value where that may be a secret, so there it is the one to show.
        hidden = {problem.field for problem in error.problems if problem.value is NO_VALUE}
        hidden -= {_field(steps) for steps, key, is_key in scalars if is_key and not isinstance(key, str)}
        causes = {problem.field: problem for problem in problems.values() if problem.field not in hidden}
        raise SpecError([*causes.values(), *(p for p in error.problems if p.field not in causes)]) from None
    # `True` and `0.50` are fine for a switch and a number. Only the parsed spec shows which fields hold text.
    if doubtful := [(steps, value) for steps, value, _ in scalars if isinstance(value, Respelt)]:
        parsed = spec.model_dump(by_alias=True)
        for steps, value in doubtful:
            if isinstance(value.value, bool) and len(steps) > 1 and steps[-2] in _FLAGS:
                continue  # A program reads `True` and `true` alike.
            if steps[:1] == ("aws:defaultTags",) or isinstance(_at(parsed, steps), str):
                problems.setdefault(steps, _needs_quotes(steps, value))
    if problems:
        raise SpecError(problems.values())
    return spec


def _scalars(value: object, steps: Steps = ()) -> Iterator[tuple[Steps, Any, Any]]:
    """Yields the path of each key and value, the scalar itself, and whether it is a key."""
    if len(steps) > DEEPEST:  # Only a spec in a string of JSON gets this deep, and parsing refuses it.
        return
    if isinstance(value, dict):
        for key, item in value.items():
            yield (*steps, engines_key(key)), key, True
            yield from _scalars(item, (*steps, engines_key(key)))
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _scalars(item, (*steps, index))
    else:
        yield steps, value, False


def _rewritten(steps: Steps, scalar: object, is_key: bool) -> Problem | None:
    """Returns the problem with a scalar that is wrong whatever its field holds."""
    if isinstance(scalar, Respelt):
        is_switch_or_decimal = isinstance(scalar.value, bool) or re.fullmatch(r"[0-9]*\.[0-9]*", scalar.spelling)
        return _needs_quotes(steps, scalar) if is_key or not is_switch_or_decimal else None
    if is_key and scalar is None:
        return Problem(_field(steps), "YAML reads this key as null; put it in quotes")
    if not isinstance(scalar, Scalar):
        return Problem(_field(steps), "has a !!tag, which changes its value; remove the tag")
    return None


def _needs_quotes(steps: Steps, scalar: Respelt) -> Problem:
    read = f"on line {scalar.line}, YAML reads {scalar.spelling} as"
    if isinstance(scalar.value, str):
        return Problem(_field(steps), f"{read} a date, and Pulumi would rewrite it; put it in quotes")
    if re.fullmatch("[-+]?0[0-9_]+", scalar.spelling):
        cause = f"{read} a number and drops its zero, and may take it for octal"
        return Problem(_field(steps), f"{cause}; remove the zero, or put it in quotes if it is text")
    value = as_text(scalar.value) if isinstance(scalar.value, bool) else f"the number {scalar.value}"
    return Problem(_field(steps), f"{read} {value}; write that, or put it in quotes if it is text")


def _unintended(steps: Steps, text: str) -> Problem | None:
    if ENGINES_DATE.fullmatch(text):
        message = f'Pulumi made this out of a date that had no quotes; write the date in quotes, as in "{text[:10]}"'
        return Problem(_field(steps), message, text)
    if text.isprintable() or any(key in steps for key in _FREE_TEXT):
        return None
    checked = _SHELLS_TEXT.sub("", text) if any(key in steps for key in _COMMANDS) else text
    if character := first_invisible(checked, allowed="\t"):
        return Problem(_field(steps), f"holds {named(character)}; remove it, or type an ordinary space")
    return None


def _at(value: Any, steps: Steps) -> object:
    try:
        for step in steps:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _field(steps: Steps) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps)[1:] or CONFIG_KEY
