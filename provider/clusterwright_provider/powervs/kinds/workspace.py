"""The workspace. Deleting a workspace deletes everything inside it, whoever made that."""

from dataclasses import replace
from functools import partial

from clusterwright.powervs import marks
from clusterwright.powervs.contract.workspace import WORKSPACE, WorkspaceInputs, WorkspaceOutputs, WorkspaceWork
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Progress, Wait
from clusterwright_provider.powervs.absence import DELETED_STATES, is_being_deleted
from clusterwright_provider.powervs.api import IbmApi, IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase, phase_of
from clusterwright_provider.powervs.kinds.base import Kind, SomeInputs, group_of
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer, Network
from clusterwright_provider.powervs.kinds.gateway import Connection
from clusterwright_provider.powervs.kinds.image import Image, ImportJob
from clusterwright_provider.powervs.kinds.machine import Machine, SshKey
from clusterwright_provider.powervs.kinds.placement_group import PlacementGroup
from clusterwright_provider.powervs.replies import Item
from clusterwright_provider.powervs.router import UNKNOWN_WORKSPACE, await_router, router_state

SERVICE_ID = "abd259f0-9990-11e8-acc8-b9f54a8f1661"
_PLAN_ID = "f165dd34-3a40-423b-9d95-e90a23f724dd"
# Without a filter on the state, IBM lists only the workspaces in the first two of these.
_LISTED_STATES = ("active", "provisioning", "pre_provisioning", "inactive", "failed")
# The contents that a cluster never creates. Each row has the kind, its path, and the keys of the list and of an id.
_OTHER_CONTENTS = (
    ("volume", "~/volumes", "volumes", "volumeID"),
    ("snapshot", "~/snapshots", "snapshots", "snapshotID"),
    ("processor-pool", "~/shared-processor-pools", "sharedProcessorPools", "id"),
)


class Workspace(Kind[WorkspaceInputs, WorkspaceOutputs, WorkspaceWork]):
    name = marks.WORKSPACE.name
    contract = WORKSPACE
    fixed = ("resourceGroupId",)
    create_seconds = 60 * 60
    names_are_unique = False

    def from_item(self, place: str, item: Item) -> IbmObject:
        phase = phase_of(item["state"], ready=["active"], broken=["failed"], leaving=[])
        phase = Phase.LEAVING if is_being_deleted(item) else phase
        last = item.get("last_operation") or {}
        status = last.get("description") if last.get("state") == "failed" else item["state"]
        return IbmObject(
            self.name, item["region_id"], item["guid"], item["name"], phase, status or "", item["crn"], item
        )

    def fetch_all(self, place: str) -> list[Item]:
        """Lists the workspaces of one zone, or of every zone if `place` is empty."""
        return [item for item in self._in_states(_LISTED_STATES) if place in ("", item["region_id"])]

    def deleted(self) -> list[IbmObject]:
        """Returns the records that IBM keeps of workspaces that are deleted, or are being deleted."""
        return [self.from_item("", item) for item in self._in_states(("pending_removal", *DELETED_STATES))]

    def _in_states(self, states: tuple[str, ...]) -> list[Item]:
        listing = partial(self.api.items, self.api.resources.list_resource_instances, "resources")
        found = side_by_side(partial(listing, resource_id=SERVICE_ID, state=state) for state in states)
        return list({item["guid"]: item for item in found}.values())

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return group_of(obj)

    def fetch(self, place: str, key: str) -> Item | None:
        item = self.api.call(self.api.resources.get_resource_instance, key)
        return None if item["state"] in DELETED_STATES else item

    def create(self, place: str, name: str, inputs: WorkspaceInputs, work: WorkspaceWork, wait: Wait) -> IbmObject:
        create = self.api.resources.create_resource_instance
        return self.from_item(place, self.api.call(create, name, place, inputs["resourceGroupId"], _PLAN_ID))

    def inspect(self, obj: IbmObject) -> IbmObject:
        state = router_state(self.api, obj.place, obj.key) if obj.phase is Phase.READY else ""
        if state == UNKNOWN_WORKSPACE:
            return replace(obj, phase=Phase.PENDING, status="active, but PowerVS does not show it yet")
        if state == "error":
            return replace(obj, phase=Phase.BROKEN, status="its Power Edge Router is in state error")
        return obj

    def once_ready(self, obj: IbmObject, inputs: WorkspaceInputs, work: WorkspaceWork, progress: Progress) -> None:
        if work.get("waitForRouter", True):
            await_router(self.api, obj.place, obj.key, progress)

    def has_proved_useless(self, obj: IbmObject, work: WorkspaceWork) -> bool:
        """The state and IBM must both show that the workspace holds only what is made again at no loss."""
        if "disposable" not in work or router_state(self.api, obj.place, obj.key) != "error":
            return False
        return {held.key for held in self.holders(obj)} <= set(work["disposable"])

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        place = inside(obj)
        others = [partial(_other_contents, self.api, place, *row) for row in _OTHER_CONTENTS]
        try:
            held = [] if obj.phase is Phase.LEAVING else contents(self.api, place) + side_by_side(others)
        except IbmError as error:
            # An active workspace may be deleted only after its listings have shown that it is empty.
            if obj.phase is Phase.READY or not error.not_found:
                raise
            held = []
        return held + Connection(self.api).to_network(obj.crn)

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.call(self.api.resources.delete_resource_instance, obj.key, recursive=True)


def inside(workspace: IbmObject) -> str:
    """Returns the `place` of the objects in a workspace."""
    return f"{workspace.place}/{workspace.key}"


def contents(api: IbmApi, place: str) -> list[IbmObject]:
    """Lists a workspace's objects of every kind that a cluster creates, whoever owns them."""
    kinds = (Machine, DhcpServer, Network, Image, ImportJob, SshKey, PlacementGroup)
    return side_by_side(partial(kind(api).find, place) for kind in kinds)


def contents_unless_gone(api: IbmApi, place: str) -> list[IbmObject]:
    return unless_gone(lambda: contents(api, place)) or []


def _other_contents(api: IbmApi, place: str, kind: str, path: str, key: str, id_key: str) -> list[IbmObject]:
    return [
        IbmObject(kind, place, item[id_key], item.get("name", ""), Phase.LEAVING if _is_deleting(item) else Phase.READY)
        for item in api.power("GET", place, path).get(key) or ()
        if not item.get("pvmInstanceIDs")  # Its machine is reported in its place, until that machine is gone.
    ]


def _is_deleting(item: Item) -> bool:
    return "deleting" in (item.get("state"), item.get("status"))
