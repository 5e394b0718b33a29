"""Puts a machine in its placement group. IBM adds none while a member is being built, so machines take turns."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from clusterwright.powervs.contract.workspace import MachineInputs
from clusterwright.powervs.marks import read_mark
from clusterwright_provider.base.progress import Failure, Progress, Wait
from clusterwright_provider.powervs.api import IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.base import Listed
from clusterwright_provider.powervs.memory import Turns

_SHOWN_WITHIN_SECONDS = 10  # IBM may answer "not found" for a machine that it has just accepted.
_GROUP, _MEMBERS = "~/placement-groups/{}", "~/placement-groups/{}/members"


class Placement:
    """Where one machine's inputs want it."""

    def __init__(self, machines: Listed, inputs: MachineInputs, build_seconds: float) -> None:
        self._machines, self._api, self._build_seconds = machines, machines.api, build_seconds
        self._place, self._group = inputs["place"], inputs.get("placementGroupId", "")
        self._cluster_id, self._label = inputs["clusterId"], inputs["label"]
        self._turns = self._api.memory.turns.setdefault(self._group, Turns())

    def note_created(self, machine: IbmObject) -> None:
        self._turns.created[machine.key] = machine, time.monotonic() + _SHOWN_WITHIN_SECONDS

    @contextmanager
    def turn(self, progress: Progress) -> Iterator[None]:
        """Waits until the group can take this machine, and keeps the run's other machines out meanwhile.

        Each member gets a deadline of its own. So a long queue does not time out, but one stuck member ends it.
        """
        waits: dict[str, Wait] = {}
        while True:
            awaited = "the create of another machine in its placement group"
            if self._turns.lock.acquire(blocking=False):
                try:
                    if not (member := self._unsettled_member()):
                        yield
                        return
                finally:
                    self._turns.lock.release()
                awaited = f"{member} ({member.status}), as a placement group takes one machine at a time"
                waits = {awaited: waits[awaited]} if awaited in waits else {}
            self._api.memory.pace.pause(waits.setdefault(awaited, Wait(progress, self._build_seconds)), awaited)

    def _unsettled_member(self) -> IbmObject | None:
        """Returns a member that is being built, or that is being deleted and so may be about to free a host."""
        for key in sorted({*self._members(), *self._turns.created}):
            if not (member := self._machines.get(self._place, key)):
                created, shown_by = self._turns.created.get(key, (None, 0))
                if created and time.monotonic() < shown_by:
                    return replace(created, status="not shown yet")
                continue
            # What an earlier create left in this machine's own slot is adopted, and must not be waited for.
            is_own = member.mark and (member.mark.cluster_id, member.mark.label) == (self._cluster_id, self._label)
            # An older member that is merely stopped must not keep its own replacement waiting.
            builds = member.status == "BUILD" or (member.phase is Phase.PENDING and key in self._turns.created)
            if member.phase is Phase.LEAVING or (builds and not is_own):
                return member
        return None

    def _members(self) -> list[str]:
        if (group := unless_gone(lambda: self._api.power("GET", self._place, _GROUP, self._group))) is None:
            raise Failure(f"Its placement group {self._group} is gone. Run `pulumi up --refresh` to make a new one.")
        return list(group["members"])

    def move(self, machine: IbmObject, progress: Progress, remedy: str) -> None:
        """Moves a machine that exists, as when its group was deleted and made again. It stays on its host."""
        if self._group and (machine.key in self._turns.created or machine.key in self._members()):
            return
        body = {"id": machine.key}
        for group in self._api.power("GET", self._place, "~/placement-groups")["placementGroups"]:
            mark = read_mark(group["name"])
            if machine.key in group["members"] and mark and mark.cluster_id == self._cluster_id:
                self._api.power("DELETE", self._place, _MEMBERS, group["id"], body=body)
        if not self._group:
            return
        with self.turn(progress):
            try:
                self._api.power("POST", self._place, _MEMBERS, self._group, body=body)
            except IbmError as error:
                if not error.is_conflict:
                    raise
                raise Failure(
                    f"IBM refused to {error.cause.rstrip('.')}. The {machine} may share its host with a member of "
                    f"the placement group, or be in another group. {remedy}"
                ) from None
