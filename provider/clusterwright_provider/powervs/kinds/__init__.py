"""Every kind of IBM object that a cluster makes."""

from dataclasses import replace

from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.base import AnyKind, Listed
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer, Network
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.image import Image, ImportJob
from clusterwright_provider.powervs.kinds.machine import DhcpVm, Machine, SshKey
from clusterwright_provider.powervs.kinds.placement_group import PlacementGroup
from clusterwright_provider.powervs.kinds.vpc import Balancer, SecurityGroup, Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace

_RESOURCES: tuple[type[AnyKind], ...] = (
    Workspace,
    Vpc,
    Subnet,
    SecurityGroup,
    SshKey,
    PlacementGroup,
    DhcpServer,
    Image,
    Gateway,
    Connection,
    Balancer,
    Machine,
)
RESOURCES: dict[str, type[AnyKind]] = {kind.name: kind for kind in _RESOURCES}
LISTED: dict[str, type[Listed]] = {**RESOURCES, Network.name: Network, DhcpVm.name: DhcpVm, ImportJob.name: ImportJob}


def confirmed(api: IbmApi, obj: IbmObject) -> list[IbmObject]:
    """Reads an object again, because listings lag. Returns a list that holds it, or an empty list if it is gone.

    A marked object keeps the name that it had, because a DHCP server loses its name when it loses its network.
    """
    if obj.kind not in LISTED:
        return [obj]
    current = LISTED[obj.kind](api).get(obj.place, obj.key)
    return [replace(current, name=obj.name if obj.mark else current.name)] if current else []
