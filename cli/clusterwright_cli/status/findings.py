"""What a check has found."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Problem:
    what: str
    remedy: str


@dataclass(frozen=True)
class Check:
    name: str
    summary: str  # a few words
    problems: Sequence[Problem] = ()
    was_made: bool = True

    @classmethod
    def skipped(cls, name: str, why: str) -> Self:
        """If the cause is a fault, another check reports it."""
        return cls(name, why, was_made=False)

    @property
    def result(self) -> str:
        return "failed" if self.problems else "ok" if self.was_made else "skipped"


def count(good: int, total: int, words: str) -> str:
    return f"{good} of {total} {words}"
