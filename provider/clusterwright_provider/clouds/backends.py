"""Finds the backend of a cloud, and imports it on first use."""

from functools import cache

from clusterwright.aws import contract as aws
from clusterwright.contract.ownership import Scope
from clusterwright.metal import contract as metal
from clusterwright.powervs import contract as powervs
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.backend import Backend
from clusterwright_provider.ownership.objects import Cloud

# The contracts import no cloud's library, so they can tell us whose a resource is before we import its backend.
RESOURCE_TYPES = {"aws": aws.RESOURCE_TYPES, "powervs": powervs.RESOURCE_TYPES, "metal": metal.RESOURCE_TYPES}
FUNCTION_TYPES = {"aws": aws.FUNCTION_TYPES, "metal": metal.FUNCTION_TYPES}


@cache
def backend_of(cloud: str) -> Backend:
    if cloud == "aws":
        from clusterwright_provider.aws.backend import AwsBackend

        return AwsBackend()
    if cloud == "powervs":
        from clusterwright_provider.powervs.backend import PowerVsBackend

        return PowerVsBackend()
    if cloud == "metal":
        from clusterwright_provider.metal.backend import MetalBackend

        return MetalBackend()
    raise Failure(f"This release of Clusterwright does not know the cloud {cloud}; upgrade it.")


def open_cloud(scope: Scope) -> Cloud:
    return backend_of(scope["cloud"]).open_cloud(scope)
