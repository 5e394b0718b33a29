"""The DHCP server. It is a VM with a network, and its only mark is that network's name."""

import re
from dataclasses import replace

from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import IbmApi, IbmError, Item, unless_gone
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Listed, Phase, phase_of
from clusterwright_provider.powervs.kinds.machine import DhcpVm, Machine
from clusterwright_provider.powervs.router import awaited_router

# Detaching the server's own VM can strand it, so the plain delete gets most of a minute first.
REFUSALS_BEFORE_DETACH = 8
_STILL_ATTACHED = "still attached"


class Network(Listed):
    name = marks.NETWORK.name
    shows_deletion = False

    def seen(self, place: str, item: Item) -> IbmObject:
        return IbmObject(
            self.name, place, item["networkID"], _server_name(item["name"]), crn=item.get("crn", ""), item=item
        )

    def fetch_all(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/networks").get("networks") or ())

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/networks/{}", key))

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        servers = [server for server in DhcpServer(self.api).find(seen.place) if _network_id(server) == seen.key]
        return servers + _attached(self.api, seen.place, seen.key, but={server.key for server in servers})

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", seen.place, "~/networks/{}", seen.key)


class DhcpServer(Kind):
    name = marks.DHCP_SERVER.name
    fixed = ("cidr", "dnsServer", "snat")
    names_are_unique = False
    shows_deletion = False

    def seen(self, place: str, item: Item) -> IbmObject:
        network = item.get("network") or {}
        phase = phase_of(item["status"], ready=["ACTIVE"] if network.get("id") else [], broken=["ERROR"], leaving=[])
        outputs = {"networkKey": network["id"]} if network.get("id") else {}
        name = _server_name(network.get("name") or "")
        return IbmObject(self.name, place, item["id"], name, phase, item["status"], item=item, outputs=outputs)

    def fetch_all(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/services/dhcp") or ())

    def fetch(self, place: str, key: str) -> Item | None:
        try:
            return dict(self.api.power("GET", place, "~/services/dhcp/{}", key))
        except IbmError as error:
            if not error.doubts_the_server:
                raise
        return next((item for item in self.fetch_all(place) if item["id"] == key), None)

    def busy(self, place: str, inputs: Inputs) -> str:
        if router := awaited_router(self.api, *place.split("/")):
            return router
        unnamed = [server for server in self.find(place) if not server.name and server.words == "BUILD"]
        return f"DHCP server {unnamed[0].key} to show whose it is" if unnamed else ""

    def candidates(self, place: str) -> list[IbmObject]:
        return self.find(place) + Network(self.api).find(place)

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        body = {"name": name, "cidr": inputs["cidr"], "dnsServer": inputs["dnsServer"], "snatEnabled": inputs["snat"]}
        return self.seen(place, self.api.power("POST", place, "~/services/dhcp", body=body))

    def inspect(self, seen: IbmObject) -> IbmObject:
        if seen.phase is Phase.BROKEN and (vm := Machine(self.api).get(seen.place, seen.key)):
            return replace(seen, words=vm.words)
        return seen

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        network = _network_id(seen)
        return _attached(self.api, seen.place, network, but={seen.key}) if network else []

    def remains(self, seen: IbmObject) -> list[IbmObject]:
        """The server leaves the list before its VM and its network go, and they may never."""
        networks, server = Network(self.api), self.get(seen.place, seen.key)
        keys = {_network_id(seen), _network_id(server) if server else ""} - {""}
        if not keys and seen.mark:
            listed = unless_gone(lambda: networks.find(seen.place)) or []
            keys = {network.key for network in listed if network.name == seen.name}
        parts = [server or DhcpVm(self.api).get(seen.place, DhcpVm.key_for(seen.key))]
        parts += [networks.get(seen.place, key) for key in sorted(keys)]
        return [replace(part, name=seen.name) for part in parts if part]

    def delete(self, seen: IbmObject, refusals: int) -> None:
        place, network = seen.place, _network_id(seen)
        try:
            self.api.power("DELETE", place, "~/services/dhcp/{}", seen.key)
        except IbmError as error:
            if seen.phase is Phase.BROKEN and not network:  # the service has lost track of it, and only the VM is left
                self.api.power("DELETE", place, "~/pvm-instances/{}", seen.key)
                return
            if _STILL_ATTACHED in error.words and refusals >= REFUSALS_BEFORE_DETACH and not self.holders(seen):
                path = "~/pvm-instances/{}/networks/{}"
                unless_gone(lambda: self.api.power("DELETE", place, path, seen.key, network, body={}))
            raise

    def remarks(self, seen: IbmObject) -> list[str]:
        return [
            f"DHCP server {other.key} in this workspace is in ERROR and has no network, so nothing says whose it is. "
            "It is kept. If a failed create of yours left it, delete it by hand."
            for other in unless_gone(lambda: self.find(seen.place)) or ()
            if other.key != seen.key and not other.name and other.phase is Phase.BROKEN
        ]


def _server_name(network_name: str) -> str:
    found = re.fullmatch("DHCPSERVER(.+)_Private", network_name)
    return found[1] if found and marks.read_mark(found[1]) else network_name


def _network_id(server: IbmObject) -> str:
    return str(server.outputs.get("networkKey", ""))


def _attached(api: IbmApi, place: str, network: str, but: set[str]) -> list[IbmObject]:
    reply = unless_gone(lambda: api.power("GET", place, "/v1/networks/{}/network-interfaces", network)) or {}
    found = []
    for interface in reply.get("interfaces") or ():
        instance = (interface.get("instance") or {}).get("instanceID", "")
        if instance not in but:
            machine = Machine(api).get(place, instance) if instance else None
            # A deleted machine keeps its port for a while. One that never had a machine is someone's reservation.
            phase = Phase.LEAVING if instance else Phase.READY
            found.append(
                machine or IbmObject("interface", place, interface["id"], interface.get("ipAddress", ""), phase)
            )
    return found
