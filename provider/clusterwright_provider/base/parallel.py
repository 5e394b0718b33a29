"""Runs independent listings at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

_T = TypeVar("_T")


def side_by_side(listings: Iterable[Callable[[], Iterable[_T]]]) -> list[_T]:
    """Calls each listing in a thread, and returns all of their items in the order of the listings."""
    context = copy_context()

    def listed(listing: Callable[[], Iterable[_T]]) -> list[_T]:
        return context.copy().run(lambda: list(listing()))

    with ThreadPoolExecutor(8) as pool:
        return [item for found in pool.map(listed, listings) for item in found]
