"""Look, create, adopt: ends with one object for a slot, whatever earlier attempts left."""

import time
from collections.abc import Collection

from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Failure, Progress, Wait
from clusterwright_provider.ownership.objects import CloudObject, Owner
from clusterwright_provider.ownership.strays import outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep
from clusterwright_provider.powervs.api import ForeignReply, IbmError
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Phase
from clusterwright_provider.powervs.receipts import receipted
from clusterwright_provider.powervs.removal import Removal, describe

MOST_CREATES = 3
SETTLE_SECONDS = 10  # how long listings are given to show what a failed create made


class CreateOrAdopt:
    def __init__(self, kind: Kind, inputs: Inputs, wait: Wait) -> None:
        self._kind, self._inputs, self._wait, self._place = kind, inputs, wait, inputs["place"]
        self._fingerprint = kind.fingerprint(inputs)
        self._copies = Copies(kind.api, inputs["clusterId"])
        self._copies.note_homes(kind.homes(self._place, inputs))
        recorded = marks.read_mark(inputs["recordedName"])
        # Up to here an object is the one that this replaces, or older, and the engine is about to delete it.
        self._replaced = recorded.generation if recorded else -1
        self._newest = self._replaced
        self.name = ""  # that of the last create, whose reply may lack it

    def run(self) -> IbmObject:
        watch_until, failures = 0.0, list[IbmError]()
        while True:
            if awaited := self._kind.busy(self._place, self._inputs):
                self._wait.pause(awaited)
                failures = [failure for failure in failures if not failure.is_conflict]
                continue
            if borrowed := self._kind.borrow(self._place, self._inputs, self._wait):
                return borrowed
            earlier = self._earlier()
            if whole := [seen for seen in earlier if self._is_whole(seen)]:
                self._wait.progress.note(f"adopting {whole[0]}, whose create did not answer with success")
                return whole[0]
            debris = self._debris(earlier)
            if debris and not watch_until:  # the rest of it may be listed late
                watch_until = time.monotonic() + SETTLE_SECONDS
            if time.monotonic() < watch_until:
                self._wait.pause("IBM to show what the last create left", longest=1)
                continue
            if debris:
                remedy = "A failed create left this. Remove the cause, then run `pulumi up` again."
                remove(self._kind, self._inputs["clusterId"], debris, self._wait.progress, self._wait.deadline, remedy)
                self.name = ""
            if failures and (len(failures) >= MOST_CREATES or not _may_pass(failures[-1])):
                raise failures[-1]
            self._wait.progress.stop_if_cancelled()
            # A repeat keeps its name where IBM then refuses a duplicate. Elsewhere a duplicate would pass for a copy.
            if not (self.name and self._kind.names_are_unique):
                self.name = self._new_name()
            try:
                return self._kind.create(self._place, self.name, self._inputs, self._wait)
            except IbmError as error:
                failures.append(error)
                if _may_pass(error):
                    self._wait.progress.note(f"{error.cause}; looking for what that left")
                watch_until = time.monotonic() + (SETTLE_SECONDS if _may_pass(error) else 0)

    def _earlier(self) -> list[IbmObject]:
        """What creates for this slot have left since the recorded one, oldest first."""
        found = {
            (mark.generation, seen.key): seen
            for seen in self._kind.candidates(self._place)
            if (mark := seen.mark)
            and (mark.cluster_id, mark.label) == (self._inputs["clusterId"], self._inputs["label"])
        }
        self._newest = max([self._newest, *(generation for generation, _ in found)])
        newer = self._copies.left_out([found[order] for order in sorted(found) if order[0] > self._replaced])
        return [current for seen in newer for current in confirmed(self._kind.api, seen)]

    def _is_whole(self, seen: IbmObject) -> bool:
        made_alike = seen.mark is not None and seen.mark.fingerprint == self._fingerprint
        return seen.kind == self._kind.name and made_alike and seen.phase in (Phase.READY, Phase.PENDING)

    def _debris(self, earlier: list[IbmObject]) -> list[IbmObject]:
        """What must be kept also keeps its slot: a second founder would start a second cluster."""
        recorded = receipted(self._kind.api, earlier)
        for seen in earlier:
            if seen.key in recorded or describe(seen, self._inputs["clusterId"]).booted:
                raise Failure(
                    f"An earlier run made {seen} ({seen.key}) from other settings, and it may be in use. "
                    "Change the spec back to adopt it, or delete it by hand. Then run `pulumi up` again."
                )
        return earlier

    def _new_name(self) -> str:
        self._newest = max(self._newest + 1, int(time.time()) - marks.GENERATION_EPOCH)
        return str(marks.Mark(self._inputs["clusterId"], self._inputs["label"], self._newest, self._fingerprint))


def remove(
    kind: Kind, cluster_id: str, targets: Collection[IbmObject], progress: Progress, deadline: float, remedy: str
) -> None:
    """Deletes each with its parts, and returns once IBM confirms that they are gone."""
    api = kind.api

    def remains() -> list[IbmObject]:
        return list({part.key: part for seen in targets for part in LISTED[seen.kind](api).remains(seen)}.values())

    def goal(listed: list[CloudObject]) -> Goal:
        ours = [item for item in listed if item.owner is not Owner.FOREIGN]
        return Goal(ours, outsiders_holding(ours, ours, listed))

    sweep(Removal(api, cluster_id, remains), goal, progress, deadline, remedy=remedy)


def _may_pass(error: IbmError) -> bool:
    """A reply that is not IBM's does not say whether the create took effect."""
    unclear = error.is_transient or isinstance(error, ForeignReply)
    return unclear or error.is_conflict or "already exists" in error.words
