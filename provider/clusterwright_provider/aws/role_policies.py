"""Attaches the spec's managed policies to a machine's role, and leaves alone those that others have attached.

An attachment takes no tags. So each is first noted in an inline policy of the role, and only a noted one is detached.
That also holds after a killed run, whose attachments no state has.
"""

import json
from collections.abc import Collection, Iterator, Mapping

from clusterwright.aws.contract import ROLE_POLICIES, Findings, PoliciesArguments, RolePoliciesValues
from clusterwright.contract.base import NoWork
from clusterwright_provider.aws.api import AwsApi, AwsError, aws_api, check_account, unless_gone
from clusterwright_provider.base.progress import NotYet, Wait, poll_until
from clusterwright_provider.base.resource import Call, Resource, changed_keys, require

_NOTE = "clusterwright-attached"
_IAM_LAG_SECONDS = 60


def check_policies(asked: PoliciesArguments) -> Findings:
    return Findings(problems=list(missing_policies(aws_api(asked["region"]), asked["policyArns"])), warnings=[])


def missing_policies(api: AwsApi, arns: Mapping[str, str]) -> Iterator[list[str]]:
    def exists(arn: str) -> bool:
        is_in_reach = arn.split(":")[4] in ("aws", api.account)
        return is_in_reach and bool(unless_gone(lambda: [api.call("iam", "get_policy", PolicyArn=arn)]))

    missing = {arn for arn in set(arns.values()) if not exists(arn)}
    message = f"is no policy of AWS or of account {api.account}; correct it, or create it first"
    yield from ([field, message, arn] for field, arn in sorted(arns.items()) if arn in missing)


class RolePolicies(Resource[RolePoliciesValues, RolePoliciesValues, NoWork]):
    """It is deleted only together with its role, which takes the attachments and the note with it."""

    contract = ROLE_POLICIES

    def check(
        self, call: Call[NoWork], olds: RolePoliciesValues | None, news: RolePoliciesValues
    ) -> RolePoliciesValues:
        require(news, "scope", "role", "policyArns")
        return news

    def diff(self, call: Call[NoWork], olds: RolePoliciesValues, news: RolePoliciesValues) -> list[str]:
        """A killed run may have attached or detached a policy, for an edit that has since been undone."""
        if changed := changed_keys(olds, news):
            return changed
        role = _Role(news)
        return [] if role.noted() == set(news["policyArns"]) <= role.attached() else ["policyArns"]

    def apply(
        self, call: Call[NoWork], olds: RolePoliciesValues | None, news: RolePoliciesValues
    ) -> RolePoliciesValues:
        role, wanted = _Role(news), set(news["policyArns"])

        def settle() -> None:
            noted = role.noted()
            try:
                for arn in sorted(noted - wanted):
                    role.detach(arn)
                if noted != wanted:
                    role.note(wanted)
                for arn in sorted(wanted - role.attached()):
                    role.attach(arn)
            except AwsError as error:
                if not error.not_found:
                    raise
                raise NotYet(f"IAM to show the role {news['role']} and its policies ({error.cause})") from None

        remedy = "Check that each of policyArns exists, then run `pulumi up --refresh`."
        poll_until(settle, Wait(call.progress, call.timeout or _IAM_LAG_SECONDS, remedy))
        return news

    def read(self, call: Call[NoWork], state: RolePoliciesValues) -> RolePoliciesValues:
        attached = _Role(state).attached()
        return {**state, "policyArns": [arn for arn in state["policyArns"] if arn in attached]}


class _Role:
    def __init__(self, values: RolePoliciesValues) -> None:
        check_account(values["scope"])
        self._api, self._name = aws_api(values["scope"]["region"]), values["role"]

    def attached(self) -> set[str]:
        listed = unless_gone(
            lambda: self._api.items("iam", "list_attached_role_policies", "AttachedPolicies", RoleName=self._name)
        )
        return {item["PolicyArn"] for item in listed}

    def noted(self) -> set[str]:
        found = unless_gone(lambda: [self._api.call("iam", "get_role_policy", RoleName=self._name, PolicyName=_NOTE)])
        arns = found[0]["PolicyDocument"]["Statement"][0]["Resource"] if found else []
        return {arns} if isinstance(arns, str) else set(arns)

    def note(self, arns: Collection[str]) -> None:
        where = {"RoleName": self._name, "PolicyName": _NOTE}
        if not arns:
            unless_gone(lambda: [self._api.call("iam", "delete_role_policy", **where)])
            return
        # The statement changes nobody's rights, because IAM never deletes a policy that is attached.
        statement = {"Effect": "Deny", "Action": "iam:DeletePolicy", "Resource": sorted(arns)}
        document = json.dumps({"Version": "2012-10-17", "Statement": [statement]})
        self._api.call("iam", "put_role_policy", **where, PolicyDocument=document)

    def attach(self, arn: str) -> None:
        self._api.call("iam", "attach_role_policy", RoleName=self._name, PolicyArn=arn)

    def detach(self, arn: str) -> None:
        unless_gone(lambda: [self._api.call("iam", "detach_role_policy", RoleName=self._name, PolicyArn=arn)])
