"""The one lifecycle of every IBM resource: look, create, adopt, wait, delete, confirm."""

import time
from dataclasses import replace
from functools import cached_property

from clusterwright.powervs.marks import read_mark
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import Call, HalfMade, Replacement, Resource, Values
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import check_account
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_provider.powervs.cloud import sightings
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.create_or_adopt import SETTLE_SECONDS, CreateOrAdopt, remove
from clusterwright_provider.powervs.forced import ForcedReplacements, Recorded
from clusterwright_provider.powervs.kinds import confirmed
from clusterwright_provider.powervs.kinds.base import IbmObject, Kind, Phase

DELETE_SECONDS = 90 * 60  # outside a destroy, which has teardown.timeout
# What the program tells the plugin about this run. None of it is stored.
_NOTES = ("recordedName", "recorded", "replacing", "borrowedNetwork")


class _Failed(Failure):
    """It will never get ready."""


class Lifecycle(Resource):
    def __init__(self, kind: type[Kind], run: Run) -> None:
        self._kind_type, self._run = kind, run
        self._transient: dict[str, Values] = {}  # by URN, from Check to the Create of the same run
        self._due: set[str] = set()  # the URNs whose replacement a diff has asked for
        self._forced = ForcedReplacements()

    @cached_property
    def _kind(self) -> Kind:
        return self._kind_type(ibm_api())

    def identify(self, call: Call, outputs: Values) -> str:
        return f"{outputs['place']}/{outputs['key']}"

    def check(self, call: Call, olds: Values, news: Values) -> Values:
        self._kind.check(news)
        self._transient[call.urn] = notes = {key: news.pop(key, "") for key in (*_NOTES, *self._kind.transient)}
        if notes["recorded"]:
            recorded = Recorded.of(notes["recorded"])
            if not olds and not recorded.imported:
                self._review_if_forced(call)
            self._forced.note_checked(recorded)
        return news

    def _review_if_forced(self, call: Call) -> Recorded | None:
        """For a resource that the engine treats as new. If state has it, and nothing in it changed, it is forced."""
        notes = self._transient.get(call.urn, {})
        if not notes.get("recorded") or call.urn in self._due or notes["replacing"] == notes["recorded"]["key"]:
            return None
        self._forced.review(self._kind, recorded := Recorded.of(notes["recorded"]))
        return recorded

    def replacement(self, call: Call, olds: Values, news: Values) -> Replacement | None:
        if replacement := self._replacement(call, olds, news):
            self._due.add(call.urn)
        return replacement

    def _replacement(self, call: Call, olds: Values, news: Values) -> Replacement | None:
        if is_known(news.get("clusterId")) and news.get("clusterId", olds["clusterId"]) != olds["clusterId"]:
            raise Failure(f"{_recorded(self._kind, olds)} is cluster {olds['clusterId']}'s. Take it out of this state.")
        Copies(self._kind.api, olds["clusterId"]).note_recorded(_recorded(self._kind, olds))
        keys = ("place", *self._kind.fixed)
        changed = [key for key in keys if key in olds and key in news and olds[key] != news[key]]
        notes = self._transient.get(call.urn, {})
        self._refuse_a_moved_site(olds, news, notes.get("borrowedNetwork", ""))
        if notes.get("replacing") == olds["key"]:
            changed = changed or ["settings"]
        if olds["ready"]:
            return Replacement(changed) if changed else None
        # Nothing uses what never got ready, and it may hold a range or a quota that the new one needs.
        current = self._current(_recorded(self._kind, olds))
        if changed or current is None or current.phase in (Phase.BROKEN, Phase.LEAVING):
            return Replacement(changed or ["ready"], delete_first=True)
        return None

    def _refuse_a_moved_site(self, olds: Values, news: Values, borrowed_network: str) -> None:
        """A replaced site forgets which ids it had found, and a name may have passed to something else since."""
        borrowed = {"resourceGroupId": "powervs.resourceGroup"}
        borrowed |= {"networkId": "powervs.network"} if borrowed_network == news.get("networkId") else {}
        for key, field in borrowed.items():
            if key in olds and key in news and is_known(news[key]) and olds[key] != news[key]:
                raise Failure(
                    f"{field} now means {news[key]}, but {_recorded(self._kind, olds)} is in {olds[key]}, and is kept. "
                    "Give that one its name back, then run `pulumi up --replace` on the PowerVsSite resource."
                )

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        changed = [key for key in self._kind.mutable if key in news and olds.get(key) != news[key]]
        return changed + self._imported_inputs(olds, news) + ([] if olds["ready"] else ["ready"])

    def _imported_inputs(self, olds: Values, news: Values) -> list[str]:
        """What was imported has none until its first update, but its name says what it was made from."""
        missing = [key for key in self._kind.fixed if key in news and key not in olds]
        mark = read_mark(olds["name"])
        if missing and mark and is_known(news) and mark.fingerprint != self._kind.fingerprint(news):
            raise Failure(
                f"The imported {_recorded(self._kind, olds)} was made from other settings than the spec has. "
                "Change the spec back to what it was."
            )
        return missing

    def preview(self, call: Call, olds: Values, news: Values) -> Values:
        if not olds:
            self._review_if_forced(call)
        return olds | news if olds.get("ready") else news

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        wait = Wait(call.progress, call.timeout or self._kind.create_seconds)
        if olds:
            seen = _recorded(self._kind, olds)
        else:
            if recorded := self._review_if_forced(call):
                self._forced.await_peers(recorded, call.progress)
            making = CreateOrAdopt(self._kind, news | self._transient[call.urn], wait)
            seen = making.run()
            seen = replace(seen, name=seen.name or making.name)
        sightings[seen.key] = seen
        Copies(self._kind.api, news["clusterId"]).note_recorded(seen)
        state = {"ready": False} | olds | news | self._state_of(seen)
        try:
            self._kind.update(seen, news)  # an adopted one may differ too
            current = self._current(seen) if state["ready"] else self._await(seen, wait)
            return state | self._state_of(current or seen) | {"ready": True, "failed": False}
        except Failure as failure:
            untouched = {key: olds.get(key) for key in self._kind.mutable}  # so that the next `up` tries again
            raise HalfMade(str(failure), state | untouched | {"failed": isinstance(failure, _Failed)}) from None

    def _await(self, seen: IbmObject, wait: Wait) -> IbmObject:
        visible_by = time.monotonic() + SETTLE_SECONDS
        while True:
            current = self._current(seen)
            if current and current.phase is Phase.READY:
                return current
            if current and current.phase is Phase.BROKEN:
                raise _Failed(
                    f"IBM reports that {seen} failed ({current.words}). It is recorded: "
                    "`pulumi up` deletes it and tries again, and `pulumi destroy` removes it."
                )
            if current is None and time.monotonic() >= visible_by:
                raise _Failed(f"{seen} was deleted before it got ready. Run `pulumi up` again to make a new one.")
            wait.pause(f"{seen} ({current.words if current else 'not shown yet'})")

    def _current(self, seen: IbmObject) -> IbmObject | None:
        return next((self._kind.inspect(current) for current in confirmed(self._kind.api, seen)), None)

    def _state_of(self, seen: IbmObject) -> Values:
        return {"key": seen.key, "name": seen.name, "crn": seen.crn, "account": self._kind.api.account, **seen.outputs}

    def read(self, call: Call, state: Values) -> Values | None:
        check_recorded_account(state)
        seen = _recorded(self._kind, state)
        if current := self._current(seen):
            if state["ready"] and current.phase is Phase.BROKEN:
                call.progress.warn(f"IBM reports that {seen} failed ({current.words}). It is left as it is.")
            return state | current.outputs
        if left := self._kind.remains(seen):
            call.progress.warn(
                f"{seen} is gone, but its {left[0].kind} is not. It stays in state, so that destroy removes that."
            )
            return state
        return None

    def import_(self, call: Call, identifier: str) -> Values:
        place, _, key = identifier.rpartition("/")
        if not place:
            raise Failure(f"{identifier} does not say where it is. Give it as PLACE/ID, such as wdc06/WORKSPACE/ID.")
        if not (seen := self._kind.get(place, key)):
            raise Failure(f"There is no {self._kind.name} {key} in {place}.")
        if not (mark := seen.mark):
            raise Failure(f"No cluster made {seen}, so none may own it. Borrow it in the spec, by id or name.")
        if (seen := self._kind.inspect(seen)).phase is not Phase.READY:
            raise Failure(f"{seen} is not ready ({seen.words}). Start it or wait for it, then import it.")
        return {"clusterId": mark.cluster_id, "label": mark.label, "place": place, "ready": True} | self._state_of(seen)

    def delete(self, call: Call, state: Values) -> None:
        seen, cluster_id = _recorded(self._kind, state), state["clusterId"]
        if not seen.mark or seen.mark.cluster_id != cluster_id:  # a borrowed connection
            return
        check_recorded_account(state)
        copies = Copies(self._kind.api, cluster_id)
        copies.note_recorded(seen)
        for copy in copies.of(seen):
            call.progress.warn(
                f"The foreign {copy.kind} {copy.key} in {copy.place} has a copy of this name. It is kept."
            )
        for remark in self._kind.remarks(seen):
            call.progress.warn(remark)
        deadline = time.monotonic() + call.timeout if call.timeout else self._run.deadline(cluster_id, DELETE_SECONDS)
        remedy = "Remove what is not the cluster's, then run the same command again."
        quietly = replace(call.progress, note=call.progress.status)  # the engine already says that it is deleting
        remove(self._kind, cluster_id, [seen], quietly, deadline, remedy)


def _recorded(kind: Kind, state: Values) -> IbmObject:
    outputs = {key: state[key] for key in ("networkKey",) if state.get(key)}
    return IbmObject(kind.name, state["place"], state["key"], state["name"], crn=state["crn"], outputs=outputs)


def check_recorded_account(state: Values) -> None:
    check_account({"cloud": "powervs", "region": "", "account": state["account"]})
