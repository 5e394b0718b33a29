"""A second AWS account, and roles in it."""

import json

import boto3
from botocore.config import Config

from tests.support.account import Account
from tests.support.policies import DEPLOYER, policy, statement

FIRST, SECOND, THIRD = "123456789012", "444455556666", "777788889999"
_ASSUMING = ["sts:AssumeRole", "sts:TagSession", "sts:SetSourceIdentity"]
ASSUME = policy(statement(_ASSUMING))


class SecondAccount(Account):
    """It has the helpers of `Account`, but its clients and its inventory are those of the other account."""

    def __init__(self, environment):
        super().__init__(environment)
        session = boto3.Session(SECOND, "secret", region_name=environment["AWS_REGION"])
        for name, client in list(vars(self).items()):
            if hasattr(client, "meta"):
                service = client.meta.service_model.service_name
                setattr(self, name, session.client(service, endpoint_url=self.urls[0], config=Config(proxies={})))

    def inventory(self, account=SECOND):
        return super().inventory(account)

    def role(self, name, trusts=FIRST, external_id=None):
        """Makes a role that has the deployer's policies, and may assume other roles."""
        made = self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=_trust_policy(trusts, external_id))
        for index, document in enumerate([*DEPLOYER, ASSUME]):
            self.iam.put_role_policy(RoleName=name, PolicyName=f"policy-{index}", PolicyDocument=json.dumps(document))
        return made["Role"]["Arn"]

    def revoke(self, arn):
        self.iam.update_assume_role_policy(
            RoleName=arn.rpartition("/")[2], PolicyDocument=_trust_policy("999988887777")
        )


def _trust_policy(principal, external_id=None):
    trust = {"Effect": "Allow", "Action": _ASSUMING, "Principal": {"AWS": principal}}
    if external_id:
        trust["Condition"] = {"StringEquals": {"sts:ExternalId": external_id}}
    return json.dumps(policy(trust))


def deployers(account, since):
    """Returns who has called AWS, apart from the test itself and from assuming roles: a role's ARN, or else a key."""
    calls = [call for call in account.calls()[since:] if not call["operation"].startswith("AssumeRole")]
    return {call["role"] or call["key"] for call in calls} - {"FOREIGN", SECOND}
