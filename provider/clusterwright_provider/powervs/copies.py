"""Tells a cluster's objects from foreign ones that were given one of its names.

The name is the mark, and anyone can copy a name. An object is foreign if it is somewhere that the cluster makes
nothing, or if another object had its name first, because the cluster never gives one name to two objects.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from clusterwright.powervs import marks
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.kinds import RESOURCES
from clusterwright_provider.powervs.kinds.base import IbmObject
from clusterwright_provider.powervs.kinds.dhcp import Network
from clusterwright_provider.powervs.kinds.machine import DhcpVm
from clusterwright_provider.powervs.kinds.vpc import Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace
from clusterwright_provider.powervs.receipts import receipted


@dataclass
class _Memory:
    """A destroy deletes the originals first, so what they proved must last for the rest of the run."""

    proven: dict[str, IbmObject] = field(default_factory=dict)  # by key: state records it, or it has a receipt
    homes: set[str] = field(default_factory=set)  # the groups, regions, VPCs and networks that its objects are in
    copies: dict[str, IbmObject] = field(default_factory=dict)  # by key: another object had its name first
    misplaced: dict[str, IbmObject] = field(default_factory=dict)


_memories: dict[str, _Memory] = {}  # by cluster id


class Copies:
    def __init__(self, api: IbmApi, cluster_id: str) -> None:
        self._api, self._memory = api, _memories.setdefault(cluster_id, _Memory())

    def note_recorded(self, seen: IbmObject) -> None:
        """State has this object by its id, so it is the cluster's whatever else has its name."""
        parts = [seen]
        if seen.kind == marks.DHCP_SERVER.name:
            parts.append(IbmObject(DhcpVm.name, seen.place, DhcpVm.key_for(seen.key), seen.name))
            if network := seen.outputs.get("networkKey"):
                parts.append(IbmObject(Network.name, seen.place, network, seen.name))
        self._memory.proven.update({part.key: part for part in parts})

    def note_homes(self, homes: Iterable[str]) -> None:
        self._memory.homes.update(homes)

    def of(self, original: IbmObject) -> list[IbmObject]:
        """Those that this run has come across."""
        found = self._memory.copies | self._memory.misplaced
        return [seen for seen in found.values() if seen.name == original.name and seen.key not in self._memory.proven]

    def left_out(self, named: Collection[IbmObject], zones: Collection[str] | None = None) -> list[IbmObject]:
        """Returns the cluster's own among objects with its id in their names. It makes workspaces only in `zones`."""
        memory = self._memory
        self.note_homes(home for seen in named if self._fits_its_name(seen) for home in self._homes_of(seen))
        in_place = [seen for seen in named if seen.key in memory.proven or self._is_in_place(seen, zones)]
        memory.misplaced.update({seen.key: seen for seen in named if seen not in in_place})
        for seen in in_place:
            memory.misplaced.pop(seen.key, None)
            if seen.key not in memory.proven and seen.key not in memory.copies and self._is_second(seen, in_place):
                memory.copies[seen.key] = seen
        return [seen for seen in in_place if seen.key in memory.proven or seen.key not in memory.copies]

    def _fits_its_name(self, seen: IbmObject) -> bool:
        return seen.kind in RESOURCES and RESOURCES[seen.kind](self._api).fits_its_name(seen)

    def _homes_of(self, seen: IbmObject) -> set[str]:
        if seen.kind not in RESOURCES or not seen.item:
            return set()
        kind = RESOURCES[seen.kind](self._api)
        inputs = kind.shown_inputs(seen)
        # The cloud controller chooses the resource group of a Service's balancer, so only its VPC counts.
        return kind.homes(seen.place, inputs) - (set() if seen.mark else {inputs.get("resourceGroupId")})

    def _is_in_place(self, seen: IbmObject, zones: Collection[str] | None) -> bool:
        if seen.kind == Workspace.name and zones is not None and seen.place not in zones:
            return False
        return self._homes_of(seen) <= self._memory.homes

    def _is_second(self, seen: IbmObject, others: Collection[IbmObject]) -> bool:
        """Where IBM does not show which of two came first, neither is proven to be ours, and both are kept."""
        known = dict(self._memory.proven) | {other.key: other for other in others}
        namesakes = [other for other in known.values() if other.name == seen.name]
        rivals = [other for other in namesakes if other.key != seen.key and not _may_share_a_name(seen, other)]
        if not rivals and seen.kind != Workspace.name:
            return False
        if seen.key in receipted(self._api, namesakes):
            self.note_recorded(replace(seen, item={}))
            return False
        if seen.kind == Workspace.name:  # IBM keeps a record of a deleted one, which outlasts this run's memory
            deleted = Workspace(self._api).deleted()
            rivals += [other for other in deleted if other.name == seen.name and other.key != seen.key]
        return not all(_is_older(seen, rival) for rival in rivals)


def _may_share_a_name(one: IbmObject, other: IbmObject) -> bool:
    """The parts of a resource do. So do a workspace and a VPC that were made in the same second."""
    if one.kind == other.kind:
        return False
    are_parts = marks.BY_NAME[one.kind].resource == marks.BY_NAME[other.kind].resource
    return are_parts or {one.kind, other.kind} == {Workspace.name, Vpc.name}


def _is_older(one: IbmObject, other: IbmObject) -> bool:
    try:
        return _created(one) < _created(other)
    except (TypeError, ValueError):
        return False


def _created(seen: IbmObject) -> datetime:
    return datetime.fromisoformat(seen.item.get("created_at") or seen.item.get("creationDate") or "")
