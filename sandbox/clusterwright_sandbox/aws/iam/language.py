"""IAM's policy language: which statements of a policy apply to a request."""

import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from ipaddress import ip_address, ip_network
from typing import Any

Document = Mapping[str, Any]
Statement = Mapping[str, Any]
Context = Mapping[str, str | list[str]]


@dataclass(frozen=True)
class Request:
    action: str
    resource: str
    context: Context

    def values(self, key: str) -> list[str]:
        """The names of context keys are not case-sensitive."""
        return next((listed(value) for name, value in self.context.items() if name.lower() == key.lower()), [])


def listed(value: Any) -> list[Any]:
    """A policy may give a single item in place of a list."""
    return value if isinstance(value, list) else [value]


def applying(documents: Iterable[Document], effect: str, request: Request) -> Iterator[Statement]:
    """Yields the statements that cover the request's action, resource and context. It does not look at principals."""
    for document in documents:
        for statement in listed(document.get("Statement", [])):
            if statement["Effect"] == effect and _covers(statement, request):
                yield statement


def _covers(statement: Statement, request: Request) -> bool:
    def names(element: str, is_match: Callable[[str], bool]) -> bool:
        if f"Not{element}" in statement:
            return not any(map(is_match, listed(statement[f"Not{element}"])))
        return any(map(is_match, listed(statement.get(element, "*"))))  # A trust policy names no resource.

    return (
        names("Action", lambda pattern: _like(request.action.lower(), pattern.lower()))
        and names("Resource", lambda pattern: any(_arn_like(request.resource, p) for p in _filled([pattern], request)))
        and all(
            _holds(test, key, wanted, request)
            for test, keys in statement.get("Condition", {}).items()
            for key, wanted in keys.items()
        )
    )


def _holds(test: str, key: str, wanted: Any, request: Request) -> bool:
    given, patterns = request.values(key), _filled(listed(wanted), request)
    if test == "Null":
        return str(not given).lower() in patterns
    quantifier, _, name = test.removesuffix("IfExists").rpartition(":")
    if (compare := _COMPARISONS.get(name.replace("Not", ""))) is None:
        raise NotImplementedError(f"the condition operator {test}")
    is_negated = "Not" in name
    if not given:
        return quantifier == "ForAllValues" if quantifier else test.endswith("IfExists") or is_negated
    results = [any(compare(value, pattern) for pattern in patterns) != is_negated for value in given]
    return all(results) if quantifier == "ForAllValues" else any(results)


def _filled(patterns: Iterable[Any], request: Request) -> list[str]:
    """Fills in policy variables. A pattern whose variable has no value matches nothing, so it is left out."""
    texts = [str(pattern).lower() if isinstance(pattern, bool) else str(pattern) for pattern in patterns]
    usable = [text for text in texts if all(map(request.values, _VARIABLE.findall(text)))]
    return [_VARIABLE.sub(lambda found: request.values(found[1])[0], text) for text in usable]


def _like(value: str, pattern: str) -> bool:
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), value))


def _arn_like(arn: str, pattern: str) -> bool:
    """An ARN has six parts. A wildcard reaches across them only at the end of the pattern."""
    patterns = pattern.split(":", 5)
    parts = arn.split(":", len(patterns) - 1)
    return len(parts) == len(patterns) and all(map(_like, parts, patterns))


def _ordered(kind: str, parse: Callable[[str], Any]) -> dict[str, Callable[[str, str], bool]]:
    def comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, str], bool]:
        return lambda value, pattern: compare(parse(value), parse(pattern))

    return {f"{kind}{name}": comparison(compare) for name, compare in _ORDERS.items()}


def _moment(text: str) -> float:
    """A policy gives a date in ISO 8601, or in seconds since 1970."""
    if text.isdecimal():
        return float(text)
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


_ORDERS = {
    "Equals": operator.eq,
    "LessThan": operator.lt,
    "LessThanEquals": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEquals": operator.ge,
}
_VARIABLE = re.compile(r"\$\{([^}]+)\}")
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "StringEquals": operator.eq,
    "StringEqualsIgnoreCase": lambda value, pattern: value.lower() == pattern.lower(),
    "StringLike": _like,
    "ArnEquals": _arn_like,
    "ArnLike": _arn_like,
    "Bool": operator.eq,
    "IpAddress": lambda value, pattern: ip_address(value) in ip_network(pattern, strict=False),
    **_ordered("Numeric", float),
    **_ordered("Date", _moment),
}
