"""Runs independent listings at once."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")


def side_by_side(listings: Iterable[Callable[[], Iterable[_T]]]) -> list[_T]:
    """Calls each listing in a thread, and returns all of their items in the order of the listings."""
    with ThreadPoolExecutor(8) as pool:
        return [item for found in pool.map(lambda listing: list(listing()), listings) for item in found]
