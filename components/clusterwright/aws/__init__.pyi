from .balancer import ApiBalancer
from .boot_payload import BootPayload
from .iam import NodeRole
from .ledger import AwsLedger
from .machines import Machines
from .network import BorrowedVpc, Gateways, Subnets, Vpc
from .security_groups import SecurityGroups

__all__ = [
    "ApiBalancer",
    "AwsLedger",
    "BootPayload",
    "BorrowedVpc",
    "Gateways",
    "Machines",
    "NodeRole",
    "SecurityGroups",
    "Subnets",
    "Vpc",
]
