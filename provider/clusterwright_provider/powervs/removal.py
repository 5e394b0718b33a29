"""Presents IBM objects to the sweep: what holds each one, and a delete whose retries are bounded."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial

from clusterwright.layout import powervs_marks as marks
from clusterwright_provider.cloud import CloudObject, Refused, Standing
from clusterwright_provider.parallel import side_by_side
from clusterwright_provider.powervs.api import ForeignReply, IbmApi, IbmError
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.base import Phase, Seen

MOST_REFUSALS = 14
UNSEEN_DELETE_SECONDS = 10 * 60  # how long an accepted delete is trusted, for a kind that does not show it
_DENIED = (401, 403)


class Removal:
    def __init__(self, api: IbmApi, cluster_id: str, find: Callable[[], list[Seen]]) -> None:
        """`find` gives what may be deleted, as it is now."""
        self._api, self._id, self._find = api, cluster_id, find
        self._seen: dict[str, Seen] = {}
        self._accepted: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._last_words: dict[str, str] = {}

    def survey(self) -> list[CloudObject]:
        self._seen = {seen.key: seen for seen in self._find()}
        others: dict[str, Seen] = {}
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

    def _refuse(self, seen: Seen, words: str) -> None:
        self._refusals[seen.key] += seen.phase is not Phase.PENDING  # IBM is still working on it
        self._last_words[seen.key] = words
        raise Refused(words, may_pass=True)

    def _holders(self, seen: Seen) -> list[tuple[Seen, Seen]]:
        return [(holder, seen) for holder in LISTED[seen.kind](self._api).holders(seen)]

    def _goes_unseen(self, seen: Seen) -> bool:
        if LISTED[seen.kind].shows_deletion or seen.key not in self._accepted:
            return False
        return time.monotonic() < self._accepted[seen.key] + UNSEEN_DELETE_SECONDS

    def _outsider(self, seen: Seen, uses: set[str]) -> CloudObject:
        whose = f", of cluster {seen.mark.cluster_id}" if seen.mark else ""
        return CloudObject(
            seen.kind,
            seen.key,
            Standing.FOREIGN,
            uses=frozenset(uses),
            owner=(seen.name or f"nameless, {seen.words}") + whose,
            leaving=seen.phase is Phase.LEAVING,
        )


def describe(seen: Seen, cluster_id: str, uses: set[str] | None = None, *, leaving: bool = False) -> CloudObject:
    """For what is the cluster's own, or else its controllers'."""
    plain = partial(
        CloudObject, seen.kind, seen.key, uses=frozenset(uses or ()), leaving=leaving or seen.phase is Phase.LEAVING
    )
    if not (mark := seen.mark) or mark.cluster_id != cluster_id:
        return plain(Standing.CONTROLLERS, owner=f"made by a controller, {seen.name}")
    kind = marks.BY_NAME[seen.kind]
    is_machine = kind is marks.MACHINE
    return plain(
        Standing.OURS,
        slot=kind.slot(mark.label),
        layer=marks.LAYERS.index(kind.layer),
        cluster_name=mark.label if kind in marks.NAMED_AFTER_CLUSTER else "",
        is_machine=is_machine,
        booted=is_machine and seen.phase in (Phase.READY, Phase.PENDING),
        adoptable=True,
        takes_receipt=kind.takes_receipt,
    )
