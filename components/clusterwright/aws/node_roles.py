"""Which role each group of machines has, and what in the account would stop its policies."""

from collections.abc import Iterator

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.contract import CHECK_POLICIES, LAUNCH_LOOKUP, PoliciesArguments
from clusterwright.aws.findings import reported
from clusterwright.engine.resources import call_plugin
from clusterwright.engine.state import Recorded
from clusterwright.spec import AwsCluster, Problem
from clusterwright.spec.aws_machine_checks import field_of
from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.values import is_computed

SHARED_ROLE = "worker"


def role_of(spec: AwsCluster, group: str) -> str | None:
    """Returns the role's name within the cluster, or None if the group borrows its role.

    A pool that states `policyArns` has a role of its own, whatever the list holds. So an edit of a list moves no pool.
    """
    machine = spec.groups()[group].machine
    if machine.over(spec.machine_defaults).instance_profile:
        return None
    if group == CONTROL_PLANE:
        return CONTROL_PLANE
    return f"pool-{group}" if "policy_arns" in machine.model_fields_set else SHARED_ROLE


def policy_problems(name: str, spec: AwsCluster, recorded: Recorded, parent: pulumi.Resource) -> Iterator[Problem]:
    """Asks AWS for each policy before the edit is recorded, and warns of each pool that changes its role."""
    for group in spec.pools:
        had = (recorded.get(LAUNCH_LOOKUP, f"{name}-{group}") or {"ownProfile": ""}).get("ownProfile")
        role = role_of(spec, group)
        if had and role and had != (recorded.get_raw(marks.PROFILE_TYPE, f"{name}-{role}") or {}).get("id"):
            to = "the role that pools share" if role == SHARED_ROLE else "a role of their own"
            pulumi.warn(
                f"{group_field(group)}.machine.policyArns: the pool's machines move to {to}, without a restart. "
                "What you have granted their present role outside the spec does not follow them. "
                "A machine that is still waiting for its boot payload must then be replaced.",
                parent,
            )
    arns = {
        f"{field_of('policyArns', group_field(key), group)}[{index}]": arn
        for key, group in spec.groups().items()
        for index, arn in enumerate(group.machine.over(spec.machine_defaults).policy_arns)
        if not is_computed(arn)
    }
    if arns:
        asked = PoliciesArguments(region=spec.aws.region, policyArns=arns)
        yield from reported(call_plugin(CHECK_POLICIES, asked), parent)
