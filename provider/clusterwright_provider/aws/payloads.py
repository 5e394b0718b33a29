"""Boot payloads in Secrets Manager. Each is written once, and its machine deletes it after reading it."""

import json
from collections.abc import Mapping

from clusterwright.aws import marks
from clusterwright_provider.aws.api import AwsApi, AwsError, Item, tags_of, unless_gone
from clusterwright_provider.base.progress import Failure, Wait

# AWS answers these for a short while after a secret is made or deleted, or a role is made.
_NOT_YET = ("InvalidRequest", "MalformedPolicyDocument", "ResourceExists", "ResourceNotFound")


def payload_policy(role_arn: str, instance_arn: str) -> str:
    """Set on the secret, so a borrowed role needs no change. A denial outranks whatever else a reader is allowed."""
    source = {"ec2:SourceInstanceARN": instance_arn}
    statements = [
        {
            "Effect": "Allow",
            "Principal": {"AWS": role_arn},
            "Action": ["secretsmanager:GetSecretValue", "secretsmanager:DeleteSecret"],
            "Condition": {"ArnEquals": source},
        },
        # A negated condition also matches a caller that is no instance, and so has no such key.
        {
            "Effect": "Deny",
            "Principal": "*",
            "Action": ["secretsmanager:GetSecretValue"],
            "Condition": {"ArnNotEquals": source},
        },
    ]
    return json.dumps({"Version": "2012-10-17", "Statement": [item | {"Resource": "*"} for item in statements]})


class Payload:
    """That of one instance."""

    def __init__(self, api: AwsApi, cluster_id: str, instance_id: str) -> None:
        self._api, self._cluster_id, self._instance_id = api, cluster_id, instance_id
        self._name = marks.payload_prefix(cluster_id) + instance_id

    def write(self, text: str, policy: str, tags: Mapping[str, str], wait: Wait) -> str:
        """Returns the secret's ARN, or nothing if the machine has already deleted it. It can be repeated.

        The policy comes before the value, or others could read that meanwhile. The receipt comes before the value
        too, so a receipt without a secret means that the machine has taken its payload.
        """
        if (secret := self._describe()) is None and self._has_receipt():
            return ""
        while True:
            if secret and not self._is_ours(secret):
                raise Failure(f"The secret {self._name} exists, and is not this cluster's. Delete it, and run again.")
            if secret and secret.get("VersionIdsToStages"):
                self.leave_receipt()
                return str(secret["ARN"])
            try:
                tag_list = [{"Key": key, "Value": value} for key, value in sorted(tags.items())]
                secret = secret or self._call("create_secret", Name=self._name, Tags=tag_list) | {"Tags": tag_list}
                arn = secret["ARN"]
                self._call("put_resource_policy", SecretId=arn, ResourcePolicy=policy)
                self.leave_receipt()
                self._call("put_secret_value", SecretId=arn, SecretString=text)
                return str(arn)
            except AwsError as error:
                if not error.code.startswith(_NOT_YET):
                    raise
                self.require_machine()  # a run that ends the machine also deletes its secret, so waiting cannot help
                wait.pause(f"Secrets Manager to accept {self._name} ({error.cause})")
                secret = secret or self._describe()  # a create whose reply was lost

    def leave_receipt(self) -> None:
        """Its value is the instance's own id, so that a copy of the tags on another instance vouches for nothing."""
        receipt = {"Key": marks.PAYLOAD_TAG, "Value": self._instance_id}
        self._api.call("ec2", "create_tags", Resources=[self._instance_id], Tags=[receipt])

    def require_machine(self) -> None:
        if self._instance()["State"]["Name"] in ("shutting-down", "terminated"):
            raise Failure(
                f"The instance {self._instance_id} was terminated, by hand or by a run on another copy of this state. "
                "Make sure that only one state is in use, then run `pulumi refresh` and `pulumi up`."
            )

    def discard(self, arn: str = "") -> None:
        """Also one that was deleted with a recovery window, which anyone who may restore it could get back."""
        if (secret := self._describe(arn, deleted_too=True)) and self._is_ours(secret):
            unless_gone(lambda: [self._call("delete_secret", SecretId=secret["ARN"], ForceDeleteWithoutRecovery=True)])

    def _describe(self, arn: str = "", *, deleted_too: bool = False) -> Item | None:
        found = unless_gone(lambda: [self._call("describe_secret", SecretId=arn or self._name)])
        return next((secret for secret in found if deleted_too or not secret.get("DeletedDate")), None)

    def _is_ours(self, secret: Item) -> bool:
        return tags_of(secret).get(marks.ID_TAG) == self._cluster_id

    def _has_receipt(self) -> bool:
        return tags_of(self._instance()).get(marks.PAYLOAD_TAG) == self._instance_id

    def _instance(self) -> Item:
        """EC2 forgets an instance about an hour after it is terminated."""
        reservations = unless_gone(
            lambda: self._api.items("ec2", "describe_instances", "Reservations", InstanceIds=[self._instance_id])
        )
        gone = {"State": {"Name": "terminated"}}
        return next((instance for item in reservations for instance in item["Instances"]), gone)

    def _call(self, operation: str, **arguments: object) -> Item:
        return self._api.call("secretsmanager", operation, **arguments)
