"""Tells a cluster's objects from foreign ones that were given one of its names.

The name is the mark, and anyone can copy a name. An object is foreign if it is somewhere that the cluster creates
nothing, or if another object had its name first, because the cluster never gives one name to two objects.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime

from clusterwright.powervs import marks
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds import RESOURCES
from clusterwright_provider.powervs.kinds.dhcp import Network
from clusterwright_provider.powervs.kinds.machine import DhcpVm
from clusterwright_provider.powervs.kinds.vpc import Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace
from clusterwright_provider.powervs.memory import Evidence
from clusterwright_provider.powervs.receipts import receipted


class Copies:
    def __init__(self, api: IbmApi, cluster_id: str) -> None:
        self._api, self._evidence = api, api.memory.evidence.setdefault(cluster_id, Evidence())

    def note_recorded(self, obj: IbmObject) -> None:
        """Notes that the state has this object's id. That proves it is the cluster's, whatever else has its name."""
        parts = [obj]
        if obj.kind == marks.DHCP_SERVER.name:
            parts.append(IbmObject(DhcpVm.name, obj.place, DhcpVm.key_for(obj.key), obj.name))
            if network := obj.outputs.get("networkKey"):
                parts.append(IbmObject(Network.name, obj.place, network, obj.name))
        self._evidence.proven.update({part.key: part for part in parts})

    def note_homes(self, homes: Iterable[str]) -> None:
        self._evidence.homes.update(homes)

    def of(self, original: IbmObject) -> list[IbmObject]:
        """Returns the copies of an object's name that this run has come across."""
        found = self._evidence.copies | self._evidence.misplaced
        return [obj for obj in found.values() if obj.name == original.name and obj.key not in self._evidence.proven]

    def without_copies(self, named: Collection[IbmObject], zones: Collection[str] | None = None) -> list[IbmObject]:
        """Takes objects that have the cluster's id in their names, and returns those that are really the cluster's.

        If `zones` is given, the cluster creates workspaces only there.
        """
        evidence = self._evidence
        self.note_homes(home for obj in named if self._fits_its_name(obj) for home in self._homes_of(obj))
        in_place = [obj for obj in named if obj.key in evidence.proven or self._is_in_place(obj, zones)]
        evidence.misplaced.update({obj.key: obj for obj in named if obj not in in_place})
        for obj in in_place:
            evidence.misplaced.pop(obj.key, None)
            if obj.key not in evidence.proven and obj.key not in evidence.copies and self._is_copy(obj, in_place):
                evidence.copies[obj.key] = obj
        return [obj for obj in in_place if obj.key in evidence.proven or obj.key not in evidence.copies]

    def _fits_its_name(self, obj: IbmObject) -> bool:
        return obj.kind in RESOURCES and RESOURCES[obj.kind](self._api).fits_its_name(obj)

    def _homes_of(self, obj: IbmObject) -> set[str]:
        if obj.kind not in RESOURCES or not obj.item:
            return set()
        kind = RESOURCES[obj.kind](self._api)
        inputs = kind.shown_inputs(obj)
        # The cloud controller chooses the resource group of a Service's balancer, so only its VPC counts.
        return kind.homes(obj.place, inputs) - (set() if obj.mark else {inputs.get("resourceGroupId")})

    def _is_in_place(self, obj: IbmObject, zones: Collection[str] | None) -> bool:
        if obj.kind == Workspace.name and zones is not None and obj.place not in zones:
            return False
        return self._homes_of(obj) <= self._evidence.homes

    def _is_copy(self, obj: IbmObject, others: Collection[IbmObject]) -> bool:
        """Whether another object may have had this name first.

        If IBM does not show which of two objects is older, neither is proven to be ours, and both are kept.
        """
        known = dict(self._evidence.proven) | {other.key: other for other in others}
        namesakes = [other for other in known.values() if other.name == obj.name]
        rivals = [other for other in namesakes if other.key != obj.key and not _may_share_a_name(obj, other)]
        if not rivals and obj.kind != Workspace.name:
            return False
        if obj.key in receipted(self._api, namesakes):
            self.note_recorded(replace(obj, item={}))
            return False
        # IBM keeps a record of a deleted workspace, so even a later run can see which one had the name first.
        if obj.kind == Workspace.name:
            deleted = Workspace(self._api).deleted()
            rivals += [other for other in deleted if other.name == obj.name and other.key != obj.key]
        return not all(_is_older(obj, rival) for rival in rivals)


def _may_share_a_name(obj: IbmObject, other: IbmObject) -> bool:
    """The parts of one resource share a name. So do a workspace and a VPC that were created in the same second."""
    if obj.kind == other.kind:
        return False
    are_parts = marks.BY_NAME[obj.kind].contract == marks.BY_NAME[other.kind].contract
    return are_parts or {obj.kind, other.kind} == {Workspace.name, Vpc.name}


def _is_older(obj: IbmObject, other: IbmObject) -> bool:
    try:
        return _created(obj) < _created(other)
    except (TypeError, ValueError):
        return False


def _created(obj: IbmObject) -> datetime:
    return datetime.fromisoformat(obj.item.get("created_at") or obj.item.get("creationDate") or "")
