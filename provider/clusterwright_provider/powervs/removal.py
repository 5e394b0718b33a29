"""Presents IBM objects to the sweep: what holds each one, and a delete whose retries are bounded."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused
from clusterwright_provider.powervs.api import ForeignReply, IbmApi, IbmError
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.base import IbmObject, Phase

MOST_REFUSALS = 14
UNSEEN_DELETE_SECONDS = 10 * 60  # how long an accepted delete is trusted, for a kind that does not show it
_DENIED = (401, 403)


class Removal:
    def __init__(self, api: IbmApi, cluster_id: str, find: Callable[[], list[IbmObject]]) -> None:
        """`find` gives what may be deleted, as it is now."""
        self._api, self._id, self._find = api, cluster_id, find
        self._seen: dict[str, IbmObject] = {}
        self._accepted: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._last_words: dict[str, str] = {}

    def survey(self) -> list[CloudObject]:
        self._seen = {seen.key: seen for seen in self._find()}
        others: dict[str, IbmObject] = {}
        uses: dict[str, set[str]] = defaultdict(set)
        for holder, held in side_by_side(partial(self._holders, seen) for seen in self._seen.values()):
            uses[holder.key].add(held.key)
            if holder.key not in self._seen:
                others[holder.key] = holder
        present = side_by_side(partial(confirmed, self._api, seen) for seen in others.values())
        return [
            *(describe(seen, self._id, uses[key], leaving=self._goes_unseen(seen)) for key, seen in self._seen.items()),
            *(self._outsider(seen, uses[seen.key]) for seen in present),
        ]

    def remove(self, target: CloudObject) -> None:
        seen = self._seen[target.key]
        if self._accepted.pop(seen.key, None):
            self._refuse(seen, f"IBM accepted the delete, but it is still there ({seen.words})")
        if self._refusals[seen.key] >= MOST_REFUSALS:
            raise Refused(f"{self._last_words[seen.key]} ({MOST_REFUSALS} tries)", may_pass=False)
        try:
            LISTED[seen.kind](self._api).delete(seen, self._refusals[seen.key])
        except IbmError as error:
            if error.status in _DENIED:
                raise Refused(error.cause, may_pass=False) from None
            if isinstance(error, ForeignReply) and not error.is_transient:
                raise
            if not error.not_found:
                self._refuse(seen, error.cause)
        self._accepted[seen.key] = time.monotonic()

    def _refuse(self, seen: IbmObject, words: str) -> None:
        self._refusals[seen.key] += seen.phase is not Phase.PENDING  # IBM is still working on it
        self._last_words[seen.key] = words
        raise Refused(words, may_pass=True)

    def _holders(self, seen: IbmObject) -> list[tuple[IbmObject, IbmObject]]:
        return [(holder, seen) for holder in LISTED[seen.kind](self._api).holders(seen)]

    def _goes_unseen(self, seen: IbmObject) -> bool:
        if LISTED[seen.kind].shows_deletion or seen.key not in self._accepted:
            return False
        return time.monotonic() < self._accepted[seen.key] + UNSEEN_DELETE_SECONDS

    def _outsider(self, seen: IbmObject, uses: set[str]) -> CloudObject:
        whose = f", of cluster {seen.mark.cluster_id}" if seen.mark else ""
        return CloudObject(
            seen.kind,
            seen.key,
            Owner.FOREIGN,
            uses=frozenset(uses),
            note=(seen.name or f"nameless, {seen.words}") + whose,
            leaving=seen.phase is Phase.LEAVING,
        )


def describe(seen: IbmObject, cluster_id: str, uses: set[str] | None = None, *, leaving: bool = False) -> CloudObject:
    """For what is the cluster's own, or else its controllers'."""
    plain = partial(
        CloudObject, seen.kind, seen.key, uses=frozenset(uses or ()), leaving=leaving or seen.phase is Phase.LEAVING
    )
    if not (mark := seen.mark) or mark.cluster_id != cluster_id:
        return plain(Owner.CONTROLLERS, note=f"made by a controller, {seen.name}")
    kind = marks.BY_NAME[seen.kind]
    is_machine = kind is marks.MACHINE
    return plain(
        Owner.OURS,
        slot=kind.slot(mark.label),
        layer=marks.LAYERS.index(kind.layer),
        cluster_name=mark.label if kind in marks.NAMED_AFTER_CLUSTER else "",
        is_machine=is_machine,
        booted=is_machine and seen.phase in (Phase.READY, Phase.PENDING),
        adoptable=True,
        takes_receipt=kind.takes_receipt,
    )
