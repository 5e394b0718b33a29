"""A second AWS account, and roles in it."""

import json

import boto3
from botocore.config import Config

from tests.support.account import Account

FIRST, SECOND, THIRD = "123456789012", "444455556666", "777788889999"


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
        policy = _trust_policy(trusts, external_id)
        return self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=policy)["Role"]["Arn"]

    def revoke(self, arn):
        self.iam.update_assume_role_policy(
            RoleName=arn.rpartition("/")[2], PolicyDocument=_trust_policy("999988887777")
        )


def _trust_policy(principal, external_id=None):
    statement = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": principal}}
    if external_id:
        statement["Condition"] = {"StringEquals": {"sts:ExternalId": external_id}}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


def deployers(account, since):
    """Returns who has called AWS, apart from the test itself and from assuming roles: a role's ARN, or else a key."""
    calls = [call for call in account.calls()[since:] if not call["operation"].startswith("AssumeRole")]
    return {call["role"] or call["key"] for call in calls} - {"FOREIGN", SECOND}
