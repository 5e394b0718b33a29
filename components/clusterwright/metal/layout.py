"""The layout of a cluster on bare metal."""

from collections.abc import Mapping
from dataclasses import dataclass

from clusterwright.changes.values import digest
from clusterwright.contract.record import Values
from clusterwright.layout.cluster import Layout, groups_of
from clusterwright.layout.parts import Parts
from clusterwright.metal.bonds import bonded
from clusterwright.metal.image_formats import why_unwritable
from clusterwright.metal.network_data import Link, NetworkData
from clusterwright.spec import MetalCluster
from clusterwright.spec.metal import Host, MetalMachine, Network


@dataclass(frozen=True)
class MetalLayout(Layout[MetalMachine]):
    spec: MetalCluster
    network_data: dict[str, NetworkData]  # by machine

    rebuilds_in_place = True

    def worked_out(self) -> Values:
        return {}

    def worked_out_for(self, machine: str) -> Values:
        """A host's network data follows from `metal.network` and its MAC, or from its own file."""
        return {f"metal.hosts.{machine}.networkData": digest(self.network_data[machine])}

    def machine_of_key(self, key: str) -> str | None:
        return key.split(".")[2] if key.startswith("metal.hosts.") else None

    @property
    def wipes_disks(self) -> bool:
        return self.spec.metal.cleaning == "metadata"

    def parts(self) -> Parts:
        return {}

    def describe_machine(self, machine: MetalMachine) -> str:
        return f"{machine.image and machine.image.url} on the smallest disk or the one that rootDevice names"

    def cautions(self) -> list[str]:
        return [*self._dns_cautions(), *self._image_cautions()]

    def _dns_cautions(self) -> list[str]:
        network = self.spec.metal.network
        if network.cidr and not network.dns and any(not self.spec.metal.hosts[m].network_data for m in self.machines):
            return ["metal.network.dns is empty, so hosts resolve no names unless their image or preKubeadm sets DNS."]
        return []

    def _image_cautions(self) -> list[str]:
        """This is no refusal, because hosts that already run such an image must not have to roll."""
        images = (group.machine.image for group in self.groups.values())
        reasons = {image.url: why_unwritable(image.url, image.disk_format) for image in images if image}
        return [
            f"The image {url} {reason}. Preview refuses to write it to a host."
            for url, reason in reasons.items()
            if reason
        ]


def lay_out(spec: MetalCluster, own_network_data: Mapping[str, NetworkData]) -> MetalLayout:
    """`own_network_data` has the content of each host's `networkData` file, by host name."""
    groups, metal = groups_of(spec, [""], {}), spec.metal
    machines = [name for group in groups.values() for name in group.zones]
    data = {name: own_network_data.get(name) or network_data(metal.network, metal.hosts[name]) for name in machines}
    return MetalLayout(spec=spec, groups=groups, network_data=data)


def network_data(network: Network, host: Host) -> NetworkData:
    """Hosts' digests cover this result, so any change to it would roll them. Make corrections in `network_data.py`.

    Every link must state its MTU. Otherwise Ironic discards our network data and generates its own.
    """
    links: list[Link] = [{"id": "boot", "type": "phy", "ethernet_mac_address": host.boot_mac, "mtu": network.mtu}]
    if host.bond:
        links = bonded(links[0], host.bond)
    if network.vlan:
        tagged = {"vlan_link": links[-1]["id"], "vlan_id": network.vlan, "vlan_mac_address": host.boot_mac}
        links.append({"id": "vlan", "type": "vlan", **tagged, "mtu": network.mtu})
    addressing: dict[str, object] = {"type": "ipv4_dhcp"}
    if network.cidr:
        addressing = {
            "type": "ipv4",
            "ip_address": str(host.address),
            "netmask": str(network.cidr.netmask),
            "routes": [{"network": "0.0.0.0", "netmask": "0.0.0.0", "gateway": str(network.gateway)}],
        }
    return {
        "links": links,
        "networks": [{"id": "machines", "network_id": "machines", "link": links[-1]["id"], **addressing}],
        "services": [{"type": "dns", "address": str(server)} for server in network.dns],
    }
