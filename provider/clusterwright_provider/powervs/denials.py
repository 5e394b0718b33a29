"""Decides how far a destroy can go when IBM denies a listing."""

from collections.abc import Collection
from functools import partial

from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.denials import PartlyListed
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.machine import Machine
from clusterwright_provider.powervs.kinds.workspace import Workspace, inside


def without_listing(api: IbmApi, cluster_id: str, borrowed: Collection[str], denial: Failure) -> Failure:
    """Returns the failure for a survey that was denied.

    An object's name proves nothing until it has been compared with all others, so the guards are shown no object.
    But if no machine has the cluster's id, the engine may delete the edge. Each resource there checks its own users.
    """

    def named(listed: list[IbmObject]) -> list[IbmObject]:
        return [obj for obj in listed if obj.mark and obj.mark.cluster_id == cluster_id]

    places = {*borrowed, *map(inside, named(Workspace(api).find("")))}
    if named(side_by_side(partial(Machine(api).find, place) for place in places)):
        return denial
    return PartlyListed([str(denial)], [], marks.LAYERS.index("network"), set())
