"""What the Pulumi engine makes of a YAML scalar that has no quotes. It follows Go's rules, which are not PyYAML's."""

import json
import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    **dict.fromkeys((".nan", ".NaN", ".NAN"), math.nan),
    **{f"{sign}.{word}": math.inf for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")},
}
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]{1,16}|0o[0-7]{1,22}|0b[01]{1,64}|[1-9][0-9]{0,19}|(0[0-7]{0,22}))", re.I)
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_DATE = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)(?:([Tt]| +)(\d\d?):(\d\d?):(\d\d?)([.,]\d+)?(Z|[-+]\d\d:\d\d)?)?", re.ASCII
)
# How the engine writes a date. It also stores this in the stack file, whenever one of its commands edits that file.
ENGINES_DATE = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)? [-+]\d{4} (UTC|[-+]\d{4})")


@dataclass(frozen=True)
class Respelt:
    """A scalar that reaches the program in another spelling than it has in the file, as `010` does as 8."""

    spelling: str
    value: Scalar
    line: int


def engines_value(spelling: str) -> Scalar:
    if spelling in _WORDS:
        return _WORDS[spelling]
    if spelling[0] not in "+-.0123456789":
        return spelling
    if date := _date(spelling):
        return date
    digits = spelling.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        whole = int(digits, 8 if integer[2] else 0)
        return whole if abs(whole) < 2**63 else float(whole)
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # The engine passes values on as JSON, in which 1.0 and 1e3 become whole numbers.
        return int(number) if number.is_integer() and abs(number) < 2**63 else number
    return spelling


def as_text(value: Scalar) -> str:
    """Returns the text that a value becomes as the key of a map, or in a field that holds text."""
    return value if isinstance(value, str) else "<nil>" if value is None else json.dumps(value)


def _date(spelling: str) -> str | None:
    if not (found := _DATE.fullmatch(spelling)):
        return None
    year, month, day, separator, hour, minute, second, fraction, zone = found.groups("")
    if separator and (separator in "Tt") != bool(zone):  # Go reads a time with both a T and a zone, or with neither.
        return None
    try:
        moment = datetime(int(year), int(month), int(day), int(hour or 0), int(minute or 0), int(second or 0), 0, UTC)
    except ValueError:
        return None
    offset = "+0000" if zone in ("", "Z") else zone.replace(":", "")
    fraction = f".{fraction[1:10]}".rstrip("0").rstrip(".")
    return f"{moment.isoformat(' ')[:19]}{fraction} {offset} {'UTC' if offset == '+0000' else offset}"


def as_engine_reads(written: object) -> object:
    """Returns the document with each `Respelt` replaced by its value, and with text for every key."""
    if isinstance(written, dict):
        return {engines_key(key): as_engine_reads(value) for key, value in written.items()}
    if isinstance(written, list):
        return [as_engine_reads(item) for item in written]
    return written.value if isinstance(written, Respelt) else written


def engines_key(key: object) -> str:
    value = key.value if isinstance(key, Respelt) else key
    return as_text(value) if isinstance(value, Scalar) else str(value)
