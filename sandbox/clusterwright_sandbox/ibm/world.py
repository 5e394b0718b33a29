"""The simulator's state: the objects that exist, and the changes that are scheduled for them."""

import heapq
import itertools
import math
import time
import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from clusterwright_sandbox.ibm.switches import Switch

Body = dict[str, Any]

_LIST_LAG_SECONDS = 240


class Refusal(Exception):
    def __init__(self, status: int, message: str, code: str = "") -> None:
        self.status, self.message, self.code = status, message, code


@dataclass(eq=False)
class Thing:
    kind: str
    id: str
    parent: str  # the account, workspace, region or gateway that holds it
    body: Body  # as the API shows it
    notes: Body = field(default_factory=dict)  # what the API does not show
    listed_from: float = 0
    listed_until: float = math.inf
    exists: bool = True


class World:
    def __init__(self, scale: float, switches: Collection[Switch]) -> None:
        self.scale, self.switches = scale, frozenset(switches)
        self.lag = 0.0  # how many seconds late listings show the objects that the current call creates or deletes
        self.hosts = 10  # in each zone. That is enough to roll the largest control plane
        self.build_delay = 0.0  # extra seconds for which a machine is in BUILD. They are not scaled
        self.tags: dict[str, dict[str, float]] = {}  # by CRN: each tag, and the time from which search shows it
        self.cursors: dict[str, list[Body]] = {}  # the rest of each search's results
        self._things: dict[tuple[str, str], Thing] = {}
        self._due: list[tuple[float, int, float, Callable[[], object]]] = []
        self._order = itertools.count()
        self._now = time.monotonic()

    @property
    def now(self) -> float:
        return self._now

    def advance(self) -> None:
        """Applies every scheduled change that is due, in order."""
        now = time.monotonic()
        while self._due and self._due[0][0] <= now:
            self._now, _, self.lag, change = heapq.heappop(self._due)
            change()
        self._now = now
        self.lag = _LIST_LAG_SECONDS * self.scale if Switch.LISTS_LAG in self.switches else 0

    def after(self, seconds: float, change: Callable[[], object], extra: float = 0) -> None:
        """Schedules `change`. `seconds` is IBM's delay and is multiplied by the time scale; `extra` is not scaled."""
        heapq.heappush(self._due, (self._now + seconds * self.scale + extra, next(self._order), self.lag, change))

    def later(self, seconds: float, thing: Thing, key: str, old: str, new: str, extra: float = 0) -> None:
        """Schedules the field `key` to change from `old` to `new`, unless something else has changed it by then."""
        self.after(seconds, lambda: thing.body[key] == old and thing.body.update({key: new}), extra)

    def add(self, kind: str, key: str, parent: str, body: Body, **notes: Any) -> Thing:
        if Switch.NO_CRNS in self.switches and kind in ("image", "network"):
            del body["crn"]
        self._things[kind, key] = thing = Thing(kind, key, parent, body, notes, listed_from=self._now + self.lag)
        return thing

    def drop(self, thing: Thing | None) -> None:
        if thing and thing.exists:
            thing.exists, thing.listed_until = False, self._now + self.lag
            self.tags.pop(thing.body.get("crn", ""), None)

    def find(self, kind: str, key: str, parent: str | None = None) -> Thing | None:
        thing = self._things.get((kind, key))
        return thing if thing and thing.exists and parent in (None, thing.parent) else None

    def need(self, kind: str, key: str, parent: str | None = None) -> Thing:
        if not (thing := self.find(kind, key, parent)):
            raise Refusal(404, f"{kind} {key} does not exist", "not_found")
        return thing

    def all(self, kind: str | None = None, parent: str | None = None) -> list[Thing]:
        return [t for t in self._things.values() if t.exists and kind in (None, t.kind) and parent in (None, t.parent)]

    def listed(self, kind: str, parent: str | None = None) -> list[Thing]:
        things = [t for t in self._things.values() if t.kind == kind and parent in (None, t.parent)]
        return [thing for thing in things if thing.listed_from <= self._now < thing.listed_until]

    def inventory(self) -> dict[str, list[str]]:
        """Returns ids by kind. Finished jobs and removed workspaces are omitted, as they are only records IBM keeps."""
        found: dict[str, list[str]] = {}
        for thing in self.all():
            if not thing.notes.get("only_a_record"):
                found.setdefault(thing.kind, []).append(thing.id)
                for part in ("rule", "member"):
                    for item in thing.body.get(f"{part}s") or thing.notes.get(f"{part}s") or ():
                        found.setdefault(part, []).append(item["id"])
        if self.tags:
            found["tagged"] = list(self.tags)
        return {kind: sorted(ids) for kind, ids in sorted(found.items())}


def new_id(prefix: str = "") -> str:
    return prefix + str(uuid.uuid4())


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.000Z")
