"""The resource for every kind of IBM object. It creates or adopts one, waits until it is ready, and deletes it."""

import time
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import cast

from clusterwright.powervs.contract.objects import (
    KindInputs,
    KindOutputs,
    KindWork,
    ObjectInputs,
    ObjectOutputs,
    ObjectWork,
    RecordedObject,
)
from clusterwright.powervs.contract.workspace import DhcpServerDetails
from clusterwright.powervs.marks import read_mark
from clusterwright_provider.base.operation import Operation, performing
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import Call, HalfMade, Replacement, Resource
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.powervs import remedies
from clusterwright_provider.powervs.api import check_account, ibm_api
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.create_or_adopt import SETTLE_SECONDS, CreateOrAdopt, remove
from clusterwright_provider.powervs.forced import ForcedReplacements
from clusterwright_provider.powervs.ibm_object import Details, IbmObject, Phase
from clusterwright_provider.powervs.kinds import confirmed
from clusterwright_provider.powervs.kinds.base import AnyKind, Kind, SomeInputs

DELETE_SECONDS = 90 * 60  # the deadline of a delete outside a destroy. A destroy goes by teardown.timeout


class _NeverReady(Failure):
    """The object has failed or been deleted, so there is no point in waiting for it."""


class Lifecycle(Resource[KindInputs, KindOutputs, KindWork]):
    def __init__(self, kind: type[Kind[KindInputs, KindOutputs, KindWork]], run: Run) -> None:
        self.contract, self._kind_type, self._run = kind.contract, kind, run
        self._planned_replacements: set[str] = set()  # the URNs whose replacement a diff has asked for
        self._forced = ForcedReplacements()

    @property
    def _kind(self) -> Kind[KindInputs, KindOutputs, KindWork]:
        return self._kind_type(ibm_api())

    def identify(self, call: Call[KindWork], outputs: KindOutputs) -> str:
        return f"{outputs['place']}/{outputs['key']}"

    def check(self, call: Call[KindWork], olds: KindInputs | None, news: KindInputs) -> KindInputs:
        self._kind.check(news, call.work)
        if recorded := _common_work(call).get("recorded"):
            if not olds and not recorded["imported"]:
                self._review_if_forced(call)
            self._forced.note_checked(recorded)
        return news

    def _review_if_forced(self, call: Call[KindWork]) -> RecordedObject | None:
        """Call this when the engine treats a resource as new. Returns the old object if its replacement is forced.

        It is forced if the state has the resource, and neither a diff nor a roll has asked to replace it.
        """
        work = _common_work(call)
        recorded = work.get("recorded")
        if not recorded or call.urn in self._planned_replacements or work.get("replacing") == recorded["key"]:
            return None
        self._forced.review(self._kind, recorded)
        return recorded

    def replacement(self, call: Call[KindWork], olds: KindOutputs, news: KindInputs) -> Replacement | None:
        if replacement := self._replacement(call, olds, news):
            self._planned_replacements.add(call.urn)
        return replacement

    def _replacement(self, call: Call[KindWork], olds: KindOutputs, news: KindInputs) -> Replacement | None:
        obj = _from_state(self._kind, olds)
        if is_known(news.get("clusterId")) and news.get("clusterId", olds["clusterId"]) != olds["clusterId"]:
            raise Failure(f"{obj} belongs to cluster {olds['clusterId']}. Take it out of this state.")
        Copies(self._kind.api, olds["clusterId"]).note_recorded(obj)
        keys = ("place", *self._kind.fixed)
        changed = [key for key in keys if key in olds and key in news and olds.get(key) != news.get(key)]
        _refuse_a_moved_site(obj, olds, news, _common_work(call).get("borrowedNetwork", ""))
        if _common_work(call).get("replacing") == olds["key"]:
            changed = changed or ["settings"]
        if olds["ready"] and not self._kind.has_proved_useless(obj, call.work):
            return Replacement(changed) if changed else None
        # An object that never became ready is deleted first. Nothing uses it, and it may hold a range or a quota that
        # its replacement needs.
        current = self._current(obj)
        if changed or current is None or current.phase in (Phase.BROKEN, Phase.LEAVING):
            return Replacement(changed or ["ready"], delete_first=True)
        return None

    def diff(self, call: Call[KindWork], olds: KindOutputs, news: KindInputs) -> list[str]:
        changed = [key for key in self._kind.mutable if key in news and olds.get(key) != news.get(key)]
        return changed + self._missing_after_import(olds, news) + ([] if olds["ready"] else ["ready"])

    def _missing_after_import(self, olds: KindOutputs, news: KindInputs) -> list[str]:
        """Returns the inputs that an imported object lacks until its first update.

        They cannot be compared with the spec's, so the fingerprint in the object's name is compared instead.
        """
        missing = [key for key in self._kind.fixed if key in news and key not in olds]
        mark = read_mark(olds["name"])
        if missing and mark and is_known(news) and mark.fingerprint != self._kind.fingerprint(news):
            raise Failure(
                f"The imported {_from_state(self._kind, olds)} was made from other settings than the spec has. "
                "Change the spec back to what it was."
            )
        return missing

    def preview(self, call: Call[KindWork], olds: KindOutputs | None, news: KindInputs) -> Mapping[str, object]:
        if not olds:
            self._review_if_forced(call)
            for warning in self._kind.create_warnings(news, call.work):
                call.progress.warn(warning)
        return {**olds, **news} if olds and olds["ready"] else news

    def apply(self, call: Call[KindWork], olds: KindOutputs | None, news: KindInputs) -> KindOutputs:
        with nullcontext() if olds else self._kind.turn(news, call.progress):
            wait = Wait(call.progress, call.timeout or self._kind.create_seconds)
            obj = _from_state(self._kind, olds) if olds else self._create(call, news, wait)
        self._kind.api.memory.touched[obj.key] = obj
        Copies(self._kind.api, news["clusterId"]).note_recorded(obj)
        was_ready = olds is not None and olds["ready"]
        state: dict[str, object] = {**(olds or {}), **news, **self._outputs(obj, news, ready=was_ready), **obj.outputs}
        try:
            self._kind.update(obj, news)  # This runs after a create too, because an adopted object may differ.
            current = (self._current(obj) if was_ready else self._await_ready(obj, news, call.work, wait)) or obj
            self._kind.once_ready(current, news, call.work, call.progress)
            outputs = self._outputs(current, news, ready=True)
            return cast(KindOutputs, {**state, **outputs, **current.outputs, "failed": False})
        except Failure as failure:
            # Record the old values of the mutable inputs, so that the next `up` tries to change them again.
            unchanged = {key: olds.get(key) if olds else None for key in self._kind.mutable}
            raise HalfMade(str(failure), state | unchanged | {"failed": isinstance(failure, _NeverReady)}) from None

    def _create(self, call: Call[KindWork], news: KindInputs, wait: Wait) -> IbmObject:
        if recorded := self._review_if_forced(call):
            self._forced.await_peers(recorded, call.progress)
        creation = CreateOrAdopt(self._kind, news, call.work, wait)
        obj = creation.run()
        return replace(obj, name=obj.name or creation.name)

    def _await_ready(self, obj: IbmObject, inputs: KindInputs, work: KindWork, wait: Wait) -> IbmObject:
        visible_by = time.monotonic() + SETTLE_SECONDS
        while True:
            current = self._current(obj)
            if current and current.phase is Phase.READY:
                return current
            if current and current.phase is Phase.BROKEN:
                raise _NeverReady(
                    f"IBM reports that {obj} failed ({current.status}). It is recorded: "
                    "`pulumi up` deletes it and tries again, and `pulumi destroy` removes it."
                    + self._remedy_for(current, inputs, work)
                )
            if current is None and time.monotonic() >= visible_by:
                raise _NeverReady(f"{obj} was deleted before it got ready. Run `pulumi up` again to make a new one.")
            self._kind.api.memory.pace.pause(wait, f"{obj} ({current.status if current else 'not shown yet'})")

    def _remedy_for(self, failed: IbmObject, inputs: KindInputs, work: KindWork) -> str:
        if remedies.is_lack_of_capacity(failed.status):
            return f" {self._kind.capacity_remedy(inputs, work)}"
        return f" {remedies.QUOTA}" if remedies.is_quota(failed.status) else ""

    def _current(self, obj: IbmObject) -> IbmObject | None:
        return next((self._kind.inspect(current) for current in confirmed(self._kind.api, obj)), None)

    def _outputs(self, obj: IbmObject, inputs: ObjectInputs, *, ready: bool) -> ObjectOutputs:
        """Returns the outputs that every kind has."""
        return ObjectOutputs(
            clusterId=inputs["clusterId"],
            label=inputs["label"],
            place=inputs["place"],
            key=obj.key,
            name=obj.name,
            crn=obj.crn,
            account=self._kind.api.account,
            ready=ready,
        )

    def read(self, call: Call[KindWork], state: KindOutputs) -> KindOutputs | None:
        check_account(state["account"])
        obj = _from_state(self._kind, state)
        if current := self._current(obj):
            if state["ready"] and current.phase is Phase.BROKEN:
                call.progress.warn(f"IBM reports that {obj} failed ({current.status}). It is left as it is.")
            return cast(KindOutputs, {**state, **current.outputs})
        if left := self._kind.remains(obj):
            call.progress.warn(
                f"{obj} is gone, but its {left[0].kind} is not. It stays in the state, so that destroy removes that."
            )
            return state
        return None

    def import_(self, call: Call[KindWork], identifier: str) -> KindOutputs:
        place, _, key = identifier.rpartition("/")
        if not place:
            raise Failure(f"{identifier} does not say where it is. Give it as PLACE/ID, such as wdc06/WORKSPACE/ID.")
        if not (obj := self._kind.get(place, key)):
            raise Failure(f"There is no {self._kind.name} {key} in {place}.")
        if not (mark := obj.mark):
            raise Failure(f"No cluster made {obj}, so none may own it. Borrow it in the spec, by id or name.")
        if (obj := self._kind.inspect(obj)).phase is not Phase.READY:
            raise Failure(f"{obj} is not ready ({obj.status}). Start it or wait for it, then import it.")
        inputs = ObjectInputs(clusterId=mark.cluster_id, label=mark.label, place=place)
        return cast(KindOutputs, {**self._outputs(obj, inputs, ready=True), **obj.outputs})

    def delete(self, call: Call[KindWork], state: KindOutputs) -> None:
        cluster_id = state["clusterId"]
        deadline = time.monotonic() + call.timeout if call.timeout else self._run.deadline(cluster_id, DELETE_SECONDS)
        with performing(Operation(call.progress, deadline)):
            self._delete(call, state, deadline)

    def _delete(self, call: Call[KindWork], state: KindOutputs, deadline: float) -> None:
        obj, cluster_id = _from_state(self._kind, state), state["clusterId"]
        if not obj.mark or obj.mark.cluster_id != cluster_id:  # It is a borrowed connection, which we never delete.
            return
        check_account(state["account"])
        copies = Copies(self._kind.api, cluster_id)
        copies.note_recorded(obj)
        for copy in copies.of(obj):
            call.progress.warn(
                f"The foreign {copy.kind} {copy.key} in {copy.place} has a copy of this name. It is kept."
            )
        for warning in self._kind.delete_warnings(obj):
            call.progress.warn(warning)
        remedy = "Remove what is not the cluster's, then run the same command again."
        quietly = replace(call.progress, note=call.progress.status)  # The engine already says that it is deleting.
        remove(self._kind, cluster_id, [obj], quietly, deadline, remedy)


def _common_work(call: Call[KindWork]) -> ObjectWork:
    """Changes only the type, because mypy cannot type `get` on a type variable."""
    return call.work


def _from_state(kind: AnyKind, state: ObjectOutputs) -> IbmObject:
    network = cast(DhcpServerDetails, state).get("networkKey")
    outputs = Details(networkKey=network) if network else Details()
    return IbmObject(kind.name, state["place"], state["key"], state["name"], crn=state["crn"], outputs=outputs)


def _refuse_a_moved_site(obj: IbmObject, olds: SomeInputs, news: SomeInputs, borrowed_network: str) -> None:
    """Refuses to replace an object because a borrowed name has come to mean another resource group or network.

    That can happen when the site's resource is replaced, because it then forgets the ids that it had found.
    """
    borrowed = {"resourceGroupId": "powervs.resourceGroup"}
    borrowed |= {"networkId": "powervs.network"} if borrowed_network == news.get("networkId") else {}
    for key, field in borrowed.items():
        if key in olds and key in news and is_known(news[key]) and olds[key] != news[key]:
            raise Failure(
                f"{field} now means {news[key]}, but {obj} is in {olds[key]}, and is kept. "
                f"Give {olds[key]} its name back, then run `pulumi up --replace` on the PowerVsSite resource."
            )
