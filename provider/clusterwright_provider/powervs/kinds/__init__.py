"""Every kind of IBM object that a cluster makes."""

from dataclasses import replace

from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.kinds.base import IbmObject, Kind, Listed
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer, Network
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.image import Image, ImportJob
from clusterwright_provider.powervs.kinds.machine import DhcpVm, Machine, SshKey
from clusterwright_provider.powervs.kinds.vpc import Balancer, SecurityGroup, Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace

_RESOURCES = (Workspace, Vpc, Subnet, SecurityGroup, SshKey, DhcpServer, Image, Gateway, Connection, Balancer, Machine)
RESOURCES: dict[str, type[Kind]] = {kind.name: kind for kind in _RESOURCES}
LISTED: dict[str, type[Listed]] = {**RESOURCES, Network.name: Network, DhcpVm.name: DhcpVm, ImportJob.name: ImportJob}


def confirmed(api: IbmApi, seen: IbmObject) -> list[IbmObject]:
    """As it is now, or nothing if it is gone: listings lag. A DHCP server that has lost its network keeps its name."""
    if seen.kind not in LISTED:
        return [seen]
    current = LISTED[seen.kind](api).get(seen.place, seen.key)
    return [replace(current, name=seen.name if seen.mark else current.name)] if current else []
