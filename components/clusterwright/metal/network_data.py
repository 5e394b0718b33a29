"""Adapts a host's network data to the programs that read it.

Digests are taken of the data as it is declared, and it is adapted only as it is sent. So a correction in this file
reaches the hosts that are deployed afterwards, and rolls none.
"""

from collections.abc import Iterator
from copy import deepcopy
from itertools import count
from typing import Any

NetworkData = dict[str, Any]  # OpenStack's network_data.json
Link = dict[str, Any]

# Calico finds the MTU by the names of a host's interfaces, and its default pattern matches those that start with `ens`.
BOOT_NIC, _OTHER_NIC = "ensboot", "enslink"
_LONGEST_NAME = 15  # Linux allows an interface no longer name


def for_cloud_init(declared: NetworkData, boot_mac: str) -> NetworkData:
    """Returns the network data for the config drive."""
    data = deepcopy(declared)
    # cloud-init calls a VLAN `NIC.ID`, whatever name it is given. That is too long for a NIC such as enp129s0f0np0.
    for parent in _vlan_parents(data):
        if is_physical(parent) and "name" not in parent:
            parent["name"] = _free_name(data, is_boot_nic=mac_of(parent) == boot_mac)
    # Older releases of cloud-init give NetworkManager only those DNS servers that are listed on a network.
    servers = [server for server in dns_servers(data) if ":" not in server]
    for network in data.get("networks", ()) if servers else ():
        if network.get("type") in ("ipv4", "ipv4_dhcp") and "services" not in network:
            network.setdefault("dns_nameservers", servers)
    return data


def links_without_address(declared: NetworkData, boot_mac: str) -> list[str]:
    """Returns the interface name of each link that only carries VLANs."""
    data = for_cloud_init(declared, boot_mac)
    addressed = [network.get("link") for network in data.get("networks", ())]
    bonds = [link for link in data["links"] if link.get("type") == "bond"]
    names: list[str] = []
    for parent in _vlan_parents(data):
        if parent["id"] not in addressed:
            # Only newer releases of cloud-init use the name that a bond is given, so a named bond is listed twice.
            names += [f"bond{bonds.index(parent)}"] if parent in bonds else []
            names += [parent["name"]] if "name" in parent else []
    return list(dict.fromkeys(names))


def check_vlans(data: NetworkData) -> None:
    """Raises ValueError for a VLAN that cloud-init could not make, which would leave the host unreachable."""
    for vlan in (link for link in data["links"] if link.get("type") == "vlan"):
        which = f"the VLAN {vlan.get('id')}"
        if missing := [key for key in ("id", "vlan_link", "vlan_id", "vlan_mac_address") if not vlan.get(key)]:
            raise ValueError(f"gives {which} no {' or '.join(missing)}, which cloud-init needs; add that")
        if (parent := link_with_id(data, vlan["vlan_link"])) is None:
            raise ValueError(f"puts {which} on {vlan['vlan_link']}, which is not among its links; correct vlan_link")
        if len(name := f"{parent.get('name', '')}.{vlan['vlan_id']}") > _LONGEST_NAME:
            raise ValueError(
                f"would have {which} called {name}, but Linux allows {_LONGEST_NAME} characters; "
                f"shorten the name of the link {parent['id']}, or remove that name"
            )


def is_physical(link: Link) -> bool:
    return link.get("type") not in ("bond", "vlan")


def mac_of(link: Link) -> str:
    return str(link.get("ethernet_mac_address") or "").lower()


def link_with_id(data: NetworkData, link_id: object) -> Link | None:
    return next((link for link in data["links"] if "id" in link and link["id"] == link_id), None)


def dns_servers(data: NetworkData) -> list[str]:
    services = [service for service in data.get("services") or () if isinstance(service, dict)]
    return [str(service["address"]) for service in services if service.get("type") == "dns" and "address" in service]


def _vlan_parents(data: NetworkData) -> Iterator[Link]:
    for link in data.get("links", ()):
        if link.get("type") == "vlan" and (parent := link_with_id(data, link.get("vlan_link"))):
            yield parent


def _free_name(data: NetworkData, *, is_boot_nic: bool) -> str:
    taken = [link.get("name") for link in data["links"]]
    if is_boot_nic and BOOT_NIC not in taken:
        return BOOT_NIC
    return next(name for number in count() if (name := f"{_OTHER_NIC}{number}") not in taken)
