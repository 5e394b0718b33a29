"""The DHCP server. It is a VM with a network, and its only mark is that network's name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from clusterwright.powervs import marks
from clusterwright.powervs.contract.objects import ObjectWork
from clusterwright.powervs.contract.workspace import DHCP_SERVER, DhcpServerInputs, DhcpServerOutputs
from clusterwright_provider.base.progress import Progress, Wait
from clusterwright_provider.powervs.api import IbmApi, IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import Details, IbmObject, Phase, phase_of
from clusterwright_provider.powervs.kinds.base import Kind, Listed
from clusterwright_provider.powervs.kinds.machine import DhcpVm, Machine
from clusterwright_provider.powervs.replies import Item
from clusterwright_provider.powervs.router import await_router

# Detaching the server's own VM can leave that VM behind, so we first try the plain delete for most of a minute.
REFUSALS_BEFORE_DETACH = 8
_STILL_ATTACHED = "still attached"


class Network(Listed):
    name = marks.NETWORK.name
    shows_deletion = False

    def from_item(self, place: str, item: Item) -> IbmObject:
        return IbmObject(
            self.name, place, item["networkID"], _server_name(item["name"]), crn=item.get("crn", ""), item=item
        )

    def fetch_all(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/networks").get("networks") or ())

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/networks/{}", key))

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        servers = [server for server in DhcpServer(self.api).find(obj.place) if _network_id(server) == obj.key]
        return servers + _attached(self.api, obj.place, obj.key, ignoring={server.key for server in servers})

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", obj.place, "~/networks/{}", obj.key)


class DhcpServer(Kind[DhcpServerInputs, DhcpServerOutputs, ObjectWork]):
    name = marks.DHCP_SERVER.name
    contract = DHCP_SERVER
    fixed = ("cidr", "dnsServer", "snat")
    names_are_unique = False
    shows_deletion = False

    def from_item(self, place: str, item: Item) -> IbmObject:
        network = item.get("network") or {}
        phase = phase_of(item["status"], ready=["ACTIVE"] if network.get("id") else [], broken=["ERROR"], leaving=[])
        outputs = Details(networkKey=network["id"]) if network.get("id") else Details()
        name = _server_name(network.get("name") or "")
        return IbmObject(self.name, place, item["id"], name, phase, item["status"], item=item, outputs=outputs)

    def fetch_all(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/services/dhcp") or ())

    def fetch(self, place: str, key: str) -> Item | None:
        try:
            return dict(self.api.power("GET", place, "~/services/dhcp/{}", key))
        except IbmError as error:
            if not error.denies_dhcp_server:
                raise
        return next((item for item in self.fetch_all(place) if item["id"] == key), None)

    @contextmanager
    def turn(self, inputs: DhcpServerInputs, progress: Progress) -> Iterator[None]:
        zone, workspace = inputs["place"].split("/")
        await_router(self.api, zone, workspace, progress)
        yield

    def busy(self, place: str, inputs: DhcpServerInputs) -> str:
        unnamed = [server for server in self.find(place) if not server.name and server.status == "BUILD"]
        return f"DHCP server {unnamed[0].key} to show whose it is" if unnamed else ""

    def candidates(self, place: str) -> list[IbmObject]:
        return self.find(place) + Network(self.api).find(place)

    def create(self, place: str, name: str, inputs: DhcpServerInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        body = {"name": name, "cidr": inputs["cidr"], "dnsServer": inputs["dnsServer"], "snatEnabled": inputs["snat"]}
        return self.from_item(place, self.api.power("POST", place, "~/services/dhcp", body=body))

    def inspect(self, obj: IbmObject) -> IbmObject:
        if obj.phase is Phase.BROKEN and (vm := Machine(self.api).get(obj.place, obj.key)):
            return replace(obj, status=vm.status)
        return obj

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        network = _network_id(obj)
        return _attached(self.api, obj.place, network, ignoring={obj.key}) if network else []

    def remains(self, obj: IbmObject) -> list[IbmObject]:
        """IBM stops listing a server before its VM and its network are deleted, and may never delete them."""
        networks, server = Network(self.api), self.get(obj.place, obj.key)
        keys = {_network_id(obj), _network_id(server) if server else ""} - {""}
        if not keys and obj.mark:
            listed = unless_gone(lambda: networks.find(obj.place)) or []
            keys = {network.key for network in listed if network.name == obj.name}
        parts = [server or DhcpVm(self.api).get(obj.place, DhcpVm.key_for(obj.key))]
        parts += [networks.get(obj.place, key) for key in sorted(keys)]
        if server and len(parts) > 1 and parts[1]:  # The server has no CRN, so its receipt is on its network's.
            parts[0] = replace(server, crn=parts[1].crn)
        return [replace(part, name=obj.name) for part in parts if part]

    def delete(self, obj: IbmObject, refusals: int) -> None:
        place, network = obj.place, _network_id(obj)
        try:
            self.api.power("DELETE", place, "~/services/dhcp/{}", obj.key)
        except IbmError as error:
            if obj.phase is Phase.BROKEN and not network:  # IBM has lost track of the server. Only its VM is left.
                self.api.power("DELETE", place, "~/pvm-instances/{}", obj.key)
                return
            # Once a detach has begun, the server shows no network, although its VM may stay attached for a while.
            is_stuck = network and _STILL_ATTACHED in error.detail and refusals >= REFUSALS_BEFORE_DETACH
            if is_stuck and not self.holders(obj):
                path = "~/pvm-instances/{}/networks/{}"
                unless_gone(lambda: self.api.power("DELETE", place, path, obj.key, network, body={}))
            raise
        self.api.memory.deleted.update({network, DhcpVm.key_for(obj.key)})

    def delete_warnings(self, obj: IbmObject) -> list[str]:
        return [
            f"DHCP server {other.key} in this workspace is in ERROR and has no network, so nothing says whose it is. "
            "It is kept. If a failed create of yours left it, delete it by hand."
            for other in unless_gone(lambda: self.find(obj.place)) or ()
            if other.key != obj.key and not other.name and other.phase is Phase.BROKEN
        ]


def _server_name(network_name: str) -> str:
    found = re.fullmatch("DHCPSERVER(.+)_Private", network_name)
    return found[1] if found and marks.read_mark(found[1]) else network_name


def _network_id(server: IbmObject) -> str:
    return server.outputs.get("networkKey", "")


def _attached(api: IbmApi, place: str, network: str, ignoring: set[str]) -> list[IbmObject]:
    """Returns the machines and the bare interfaces that are attached to a network."""
    try:
        reply = unless_gone(lambda: api.power("GET", place, "/v1/networks/{}/network-interfaces", network)) or {}
    except IbmError as error:
        if not error.may_mean_gone or ((left := Network(api).get(place, network)) and left.phase is not Phase.LEAVING):
            raise
        return []
    found = []
    for interface in reply.get("interfaces") or ():
        instance = (interface.get("instance") or {}).get("instanceID", "")
        if instance not in ignoring:
            machine = Machine(api).get(place, instance) if instance else None
            # A deleted machine's interface stays for a while. An interface with no machine is a reserved address.
            phase = Phase.LEAVING if instance else Phase.READY
            found.append(
                machine or IbmObject("interface", place, interface["id"], interface.get("ipAddress", ""), phase)
            )
    return found
