"""The scalar types of the spec. Each error says what to write instead."""

import re
from collections.abc import Callable
from ipaddress import IPv4Address, IPv4Network
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, PlainValidator

from clusterwright.spec.invisible import with_invisible_named

OLDEST_MINOR = 31  # the first minor version whose kubeadm reads v1beta4 configuration
WIDEST_SKEW = 3  # how many minor versions a kubelet may be behind the API server
COMPUTED = "(computed)"
_UNITS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def text(value: Any) -> str:
    """Returns the value as text, even if YAML read it as an integer or a boolean.

    A float is refused, because its spelling is lost: `1.30` has already become 1.3.
    """
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        raise ValueError("YAML read this as a number, which drops trailing zeros; put it in quotes")
    if not isinstance(value, str):
        raise ValueError("must be text; put it in quotes if it holds a colon or a bracket")
    if re.search("[\0\ud800-\udfff]", value):
        raise ValueError("holds a NUL or a broken Unicode character; remove it")
    return value


def matching(pattern: str, remedy: str) -> Callable[[Any], str]:
    def check(value: Any) -> str:
        if not re.fullmatch(pattern, text(value), re.ASCII):
            raise ValueError(with_invisible_named(remedy, text(value)))
        return text(value)

    return check


def whole_number(low: int, high: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if isinstance(value, str) and re.fullmatch(r"0|[1-9][0-9]{0,9}", value):
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, int) or not low <= value <= high:
            raise ValueError(f"must be a whole number from {low} to {high}")
        return value

    return check


def flag(value: Any) -> bool:
    if value is True or value is False or value in ("true", "false"):
        return value in (True, "true")
    raise ValueError("must be true or false")


def cidr(value: Any) -> IPv4Network:
    if isinstance(value, IPv4Network):
        return value
    try:
        address, _ = str(value).split("/")
        network = IPv4Network(value, strict=False)
    except ValueError:
        raise ValueError("must be an IPv4 range such as 10.0.0.0/16") from None
    if address != str(network.network_address):
        raise ValueError(f"has host bits set; write {network} if that is the range you mean")
    return network


def _address(value: Any) -> IPv4Address:
    try:
        return IPv4Address(str(value))
    except ValueError:
        raise ValueError("must be an IPv4 address such as 10.20.0.10") from None


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def _version(value: Any) -> Version:
    if isinstance(value, int | float):
        raise ValueError("YAML read this as a number (1.30 becomes 1.3); give all three parts, as in 1.34.3")
    found = re.fullmatch(r"v?1\.([0-9]{1,3})\.([0-9]{1,3})", str(value))
    if not found:
        raise ValueError("must be a Kubernetes release with all three parts, as in 1.34.3")
    if int(found[1]) < OLDEST_MINOR:
        raise ValueError(f"is too old; use 1.{OLDEST_MINOR}.0 or later")
    return Version(1, int(found[1]), int(found[2]))


def _seconds(value: Any) -> int:
    found = re.fullmatch(r"(?:([0-9]{1,3})h)?(?:([0-9]{1,5})m)?(?:([0-9]{1,6})s)?", str(value))
    hours, minutes, seconds = (int(part or 0) for part in found.groups()) if found else (0, 0, 0)
    if not hours + minutes + seconds:
        raise ValueError("must be a duration above zero with its unit, such as 90s, 30m or 1h30m")
    return hours * 3600 + minutes * 60 + seconds


def seconds_in(value: Any) -> int:
    """Reads a duration that may be given in days too. Returns 0 if it is not one."""
    found = re.fullmatch("".join(f"(?:([0-9]{{1,9}}){unit})?" for unit in _UNITS), str(value))
    return sum(int(n or 0) * size for n, size in zip(found.groups(), _UNITS.values(), strict=True)) if found else 0


def long_duration(shortest: str) -> PlainValidator:
    """Returns a validator for a duration that may be given in days too, up to ten years."""

    def check(value: Any) -> int:
        if not seconds_in(shortest) <= seconds_in(value) <= seconds_in("3650d"):
            raise ValueError(f"must be a duration from {shortest} to 3650d with its unit, such as 30m, 12h or 30d")
        return seconds_in(value)

    return PlainValidator(check)


def duration_text(seconds: int) -> str:
    """Writes a duration in the largest unit that divides it."""
    return next(f"{seconds // size}{unit}" for unit, size in _UNITS.items() if not seconds % size)


def is_computed(value: object) -> bool:
    """Whether the value is a Pulumi Output. Duck typing avoids importing Pulumi."""
    return hasattr(type(value), "apply")


def shown(value: Any) -> Any:
    return COMPUTED if is_computed(value) else value


def borrowed(pattern: str, remedy: str) -> PlainValidator:
    """Returns a validator for the id of a resource that the cluster does not own.

    An Output passes here, and is checked later, once its value is known.
    """
    check = matching(pattern, remedy)
    return PlainValidator(lambda value: value if is_computed(value) else check(value))


def _distinct(values: tuple[Any, ...]) -> tuple[Any, ...]:
    seen = set()
    for value in (value for value in values if not is_computed(value)):
        if value in seen:
            raise ValueError(f"lists {value} twice; remove one")
        seen.add(value)
    return values


Distinct = AfterValidator(_distinct)
ShownAsDuration = PlainSerializer(duration_text)
ShownIfKnown = PlainSerializer(shown)

Text = Annotated[str, BeforeValidator(text)]
Flag = Annotated[bool, PlainValidator(flag)]
Cidr = Annotated[IPv4Network, PlainValidator(cidr), PlainSerializer(str)]
Address = Annotated[IPv4Address, PlainValidator(_address), PlainSerializer(str)]
KubernetesVersion = Annotated[Version, PlainValidator(_version), PlainSerializer(str)]
Seconds = Annotated[int, PlainValidator(_seconds), PlainSerializer(lambda seconds: f"{seconds}s")]
Name = Annotated[
    str,
    PlainValidator(
        matching(
            r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?",
            "must be 1 to 63 lower-case letters, digits and hyphens, with no hyphen at either end",
        )
    ),
]
