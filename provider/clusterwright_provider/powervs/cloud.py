"""One cluster on IBM Cloud."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from clusterwright.layout.names import CLUSTER_ID, controller_name
from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.ownership.objects import CloudObject, Refused
from clusterwright_provider.powervs.api import IbmApi, ibm_api
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.base import IbmObject
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.machine import SshKey
from clusterwright_provider.powervs.kinds.vpc import Balancer, SecurityGroup, Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace, contents_unless_gone, inside
from clusterwright_provider.powervs.receipts import TagReceipts
from clusterwright_provider.powervs.removal import Removal, describe

REGIONAL = (Vpc.name, Subnet.name, SecurityGroup.name, Balancer.name)
_SERVICE_BALANCER_PREFIX = f"kube-{controller_name('')}"

# What this process has made, or begun to delete. A listing may not show it yet, or no longer with its mark.
sightings: dict[str, IbmObject] = {}


class PowerVsCloud:
    layers: tuple[str, ...] = marks.LAYERS
    names_own_blockers = True

    def __init__(
        self, cluster_id: str, region: str, *, zones: Collection[str], borrowed: Collection[str], vpcs: Collection[str]
    ) -> None:
        """It makes workspaces in `zones`, uses the `borrowed` ones, given as `zone/id`, and has VPC regions `vpcs`."""
        self.cluster_id, self.region = cluster_id, region
        self._api, self._zones, self._borrowed, self._vpc_regions = ibm_api(), zones, borrowed, vpcs
        self._copies = Copies(self._api, cluster_id)
        self._copies.note_homes(vpcs)
        self._latest: list[IbmObject] | None = None
        self._removal = Removal(self._api, cluster_id, self._find)
        self.receipts = TagReceipts(self._api, lambda: self._find() if self._latest is None else self._latest)

    def marked(self) -> list[CloudObject]:
        return [describe(seen, self.cluster_id) for seen in self._find() if seen.mark]

    def survey(self) -> list[CloudObject]:
        listed = self._removal.survey()
        return [replace(item, uses=item.uses | self._keys_of(item)) for item in listed]

    def _keys_of(self, machine: CloudObject) -> set[str]:
        """The SSH keys that a machine may have been made with. IBM does not say, but they are older than it is.

        A key takes no receipt, so this is all that keeps one which only another copy of the state has recorded.
        """
        if not machine.is_machine:
            return set()
        generations = {seen: seen.mark.generation for seen in self._latest or () if seen.mark}
        made = next(number for seen, number in generations.items() if seen.key == machine.key)
        return {seen.key for seen, number in generations.items() if seen.kind == SshKey.name and number <= made}

    def remove(self, target: CloudObject) -> None:
        if self.receipts.came_since_read(target.key):
            raise Refused("another run has recorded it meanwhile, so it is kept", may_pass=False)
        sightings.update({seen.key: seen for seen in self._latest or () if seen.key == target.key})
        self._removal.remove(target)

    def _find(self) -> list[IbmObject]:
        """What carries the mark, and the balancers that the cluster's controller made. Copies are left out."""
        listings = on_gateways(self._api) if self._vpc_regions else []
        listings += [partial(in_region, self._api, region) for region in self._vpc_regions]
        listings.append(partial(Workspace(self._api).find, ""))
        listed = side_by_side(listings)
        workspaces = [seen for seen in self._own(listed) if seen.kind == Workspace.name]
        places = {*self._borrowed, *map(inside, workspaces)}
        listed += side_by_side(partial(contents_unless_gone, self._api, place) for place in places)
        own = self._own(listed)
        self._latest = list({seen.key: seen for seen in side_by_side(partial(self._now, s) for s in own)}.values())
        return self._latest

    def _now(self, seen: IbmObject) -> list[IbmObject]:
        return DhcpServer(self._api).remains(seen) if seen.kind == DhcpServer.name else confirmed(self._api, seen)

    def _own(self, listed: list[IbmObject]) -> list[IbmObject]:
        named = {seen.key: seen for seen in [*list(sightings.values()), *listed] if owner_of(seen) == self.cluster_id}
        return self._copies.left_out(named.values(), self._zones)


def owner_of(seen: IbmObject) -> str:
    """The id of the cluster that made it, or whose controller did."""
    if seen.mark and seen.kind in LISTED:
        return seen.mark.cluster_id
    cluster_id, dash, _ = seen.name.removeprefix(_SERVICE_BALANCER_PREFIX).partition("-")
    is_a_services = seen.kind == Balancer.name and seen.name.startswith(_SERVICE_BALANCER_PREFIX) and dash
    return cluster_id if is_a_services and CLUSTER_ID.fullmatch(cluster_id) else ""


def in_region(api: IbmApi, region: str) -> list[IbmObject]:
    return side_by_side(partial(LISTED[kind](api).find, region) for kind in REGIONAL)


def on_gateways(api: IbmApi) -> list[Callable[[], list[IbmObject]]]:
    return [partial(Gateway(api).find, ""), partial(Connection(api).find, "")]
