"""Lists and removes one cluster's objects on IBM Cloud, for the guards and for `audit`."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial

from clusterwright.layout.names import CLUSTER_ID, controller_name
from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.ownership.objects import CloudObject, Refused
from clusterwright_provider.powervs.api import IbmApi, ibm_api
from clusterwright_provider.powervs.copies import Copies
from clusterwright_provider.powervs.denials import without_listing
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds import LISTED, confirmed
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.machine import SshKey
from clusterwright_provider.powervs.kinds.vpc import Balancer, SecurityGroup, Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace, contents_unless_gone, inside
from clusterwright_provider.powervs.receipts import TagReceipts
from clusterwright_provider.powervs.removal import Removal, describe

REGIONAL = (Vpc.name, Subnet.name, SecurityGroup.name, Balancer.name)
_SERVICE_BALANCER_PREFIX = f"kube-{controller_name('')}"


class PowerVsCloud:
    layers: tuple[str, ...] = marks.LAYERS
    names_own_blockers = True

    def __init__(
        self,
        cluster_id: str,
        region: str,
        *,
        zones: Collection[str],
        borrowed: Collection[str],
        vpc_regions: Collection[str],
    ) -> None:
        """The cluster creates workspaces in `zones`, and uses the `borrowed` workspaces, each given as `zone/id`."""
        self.cluster_id, self.region = cluster_id, region
        self._api, self._zones, self._borrowed, self._vpc_regions = ibm_api(), zones, borrowed, vpc_regions
        self._copies = Copies(self._api, cluster_id)
        self._copies.note_homes(vpc_regions)
        self._latest: list[IbmObject] | None = None
        self._removal = Removal(self._api, cluster_id, self._find)
        self.receipts = TagReceipts(self._api, lambda: self._find() if self._latest is None else self._latest)

    def marked(self) -> list[CloudObject]:
        return [describe(obj, self.cluster_id) for obj in self._find() if obj.mark]

    def survey(self) -> list[CloudObject]:
        try:
            listed = self._removal.survey()
        except Failure as failure:
            if not failure.denied:
                raise
            raise without_listing(self._api, self.cluster_id, self._borrowed, failure) from None
        return [replace(item, uses=item.uses | self._possible_ssh_keys(item)) for item in listed]

    def _possible_ssh_keys(self, machine: CloudObject) -> set[str]:
        """Returns the SSH keys that a machine may have been made with. IBM does not say, so any older key counts.

        A key takes no receipt. If only another copy of the state has recorded a key, nothing but this protects it.
        """
        if not machine.is_machine:
            return set()
        generations = {obj: obj.mark.generation for obj in self._latest or () if obj.mark}
        machine_generation = next(number for obj, number in generations.items() if obj.key == machine.key)
        older = [obj for obj, number in generations.items() if number <= machine_generation]
        return {obj.key for obj in older if obj.kind == SshKey.name}

    def remove(self, target: CloudObject) -> None:
        try:
            is_recorded = self.receipts.added_since_read(target.key)
        except NotYet as awaited:
            raise Refused(f"it may have a receipt, so we wait for {awaited}", may_pass=True) from None
        if is_recorded:
            raise Refused("another run has recorded it meanwhile, so it is kept", may_pass=False)
        self._api.memory.touched.update({obj.key: obj for obj in self._latest or () if obj.key == target.key})
        self._removal.remove(target)

    def _find(self) -> list[IbmObject]:
        """Lists the objects that carry the mark, and the balancers that the cloud controller made, but no copies."""
        listings = on_gateways(self._api) if self._vpc_regions else []
        listings += [partial(in_region, self._api, region) for region in self._vpc_regions]
        listings.append(partial(Workspace(self._api).find, ""))
        listed = side_by_side(listings)
        workspaces = [obj for obj in self._own(listed) if obj.kind == Workspace.name]
        # IBM deletes the contents of a leaving workspace along with it, and may refuse to list them meanwhile.
        staying = [now for obj in workspaces for now in confirmed(self._api, obj) if now.phase is not Phase.LEAVING]
        places = {*self._borrowed, *map(inside, staying)}
        listed += side_by_side(partial(contents_unless_gone, self._api, place) for place in places)
        own = self._own(listed)
        current = side_by_side(partial(self._read_again, obj) for obj in own)
        self._latest = list({obj.key: obj for obj in current}.values())
        return self._latest

    def _read_again(self, obj: IbmObject) -> list[IbmObject]:
        return DhcpServer(self._api).remains(obj) if obj.kind == DhcpServer.name else confirmed(self._api, obj)

    def _own(self, listed: list[IbmObject]) -> list[IbmObject]:
        touched = list(self._api.memory.touched.values())
        named = {obj.key: obj for obj in [*touched, *listed] if owner_of(obj) == self.cluster_id}
        return self._copies.without_copies(named.values(), self._zones)


def owner_of(obj: IbmObject) -> str:
    """Returns the id of the cluster that made the object, or whose controller made it, or else an empty string."""
    if obj.mark and obj.kind in LISTED:
        return obj.mark.cluster_id
    cluster_id, dash, _ = obj.name.removeprefix(_SERVICE_BALANCER_PREFIX).partition("-")
    serves_service = obj.kind == Balancer.name and obj.name.startswith(_SERVICE_BALANCER_PREFIX) and dash
    return cluster_id if serves_service and CLUSTER_ID.fullmatch(cluster_id) else ""


def in_region(api: IbmApi, region: str) -> list[IbmObject]:
    return side_by_side(partial(LISTED[kind](api).find, region) for kind in REGIONAL)


def on_gateways(api: IbmApi) -> list[Callable[[], list[IbmObject]]]:
    return [partial(Gateway(api).find, ""), partial(Connection(api).find, "")]
