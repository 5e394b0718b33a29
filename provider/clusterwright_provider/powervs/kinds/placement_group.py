"""Placement groups. IBM deletes one even while it has members, so nothing but `holders` protects a stranger's."""

from clusterwright.powervs import marks
from clusterwright.powervs.contract.workspace import (
    PLACEMENT_GROUP,
    PlacementGroupInputs,
    PlacementGroupOutputs,
    PlacementWork,
)
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.interface.quotas import Quota, quota_warnings
from clusterwright_provider.powervs import remedies
from clusterwright_provider.powervs.api import IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.base import Kind
from clusterwright_provider.powervs.kinds.machine import Machine
from clusterwright_provider.powervs.replies import Item

_DEFAULT_LIMIT = 25


class PlacementGroup(Kind[PlacementGroupInputs, PlacementGroupOutputs, PlacementWork]):
    name = marks.PLACEMENT_GROUP.name
    contract = PLACEMENT_GROUP
    fixed = ("policy",)

    def from_item(self, place: str, item: Item) -> IbmObject:
        return IbmObject(self.name, place, item["id"], item["name"], crn=item.get("crn", ""), item=item)

    def fetch_all(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/placement-groups")["placementGroups"])

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/placement-groups/{}", key))

    def create_warnings(self, inputs: PlacementGroupInputs, work: PlacementWork) -> list[str]:
        if not is_known(place := inputs["place"]):
            return []
        used, remedy = len(unless_gone(lambda: self.find(place)) or ()), remedies.without_spread(work)
        things = f"placement groups in workspace {place.partition('/')[2]}"
        return list(quota_warnings([Quota(things, used, 1, _DEFAULT_LIMIT, remedy, is_default=True)]))

    def create(self, place: str, name: str, inputs: PlacementGroupInputs, work: PlacementWork, wait: Wait) -> IbmObject:
        body = {"name": name, "policy": inputs["policy"]}
        return self.from_item(place, self.api.power("POST", place, "~/placement-groups", body=body))

    def refusal_remedy(self, error: IbmError, inputs: PlacementGroupInputs, work: PlacementWork) -> str:
        if remedies.is_quota(error.detail):
            return f"{remedies.QUOTA} Or {remedies.without_spread(work)}."
        return super().refusal_remedy(error, inputs, work)

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        machines = Machine(self.api)
        return [machine for key in obj.item["members"] if (machine := machines.get(obj.place, key))]

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", obj.place, "~/placement-groups/{}", obj.key)
