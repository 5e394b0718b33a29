"""Temporary credentials: those of a role's session, and those that an instance gets from its metadata service."""

from typing import Any

from clusterwright_sandbox.aws.inventory import backends

_INSTANCE_PREFIX = "SANDBOX-"


def session_of(access_key: str) -> Any:
    """Returns the role session that has this key, or None."""
    sessions = (session for sts in list(backends("sts")) for session in sts.assumed_roles)
    return next((session for session in sessions if session.access_key_id == access_key), None)


def instance_key(instance_id: str) -> str:
    return _INSTANCE_PREFIX + instance_id


def instance_of(access_key: str) -> Any:
    """Returns the instance that has this key, or None."""
    if not access_key.startswith(_INSTANCE_PREFIX):
        return None
    instances = (instance for ec2 in list(backends("ec2")) for instance in ec2.all_instances())
    return next((instance for instance in instances if instance_key(instance.id) == access_key), None)
