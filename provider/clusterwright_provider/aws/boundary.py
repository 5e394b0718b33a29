"""Tells whether a role's permissions boundary keeps a machine from its boot payload.

The secret's own policy grants the access, but a boundary caps that grant too. This is no full evaluation of IAM's
rules: a statement that we cannot judge, such as one with a condition, is read in the way that refuses nothing.
"""

from fnmatch import fnmatchcase
from typing import Any

from clusterwright_provider.aws.api import AwsApi, AwsError, Item

READ, DELETE = "secretsmanager:GetSecretValue", "secretsmanager:DeleteSecret"


def boundary_of(api: AwsApi, role_arn: str) -> str:
    """Returns the ARN of the role's boundary, or an empty text if it has none or the deployer may not ask."""
    try:
        role = api.call("iam", "get_role", RoleName=role_arn.rpartition("/")[2])["Role"]
    except AwsError:
        return ""
    return str(role.get("PermissionsBoundary", {}).get("PermissionsBoundaryArn", ""))


def forbidden_actions(api: AwsApi, boundary: str) -> list[str]:
    """Returns those of READ and DELETE that the boundary rules out. A boundary that cannot be read rules out none."""
    try:
        version = api.call("iam", "get_policy", PolicyArn=boundary)["Policy"]["DefaultVersionId"]
        reply = api.call("iam", "get_policy_version", PolicyArn=boundary, VersionId=version)
    except AwsError:
        return []
    statements = _listed(reply["PolicyVersion"]["Document"]["Statement"])
    start = f"arn:{boundary.split(':')[1]}:secretsmanager:{api.region}:{api.account}:secret:clusterwright/"
    return [action for action in (READ, DELETE) if not _may_allow(statements, action, start)]


def _may_allow(statements: list[Item], action: str, start: str) -> bool:
    allowed = False
    for statement in statements:
        patterns = _listed(statement.get("Action") or statement.get("NotAction"))
        if any(fnmatchcase(action.lower(), pattern.lower()) for pattern in patterns) != ("Action" in statement):
            continue
        resources = _listed(statement.get("Resource", []))
        if statement["Effect"] == "Allow":
            allowed |= "NotResource" in statement or any(_may_cover(pattern, start) for pattern in resources)
        elif "Condition" not in statement and any(p.endswith("*") and fnmatchcase(start, p) for p in resources):
            return False
    return allowed


def _may_cover(pattern: str, start: str) -> bool:
    """Says whether the pattern matches some ARN that begins with `start`. An ARN has six parts."""
    *parts, last = pattern.split(":", 5)
    *wanted, rest = start.split(":", len(parts))
    beginnings = (last[:length] for length in range(len(last) + 1))
    return "${" in pattern or (all(map(fnmatchcase, wanted, parts)) and any(fnmatchcase(rest, b) for b in beginnings))


def _listed(value: Any) -> list[Any]:
    """A policy may give a single item in place of a list."""
    return value if isinstance(value, list) else [value]
