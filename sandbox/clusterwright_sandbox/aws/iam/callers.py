"""Finds who makes a call, and which policies they have."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from clusterwright_sandbox.aws.call import Call
from clusterwright_sandbox.aws.credentials import instance_of, session_of
from clusterwright_sandbox.aws.iam.decision import Caller
from clusterwright_sandbox.aws.iam.language import Context, Document, Request, applying, listed
from clusterwright_sandbox.aws.managed_policies import policies_of_aws
from clusterwright_sandbox.aws.reachability import INTERNET, seen_from_the_internet
from clusterwright_sandbox.wanted import OPERATORS_ADDRESS

_ADMINISTRATOR = [{"Statement": {"Effect": "Allow", "Action": "*", "Resource": "*"}}]


def caller_of(call: Call, policies: Sequence[Document] | None) -> Caller:
    """`policies` are those that the call's key has been limited to, if any.

    A key or a role that IAM does not know is an administrator's, so that the sandbox can be used without setting it up.
    """
    if not call.key:  # It is in no account, so only a resource's own policy can let it in.
        context: Context = {"aws:PrincipalArn": [], "aws:PrincipalAccount": "anonymous"}
        return Caller("arn:aws:iam::anonymous:anonymous", _ADMINISTRATOR, context={**_context(call, ""), **context})
    iam = call.backend("iam")
    if instance := instance_of(call.key):
        role = role_of_instance(instance, iam)
        arn = role.arn if role else f"arn:aws:iam::{call.account}:role/deleted"
        source = f"arn:aws:ec2:{instance.region_name}:{call.account}:instance/{instance.id}"
        seen = seen_from_the_internet(instance) if instance.state == "running" else None
        address = (seen or INTERNET).address
        return _in_role(
            call, arn, instance.id, role, [], None, {"ec2:SourceInstanceARN": source, "aws:SourceIp": address}
        )
    if session := session_of(call.key):
        role = next((role for role in iam.roles.values() if role.arn == session.role_arn), None)
        limits = [*map(json.loads, filter(None, [session.policy])), *(_managed(iam, a) for a in session.policy_arns)]
        return _in_role(call, session.role_arn, session.session_name, role, _ADMINISTRATOR, limits or None, {})
    user = next((u for u in iam.users.values() if any(k.access_key_id == call.key for k in u.access_keys)), None)
    arn = user.arn if user else f"arn:aws:iam::{call.account}:user/sandbox"
    if user:
        holders = [user, *(group for group in iam.groups.values() if user in group.users)]
        policies = [document for holder in holders for document in _policies_of(holder, iam)]
    return Caller(arn, _ADMINISTRATOR if policies is None else policies, context=_context(call, arn))


def role_of_instance(instance: Any, iam: Any) -> Any:
    """Returns the role in the instance's profile, or None if there is none that trusts EC2."""
    profile = iam.instance_profiles.get((instance.iam_instance_profile or {}).get("Arn", "").rpartition("/")[2])
    for role in profile.roles if profile else ():
        trust, request = json.loads(role.assume_role_policy_document), Request("sts:AssumeRole", role.arn, {})
        principals = (statement.get("Principal") for statement in applying([trust], "Allow", request))
        if any(isinstance(named, dict) and "ec2.amazonaws.com" in listed(named.get("Service")) for named in principals):
            return role
    return None


def _in_role(
    call: Call,
    role_arn: str,
    session_name: str,
    role: Any,
    without_role: Sequence[Document],
    session_policies: Sequence[Document] | None,
    context: dict[str, str],
) -> Caller:
    iam, boundary = call.backend("iam"), role and role.permissions_boundary_arn
    return Caller(
        f"arn:aws:sts::{call.account}:assumed-role/{role_arn.rpartition('/')[2]}/{session_name}",
        _policies_of(role, iam) if role else without_role,
        role_arn,
        [_managed(iam, boundary)] if boundary else None,
        session_policies,
        _context(call, role_arn) | context,
    )


def _context(call: Call, arn: str) -> dict[str, str]:
    return {
        "aws:PrincipalArn": arn,
        "aws:PrincipalAccount": call.account,
        "aws:RequestedRegion": "us-east-1" if call.service == "iam" else call.region,
        "aws:SecureTransport": "true",
        "aws:SourceIp": OPERATORS_ADDRESS,
        "aws:CurrentTime": datetime.now(UTC).isoformat(),
    }


def _policies_of(holder: Any, iam: Any) -> list[Document]:
    return [*map(json.loads, holder.policies.values()), *(_managed(iam, arn) for arn in holder.managed_policies)]


def _managed(iam: Any, arn: str) -> Document:
    """A policy that does not exist allows nothing."""
    if ":iam::aws:policy/" in arn:
        return dict(policies_of_aws().get(arn.rpartition("/")[2], {}).get("Document", {}))
    versions = iam.managed_policies[arn].versions if arn in iam.managed_policies else ()
    return next((json.loads(version.document) for version in versions if version.is_default), {})
