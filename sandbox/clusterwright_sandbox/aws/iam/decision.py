"""Combines the caller's policies with the resource's own, in the order that IAM's evaluation logic gives."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from clusterwright_sandbox.aws.iam.language import Context, Document, Request, Statement, applying, listed

_ARN_COLONS = 5


@dataclass(frozen=True)
class Caller:
    arn: str  # a user, or a role's session
    policies: Sequence[Document]
    role: str = ""  # the ARN of the session's role
    boundary: Sequence[Document] | None = None
    session_policies: Sequence[Document] | None = None
    context: Context = field(default_factory=dict)

    @property
    def account(self) -> str:
        return self.arn.split(":")[4]


@dataclass(frozen=True)
class Access:
    """One action on one resource. A single call can need several."""

    action: str
    resource: str
    context: Context = field(default_factory=dict)
    policy: Document | None = None  # the resource's own
    owner: str = ""  # the resource's account, if its ARN does not say


def objection(caller: Caller, access: Access) -> str:
    """Returns why the access is denied, in the words of AWS's messages, or an empty text if it is allowed."""
    request = Request(access.action, access.resource, {**caller.context, **access.context})
    own = [] if access.policy is None else [access.policy]
    limits = {"permissions boundary": caller.boundary, "session policy": caller.session_policies}
    if any(_names(statement, caller) for statement in applying(own, "Deny", request)):
        return "with an explicit deny in a resource-based policy"
    for kind, documents in {"identity-based policy": caller.policies, **limits}.items():
        if any(applying(documents or (), "Deny", request)):
            return f"with an explicit deny in {'an' if kind.startswith('i') else 'a'} {kind}"

    granted = {name for statement in applying(own, "Allow", request) for name in _names(statement, caller)}
    is_foreign = (access.owner or _owner(access.resource)) not in ("", "aws", caller.account)
    is_trust = access.action.startswith("sts:")
    if not granted and (is_foreign or (own and is_trust)):
        return _not_allowed("role trust policy" if is_trust else "resource-based policy", access)
    # A grant to the caller itself needs nothing more. A grant to its role is still capped by the limits, and a grant
    # to its account only lets that account's policies decide.
    if not is_foreign and granted & {"*", caller.arn}:
        return ""
    needed = (
        limits if caller.role in granted and not is_foreign else {"identity-based policy": caller.policies, **limits}
    )
    for kind, documents in needed.items():
        if documents is not None and not any(applying(documents, "Allow", request)):
            return _not_allowed(kind, access)
    return ""


def _owner(resource: str) -> str:
    return resource.split(":")[4] if resource.count(":") >= _ARN_COLONS else ""


def _names(statement: Statement, caller: Caller) -> set[str]:
    """Returns those of the statement's principals that stand for the caller."""
    if "NotPrincipal" in statement:
        raise NotImplementedError("NotPrincipal")
    principal = statement.get("Principal", {})
    named = listed(principal.get("AWS", []) if isinstance(principal, dict) else principal)
    return {"*", caller.account, f"arn:aws:iam::{caller.account}:root", caller.role, caller.arn}.intersection(named)


def _not_allowed(kind: str, access: Access) -> str:
    return f"because no {kind} allows the {access.action} action"
