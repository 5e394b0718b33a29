"""One object in IBM Cloud, described in the same way for every kind."""

from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum

from clusterwright.powervs.contract.vpc import BalancerDetails, SecurityGroupDetails
from clusterwright.powervs.contract.workspace import DhcpServerDetails, MachineDetails
from clusterwright.powervs.marks import Mark, read_mark
from clusterwright_provider.powervs.replies import Item


class Phase(Enum):
    PENDING = "pending"
    READY = "ready"
    BROKEN = "broken"
    LEAVING = "leaving"  # IBM is deleting it


class Details(BalancerDetails, DhcpServerDetails, MachineDetails, SecurityGroupDetails):
    """The outputs that are read from IBM. An object has at most the keys of its own kind."""


@dataclass(frozen=True)
class IbmObject:
    """One object, as IBM last showed it."""

    kind: str
    place: str  # a zone, `zone/workspace`, a VPC region, a gateway's id, or `global`
    key: str  # IBM's id for it
    name: str = ""
    phase: Phase = Phase.READY
    status: str = ""  # its state in IBM's own words, for messages
    crn: str = ""  # its receipt is a tag on this CRN
    item: Item = field(default_factory=dict, compare=False, repr=False)  # IBM's reply. Empty if it came from the state
    outputs: Details = field(default_factory=Details, compare=False)

    @property
    def mark(self) -> Mark | None:
        return read_mark(self.name)

    def __str__(self) -> str:
        return f"{self.kind} {self.name or self.key}"


def phase_of(status: str, *, ready: Collection[str], broken: Collection[str], leaving: Collection[str]) -> Phase:
    """Any other status counts as pending, so we wait on a status that IBM adds later."""
    matches = {Phase.READY: ready, Phase.BROKEN: broken, Phase.LEAVING: leaving}
    return next((phase for phase, statuses in matches.items() if status in statuses), Phase.PENDING)
