"""The launch look-up's wait for an instance profile to get its role, against a stand-in for AWS."""

import pytest

from clusterwright.aws.contract import LaunchLookupInputs
from clusterwright_provider.aws import launch_lookup
from clusterwright_provider.base.progress import INTERRUPTED, Failure, Progress
from clusterwright_provider.base.resource import Call

WANTED = LaunchLookupInputs(
    region="us-west-2",
    field="controlPlane.machine",
    type="t3.large",
    image={},
    controlPlane=True,
    rootDiskGiB=40,
    kmsKeyId="",
    keyName="",
    ownProfile="nodes",
    borrowedProfile="",
    vpcId="vpc-0a1",
    subnetIds={},
    securityGroupIds=[],
)


class ProfileWithoutRole:
    def __init__(self):
        self.operations = []

    def ec2(self, *_):
        return []

    def call(self, _, operation, **__):
        self.operations.append(operation)
        return {"InstanceProfile": {"Roles": []}}


@pytest.fixture
def api(monkeypatch):
    api = ProfileWithoutRole()
    monkeypatch.setattr(launch_lookup, "aws_api", lambda _: api)
    return api


def failure_of(progress):
    with pytest.raises(Failure) as raised:
        launch_lookup.LaunchLookup().check(Call("urn", progress), None, WANTED)
    return str(raised.value)


def test_ctrl_c_ends_the_wait(api):
    progress = Progress(status=lambda _: progress.cancelled.set(), note=print, warn=print)
    assert failure_of(progress) == INTERRUPTED
    assert api.operations == ["get_instance_profile"]


def test_a_profile_that_never_gets_its_role_is_refused_with_the_remedy(api, monkeypatch):
    monkeypatch.setattr(launch_lookup, "_IAM_LAG_SECONDS", 0)
    assert failure_of(Progress(print, print, print)).endswith(
        "instance profile nodes to have a role. Allow iam:PassRole, then run `pulumi up --refresh`."
    )
