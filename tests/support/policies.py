"""Checks the calls that the sandbox saw against the published AWS policies, ignoring resources and conditions."""

import json
from fnmatch import fnmatchcase

from tests.support.project import REPOSITORY

_PREFIXES = {"elb": "elasticloadbalancing", "elbv2": "elasticloadbalancing", "service-quotas": "servicequotas"}


def actions_of(policy):
    document = json.loads((REPOSITORY / "docs" / "policies" / f"aws-{policy}.json").read_text())
    return [action for statement in document["Statement"] for action in statement["Action"]]


def denied(account, *policies, since=0):
    """Returns the deployer's calls that none of these policies allows."""
    allowed = [action for policy in policies for action in actions_of(policy)]
    own_key = account.environment["AWS_ACCESS_KEY_ID"]
    calls = [call for call in account.calls()[since:] if call["key"] == own_key or call["role"]]
    # Trust policies govern AssumeRole. Under skipCredentialsValidation the AWS provider tries GetUser, but needs none.
    calls = [call for call in calls if call["operation"] not in ("AssumeRole", "GetUser")]
    made = {f"{_PREFIXES.get(call['service'], call['service'])}:{call['operation']}" for call in calls}
    return sorted(action for action in made if not any(fnmatchcase(action, pattern) for pattern in allowed))
