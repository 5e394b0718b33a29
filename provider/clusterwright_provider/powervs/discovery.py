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
from clusterwright_provider.powervs.kinds.base import IbmObject
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.workspace import Workspace, contents_unless_gone, inside
from clusterwright_provider.powervs.receipts import receipted


def find_on_powervs(cluster_id: str | None) -> tuple[list[Found], Unread]:
    clouds, unread = every_cluster()
    wanted = [cloud for cloud in clouds if cluster_id in (None, cloud.cluster_id)]
    # A copy that holds on to one of the cluster's objects is in the survey already.
    found = [
        Found("powervs", cloud, list({item.key: item for item in [*clouds[cloud], *cloud.survey()]}.values()))
        for cloud in wanted
    ]
    return [cluster for cluster in found if cluster.objects], unread


def every_cluster() -> tuple[dict[PowerVsCloud, list[CloudObject]], dict[str, str]]:
    """Each with the foreign objects that have its names. Also returns the places that could not be read, and why."""
    api, unread = ibm_api(), {}

    def search(where: str, listing: Callable[[], list[IbmObject]]) -> list[IbmObject]:
        try:
            return listing()
        except Failure as failure:
            unread[where] = str(failure)
            return []

    workspaces = Workspace(api).find("")
    searches: dict[str, Callable[[], list[IbmObject]]] = {
        f"workspace {seen.key}": partial(contents_unless_gone, api, inside(seen)) for seen in workspaces
    }
    searches |= {region: partial(in_region, api, region) for region in VPC_REGIONS}
    searches |= dict(zip(("transit gateways", "connections"), on_gateways(api), strict=True))
    found = workspaces + side_by_side(partial(search, *pair) for pair in searches.items())

    clusters = {}
    for cluster_id in sorted(set(map(owner_of, found)) - {""}):
        named = [seen for seen in found if owner_of(seen) == cluster_id]
        own = _where_recorded(api, Copies(api, cluster_id).left_out(named), named)
        regions = {region for seen in own if (region := _vpc_region(seen))}
        if not regions and any(seen.kind == Connection.name for seen in own):
            regions = set(VPC_REGIONS) - unread.keys()
        zones = {seen.place for seen in own if seen.kind == Workspace.name}
        places = {seen.place for seen in own if "/" in seen.place}
        shown = {zone for seen in own or named if (zone := _zone(seen))} or regions
        cloud = PowerVsCloud(cluster_id, ", ".join(sorted(shown)), zones=zones, borrowed=places, vpcs=regions)
        clusters[cloud] = [
            CloudObject(seen.kind, seen.key, Owner.FOREIGN, note=f"a copy of the name {seen.name}, in {seen.place}")
            for seen in named
            if seen not in own
        ]
    return clusters, unread


def _where_recorded(api: IbmApi, candidates: list[IbmObject], named: list[IbmObject]) -> list[IbmObject]:
    """Without a state, receipts tell where the cluster is. It has one workspace, one zone and one VPC region."""
    keys = receipted(api, candidates)
    recorded = [seen for seen in candidates if seen.key in keys]
    copied = {inside(seen) for seen in named if seen.kind == Workspace.name and seen not in candidates}
    own = [seen for seen in candidates if seen.place not in copied]
    for where in (_zone, _vpc_region):
        if proven := set(map(where, recorded)) - {""}:
            own = [seen for seen in own if where(seen) in ("", *proven)]
    if used := {inside(seen) if seen.kind == Workspace.name else seen.place for seen in recorded if _zone(seen)}:
        # A cluster that owns its workspace may have lost the create of a second, but makes nothing in that one.
        owns = any(seen.kind == Workspace.name and inside(seen) in used for seen in own)
        own = [s for s in own if (owns if s.kind == Workspace.name else not _zone(s) or s.place in used)]
    return own


def _zone(seen: IbmObject) -> str:
    return seen.place.partition("/")[0] if seen.kind == Workspace.name or "/" in seen.place else ""


def _vpc_region(seen: IbmObject) -> str:
    if seen.kind == Gateway.name:
        return str(seen.item["location"])
    return seen.place if seen.kind in REGIONAL else ""
