"""Refuses the calls that IAM would deny."""

from collections.abc import Sequence

from clusterwright_sandbox.aws.call import Call
from clusterwright_sandbox.aws.iam.accesses import accesses_of
from clusterwright_sandbox.aws.iam.callers import caller_of
from clusterwright_sandbox.aws.iam.decision import objection
from clusterwright_sandbox.aws.iam.language import Document
from clusterwright_sandbox.aws.refusals import Denial


def authorize(call: Call, policies: Sequence[Document] | None) -> None:
    """Raises a Denial. `policies` are those that the call's key has been limited to, if any."""
    caller = caller_of(call, policies)
    for access in accesses_of(call):
        if reason := objection(caller, access):
            raise Denial(call, caller.arn, access.action, access.resource, reason)
