"""The values of a `valuesTemplate`, and the usual ones among the functions of Go and of Sprig."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

from clusterwright.spec.yaml_text import LARGEST_FILE


@dataclass(frozen=True)
class Unknown:
    what: str  # the field or function that has no value here


class Partial(dict[str, Any]):
    """A map of which only some keys are known, so a missing one may still have a value."""


def member(value: Any, key: Any) -> Any:
    if isinstance(value, Partial):
        return value.get(key, Unknown(f"the field {key}"))
    if isinstance(value, dict):
        return value.get(key)
    if isinstance(value, list) and type(key) is int and 0 <= key < len(value):
        return value[key]
    return value if isinstance(value, Unknown) else Unknown(f"the field {key}")


def printed(value: Any) -> str:
    """Returns what Go prints. Raises TypeError for a map, or for no value, as nobody wants what Go prints for those."""
    if isinstance(value, list):
        return f"[{' '.join(map(printed, value))}]"
    if not isinstance(value, str | int):
        raise TypeError
    return json.dumps(value) if isinstance(value, bool) else str(value)


def _printf(form: str, *values: Any) -> str:
    verbs = re.findall("%(.?)", form.replace("%%", ""))
    fits = {"s": str, "d": int, "v": object}
    if not all(isinstance(value, fits[verb]) for verb, value in zip(verbs, values, strict=True)):
        raise TypeError
    return re.sub("%(.)", lambda verb: "%%" if verb[1] == "%" else "%s", form) % tuple(map(printed, values))


def _indent(width: int, text: str) -> str:
    if width * (text.count("\n") + 1) > LARGEST_FILE:
        raise ValueError
    return " " * width + text.replace("\n", "\n" + " " * width)


def _replace(old: str, new: str, text: str) -> str:
    if text.count(old) * len(new) > LARGEST_FILE:
        raise ValueError
    return text.replace(old, new)


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "and": lambda *values: reduce(lambda left, right: left and right, values),
    "or": lambda *values: reduce(lambda left, right: left or right, values),
    "not": lambda value: not value,
    "eq": lambda value, *others: value in others,
    "ne": lambda left, right: left != right,
    "len": len,
    "printf": _printf,
    "default": lambda fallback, value=None: value or fallback,
    "first": lambda values: list.__getitem__(values, 0),
    "last": lambda values: list.__getitem__(values, -1),
    "join": lambda between, values: between.join(map(printed, values if isinstance(values, list) else [values])),
    "quote": lambda value: json.dumps(printed(value), ensure_ascii=False),
    "squote": lambda value: f"'{printed(value)}'",
    "toString": printed,
    "toJson": lambda value: json.dumps(value, separators=(",", ":"), sort_keys=True),
    "lower": str.lower,
    "upper": str.upper,
    "trimPrefix": lambda prefix, text: text.removeprefix(prefix),
    "trimSuffix": lambda suffix, text: text.removesuffix(suffix),
    "replace": _replace,
    "contains": lambda part, text: str.__contains__(text, part),
    "hasPrefix": lambda prefix, text: text.startswith(prefix),
    "indent": _indent,
    "nindent": lambda width, text: "\n" + _indent(width, text),
}


def call(name: str, arguments: list[Any]) -> Any:
    if unknown := next((argument for argument in arguments if isinstance(argument, Unknown)), None):
        return unknown
    try:
        if name == "index":
            return reduce(member, arguments)
        if not any(isinstance(argument, Partial) for argument in arguments):
            result = _FUNCTIONS[name](*arguments)
            if len(str(result)) <= LARGEST_FILE:  # A template can double a text again and again.
                return result
    except (LookupError, TypeError, ValueError, AttributeError):
        pass
    return Unknown(f"the function {name}")
