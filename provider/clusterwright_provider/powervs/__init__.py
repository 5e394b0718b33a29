"""IBM PowerVS, and the VPC and transit gateway beside it."""

from importlib.util import find_spec

from clusterwright_provider.base.progress import Failure

if find_spec("ibm_vpc") is None:
    raise Failure("PowerVS needs IBM's SDKs. Install Clusterwright with its `ibm` extra.")
