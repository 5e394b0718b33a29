"""One cheap listing for each endpoint that pulumi-aws calls for a cluster. The guards need the same rights."""

from collections.abc import Callable
from functools import partial

from clusterwright.aws import marks
from clusterwright.contract.ownership import Scope
from clusterwright.layout.names import iam_path
from clusterwright_provider.aws.api import AwsError, aws_api, check_account
from clusterwright_provider.base.watch import Outage, Probe


def aws_probes(scope: Scope) -> list[Probe]:
    api, cluster_id = aws_api(scope["region"]), scope["clusterId"]
    calls: list[Callable[[], object]] = [
        partial(check_account, scope),  # Like pulumi-aws, this needs STS only until it has answered once.
        partial(api.ec2, "describe_vpcs", "Vpcs", f"tag:{marks.ID_TAG}", [cluster_id]),
        partial(api.call, "elbv2", "describe_load_balancers", PageSize=1),
        partial(api.call, "iam", "list_roles", PathPrefix=iam_path(api.region, cluster_id), MaxItems=1),
    ]
    return [partial(_probe, call) for call in calls]


def _probe(call: Callable[[], object]) -> None:
    """A refused login counts only the second time, because a computer that has just woken can have a wrong clock."""
    for is_last in (False, True):
        try:
            call()
            return
        except AwsError as error:
            if not error.bad_login:
                raise
            if is_last:
                raise Outage(str(error), may_pass=False) from None
