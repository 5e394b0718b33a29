"""Machines, and SSH keys."""

import base64
from dataclasses import replace

from clusterwright.powervs import marks
from clusterwright.powervs.payload import USER_DATA_LIMIT
from clusterwright_provider.base.progress import Failure, Wait
from clusterwright_provider.base.resource import require
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.powervs.api import Item
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, Listed, Phase, phase_of

_DHCP_VM_PREFIX = "DHCPSERVER"


class Machine(Kind):
    name = marks.MACHINE.name
    fixed = ("image", "networkId", "type", "processors", "processorType", "memoryGiB", "storageTier")
    born_with = ("settings",)
    transient = ("userData", "imageId", "keyName")
    create_seconds = 150 * 60

    def seen(self, place: str, item: Item) -> IbmObject:
        status = item.get("status") or "BUILD"
        phase = phase_of(status, ready=["ACTIVE"], broken=["ERROR"], leaving=["DELETING"])
        if str(item.get("taskState")).lower() == "deleting":
            phase = Phase.LEAVING
        fault = (item.get("fault") or {}).get("message")
        words = f"{status}: {fault}" if fault and phase is Phase.BROKEN else status
        key, name = item["pvmInstanceID"], item.get("serverName", "")
        if name.startswith(_DHCP_VM_PREFIX) and marks.read_mark(server := name.removeprefix(_DHCP_VM_PREFIX)):
            return IbmObject(DhcpVm.name, place, DhcpVm.key_for(key), server, phase, words, item=item)
        return IbmObject(self.name, place, key, name, phase, words, item.get("crn", ""), item)

    def fetch_all(self, place: str) -> list[Item]:
        """A DHCP server's VM may be listed. It is not a machine."""
        listed = self.api.power("GET", place, "~/pvm-instances").get("pvmInstances") or ()
        servers = {server["id"] for server in self._dhcp_servers(place)} if listed else set()
        return [item for item in listed if item["pvmInstanceID"] not in servers]

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "~/pvm-instances/{}", key))

    def check(self, inputs: Inputs) -> None:
        if inputs:  # `pulumi import` has none
            require(inputs, "userData")
        text = inputs.get("userData", "")
        if is_known(text) and (size := len(text.encode())) > USER_DATA_LIMIT:
            raise Failure(f"Its user data has {size} bytes, and IBM takes {USER_DATA_LIMIT}. Shorten its files.")

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        user_data = inputs["userData"].replace(marks.name_placeholder(inputs["clusterId"]), name)
        body = {
            "serverName": name,
            "imageID": inputs["imageId"],
            "sysType": inputs["type"],
            "processors": inputs["processors"],
            "procType": inputs["processorType"],
            "memory": inputs["memoryGiB"],
            "storageType": inputs["storageTier"],
            "keyPairName": inputs["keyName"] or None,
            "networks": [{"networkID": inputs["networkId"]}],
            "userData": base64.b64encode(user_data.encode()).decode(),
        }
        return self.seen(place, self.api.power("POST", place, "~/pvm-instances", body=body)[0])

    def inspect(self, seen: IbmObject) -> IbmObject:
        if seen.phase is not Phase.READY:
            return seen
        interface = next(iter(seen.item.get("networks") or ()), None)
        if interface and (address := interface.get("ipAddress") or self._lease(seen.place, interface)):
            return replace(seen, outputs={"address": address})
        return replace(seen, phase=Phase.PENDING, words="ACTIVE, with no DHCP lease yet; the image must ask for one")

    def _lease(self, place: str, interface: Item) -> str:
        for server in self._dhcp_servers(place):
            if (server.get("network") or {}).get("id") == interface.get("networkID"):
                for lease in self.api.power("GET", place, "~/services/dhcp/{}", server["id"]).get("leases") or ():
                    if lease["instanceMacAddress"].lower() == interface.get("macAddress", "").lower():
                        return str(lease["instanceIP"])
        return ""

    def _dhcp_servers(self, place: str) -> list[Item]:
        return list(self.api.power("GET", place, "~/services/dhcp") or ())

    def delete(self, seen: IbmObject, refusals: int) -> None:
        """Its data volumes are detached and kept."""
        self.api.power("DELETE", seen.place, "~/pvm-instances/{}", seen.key)


class DhcpVm(Listed):
    """The VM of a DHCP server that is gone. It had the server's id."""

    name = marks.DHCP_VM.name
    _SUFFIX = ":vm"

    @classmethod
    def key_for(cls, server_id: str) -> str:
        return server_id + cls._SUFFIX

    def seen(self, place: str, item: Item) -> IbmObject:
        key = self.key_for(item["pvmInstanceID"])
        return replace(Machine(self.api).seen(place, item), kind=self.name, key=key, crn="")

    def fetch_all(self, place: str) -> list[Item]:
        return [found.item for found in Machine(self.api).find(place) if found.kind == self.name]

    def fetch(self, place: str, key: str) -> Item:
        return Machine(self.api).fetch(place, key.removesuffix(self._SUFFIX))

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", seen.place, "~/pvm-instances/{}", seen.key.removesuffix(self._SUFFIX))


class SshKey(Kind):
    name = marks.SSH_KEY.name
    fixed = ("publicKey",)

    def seen(self, place: str, item: Item) -> IbmObject:
        return IbmObject(self.name, place, item["id"], item["name"], item=item)

    def fetch_all(self, place: str) -> list[Item]:
        """The listing also has keys that the workspace can only see."""
        listed = self.api.power("GET", place, "/v1/ssh-keys").get("sshKeys") or ()
        return [item for item in listed if item.get("primaryWorkspace")]

    def fetch(self, place: str, key: str) -> Item:
        return dict(self.api.power("GET", place, "/v1/ssh-keys/{}", key))

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        body = {"name": name, "sshKey": inputs["publicKey"], "visibility": "workspace"}
        return self.seen(place, self.api.power("POST", place, "/v1/ssh-keys", body=body))

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self.api.power("DELETE", seen.place, "/v1/ssh-keys/{}", seen.key)
