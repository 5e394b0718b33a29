"""Runs independent listings at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

_T = TypeVar("_T")


def side_by_side(listings: Iterable[Callable[[], Iterable[_T]]]) -> list[_T]:
    """Calls each listing in a thread, and returns all of their items in the order of the listings."""
    context = copy_context()  # It holds the login, which a new thread would lack.
    with ThreadPoolExecutor(8) as pool:
        lists = pool.map(lambda listing: context.copy().run(lambda: list(listing())), listings)
        return [item for found in lists for item in found]
