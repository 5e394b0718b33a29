"""Writing and deleting a boot payload in Secrets Manager, against the sandbox."""

import json
import os
from fnmatch import fnmatchcase
from unittest import mock

import pytest

from clusterwright_provider.aws import api
from clusterwright_provider.aws.payloads import Payload, payload_policy
from clusterwright_provider.base.progress import Failure, Progress, Wait
from clusterwright_sandbox.session import running
from tests.support.account import A, Account
from tests.support.policies import actions_of

CLUSTER, ROLE = "0123456789ab", "arn:aws:iam::123456789012:role/node"
TAGS = {"clusterwright/cluster-id": CLUSTER}
PROGRESS = Progress(print, print, print)
pytestmark = pytest.mark.xdist_group("payloads")


@pytest.fixture(scope="module")
def account():
    with running(["aws"]) as sandbox, mock.patch.dict(os.environ, sandbox.environment):
        api._session.cache_clear()
        yield Account(sandbox.environment)
    api._session.cache_clear()


@pytest.fixture
def instance(account):
    return account.instance(account.subnet(account.vpc(), A, "10.50.0.0/24"))


def payload_of(instance):
    return Payload(api.AwsApi("us-west-2"), CLUSTER, instance)


def write(instance, text="keys"):
    return payload_of(instance).write(text, payload_policy(ROLE, instance), TAGS, Wait(PROGRESS, 300))


def test_the_policy_is_in_place_before_the_value_and_denies_all_but_the_instance(account, instance):
    start, arn = len(account.calls()), write(instance)
    operations = [call["operation"] for call in account.writes(start)]
    assert operations == ["CreateSecret", "PutResourcePolicy", "CreateTags", "PutSecretValue"]
    allow, deny = json.loads(account.secrets.get_resource_policy(SecretId=arn)["ResourcePolicy"])["Statement"]
    assert (allow["Principal"], allow["Condition"]) == (
        {"AWS": ROLE},
        {"ArnEquals": {"ec2:SourceInstanceARN": instance}},
    )
    assert (deny["Effect"], deny["Principal"], deny["Action"]) == ("Deny", "*", ["secretsmanager:GetSecretValue"])
    assert deny["Condition"] == {"ArnNotEquals": {"ec2:SourceInstanceARN": instance}}


def test_the_preview_role_cannot_read_a_payload():
    reads = ("secretsmanager:GetSecretValue", "secretsmanager:BatchGetSecretValue")
    assert not [action for action in actions_of("preview") for read in reads if fnmatchcase(read, action)]


def test_a_repeat_neither_rewrites_a_payload_nor_brings_back_one_that_was_taken(account, instance):
    arn = write(instance)
    assert write(instance, "other keys") == arn
    assert account.secrets.get_secret_value(SecretId=arn)["SecretString"] == "keys"
    account.secrets.delete_secret(SecretId=arn, ForceDeleteWithoutRecovery=True)
    assert write(instance) == ""
    assert not [secret for secret in account.inventory().get("secret", ()) if instance in secret]


def test_a_new_secret_that_aws_cannot_find_yet_is_not_taken_for_one_that_was_read(account, instance, monkeypatch):
    real, lagging = Payload._call, ["put_secret_value", "describe_secret"]

    def call(payload, operation, **arguments):
        if lagging and operation == lagging[0]:
            raise api.AwsError(lagging.pop(0), "ResourceNotFoundException", "not yet")
        return real(payload, operation, **arguments)

    monkeypatch.setattr(Payload, "_call", call)
    assert account.secrets.get_secret_value(SecretId=write(instance))["SecretString"] == "keys"


def test_a_foreign_secret_of_the_same_name_is_neither_written_nor_deleted(account, instance):
    arn = account.secrets.create_secret(Name=f"clusterwright/{CLUSTER}/{instance}", SecretString="theirs")["ARN"]
    with pytest.raises(Failure, match="is not this cluster's"):
        write(instance)
    payload_of(instance).discard()
    assert account.secrets.get_secret_value(SecretId=arn)["SecretString"] == "theirs"


def test_a_write_stops_once_another_run_has_removed_the_secret_and_its_machine(account, instance, monkeypatch):
    real = Payload._call

    def call(payload, operation, **arguments):
        reply = real(payload, operation, **arguments)
        if operation == "create_secret":
            account.ec2.terminate_instances(InstanceIds=[instance])
            account.secrets.delete_secret(SecretId=reply["ARN"], ForceDeleteWithoutRecovery=True)
        return reply

    monkeypatch.setattr(Payload, "_call", call)
    with pytest.raises(Failure, match="another copy of this state"):
        payload_of(instance).write("keys", payload_policy(ROLE, instance), TAGS, Wait(PROGRESS, 5))
