"""What a launch needs, which image it takes, and how its console is read, against the sandbox."""

import json
import uuid
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from clusterwright_provider.aws.launch_lookup import LaunchLookup
from clusterwright_provider.aws.machine_operations import AwsMachineOperations
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.machine_operations import Machine
from tests.support.account import UBUNTU, A
from tests.support.aws_plugin import Heard, plugin_account
from tests.support.policies import statement

pytestmark = pytest.mark.xdist_group("launches")
OLDEST, OLDER = "ami-0a000000000000000", "ami-0a000000000000001"


@pytest.fixture(scope="module")
def account():
    with plugin_account() as account:
        yield account


class Group(Heard):
    def __init__(self, account):
        super().__init__()
        self.account, self.name, vpc = account, uuid.uuid4().hex, account.vpc()
        self.subnet = account.subnet(vpc, A, "10.50.0.0/24")
        self.wanted = {
            **dict.fromkeys(("kmsKeyId", "keyName", "ownProfile", "borrowedProfile"), ""),
            "region": "us-west-2",
            "field": "pools.general.machine",
            "type": "t3.large",
            "image": {},
            "controlPlane": False,
            "rootDiskGiB": 40,
            "vpcId": vpc,
            "securityGroupIds": [],
            "subnetIds": {A: self.subnet},
        }

    def look_up(self, before=None, *, launches=True, kept=(), replaced=(), **work):
        work |= {"launchZones": [A] if launches else [], "keptImages": [*kept], "replacedImages": [*replaced]}
        return self.check(LaunchLookup(), before, self.wanted, work)

    def made_from(self, image):
        return self.look_up() | {"imageId": image}

    def borrow_profile(self, **role):
        iam, name = self.account.iam, self.name
        iam.create_role(RoleName=name, AssumeRolePolicyDocument="{}", **role)
        iam.create_instance_profile(InstanceProfileName=name)
        iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
        self.wanted["borrowedProfile"] = name

    def boundary(self, *statements):
        document = json.dumps({"Version": "2012-10-17", "Statement": statements})
        return self.account.iam.create_policy(PolicyName=self.name, PolicyDocument=document)["Policy"]["Arn"]


@pytest.fixture
def group(account):
    return Group(account)


def image_by_id(group):
    image = group.account.ec2.create_image(InstanceId=group.account.instance(group.subnet), Name=group.name)["ImageId"]
    group.wanted["image"] = {"id": image}
    return lambda: group.account.ec2.deregister_image(ImageId=image), f'image = "{image}": has been withdrawn'


def image_by_name(group):
    withdraw_and_words = image_by_id(group)
    group.wanted["image"] = {"name": group.name}
    return withdraw_and_words


def key_pair(group):
    group.wanted["keyName"] = group.account.ec2.create_key_pair(KeyName=group.name)["KeyName"]
    return lambda: group.account.ec2.delete_key_pair(KeyName=group.name), "keyName = .*: was not found"


def disabled_key(group):
    key = group.wanted["kmsKeyId"] = group.account.kms.create_key()["KeyMetadata"]["KeyId"]
    return lambda: group.account.kms.disable_key(KeyId=key), "kmsKeyId = .*: is Disabled"


def key_alias(group):
    kms, alias = group.account.kms, f"alias/{group.name}"
    kms.create_alias(AliasName=alias, TargetKeyId=kms.create_key()["KeyMetadata"]["KeyId"])
    group.wanted["kmsKeyId"] = alias
    return lambda: kms.delete_alias(AliasName=alias), "kmsKeyId = .*: was not found"


def role_of_profile(group):
    group.borrow_profile()
    names = {"InstanceProfileName": group.name, "RoleName": group.name}
    return lambda: group.account.iam.remove_role_from_instance_profile(**names), "has no role"


def security_group(group):
    extra = group.account.group(group.wanted["vpcId"], "monitoring")
    group.wanted["securityGroupIds"] = [extra]
    return lambda: group.account.ec2.delete_security_group(GroupId=extra), "securityGroupIds = .*: was not found"


@pytest.mark.parametrize(
    "borrow", [image_by_id, image_by_name, key_pair, disabled_key, key_alias, role_of_profile, security_group]
)
def test_something_borrowed_that_has_gone_stops_a_launch_and_nothing_else(group, borrow):
    withdraw, words = borrow(group)
    running = group.look_up()
    withdraw()
    kept = [running["imageId"]]
    assert group.look_up(running, launches=False, kept=kept) == running
    assert group.look_up(None, launches=False, kept=kept)["imageId"] == running["imageId"], "as under --replace"
    with pytest.raises(Failure, match=words):
        group.look_up(running, kept=kept)
    assert group.warnings == []


def test_a_new_mistake_is_refused_even_if_nothing_is_launched(group):
    empty = group.look_up(launches=False)
    group.wanted["keyName"] = "misspelt"
    with pytest.raises(Failure, match='keyName = "misspelt": was not found'):
        group.look_up(empty, launches=False)


def test_a_group_that_rolls_as_a_whole_takes_the_newest_image_and_says_so(group):
    assert group.look_up(group.made_from(OLDER), replaced=[OLDER])["imageId"] == UBUNTU
    (note,) = group.notes
    assert f"take the newest default image, {UBUNTU}" in note
    assert note.endswith(f"in place of {OLDER}.")


def test_a_newer_image_changes_nothing_while_a_machine_stays(group):
    running = group.made_from(OLDER)
    assert group.look_up(running, launches=False, kept=[OLDER]) == running
    assert group.look_up(running, kept=[OLDER], replaced=[OLDER]) == running
    assert group.notes == []


def test_a_roll_resumes_with_its_image_and_is_called_off_to_the_old_one(group):
    half_rolled = group.made_from(OLDER)
    assert group.look_up(half_rolled, kept=[OLDER], replaced=[OLDEST])["imageId"] == OLDER
    assert group.look_up(half_rolled, kept=[OLDEST], replaced=[OLDER])["imageId"] == OLDEST


def test_a_withdrawn_default_image_gives_way_to_the_newest(group):
    gone = "ami-0a00000000000dead"
    assert group.look_up(group.made_from(gone), kept=[gone])["imageId"] == UBUNTU


@pytest.mark.parametrize(
    "statements",
    [
        [statement(["ssm:*", "ecr:*"])],
        [statement("secretsmanager:*", "arn:aws:secretsmanager:*:*:secret:team/*")],
        [statement("*"), statement("secretsmanager:Get*", effect="Deny")],
        [{"Effect": "Allow", "NotAction": "secretsmanager:*", "Resource": "*"}],
    ],
)
def test_a_boundary_that_keeps_machines_from_their_payload_stops_a_launch(group, statements):
    boundary, running = group.boundary(*statements), group.look_up()
    assert group.look_up(running, launches=False, boundary=boundary) == running
    with pytest.raises(Failure, match=r"permissionsBoundary: .* does not allow secretsmanager:GetSecretValue"):
        group.look_up(boundary=boundary)
    group.borrow_profile(PermissionsBoundary=boundary)
    with pytest.raises(Failure, match=r"instanceProfile: .* does not allow secretsmanager:GetSecretValue"):
        group.look_up()


@pytest.mark.parametrize(
    "statements",
    [
        [statement("secretsmanager:*", "arn:aws:secretsmanager:*:*:secret:clusterwright/0123456789ab/*")],
        [{"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}],
        [statement("*"), statement("*", effect="Deny", Condition={"Bool": {"aws:SecureTransport": "false"}})],
        [statement("*"), statement("secretsmanager:*", "arn:aws:secretsmanager:*:*:secret:team/*", "Deny")],
    ],
)
def test_a_boundary_that_may_allow_the_payload_passes(group, statements):
    group.look_up(boundary=group.boundary(*statements))
    assert group.warnings == []


def test_a_boundary_that_leaves_the_payload_undeleted_is_a_warning(group):
    group.look_up(boundary=group.boundary(statement("secretsmanager:GetSecretValue")))
    assert "does not allow secretsmanager:DeleteSecret" in group.warnings[0]


@pytest.mark.parametrize(("instance_type", "statuses"), [("t3.large", [200]), ("t2.large", [400, 200])])
def test_the_latest_console_is_asked_for_first(account, group, instance_type, statuses):
    machine = Machine("general-0", account.instance(group.subnet, InstanceType=instance_type), "", "", False)
    start = len(account.calls())
    AwsMachineOperations(SimpleNamespace(region="us-west-2"), [], None).console(machine)
    assert [call["status"] for call in account.calls()[start:]] == statuses


def test_a_stopped_or_terminated_instance_is_halted_and_one_that_is_not_listed_yet_is_not(account, group):
    running, stopped, ended = (account.instance(group.subnet) for _ in range(3))
    account.ec2.stop_instances(InstanceIds=[stopped])
    account.ec2.terminate_instances(InstanceIds=[ended])
    machines = [Machine("general-0", key, "", "", False) for key in (running, stopped, ended, "i-0123456789abcdef0")]
    halted = AwsMachineOperations(SimpleNamespace(region="us-west-2"), [], None).halted(machines)
    assert {machine.id: state.split()[1] for machine, state in halted.items()} == {
        stopped: "stopped",
        ended: "terminated",
    }


def test_the_sandbox_refuses_a_slash_in_a_tag_that_the_metadata_would_show(account, group):
    account.ec2.modify_instance_metadata_defaults(InstanceMetadataTags="enabled")
    try:
        with pytest.raises(ClientError, match="'a/b' is not a valid tag key"):
            account.instance(group.subnet, {"a/b": "c"})
        assert account.instance(group.subnet, {"a/b": "c"}, MetadataOptions={"InstanceMetadataTags": "disabled"})
    finally:
        account.ec2.modify_instance_metadata_defaults(InstanceMetadataTags="no-preference")
