"""Lets the sweep delete IBM objects. It says what blocks each delete, and limits how long a delete is tried."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from typing import NoReturn

from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import duration
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.errors import ForeignReply, IbmError, NoAnswer
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds import LISTED, confirmed

MOST_REFUSALS = 14
# IBM can hold an object for many minutes through interfaces that no call shows. Such a refusal is bounded by time.
IN_USE_SECONDS = 30 * 60
_IN_USE_STATUSES = (409, 412)
_IN_USE_WORDS = re.compile("in use|still attached|IP allocation|in progress|has transit gateway connections", re.I)
# Some kinds do not show that they are being deleted. After IBM accepts such a delete, we wait this long to try again.
UNSEEN_DELETE_SECONDS = 10 * 60


class Removal:
    def __init__(self, api: IbmApi, cluster_id: str, find: Callable[[], list[IbmObject]]) -> None:
        """`find` returns the objects that may be deleted, freshly read from IBM."""
        self._api, self._id, self._find = api, cluster_id, find
        self._targets: dict[str, IbmObject] = {}
        self._accepted: dict[str, float] = {}
        self._refusals: Counter[str] = Counter()
        self._in_use: dict[str, tuple[float, int]] = {}  # when IBM first said so, and how often it has since
        self._unanswered: set[str] = set()
        self._last_reason: dict[str, str] = {}

    def survey(self) -> list[CloudObject]:
        self._targets = {obj.key: obj for obj in self._find()}
        others: dict[str, IbmObject] = {}
        uses: dict[str, set[str]] = defaultdict(set)
        for holder, held in side_by_side(partial(self._holders, obj) for obj in self._targets.values()):
            uses[holder.key].add(held.key)
            if holder.key not in self._targets:
                others[holder.key] = holder
        for obj in self._targets.values():
            # An image with no CRN has no receipt. If only another copy of the state recorded it, this alone keeps it.
            if obj.kind == marks.MACHINE.name and (image := self._targets.get(obj.item.get("imageID", ""))):
                uses[obj.key] |= set() if image.crn else {image.key}
        present = side_by_side(partial(confirmed, self._api, obj) for obj in others.values())
        targets = [
            describe(obj, self._id, uses[key], leaving=self._is_silently_deleting(obj))
            for key, obj in self._targets.items()
        ]
        return targets + [self._outsider(obj, uses[obj.key]) for obj in present]

    def remove(self, target: CloudObject) -> None:
        obj = self._targets[target.key]
        if self._accepted.pop(obj.key, None):
            self._refuse(obj, f"IBM accepted the delete, but it is still there ({obj.status})")
        if self._refusals[obj.key] >= MOST_REFUSALS:
            raise Refused(f"{self._last_reason[obj.key]} ({MOST_REFUSALS} tries)", may_pass=False)
        since, times_in_use = self._in_use.get(obj.key, (time.monotonic(), 0))
        if time.monotonic() >= since + IN_USE_SECONDS:
            raise Refused(f"{self._last_reason[obj.key]} (for {duration(IN_USE_SECONDS)})", may_pass=False)
        try:
            LISTED[obj.kind](self._api).delete(obj, self._refusals[obj.key] + times_in_use)
        except IbmError as error:
            if not error.not_found:
                self._handle_refusal(obj, error)
        self._accepted[obj.key] = time.monotonic()
        self._api.memory.deleted.add(obj.key)

    def _handle_refusal(self, obj: IbmObject, error: IbmError) -> NoReturn:
        """Raises the error itself if it is not about this one object, and otherwise raises Refused."""
        if isinstance(error, NoAnswer):  # The delete may have taken effect, which the next survey will show.
            if error.is_final or obj.key in self._unanswered:
                raise error
            self._unanswered.add(obj.key)
        if error.status == 401 or (isinstance(error, ForeignReply) and not error.is_transient):
            raise error
        if error.status == 403:
            raise Refused(str(error), may_pass=False) from None
        if obj.phase is not Phase.PENDING and (error.status in _IN_USE_STATUSES or _IN_USE_WORDS.search(error.detail)):
            since, times = self._in_use.get(obj.key, (time.monotonic(), 0))
            self._in_use[obj.key], self._last_reason[obj.key] = (since, times + 1), error.cause
            raise Refused(error.cause, may_pass=True) from None
        self._refuse(obj, error.cause)

    def _refuse(self, obj: IbmObject, reason: str) -> NoReturn:
        self._refusals[obj.key] += obj.phase is not Phase.PENDING  # Not counted while IBM is still building it.
        self._last_reason[obj.key] = reason
        raise Refused(reason, may_pass=True)

    def _holders(self, obj: IbmObject) -> list[tuple[IbmObject, IbmObject]]:
        return [(holder, obj) for holder in LISTED[obj.kind](self._api).holders(obj)]

    def _is_silently_deleting(self, obj: IbmObject) -> bool:
        if LISTED[obj.kind].shows_deletion or obj.key not in self._accepted:
            return False
        return time.monotonic() < self._accepted[obj.key] + UNSEEN_DELETE_SECONDS

    def _outsider(self, obj: IbmObject, uses: set[str]) -> CloudObject:
        whose = f", of cluster {obj.mark.cluster_id}" if obj.mark else ""
        return CloudObject(
            obj.kind,
            obj.key,
            Owner.FOREIGN,
            uses=frozenset(uses),
            note=(obj.name or f"nameless, {obj.status}") + whose,
            leaving=obj.phase is Phase.LEAVING,
        )


def describe(obj: IbmObject, cluster_id: str, uses: set[str] | None = None, *, leaving: bool = False) -> CloudObject:
    """Describes an object that the cluster or one of its controllers made. It must not be given a foreign object."""
    plain = partial(
        CloudObject, obj.kind, obj.key, uses=frozenset(uses or ()), leaving=leaving or obj.phase is Phase.LEAVING
    )
    if not (mark := obj.mark) or mark.cluster_id != cluster_id:
        return plain(Owner.CONTROLLERS, note=f"made by a controller, {obj.name}")
    kind = marks.BY_NAME[obj.kind]
    is_machine = kind is marks.MACHINE
    return plain(
        Owner.OURS,
        slot=kind.slot(mark.label),
        layer=marks.LAYERS.index(kind.layer),
        cluster_name=mark.label if kind in marks.NAMED_AFTER_CLUSTER else "",
        is_machine=is_machine,
        # Without a CRN a machine has no receipt, so even a failed one may be in another copy of the state.
        booted=is_machine and obj.phase is not Phase.LEAVING and (obj.phase is not Phase.BROKEN or not obj.crn),
        adoptable=True,
        takes_receipt=kind.takes_receipt and bool(obj.crn),
    )
