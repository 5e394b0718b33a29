"""Picks the cloud for a scope. A stack imports only its own cloud's libraries."""

from collections.abc import Iterator, Mapping, Sequence

from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.interface.machine_operations import MachineOperations
from clusterwright_provider.interface.quotas import Quota
from clusterwright_provider.ownership.objects import Cloud

Scope = Mapping[
    str, str
]  # cloud, region, account and clusterId; on PowerVS also vpcRegion and workspace; on metal, ironic

_LOGIN_VARIABLES = {"aws": "AWS_PROFILE", "powervs": "IBMCLOUD_API_KEY"}


def current_account(cloud: str, region: str) -> str:
    if cloud == "metal":  # Ironic has no accounts. Its URL is in the scope, and cannot change
        return "ironic"
    if cloud not in _LOGIN_VARIABLES:
        raise Failure(f"This release of Clusterwright does not know the cloud {cloud}; upgrade it.")
    if cloud == "aws":
        from clusterwright_provider.aws.api import aws_api

        return aws_api(region).account
    from clusterwright_provider.powervs.api import ibm_api

    return ibm_api().account


def check_account(scope: Scope) -> None:
    """In another account everything would look gone, and state would let go of it."""
    if (account := current_account(scope["cloud"], scope["region"])) != scope["account"]:
        raise Failure(
            f"These credentials are for account {account}, but the cluster is in {scope['account']}. "
            f"Switch credentials, for instance with {_LOGIN_VARIABLES[scope['cloud']]}."
        )


def open_cloud(scope: Scope) -> Cloud:
    check_account(scope)
    if scope["cloud"] == "aws":
        from clusterwright_provider.aws.cloud import AwsCloud

        return AwsCloud(scope["region"], scope["clusterId"])
    if scope["cloud"] == "metal":
        from clusterwright_provider.metal.cloud import MetalCloud

        return MetalCloud(scope["ironic"], scope["clusterId"])
    from clusterwright_provider.powervs.cloud import PowerVsCloud

    zone, workspace, vpc_region = scope["region"], scope["workspace"], scope["vpcRegion"]
    zones, borrowed = ([], [f"{zone}/{workspace}"]) if workspace else ([zone], [])
    vpcs = [vpc_region] if vpc_region else []
    return PowerVsCloud(scope["clusterId"], zone, zones=zones, borrowed=borrowed, vpcs=vpcs)


def open_machine_operations(
    scope: Scope, balancers: Sequence[Mapping[str, str]], progress: Progress
) -> MachineOperations:
    if scope["cloud"] == "metal":
        return MachineOperations()
    if scope["cloud"] == "aws":
        from clusterwright_provider.aws.machine_operations import AwsMachineOperations

        return AwsMachineOperations(open_cloud(scope), balancers, progress)
    from clusterwright_provider.powervs.machine_operations import PowerVsMachineOperations

    return PowerVsMachineOperations(open_cloud(scope), balancers, progress)


def quotas_for(site: Scope, needed: Mapping[str, int]) -> Iterator[Quota]:
    """`site` is a scope before it has an id. `needed` is by kind."""
    if site["cloud"] == "aws":
        from clusterwright_provider.aws.quotas import aws_quotas

        yield from aws_quotas(site["region"], needed)
    elif site["cloud"] == "powervs":
        from clusterwright_provider.powervs.quotas import ibm_quotas

        yield from ibm_quotas(site["vpcRegion"], needed)
