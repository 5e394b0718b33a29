"""Role sessions: whose they are, and who may begin one. moto hands them out to anyone."""

import json
from typing import Any

from moto.backends import get_backend

from clusterwright_sandbox.aws.inventory import backends


def session_of(access_key: str) -> Any:
    """Returns the role session that has this key, or None."""
    sessions = (session for sts in list(backends("sts")) for session in sts.assumed_roles)
    return next((session for session in sessions if session.access_key_id == access_key), None)


def is_trusted(role_arn: str, account: str, key: str, external_id: str) -> bool:
    """Applies the role's trust policy, as far as its AWS principals and `sts:ExternalId`.

    A role that IAM does not have trusts everyone, so that a second account can be tried without setting it up.
    """
    accounts: Any = get_backend("iam")
    roles = accounts[role_arn.split(":")[4]]["aws"].roles.values()
    if (role := next((role for role in roles if role.arn == role_arn), None)) is None:
        return True
    caller = {"*", account, f"arn:aws:iam::{account}:root", getattr(session_of(key), "role_arn", "*")}
    effects = {
        statement["Effect"]
        for statement in _listed(json.loads(role.assume_role_policy_document).get("Statement", []))
        if caller.intersection(_principals(statement.get("Principal", {})))
        and external_id in _listed(_equals(statement).get("sts:ExternalId", external_id))
    }
    return effects == {"Allow"}


def _principals(principal: Any) -> list[str]:
    return _listed(principal.get("AWS", []) if isinstance(principal, dict) else principal)


def _equals(statement: dict[str, Any]) -> dict[str, Any]:
    return dict(statement.get("Condition", {}).get("StringEquals", {}))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
