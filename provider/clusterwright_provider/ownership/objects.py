"""What guards and audit need from a cloud. Deciding is shared; a cloud only lists and deletes."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol


class Owner(StrEnum):
    OURS = "ours"  # it carries the cluster's mark
    CONTROLLERS = "controllers"  # made by a controller inside the cluster
    FOREIGN = "foreign"  # listed only because it holds on to one of the above, or has a copy of the mark


@dataclass(frozen=True)
class CloudObject:
    kind: str
    key: str
    owner: Owner
    slot: str = ""
    layer: int = -1
    uses: frozenset[str] = frozenset()  # the keys of what cannot be deleted before this is
    parent: str = ""  # what its delete call needs beside the key
    note: str = ""  # for the user: whose it appears to be, or what it is for
    cluster_name: str = ""
    is_machine: bool = False
    is_data: bool = False  # deleted only on request
    is_link: bool = False  # it takes no mark, and joins two things that do
    live: bool = False  # it was given a boot payload
    has_machine: bool = False  # a boot payload that waits for a machine that exists
    booted: bool = False  # a machine whose create was its boot: that proves no record, but it may be a node
    adoptable: bool = False  # the resource for its slot takes it over if it is whole, and else removes it
    takes_receipt: bool = True
    lingers: bool = False  # its receipt comes only after the next layer, which may be using it by then
    leaving: bool = False  # the cloud is already removing it

    def __str__(self) -> str:
        detail = self.note or self.slot.partition("/")[2]
        return f"{self.kind} {self.key}" + (f" ({detail})" if detail else "")


class Refused(Exception):
    """The cloud did not delete an object."""

    def __init__(self, reason: str, *, may_pass: bool) -> None:
        super().__init__(reason)
        self.may_pass = may_pass


class Receipts(Protocol):
    """The cloud's own note that some state has recorded an object."""

    def read(self) -> frozenset[str]:
        """Digests, as `receipt_for` makes them."""

    def add(self, digests: Collection[str], tags: Mapping[str, str]) -> None: ...

    def replace(self, digests: Collection[str], tags: Mapping[str, str]) -> None: ...


class Sweepable(Protocol):
    def survey(self) -> list[CloudObject]:
        """What is the cluster's or its controllers', and whatever holds on to either."""

    def remove(self, target: CloudObject) -> list[str] | None:
        """Starts a delete, or raises Refused. An object that is not found is gone. Returns any warnings."""


class Cloud(Sweepable, Protocol):
    """One cluster's corner of a cloud. Any call may raise Failure."""

    cluster_id: str
    region: str
    layers: tuple[str, ...]
    names_own_blockers: bool  # its resources are ours, so no guard need stop a whole layer for one of them

    @property
    def receipts(self) -> Receipts: ...

    def marked(self) -> list[CloudObject]:
        """Everything that carries the cluster's mark. Where the mark is a copy, the object is foreign."""


def receipt_for(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:12]
