"""Values that a preview does not know yet, because they come from a resource that does not exist."""

from typing import Any

# Pulumi's placeholder for unknown text. It can stand in for a value of any type, so it is declared as Any.
UNKNOWN: Any = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def is_known(value: object) -> bool:
    if isinstance(value, dict):
        return all(map(is_known, value.values()))
    return all(map(is_known, value)) if isinstance(value, list) else bool(value != UNKNOWN)
