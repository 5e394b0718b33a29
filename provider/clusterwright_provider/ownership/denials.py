"""Lets a destroy go as far as is safe when the cloud denies a listing, so that the costly layers do not keep running.

Nothing is removed unless its owner and its users could be checked. The destroy always ends in an error, because the
denied listing may hide something of the cluster's.
"""

from collections.abc import Collection
from types import TracebackType
from typing import Self

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.objects import Cloud, CloudObject, Owner
from clusterwright_provider.ownership.strays import RecordedKeys, removable
from clusterwright_provider.ownership.sweep import Goal

NO_LAYER = -1


class PartlyListed(Failure):
    """The cloud denied some listings of a survey. A caller that needs them all treats this as any other failure."""

    denied = True

    def __init__(self, errors: Collection[str], listed: list[CloudObject], layer: int, unchecked: set[str]) -> None:
        """`layer` is the last one whose objects may be in use by something that was not listed, or else `NO_LAYER`.

        `unchecked` has the key of each listed object that may be in use in that way.
        """
        self.errors, self.listed, self.layer, self.unchecked = sorted(set(errors)), listed, layer, unchecked
        super().__init__("\n".join(self.errors))


class DespiteDenials:
    """The cloud as the guard at `position` sees it in a destroy.

    As a context manager, it raises Failure at the end unless the engine may go on to the next layer.
    """

    def __init__(self, cloud: Cloud, position: int) -> None:
        self._cloud, self._position = cloud, position
        self._partly: PartlyListed | None = None
        self._receipts_errors: list[str] = []

    def recorded_keys(self) -> RecordedKeys:
        try:
            return RecordedKeys(frozenset(), self._cloud.receipts.read())
        except Failure as failure:
            if not failure.denied:
                raise
            self._receipts_errors = [str(failure)]
            return RecordedKeys(frozenset(), frozenset(), receipts_unread=True)

    def survey(self) -> list[CloudObject]:
        self._partly = None
        try:
            return self._cloud.survey()
        except PartlyListed as partly:
            self._partly = partly
            return partly.listed

    def remove(self, target: CloudObject) -> list[str] | None:
        return self._cloud.remove(target)

    def narrow(self, goal: Goal) -> Goal:
        """Returns the part of the goal that the last survey has shown to be safe."""
        remove, blockers = goal.remove, goal.blockers
        if self._receipts_errors:
            unproven = "is kept, because the receipts that show whether it is a stray cannot be read"
            blockers = {item: unproven if item.owner is Owner.OURS else why for item, why in blockers.items()}
        if partly := self._partly:
            remove = removable([item for item in remove if item.key not in partly.unchecked], partly.listed)
            # An object can look foreign only because its owner was not listed, so such a survey blames nothing.
            blockers = {} if self._next_layer_is_unchecked else blockers
        return Goal(remove, blockers)

    @property
    def _next_layer_is_unchecked(self) -> bool:
        return self._partly is not None and self._partly.layer >= self._position - 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        errors = list(dict.fromkeys([*self._receipts_errors, *(self._partly.errors if self._partly else ())]))
        if errors and isinstance(error, Failure):
            raise Failure("\n".join([str(error), *(text for text in errors if text not in str(error))])) from None
        if errors and not error and (self._next_layer_is_unchecked or self._position == 0):
            raise Failure("\n".join(["The destroy has removed what it safely could without this listing:", *errors]))
