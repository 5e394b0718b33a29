"""Gives Ironic's deploy ramdisk the host's static address. The config drive serves only the final image.

Ironic copies a node's `network_data` onto the virtual CD, where a ramdisk that was built with Glean finds it.
"""

from ipaddress import IPv4Interface
from typing import Any

from clusterwright.metal.network_data import Link, NetworkData, dns_servers, link_with_id, mac_of

_HOST_MASK = "255.255.255.255"  # which Ironic's schema refuses
_NETWORK_TYPES = {"ipv4": "ipv4", "static": "ipv4", "ipv4_dhcp": "ipv4_dhcp"}
_BOND_MODES = ("balance-rr", "active-backup", "balance-xor", "broadcast", "802.3ad", "balance-tlb", "balance-alb")


def for_ramdisk(declared: NetworkData) -> NetworkData:
    """Returns the IPv4 part of the data, in the form that Ironic's schema demands. cloud-init accepts more forms.

    The result is empty, which means DHCP, if the host has no static address or the data cannot be put in that form.
    """
    try:
        links = [_link(link, declared) for link in declared["links"]]
        networks = [_network(found) for found in declared["networks"] if found["type"] in _NETWORK_TYPES]
    except (AttributeError, LookupError, TypeError, ValueError):
        return {}
    if not any("ip_address" in network for network in networks):
        return {}
    servers = [{"type": "dns", "address": server} for server in dns_servers(declared)]
    return {"links": links, "networks": networks, "services": servers}


def _link(link: Link, data: NetworkData) -> Link:
    if link["type"] == "vlan":
        return link | {"vlan_id": int(link["vlan_id"])}
    if link["type"] != "bond":
        return link | {"type": "phy", "ethernet_mac_address": link["ethernet_mac_address"].lower()}
    first_member = link_with_id(data, link["bond_links"][0]) or {}
    mode = link.get("bond_mode", 0)  # Linux also takes a mode by its number.
    return link | {
        "ethernet_mac_address": mac_of(link) or first_member["ethernet_mac_address"],
        "bond_mode": mode if mode in _BOND_MODES else _BOND_MODES[int(mode)],
    }


def _network(network: dict[str, Any]) -> dict[str, Any]:
    name = str(network.get("id", network["link"]))
    common = {"id": name, "network_id": name, "link": network["link"], "type": _NETWORK_TYPES[network["type"]]}
    if common["type"] == "ipv4_dhcp":
        return common
    given = network["ip_address"]
    address = IPv4Interface(given if "/" in given else f"{given}/{network['netmask']}")
    if str(address.netmask) == _HOST_MASK:
        raise ValueError(address)
    default = [{"network": "0.0.0.0/0", "gateway": network["gateway"]}] if "gateway" in network else []
    routes = [_route(route) for route in (*network.get("routes", ()), *default) if "gateway" in route]
    usable = [route for route in routes if route["netmask"] != _HOST_MASK]
    return common | {"ip_address": str(address.ip), "netmask": str(address.netmask), "routes": usable}


def _route(route: dict[str, Any]) -> dict[str, str]:
    given = route.get("network") or route["destination"]
    target = IPv4Interface(given if "/" in given else f"{given}/{route['netmask']}")
    return {"network": str(target.ip), "netmask": str(target.netmask), "gateway": route["gateway"]}
