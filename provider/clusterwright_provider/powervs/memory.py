"""What one run has learnt about IBM's objects, and could not learn again by listing them."""

import threading
from dataclasses import dataclass, field

from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.pace import Pace


@dataclass
class Evidence:
    """What tells one cluster's objects from copies of their names. Each mapping is by key.

    A destroy deletes the originals first. What they proved must last for the rest of the run, or a copy would then look
    like the cluster's own.
    """

    proven: dict[str, IbmObject] = field(default_factory=dict)  # the state records it, or it has a receipt
    homes: set[str] = field(default_factory=set)  # the groups, regions, VPCs and networks that its objects are in
    copies: dict[str, IbmObject] = field(default_factory=dict)  # another object had its name first
    misplaced: dict[str, IbmObject] = field(default_factory=dict)  # it is somewhere that the cluster creates nothing


@dataclass
class TagMemory:
    """What IBM's tag index has said, by CRN."""

    tagged: set[str] = field(default_factory=set)  # IBM has shown its receipt
    refused_since: dict[str, float] = field(default_factory=dict)  # when a call about it was first refused
    indexed_since: dict[str, float] = field(default_factory=dict)  # when a search first showed it after such a refusal


@dataclass
class Turns:
    """Lets machines enter one placement group one at a time."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    # By key, this run's machines in it, which IBM may not show as members yet. Each has the time by which it must show.
    created: dict[str, tuple[IbmObject, float]] = field(default_factory=dict)


@dataclass
class RunMemory:
    # By key, each object that this run has created, updated or begun to delete. A listing may not show a new object
    # yet, and may show one that is being deleted without its mark.
    touched: dict[str, IbmObject] = field(default_factory=dict)
    evidence: dict[str, Evidence] = field(default_factory=dict)  # by cluster id
    deleted: set[str] = field(default_factory=set)  # IBM has accepted the delete of each, or of what it is a part of
    tags: TagMemory = field(default_factory=TagMemory)
    pace: Pace = field(default_factory=Pace)
    turns: dict[str, Turns] = field(default_factory=dict)  # by the placement group's id
