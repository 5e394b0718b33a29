"""Collects the listings that AWS denies during one survey, so that the others can still be used."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from clusterwright.aws import marks
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.denials import NO_LAYER, PartlyListed
from clusterwright_provider.ownership.objects import CloudObject, Owner

_T = TypeVar("_T")
CLASSIC_BALANCER, VOLUME = "classic-balancer", "volume"
# What controllers make is in no layer. Only machines use these kinds, and the other kinds are like the network's.
_USED_BY_MACHINES_ONLY = (marks.BALANCER.name, CLASSIC_BALANCER, VOLUME)


class Denials:
    def __init__(self) -> None:
        self._layers: list[tuple[str, int]] = []  # each error, with the last layer that its listing has a bearing on

    def __bool__(self) -> bool:
        return bool(self._layers)

    def tolerate(self, listing: Callable[[], Iterable[_T]], layer: str | None) -> Callable[[], list[_T]]:
        """Returns a listing that gives nothing if it is denied.

        `layer` is the last one that must not be deleted without this listing, or None if every layer may be.
        """

        def attempt() -> list[_T]:
            try:
                return list(listing())
            except Failure as failure:
                if not failure.denied:
                    raise
                self._layers.append((str(failure), marks.LAYERS.index(layer) if layer else NO_LAYER))
                return []

        return attempt

    def complete(self, listed: list[CloudObject]) -> list[CloudObject]:
        """Returns `listed`, or raises PartlyListed if any listing was denied."""
        if not self:
            return listed
        last = max(layer for _, layer in self._layers)
        unchecked = {item.key for item in listed if _layer_of(item) <= last}
        raise PartlyListed([error for error, _ in self._layers], listed, last, unchecked)


def _layer_of(item: CloudObject) -> int:
    if item.owner is Owner.OURS:
        return item.layer
    return marks.LAYERS.index("edge" if item.kind in _USED_BY_MACHINES_ONLY else "network")
