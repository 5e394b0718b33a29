"""Keeps the summary short, however many machines it is about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from clusterwright.layout.names import listed
from clusterwright.spec.groups import CONTROL_PLANE

_MOST_NAMED, _MOST_LINES, _SHORTEST_RUN = 12, 12, 4


def machine_list(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    """Writes names with consecutive numbers as `general-0 to general-199`."""
    runs = list(_runs(sorted(set(names), key=_stem_and_number)))
    shown = [f"{run[0]} to {run[-1]}" if len(run) > 1 else run[0] for run in runs[:most]]
    more = sum(map(len, runs[most:]))
    return ", ".join(shown) + (f" and {more} more" if more else "")


def every_machine(names: Sequence[str]) -> str:
    """What is lost is never only counted."""
    return machine_list(names, len(names))


def at_most_a_dozen(lines: Sequence[str], what: str) -> list[str]:
    more = len(lines) - _MOST_LINES
    return [*lines[:_MOST_LINES], f"And {more} more {what}."] if more > 1 else list(lines)


def in_order(groups: Iterable[str]) -> list[str]:
    """The engine does not keep the order in which the stack file has its keys, so the summary does not go by it."""
    return sorted(groups, key=lambda group: (group != CONTROL_PLANE, group))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def in_words(items: Sequence[str]) -> str:
    return listed(list(items), _MOST_NAMED)


def _stem_and_number(name: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.*?)([0-9]+)", name)
    return (found[1], int(found[2])) if found else (name, -2)


def _runs(names: Sequence[str]) -> Iterator[list[str]]:
    def run_of(entry: tuple[int, str]) -> tuple[str, int]:
        stem, number = _stem_and_number(entry[1])
        return stem, number - entry[0]

    for _, entries in groupby(enumerate(names), run_of):
        run = [name for _, name in entries]
        yield from [run] if len(run) >= _SHORTEST_RUN else ([name] for name in run)
