"""How a mistake in the user's input is reported."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Final

from clusterwright.spec.invisible import made_visible, with_invisible_named

NO_VALUE: Final = object()
_LONGEST_VALUE = 80
MOST_SHOWN = 200


@dataclass(frozen=True)
class Problem:
    """One mistake. The message gives the cause and the remedy."""

    field: str
    message: str
    value: object = NO_VALUE

    @property
    def shown_value(self) -> str | None:
        if self.value is NO_VALUE:
            return None
        text = made_visible(json.dumps(self.value, default=str, ensure_ascii=False, skipkeys=True))
        return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"

    def __str__(self) -> str:
        value = self.shown_value
        return f"{self.field}{'' if value is None else f' = {value}'}: {self.message}"


class SpecError(ValueError):
    """Every mistake that was found, at once."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple({str(problem): problem for problem in map(_with_nothing_hidden, problems)}.values())
        count = len(self.problems)
        heading = f"{count} problem{'' if count == 1 else 's'} in the cluster spec:"
        rest = [f"  … and {count - MOST_SHOWN} more"] if count > MOST_SHOWN else []
        super().__init__("\n".join([heading, *(f"  - {problem}" for problem in self.problems[:MOST_SHOWN]), *rest]))


def _with_nothing_hidden(problem: Problem) -> Problem:
    text = problem.field + (problem.value if isinstance(problem.value, str) else "")
    if text.isprintable():
        return problem
    return replace(problem, field=made_visible(problem.field), message=with_invisible_named(problem.message, text))
