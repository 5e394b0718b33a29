"""The values that an older cluster keeps in place of a safer default, until its spec states the key."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from pydantic.alias_generators import to_snake

from clusterwright.changes.effects import TABLE
from clusterwright.contract.record import Value, Values
from clusterwright.spec.base import Model

_M = TypeVar("_M", bound=Model)

# Of the groups, only the control plane has such a key.
OLDER: Values = {key.replace("GROUP", "controlPlane"): row.older for key, row in TABLE.items() if row.older is not None}


def unstated(spec: Model, values: Values) -> Values:
    """Returns the values whose key this spec could state, and does not."""
    return {key: value for key, value in values.items() if _is_unstated(spec, _path(key))}


def with_values(spec: _M, values: Values) -> _M:
    for key, value in values.items():
        spec = _with_value(spec, _path(key), value)
    return spec


def _path(key: str) -> list[str]:
    return [to_snake(part) for part in key.split(".")]


def _is_unstated(block: Model | None, path: Sequence[str]) -> bool:
    name, *rest = path
    # It is a key of another cloud, of a network that is not borrowed, or of a control plane that is left out.
    if block is None or name not in type(block).model_fields:
        return False
    return _is_unstated(getattr(block, name), rest) if rest else name not in block.model_fields_set


def _with_value(block: _M, path: Sequence[str], value: Value) -> _M:
    name, *rest = path
    inner = getattr(block, name)
    if rest:
        return block.model_copy(update={name: _with_value(inner, rest, value)})
    is_block = isinstance(inner, Model) and isinstance(value, Mapping)
    return block.model_copy(update={name: inner.model_validate(value) if is_block else value})
