"""Decides how far a destroy can go when IBM denies a listing."""

from collections.abc import Collection
from functools import partial

from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.denials import PartlyListed
from clusterwright_provider.powervs.api import IbmApi, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds import confirmed
from clusterwright_provider.powervs.kinds.machine import Machine
from clusterwright_provider.powervs.kinds.workspace import Workspace, inside


def without_listing(api: IbmApi, cluster_id: str, borrowed: Collection[str], denial: Failure) -> Failure:
    """Returns the failure for a survey that was denied.

    An object's name proves nothing until it has been compared with all others, so the guards are shown no object.
    But if no machine has the cluster's id, the engine may delete the edge. Each resource there checks its own users.
    """

    def named(listed: list[IbmObject]) -> list[IbmObject]:
        return [obj for obj in listed if obj.mark and obj.mark.cluster_id == cluster_id]

    def machines(place: str) -> list[IbmObject]:
        """Each is read again, because a listing may still show those that the engine has just deleted."""
        listed = named(unless_gone(lambda: Machine(api).find(place)) or [])
        return [current for obj in listed for current in confirmed(api, obj)]

    places = {*borrowed, *map(inside, named(Workspace(api).find("")))}
    if side_by_side(partial(machines, place) for place in places):
        return denial
    return PartlyListed([str(denial)], [], marks.LAYERS.index("network"), set())
