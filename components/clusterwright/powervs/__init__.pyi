from .balancer import ApiBalancer, SecurityGroup
from .ledger import PowerVsLedger
from .machines import Image, Machines, SshKey
from .vpc import BorrowedVpc, TransitGateway, Vpc
from .workspace import DhcpNetwork, Workspace

__all__ = [
    "ApiBalancer",
    "BorrowedVpc",
    "DhcpNetwork",
    "Image",
    "Machines",
    "PowerVsLedger",
    "SecurityGroup",
    "SshKey",
    "TransitGateway",
    "Vpc",
    "Workspace",
]
