"""Fills a slot with exactly one object, by adopting what an earlier create left or by creating a new one."""

import time
from collections.abc import Collection
from typing import Any, Generic

from clusterwright.powervs import marks
from clusterwright.powervs.contract.objects import KindInputs, KindWork, ObjectWork
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait
from clusterwright_provider.ownership.objects import CloudObject, Owner
from clusterwright_provider.ownership.strays import outsiders_holding
from clusterwright_provider.ownership.sweep import Goal, sweep
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.errors import ForeignReply, IbmError, NoAnswer
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.base import AnyKind, Kind
from clusterwright_provider.powervs.receipts import receipted
from clusterwright_provider.powervs.removal import Removal, describe

MOST_CREATES = 3
SETTLE_SECONDS = 10  # how long we wait for listings to show what a failed create made
UNANSWERED_SECONDS = 225  # the same, after a create that got no answer. IBM's own client gives a create five minutes


class CreateOrAdopt(Generic[KindInputs, KindWork]):
    def __init__(self, kind: Kind[KindInputs, Any, KindWork], inputs: KindInputs, work: KindWork, wait: Wait) -> None:
        self._kind, self._inputs, self._work, self._wait = kind, inputs, work, wait
        self._place = inputs["place"]
        self._fingerprint = kind.fingerprint(inputs)
        self._copies = Copies(kind.api, inputs["clusterId"])
        self._copies.note_homes(kind.homes(self._place, inputs))
        common_work: ObjectWork = work
        recorded = marks.read_mark(common_work.get("recordedName", ""))
        # Objects of this generation or older are never adopted. They are being replaced, so the engine deletes them.
        self._replaced_generation = recorded.generation if recorded else -1
        self._newest_generation = self._replaced_generation
        self.name = ""  # the name given to the last create, whose reply may not repeat it

    def run(self) -> IbmObject:
        watch_until, failures = 0.0, list[IbmError]()
        while True:
            if awaited := self._kind.busy(self._place, self._inputs):
                self._kind.api.memory.pace.pause(self._wait, awaited)
                failures = [failure for failure in failures if not failure.is_conflict]
                continue
            if borrowed := self._kind.borrow(self._place, self._inputs, self._wait):
                return borrowed
            earlier = self._earlier()
            if adoptable := [obj for obj in earlier if self._is_adoptable(obj)]:
                self._wait.progress.note(
                    f"adopting {adoptable[0]}, which was made by a create that did not report success"
                )
                return adoptable[0]
            try:
                leftovers = self._leftovers(earlier)
            except NotYet as lag:
                self._wait.pause(str(lag))
                continue
            if leftovers and not watch_until:  # Other parts of the same object may be listed late.
                watch_until = time.monotonic() + SETTLE_SECONDS
            if time.monotonic() < watch_until:
                longest = max(1, (watch_until - time.monotonic()) / 20)
                cause = f" ({failures[-1].cause})" if failures else ""
                self._wait.pause(f"IBM to show what the last create left{cause}", longest)
                continue
            if leftovers:
                remedy = "A failed create left this. Remove the cause, then run `pulumi up` again."
                remove(
                    self._kind, self._inputs["clusterId"], leftovers, self._wait.progress, self._wait.deadline, remedy
                )
                self.name = ""
            if failures and (len(failures) >= MOST_CREATES or not _worth_retrying(failures[-1])):
                raise self._explained(failures[-1])
            self._wait.progress.stop_if_cancelled()
            # A retry reuses the name if IBM refuses duplicate names, so that it cannot make a second object. For other
            # kinds it takes a new name, because a second object with the same name would be taken for a foreign copy.
            if not (self.name and self._kind.names_are_unique):
                self.name = self._new_name()
            try:
                return self._kind.create(self._place, self.name, self._inputs, self._work, self._wait)
            except IbmError as error:
                failures.append(error)
                watch_until = time.monotonic()
                if isinstance(error, NoAnswer):
                    self._wait.progress.note(f"{error} Meanwhile, checking whether the create took effect.")
                    watch_until += UNANSWERED_SECONDS
                elif _worth_retrying(error):
                    self._wait.progress.note(f"{error.cause}; checking whether the create took effect")
                    watch_until += SETTLE_SECONDS

    def _explained(self, error: IbmError) -> Failure:
        if remedy := self._kind.refusal_remedy(error, self._inputs, self._work):
            return Failure(f"IBM refused to {error.cause.rstrip('.')}. {remedy}")
        return error

    def _earlier(self) -> list[IbmObject]:
        """Returns what earlier creates left in this slot, oldest first, if it is newer than the recorded object."""
        found = {
            (mark.generation, obj.key): obj
            for obj in self._kind.candidates(self._place)
            if (mark := obj.mark)
            and (mark.cluster_id, mark.label) == (self._inputs["clusterId"], self._inputs["label"])
        }
        self._newest_generation = max([self._newest_generation, *(generation for generation, _ in found)])
        newer = [found[order] for order in sorted(found) if order[0] > self._replaced_generation]
        return [current for obj in self._copies.without_copies(newer) for current in confirmed(self._kind.api, obj)]

    def _is_adoptable(self, obj: IbmObject) -> bool:
        same_inputs = obj.mark is not None and obj.mark.fingerprint == self._fingerprint
        return obj.kind == self._kind.name and same_inputs and obj.phase in (Phase.READY, Phase.PENDING)

    def _leftovers(self, earlier: list[IbmObject]) -> list[IbmObject]:
        """Returns the objects to delete before a create, or raises Failure if one of them may be in use.

        It raises NotYet until IBM can say whether they have receipts.

        We cannot create another object beside one that we keep, because a second founder would start a second cluster.
        """
        recorded = receipted(self._kind.api, earlier, insist=True)
        for obj in earlier:
            if obj.key in recorded or describe(obj, self._inputs["clusterId"]).booted:
                raise Failure(
                    f"An earlier run made {obj} ({obj.key}) from other settings, and it may be in use. "
                    "Change the spec back to adopt it, or delete it by hand. Then run `pulumi up` again."
                )
        return earlier

    def _new_name(self) -> str:
        self._newest_generation = max(self._newest_generation + 1, int(time.time()) - marks.GENERATION_EPOCH)
        cluster_id, label = self._inputs["clusterId"], self._inputs["label"]
        return str(marks.Mark(cluster_id, label, self._newest_generation, self._fingerprint))


def remove(
    kind: AnyKind, cluster_id: str, targets: Collection[IbmObject], progress: Progress, deadline: float, remedy: str
) -> None:
    """Deletes each target with its parts, and returns once IBM confirms that they are gone."""
    api = kind.api

    def remains() -> list[IbmObject]:
        return list({part.key: part for obj in targets for part in LISTED[obj.kind](api).remains(obj)}.values())

    def goal(listed: list[CloudObject]) -> Goal:
        ours = [item for item in listed if item.owner is not Owner.FOREIGN]
        return Goal(ours, outsiders_holding(ours, ours, listed))

    sweep(Removal(api, cluster_id, remains), goal, progress, deadline, remedy=remedy)


def _worth_retrying(error: IbmError) -> bool:
    """A reply that is not IBM's counts too, because it does not say whether the create took effect."""
    if isinstance(error, NoAnswer):  # IBM may still be working on the create.
        return False
    unclear = error.is_transient or isinstance(error, ForeignReply)
    return unclear or error.is_conflict or "already exists" in error.detail
