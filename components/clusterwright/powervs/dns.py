"""Chooses the DNS server of the machines' network. Nodes need it to find the API, because a balancer is a host name."""

from ipaddress import IPv4Address

from clusterwright.spec import Problem
from clusterwright.spec.powervs import Dhcp
from clusterwright.spec.powervs_checks import IBM_SERVICES

DNS_KEY = "powervs.network.dhcp.dnsServer"
_ON_THE_INTERNET = "9.9.9.9"
_IBMS_OWN = "161.26.0.10"  # Machines reach it through the workspace's edge router, so it needs no NAT.


def default_dns_server(*, snat: bool, recorded: object = None) -> str:
    """A network that has the server on the internet keeps it, because IBM cannot change a DHCP server's settings."""
    return _ON_THE_INTERNET if snat or recorded == _ON_THE_INTERNET else _IBMS_OWN


def unreachable_dns_server(dhcp: Dhcp) -> Problem | None:
    server = dhcp.dns_server
    if dhcp.snat or server is None or not _is_on_the_internet(server):
        return None
    message = f"is on the internet, which machines cannot reach while snat is false; remove it to use IBM's {_IBMS_OWN}"
    return Problem(DNS_KEY, message, str(server))


def _is_on_the_internet(address: IPv4Address) -> bool:
    return address.is_global and not any(address in services for services in IBM_SERVICES)
