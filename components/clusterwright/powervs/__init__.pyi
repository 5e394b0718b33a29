from .balancer import ApiBalancer, SecurityGroup
from .ledger import PowerVsLedger
from .machines import Image, Machines, PlacementGroup, SshKey
from .vpc import BorrowedVpc, TransitGateway, Vpc
from .workspace import DhcpNetwork, Workspace

__all__ = [
    "ApiBalancer",
    "BorrowedVpc",
    "DhcpNetwork",
    "Image",
    "Machines",
    "PlacementGroup",
    "PowerVsLedger",
    "SecurityGroup",
    "SshKey",
    "TransitGateway",
    "Vpc",
    "Workspace",
]
