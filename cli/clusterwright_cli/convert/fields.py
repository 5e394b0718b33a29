"""Reads a manifest's fields, and records which ones the conversion takes.

Every field that is never taken is reported as dropped. That includes an empty one, because in Cluster API a key's mere
presence can be a switch. Only a single value can be taken, so taking one field never hides another.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

from clusterwright_cli.errors import UsageError

Steps = tuple[str | int, ...]
_EMPTY_VALUES: tuple[object, ...] = (None, "", {}, [])
_TRUE, _FALSE = ("true", "yes", "on", "y"), ("false", "no", "off", "n", "")
_NOT_LISTED_IN_DETAIL = (("status",), ("metadata", "managedFields"), ("metadata", "ownerReferences"))


@dataclass(frozen=True)
class Fields:
    title: str  # the manifest's kind and name
    value: Any
    steps: Steps = ()
    # Maps a field's path to None if the field was taken, or to the reason why it was dropped.
    _outcomes: dict[Steps, str | None] = field(default_factory=dict)
    # Maps a field's path to the reasons why parts of its value were dropped.
    _partly_dropped: dict[Steps, list[str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return self.value not in _EMPTY_VALUES

    def __str__(self) -> str:
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.steps)
        return f"{self.title} {path[1:]}".strip()

    def at(self, *paths: str) -> Self:
        """Returns the first of these dotted paths that has a value, because fields move between API versions."""
        found = [self._descend(path.split(".")) for path in paths]
        return next(filter(None, found), found[0])

    def _descend(self, keys: list[str]) -> Self:
        if not keys:
            return self
        return self._child(keys[0], self._expect(dict, "a map").get(keys[0]) if self else None)._descend(keys[1:])

    def _child(self, step: str | int, value: object) -> Self:
        return replace(self, value=value, steps=(*self.steps, step))

    def each(self) -> list[Self]:
        return [self._child(index, item) for index, item in enumerate(self._expect(list, "a list") if self else ())]

    def entries(self) -> dict[str, Self]:
        pairs = self._expect(dict, "a map").items() if self else ()
        return {str(key): self._child(str(key), item) for key, item in pairs}

    def peek(self) -> str:
        """Returns the value as text, or an empty string if there is none, without marking the field as taken."""
        if self.value is None:
            return ""
        value = self._expect(str | bool, "a single value")
        return str(value).lower() if isinstance(value, bool) else str(value)

    def take(self) -> str:
        """Returns the value as text. A null is not taken, because it says nothing that could be converted."""
        if self.value is not None:
            self._outcomes.setdefault(self.steps, None)
        return self.peek()

    def take_number(self, default: int | None = None) -> int | None:
        if (text := self.take()) and not re.fullmatch("0|[1-9][0-9]{0,10}", text):
            raise self.refusal("must be a whole number, in digits with no leading zero")
        return int(text) if text else default

    @property
    def is_true(self) -> bool:
        """Kubernetes reads `yes` and `on` as true too."""
        if (word := self.peek().lower()) not in (*_TRUE, *_FALSE):
            raise self.refusal("must be true or false")
        return word in _TRUE

    def take_flag(self) -> bool:
        self.take()
        return self.is_true

    def take_if(self, *expected: str) -> None:
        """Marks the field as taken if it has one of the expected values, which match what Clusterwright does anyway."""
        if self.peek() in expected:
            self.take()

    def take_if_empty(self) -> None:
        """Marks the field as taken if it is an empty map, for the few in which that has a meaning."""
        if self.value == {}:
            self._outcomes.setdefault(self.steps, None)

    def drop(self, reason: str) -> None:
        self._outcomes[self.steps] = reason

    def drop_part(self, reason: str) -> None:
        self._partly_dropped.setdefault(self.steps, []).append(reason)

    @property
    def is_dropped(self) -> bool:
        return bool(self._outcomes.get(self.steps))

    def dropped(self) -> Iterator[str]:
        """Yields the path of each field that was not taken. Values are left out, because they may be secret."""
        yield from (f"{self} ({reason})" for reason in self._partly_dropped.get(self.steps, ()))
        if self._outcomes.get(self.steps, "") is None:
            return
        if reason := self._outcomes.get(self.steps):
            yield f"{self} ({reason})"
        elif self and isinstance(self.value, dict | list) and self.steps not in _NOT_LISTED_IN_DETAIL:
            for child in self.entries().values() if isinstance(self.value, dict) else self.each():
                yield from child.dropped()
        else:
            yield str(self) if self else f"{self} (given as {json.dumps(self.value)})"

    def refusal(self, message: str) -> UsageError:
        return UsageError(f"{self}: {message}.")

    def _expect(self, kind: Any, description: str) -> Any:
        if not isinstance(self.value, kind):
            raise self.refusal(f"must be {description}")
        return self.value
