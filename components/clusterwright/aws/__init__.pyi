from .balancer import ApiBalancer
from .iam import NodeRole
from .ledger import AwsLedger
from .machines import BootPayload, Machines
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
