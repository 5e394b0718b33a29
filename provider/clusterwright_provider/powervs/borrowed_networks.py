"""What a borrowed workspace or network lacks for a cluster.

Most of these are warnings, because the owner may have made up for them in ways that IBM's API does not show.
"""

from collections.abc import Iterator, Sequence
from ipaddress import ip_address

from clusterwright.spec import Problem
from clusterwright_provider.base.progress import refuse
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject


def second_dhcp_server(servers: Sequence[IbmObject]) -> Iterator[str]:
    """`servers` are the foreign ones in the workspace."""
    for server in servers[:1]:
        network = server.outputs.get("networkKey")
        remedy = f"borrow its network with `powervs.network: {{id: {network}}}`" if network else "delete that one"
        yield (
            f"The borrowed workspace already has DHCP server {server.key}, and IBM may refuse a second. "
            f"If it does, {remedy}, or use another workspace."
        )


def no_dns_server(network: IbmObject) -> Iterator[str]:
    """The network of a DHCP server is skipped, because its machines get their DNS server with the lease."""
    servers = network.item.get("dnsServers") or ()
    if not network.item.get("dhcpManaged") and all(_is_loopback(server) for server in servers):
        yield (
            f"powervs.network {network.name} gives machines no DNS server{''.join(f' but {s}' for s in servers[:1])}, "
            "so they could download nothing. Give it one, such as IBM's 161.26.0.10, and make sure that it has a route "
            "to the internet or to your mirrors."
        )


def unfit_for_a_vip(api: IbmApi, network: IbmObject, vip: str, *, is_new_cluster: bool) -> Iterator[str]:
    """Refuses an address that a foreign machine has, because kube-vip would take that machine's traffic."""
    interfaces = api.power("GET", network.place, "/v1/networks/{}/network-interfaces", network.key)["interfaces"]
    holder = next((interface for interface in interfaces if interface.get("ipAddress") == vip), None)
    if holder is None:
        yield (
            f"api.vip.address {vip} is not reserved in powervs.network {network.name}, so IBM may give it to a "
            "machine. Create a network interface there with that address."
        )
    elif is_new_cluster and (machine := holder.get("instance", {}).get("instanceID")):
        refuse([Problem("api.vip.address", f"is the address of machine {machine}; reserve a free one", vip)])
    if network.item.get("arpBroadcast") != "enable":
        yield (
            f"powervs.network {network.name} has ARP broadcast disabled, so nodes lose the API for a while whenever "
            "api.vip moves to another control plane. Enable ARP broadcast in the subnet's settings."
        )


def _is_loopback(server: str) -> bool:
    try:
        return ip_address(server).is_loopback
    except ValueError:
        return False
