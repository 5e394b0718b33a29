"""The transit gateway, and its connections. Each connection has an owner of its own."""

from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import Item
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Phase, group_of, phase_of
from clusterwright_provider.powervs.router import awaited_router


class Gateway(Kind):
    name = marks.GATEWAY.name
    fixed = ("resourceGroupId", "location", "global")

    def seen(self, place: str, item: Item) -> IbmObject:
        status = item["status"]
        phase = phase_of(status, ready=["available"], broken=["failed", "suspended"], leaving=["deleting"])
        return IbmObject(self.name, "global", item["id"], item["name"], phase, status, item.get("crn", ""), item)

    def fetch_all(self, place: str) -> list[Item]:
        return self.api.items(self.api.gateways.list_transit_gateways, "transit_gateways")

    def fetch(self, place: str, key: str) -> Item:
        return self.api.call(self.api.gateways.get_transit_gateway, key)

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        more = {"global_": inputs["global"], "resource_group": {"id": inputs["resourceGroupId"]}}
        return self.seen(
            place, self.api.call(self.api.gateways.create_transit_gateway, inputs["location"], name, **more)
        )

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return {**group_of(seen), "location": seen.item["location"], "global": seen.item["global"]}

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        return Connection(self.api).find(seen.key)

    def remains(self, seen: IbmObject) -> list[IbmObject]:
        """Connections share its layer, so no guard comes between to remove one whose create was lost."""
        connections, cluster_id = Connection(self.api), seen.mark and seen.mark.cluster_id
        marked = [found for found in self.holders(seen) if found.mark and found.mark.cluster_id == cluster_id]
        ours = [found for found in marked if connections.fits_its_name(found)]
        return super().remains(seen) + [part for found in ours for part in connections.remains(found)]

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.call(self.api.gateways.delete_transit_gateway, seen.key)


class Connection(Kind):
    name = marks.CONNECTION.name
    fixed = ("networkType", "networkCrn")

    def seen(self, place: str, item: Item) -> IbmObject:
        status, gateway = item["status"], (item.get("transit_gateway") or {}).get("id", place)
        phase = phase_of(status, ready=["attached"], broken=["failed", "detached"], leaving=["deleting", "detaching"])
        return IbmObject(self.name, gateway, item["id"], item.get("name", ""), phase, status, item=item)

    def fetch_all(self, place: str) -> list[Item]:
        """On every gateway, if `place` is empty."""
        listed = self.api.items(self.api.gateways.list_connections, "connections")
        return [item for item in listed if place in ("", item["transit_gateway"]["id"])]

    def fetch(self, place: str, key: str) -> Item:
        return self.api.call(self.api.gateways.get_transit_gateway_connection, place, key)

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return {"networkType": seen.item["network_type"], "networkCrn": seen.item.get("network_id", "")}

    def to(self, network_crn: str) -> list[IbmObject]:
        return [seen for seen in self.find("") if seen.item.get("network_id") == network_crn]

    def busy(self, place: str, inputs: Inputs) -> str:
        if inputs["networkType"] == "vpc":
            return ""
        _, _, _, _, _, zone, _, workspace, *_ = inputs["networkCrn"].split(":")
        return awaited_router(self.api, zone, workspace)

    def borrow(self, place: str, inputs: Inputs, wait: Wait) -> IbmObject | None:
        for seen in self.to(inputs["networkCrn"]):
            owner = seen.mark.cluster_id if seen.mark else ""
            if seen.place == place and seen.phase is not Phase.LEAVING and owner != inputs["clusterId"]:
                if owner:
                    wait.progress.warn(
                        f"This uses {seen}, which cluster {owner} made and will delete. "
                        "After that cluster's destroy, run `pulumi up --refresh` here to connect again."
                    )
                return seen
        return None

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        create = self.api.gateways.create_transit_gateway_connection
        made = self.api.call(create, place, inputs["networkType"], name=name, network_id=inputs["networkCrn"])
        return self.seen(place, made)

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.call(self.api.gateways.delete_transit_gateway_connection, seen.place, seen.key)
