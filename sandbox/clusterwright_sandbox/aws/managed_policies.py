"""The policies that AWS manages. moto loads either all of them, which takes seconds in each account, or none."""

import json
from functools import cache
from typing import Any

from moto.iam.models import AWSManagedPolicy

from clusterwright_sandbox.aws.call import Call


@cache
def policies_of_aws() -> dict[str, Any]:
    # The import is here because the module is several megabytes long, and few sandboxes need it.
    from moto.iam.aws_managed_policies import aws_managed_policies_data

    return dict(json.loads(aws_managed_policies_data))


def load_named_policy(call: Call) -> None:
    """Gives the account the one that this call names."""
    arn, iam = call.get("PolicyArn"), call.backend("iam")
    if ":iam::aws:policy/" in arn and (data := policies_of_aws().get(name := arn.rpartition("/")[2])):
        policy = AWSManagedPolicy.from_data(name, call.account, iam.region_name, data)
        iam.managed_policies.setdefault(policy.arn, policy)
