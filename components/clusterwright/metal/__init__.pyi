from .host import Deployment, Host
from .ledger import MetalLedger

__all__ = ["Deployment", "Host", "MetalLedger"]
