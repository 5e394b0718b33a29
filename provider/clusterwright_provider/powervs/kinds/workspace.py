"""The workspace. Deleting one takes everything inside, whoever made it."""

from dataclasses import replace
from functools import partial

from clusterwright.powervs import marks
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import IbmApi, IbmError, Item, unless_gone
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Phase, group_of, phase_of
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer, Network
from clusterwright_provider.powervs.kinds.gateway import Connection
from clusterwright_provider.powervs.kinds.image import Image, ImportJob
from clusterwright_provider.powervs.kinds.machine import Machine, SshKey
from clusterwright_provider.powervs.router import router_state

SERVICE_ID = "abd259f0-9990-11e8-acc8-b9f54a8f1661"
_PLAN_ID = "f165dd34-3a40-423b-9d95-e90a23f724dd"
# Without a filter, only the first two are listed.
_LISTED_STATES = ("active", "provisioning", "pre_provisioning", "inactive", "failed")
_DELETED_STATES = ("removed", "pending_reclamation")
# What we never make: kind, path, list and id.
_OTHER_CONTENTS = (
    ("volume", "~/volumes", "volumes", "volumeID"),
    ("snapshot", "~/snapshots", "snapshots", "snapshotID"),
    ("placement-group", "~/placement-groups", "placementGroups", "id"),
    ("processor-pool", "~/shared-processor-pools", "sharedProcessorPools", "id"),
)


class Workspace(Kind):
    name = marks.WORKSPACE.name
    fixed = ("resourceGroupId",)
    create_seconds = 60 * 60
    names_are_unique = False

    def seen(self, place: str, item: Item) -> IbmObject:
        phase = phase_of(item["state"], ready=["active"], broken=["failed"], leaving=["pending_removal"])
        last = item.get("last_operation") or {}
        if (last.get("type"), last.get("state")) == ("delete", "in progress"):
            phase = Phase.LEAVING
        words = last.get("description") if last.get("state") == "failed" else item["state"]
        return IbmObject(
            self.name, item["region_id"], item["guid"], item["name"], phase, words or "", item["crn"], item
        )

    def fetch_all(self, place: str) -> list[Item]:
        """In every zone, if `place` is empty."""
        return [item for item in self._in_states(_LISTED_STATES) if place in ("", item["region_id"])]

    def deleted(self) -> list[IbmObject]:
        """The records that IBM keeps of those that are gone, or going."""
        return [self.seen("", item) for item in self._in_states(("pending_removal", *_DELETED_STATES))]

    def _in_states(self, states: tuple[str, ...]) -> list[Item]:
        listing = partial(self.api.items, self.api.resources.list_resource_instances, "resources")
        found = side_by_side(partial(listing, resource_id=SERVICE_ID, state=state) for state in states)
        return list({item["guid"]: item for item in found}.values())

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return group_of(seen)

    def fetch(self, place: str, key: str) -> Item | None:
        item = self.api.call(self.api.resources.get_resource_instance, key)
        return None if item["state"] in _DELETED_STATES else item

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        create = self.api.resources.create_resource_instance
        return self.seen(place, self.api.call(create, name, place, inputs["resourceGroupId"], _PLAN_ID))

    def inspect(self, seen: IbmObject) -> IbmObject:
        if seen.phase is not Phase.READY or (state := router_state(self.api, seen.place, seen.key)) in ("active", ""):
            return seen
        phase = Phase.BROKEN if state == "error" else Phase.PENDING
        return replace(seen, phase=phase, words=f"its Power Edge Router is in state {state}")

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        place = inside(seen)
        others = [partial(_others, self.api, place, *row) for row in _OTHER_CONTENTS]
        try:
            held = [] if seen.phase is Phase.LEAVING else contents(self.api, place) + side_by_side(others)
        except IbmError as error:
            if seen.phase is Phase.READY or not error.not_found:  # an active one must be seen to be empty
                raise
            held = []
        return held + Connection(self.api).to(seen.crn)

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.call(self.api.resources.delete_resource_instance, seen.key, recursive=True)


def inside(workspace: IbmObject) -> str:
    return f"{workspace.place}/{workspace.key}"


def contents(api: IbmApi, place: str) -> list[IbmObject]:
    """Everything in a workspace of a kind that we make."""
    kinds = (Machine, DhcpServer, Network, Image, ImportJob, SshKey)
    return side_by_side(partial(kind(api).find, place) for kind in kinds)


def contents_unless_gone(api: IbmApi, place: str) -> list[IbmObject]:
    return unless_gone(lambda: contents(api, place)) or []


def _others(api: IbmApi, place: str, kind: str, path: str, key: str, id_key: str) -> list[IbmObject]:
    return [
        IbmObject(kind, place, item[id_key], item.get("name", ""), Phase.LEAVING if _is_going(item) else Phase.READY)
        for item in api.power("GET", place, path).get(key) or ()
        if not item.get("pvmInstanceIDs")  # its machine is listed, and a data volume shows once that is gone
    ]


def _is_going(item: Item) -> bool:
    return "deleting" in (item.get("state"), item.get("status"))
