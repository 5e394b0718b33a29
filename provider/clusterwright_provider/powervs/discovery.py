"""Finds every cluster in an account by its marks alone."""

from collections.abc import Callable
from functools import partial

from clusterwright.spec.powervs_zones import VPC_REGIONS
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership.audit import Found, Unread
from clusterwright_provider.ownership.objects import CloudObject, Owner
from clusterwright_provider.powervs.api import IbmApi, ibm_api
from clusterwright_provider.powervs.cloud import REGIONAL, PowerVsCloud, in_region, on_gateways, owner_of
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.workspace import Workspace, contents_unless_gone, inside
from clusterwright_provider.powervs.receipts import receipted


def find_on_powervs(cluster_id: str | None) -> tuple[list[Found], Unread]:
    clouds, unread = every_cluster()
    wanted = [cloud for cloud in clouds if cluster_id in (None, cloud.cluster_id)]
    # A copy that uses one of the cluster's objects is in the survey too, so duplicates are dropped by key.
    found = [
        Found("powervs", cloud, list({item.key: item for item in [*clouds[cloud], *cloud.survey()]}.values()))
        for cloud in wanted
    ]
    return [cluster for cluster in found if cluster.objects], unread


def every_cluster() -> tuple[dict[PowerVsCloud, list[CloudObject]], dict[str, str]]:
    """Returns each cluster with the foreign copies of its names, and each place that could not be read with why."""
    api, unread = ibm_api(), {}

    def search(where: str, listing: Callable[[], list[IbmObject]]) -> list[IbmObject]:
        try:
            return listing()
        except Failure as failure:
            unread[where] = str(failure)
            return []

    workspaces = Workspace(api).find("")
    searches: dict[str, Callable[[], list[IbmObject]]] = {
        f"workspace {obj.key}": partial(contents_unless_gone, api, inside(obj))
        for obj in workspaces
        if obj.phase is not Phase.LEAVING
    }
    searches |= {region: partial(in_region, api, region) for region in VPC_REGIONS}
    searches |= dict(zip(("transit gateways", "connections"), on_gateways(api), strict=True))
    found = workspaces + side_by_side(partial(search, *pair) for pair in searches.items())

    clusters = {}
    for cluster_id in sorted(set(map(owner_of, found)) - {""}):
        named = [obj for obj in found if owner_of(obj) == cluster_id]
        own = _where_recorded(api, Copies(api, cluster_id).without_copies(named), named)
        regions = {region for obj in own if (region := _vpc_region(obj))}
        if not regions and any(obj.kind == Connection.name for obj in own):
            regions = set(VPC_REGIONS) - unread.keys()
        zones = {obj.place for obj in own if obj.kind == Workspace.name}
        places = {obj.place for obj in own if "/" in obj.place}
        shown = {zone for obj in own or named if (zone := _zone(obj))} or regions
        cloud = PowerVsCloud(cluster_id, ", ".join(sorted(shown)), zones=zones, borrowed=places, vpc_regions=regions)
        clusters[cloud] = [
            CloudObject(obj.kind, obj.key, Owner.FOREIGN, note=f"a copy of the name {obj.name}, in {obj.place}")
            for obj in named
            if obj not in own
        ]
    return clusters, unread


def _where_recorded(api: IbmApi, candidates: list[IbmObject], named: list[IbmObject]) -> list[IbmObject]:
    """Returns the candidates that are where the cluster is.

    There is no state here, so receipts show where that is. A cluster has one workspace, one zone and one VPC region.
    """
    keys = receipted(api, candidates)
    recorded = [obj for obj in candidates if obj.key in keys]
    copied = {inside(obj) for obj in named if obj.kind == Workspace.name and obj not in candidates}
    own = [obj for obj in candidates if obj.place not in copied]
    for where in (_zone, _vpc_region):
        if proven := set(map(where, recorded)) - {""}:
            own = [obj for obj in own if where(obj) in ("", *proven)]
    if used := {inside(obj) if obj.kind == Workspace.name else obj.place for obj in recorded if _zone(obj)}:
        # A cluster that owns its workspace may have a stray second one, but it never creates anything in the stray.
        owns_workspace = any(obj.kind == Workspace.name and inside(obj) in used for obj in own)
        own = [
            obj
            for obj in own
            if (owns_workspace if obj.kind == Workspace.name else not _zone(obj) or obj.place in used)
        ]
    return own


def _zone(obj: IbmObject) -> str:
    return obj.place.partition("/")[0] if obj.kind == Workspace.name or "/" in obj.place else ""


def _vpc_region(obj: IbmObject) -> str:
    if obj.kind == Gateway.name:
        return str(obj.item["location"])
    return obj.place if obj.kind in REGIONAL else ""
