"""The transit gateway, and its connections. A connection need not have the same owner as its gateway."""

from collections.abc import Iterator
from contextlib import contextmanager

from clusterwright.powervs import marks
from clusterwright.powervs.contract.objects import ObjectWork
from clusterwright.powervs.contract.vpc import (
    CONNECTION,
    GATEWAY,
    ConnectionInputs,
    ConnectionOutputs,
    GatewayInputs,
    GatewayOutputs,
)
from clusterwright_provider.base.progress import Progress, Wait
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase, phase_of
from clusterwright_provider.powervs.kinds.base import Kind, SomeInputs, group_of
from clusterwright_provider.powervs.replies import Item
from clusterwright_provider.powervs.router import await_router


class Gateway(Kind[GatewayInputs, GatewayOutputs, ObjectWork]):
    name = marks.GATEWAY.name
    contract = GATEWAY
    fixed = ("resourceGroupId", "location", "global")

    def from_item(self, place: str, item: Item) -> IbmObject:
        status = item["status"]
        phase = phase_of(status, ready=["available"], broken=["failed", "suspended"], leaving=["deleting"])
        return IbmObject(self.name, "global", item["id"], item["name"], phase, status, item.get("crn", ""), item)

    def fetch_all(self, place: str) -> list[Item]:
        return self.api.items(self.api.gateways.list_transit_gateways, "transit_gateways")

    def fetch(self, place: str, key: str) -> Item:
        return self.api.call(self.api.gateways.get_transit_gateway, key)

    def create(self, place: str, name: str, inputs: GatewayInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        options = {"global_": inputs["global"], "resource_group": {"id": inputs["resourceGroupId"]}}
        return self.from_item(
            place, self.api.call(self.api.gateways.create_transit_gateway, inputs["location"], name, **options)
        )

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return {**group_of(obj), "location": obj.item["location"], "global": obj.item["global"]}

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        return Connection(self.api).find(obj.key)

    def remains(self, obj: IbmObject) -> list[IbmObject]:
        """Includes the cluster's own connections.

        They are in the same layer as the gateway, so no guard removes a stray connection before the gateway's delete.
        """
        connections, cluster_id = Connection(self.api), obj.mark and obj.mark.cluster_id
        marked = [found for found in self.holders(obj) if found.mark and found.mark.cluster_id == cluster_id]
        ours = [found for found in marked if connections.fits_its_name(found)]
        return super().remains(obj) + [part for found in ours for part in connections.remains(found)]

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.call(self.api.gateways.delete_transit_gateway, obj.key)


class Connection(Kind[ConnectionInputs, ConnectionOutputs, ObjectWork]):
    name = marks.CONNECTION.name
    contract = CONNECTION
    fixed = ("networkType", "networkCrn")

    def from_item(self, place: str, item: Item) -> IbmObject:
        status, gateway = item["status"], (item.get("transit_gateway") or {}).get("id", place)
        phase = phase_of(status, ready=["attached"], broken=["failed", "detached"], leaving=["deleting", "detaching"])
        return IbmObject(self.name, gateway, item["id"], item.get("name", ""), phase, status, item=item)

    def fetch_all(self, place: str) -> list[Item]:
        """Lists the connections of one gateway, or of every gateway if `place` is empty."""
        listed = self.api.items(self.api.gateways.list_connections, "connections")
        return [item for item in listed if place in ("", item["transit_gateway"]["id"])]

    def fetch(self, place: str, key: str) -> Item:
        return self.api.call(self.api.gateways.get_transit_gateway_connection, place, key)

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return {"networkType": obj.item["network_type"], "networkCrn": obj.item.get("network_id", "")}

    def to_network(self, network_crn: str) -> list[IbmObject]:
        return [obj for obj in self.find("") if obj.item.get("network_id") == network_crn]

    @contextmanager
    def turn(self, inputs: ConnectionInputs, progress: Progress) -> Iterator[None]:
        if inputs["networkType"] != "vpc":
            _, _, _, _, _, zone, _, workspace, *_ = inputs["networkCrn"].split(":")
            await_router(self.api, zone, workspace, progress)
        yield

    def borrow(self, place: str, inputs: ConnectionInputs, wait: Wait) -> IbmObject | None:
        for obj in self.to_network(inputs["networkCrn"]):
            owner = obj.mark.cluster_id if obj.mark else ""
            if obj.place == place and obj.phase is not Phase.LEAVING and owner != inputs["clusterId"]:
                if owner:
                    wait.progress.warn(
                        f"This uses {obj}, which cluster {owner} made and will delete. "
                        "After that cluster's destroy, run `pulumi up --refresh` here to connect again."
                    )
                return obj
        return None

    def create(self, place: str, name: str, inputs: ConnectionInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        create = self.api.gateways.create_transit_gateway_connection
        made = self.api.call(create, place, inputs["networkType"], name=name, network_id=inputs["networkCrn"])
        return self.from_item(place, made)

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.call(self.api.gateways.delete_transit_gateway_connection, obj.place, obj.key)
