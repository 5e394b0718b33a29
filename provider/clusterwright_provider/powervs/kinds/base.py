"""What a kind of IBM object supplies to the lifecycle that they all share."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, ClassVar

from clusterwright.powervs.marks import Mark, fingerprint, read_mark
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import IbmApi, Item, unless_gone

Inputs = Mapping[str, Any]


class Phase(Enum):
    PENDING = "pending"
    READY = "ready"
    BROKEN = "broken"
    LEAVING = "leaving"


@dataclass(frozen=True)
class IbmObject:
    """One object, as IBM last showed it."""

    kind: str
    place: str  # a zone, `zone/workspace`, a VPC region, or a gateway's id
    key: str
    name: str = ""
    phase: Phase = Phase.READY
    words: str = ""  # IBM's own, on its state
    crn: str = ""  # where its receipt goes
    item: Item = field(default_factory=dict, compare=False, repr=False)
    outputs: Item = field(default_factory=dict, compare=False)

    @property
    def mark(self) -> Mark | None:
        return read_mark(self.name)

    def __str__(self) -> str:
        return f"{self.kind} {self.name or self.key}"


def phase_of(status: str, *, ready: Collection[str], broken: Collection[str], leaving: Collection[str]) -> Phase:
    """A status that IBM adds later is waited on."""
    matches = {Phase.READY: ready, Phase.BROKEN: broken, Phase.LEAVING: leaving}
    return next((phase for phase, statuses in matches.items() if status in statuses), Phase.PENDING)


def group_of(seen: IbmObject) -> Inputs:
    return {"resourceGroupId": seen.item.get("resource_group_id") or seen.item.get("resource_group", {}).get("id", "")}


class Listed(ABC):
    """A kind that can be found and deleted."""

    name: ClassVar[str]
    shows_deletion: ClassVar[bool] = True  # if not, an accepted delete looks like nothing until it is done

    def __init__(self, api: IbmApi) -> None:
        self.api = api

    @abstractmethod
    def seen(self, place: str, item: Item) -> IbmObject: ...

    @abstractmethod
    def fetch_all(self, place: str) -> list[Item]: ...

    @abstractmethod
    def fetch(self, place: str, key: str) -> Item | None: ...

    @abstractmethod
    def delete(self, seen: IbmObject, refusals: int) -> None:
        """Starts the delete. `refusals` counts those so far."""

    def find(self, place: str) -> list[IbmObject]:
        """A listing may lag. `get` does not."""
        return [self.seen(place, item) for item in self.fetch_all(place)]

    def get(self, place: str, key: str) -> IbmObject | None:
        item = unless_gone(lambda: self.fetch(place, key))
        return self.seen(place, item) if item else None

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        """What must be gone first: IBM would refuse the delete, or take that along."""
        return []

    def remains(self, seen: IbmObject) -> list[IbmObject]:
        """What exists of an object and of its parts. Its delete is done when nothing does."""
        return [current] if (current := self.get(seen.place, seen.key)) else []


class Kind(Listed):
    """A kind that is a resource."""

    fixed: ClassVar[tuple[str, ...]]  # the inputs whose change replaces it
    born_with: ClassVar[tuple[str, ...]] = ()  # their change replaces nothing, but rules out an adoption
    mutable: ClassVar[tuple[str, ...]] = ()
    transient: ClassVar[tuple[str, ...]] = ()  # used by the create alone, and kept out of state
    create_seconds: ClassVar[int] = 30 * 60
    names_are_unique: ClassVar[bool] = True  # IBM refuses a second one with the same name in the same place

    @abstractmethod
    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject: ...

    def fingerprint(self, inputs: Inputs) -> str:
        return fingerprint([inputs[key] for key in (*self.fixed, *self.born_with)])

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        """The inputs that would make this object, as far as IBM shows them."""
        return {}

    def fits_its_name(self, seen: IbmObject) -> bool:
        """Whether its name's fingerprint is that of the object itself, which a copy made elsewhere cannot have."""
        shown = self.shown_inputs(seen) if seen.item else {}
        is_shown = shown.keys() >= {*self.fixed, *self.born_with}
        return is_shown and seen.mark is not None and seen.mark.fingerprint == self.fingerprint(shown)

    def homes(self, place: str, inputs: Inputs) -> set[str]:
        """What an object with these inputs is in, apart from its place."""
        return {inputs[key] for key in ("resourceGroupId", "vpcId", "location", "networkCrn") if key in inputs}

    def check(self, inputs: Inputs) -> None:
        """Refuses what is already known to fail."""

    def busy(self, place: str, inputs: Inputs) -> str:
        """What to wait for before looking and creating, if anything."""
        return ""

    def candidates(self, place: str) -> list[IbmObject]:
        """Where an earlier create may have left something."""
        return self.find(place)

    def borrow(self, place: str, inputs: Inputs, wait: Wait) -> IbmObject | None:
        """Someone else's object that makes ours needless."""
        return None

    def inspect(self, seen: IbmObject) -> IbmObject:
        """Its true phase and its outputs, where `get` does not show them."""
        return seen

    def update(self, seen: IbmObject, inputs: Inputs) -> None:
        """Applies the mutable inputs."""

    def remarks(self, seen: IbmObject) -> list[str]:
        """What the user should know when it is deleted."""
        return []
