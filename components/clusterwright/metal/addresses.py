"""Refuses to hand a leaving host's address to another host in the same edit."""

import json
from collections.abc import Iterable, Iterator

from clusterwright.metal.contract import HostOutputs
from clusterwright.metal.layout import MetalLayout
from clusterwright.metal.network_data import NetworkData
from clusterwright.spec import Problem
from clusterwright.spec.bmc_address import BmcAddress


def reused_addresses(layout: MetalLayout, deployed: Iterable[HostOutputs]) -> Iterator[Problem]:
    """A leaving host is wiped last, and its ramdisk would then take the address from a node that is at work."""
    takers = {address: host for host, data in layout.network_data.items() for address in _static_addresses(data)}
    for old in deployed:
        if old["host"] in layout.network_data or not _wipes_with_own_address(old):
            continue
        for address in sorted(_static_addresses(json.loads(old["deployment"]["networkData"])) & takers.keys()):
            taker = takers[address]
            key = "networkData" if layout.spec.metal.hosts[taker].network_data else "address"
            message = (
                f"is still that of {old['host']}, which needs it while it is wiped; "
                f"give {taker} another address, or take {old['host']} out in an `up` of its own first"
            )
            yield Problem(f"metal.hosts.{taker}.{key}", message, address)


def _wipes_with_own_address(host: HostOutputs) -> bool:
    is_wiped = bool(host.get("deployment")) and host.get("cleaning") == "metadata"
    has_virtual_media = bool(host.get("bmc")) and BmcAddress.parse(host["bmc"]).has_virtual_media
    return is_wiped and has_virtual_media and host.get("ramdiskNetwork") == "host"


def _static_addresses(data: NetworkData) -> set[str]:
    return {str(network["ip_address"]).partition("/")[0] for network in data["networks"] if "ip_address" in network}
