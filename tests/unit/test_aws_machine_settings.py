"""The checks of disks, policies and the hop limit, and the plugin's part in them."""

import json
import secrets
from pathlib import Path

import pytest

from clusterwright.aws.node_roles import role_of
from clusterwright.clouds.plan import make_plan
from clusterwright.layout.names import new_cluster_id
from clusterwright.spec import SpecError, parse_spec
from clusterwright_provider.aws import launch_lookup
from clusterwright_provider.aws.role_policies import RolePolicies
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from tests.support.account import A
from tests.support.aws_plugin import Heard, plugin_account
from tests.support.planned import Stack
from tests.support.policies import policy, statement
from tests.support.roles import FIRST
from tests.support.specs import spec

pytestmark = pytest.mark.xdist_group("machine settings")
ARN = "arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore"
OWN = "pools.general.machine"


def disks(*mounts, **more):
    return {"dataDisks": [{"sizeGiB": 10, "mount": mount, **more} for mount in mounts]}


def document(defaults, own):
    return spec(1, 1, machineDefaults=defaults, pools={"general": {"machine": own}})


@pytest.mark.parametrize(
    ("defaults", "own", "field", "words"),
    [
        ({"rootDisk": {"iops": 20_001}}, {}, "machineDefaults.rootDisk.iops", "raise sizeGiB to 41"),
        ({"rootDisk": {"iops": 6000}}, {"rootDisk": {"sizeGiB": 8}}, f"{OWN}.rootDisk.iops", "at most 4000 on 8 GiB"),
        ({}, {"rootDisk": {"throughput": 751}}, f"{OWN}.rootDisk.throughput", "raise iops to 3004"),
        ({}, disks("/data", iops=5001), f"{OWN}.dataDisks[0].iops", "at most 5000"),
        (disks("/data", "/data"), {}, "machineDefaults.dataDisks[1].mount", "has another disk"),
        ({}, disks("/etc/kubernetes"), f"{OWN}.dataDisks[0].mount", "is in use before"),
        ({}, disks("/var/lib"), f"{OWN}.dataDisks[0].mount", "is in use before"),
        ({}, disks("/var/lib/etcd/wal"), f"{OWN}.dataDisks[0].mount", "kubeadm needs empty"),
        ({}, disks("/var/lib/kubelet/pods"), f"{OWN}.dataDisks[0].mount", "at /var/lib/kubelet itself"),
        ({}, disks("/data/../etc"), f"{OWN}.dataDisks[0].mount", "must be a folder"),
        ({}, disks("/data; reboot"), f"{OWN}.dataDisks[0].mount", "must be a folder"),
        ({}, disks(*(f"/d{n}" for n in range(9))), f"{OWN}.dataDisks", "at most 8"),
        ({"policyArns": [ARN]}, {"instanceProfile": {"name": "p"}}, "machineDefaults.policyArns", "policyArns to []"),
        ({"instanceProfile": {"name": "p"}}, {"policyArns": [ARN]}, f"{OWN}.policyArns", "remove this key"),
    ],
)
def test_a_mistake_is_named_once_where_it_was_written(defaults, own, field, words):
    with pytest.raises(SpecError) as refusal:
        parse_spec(document(defaults, own))
    (problem,) = refusal.value.problems
    assert (problem.field, words in problem.message) == (field, True), problem


def test_the_limits_themselves_and_nested_mounts_are_accepted():
    own = disks("/var/lib/etcd", "/var/lib/kubelet", "/data/x", "/data", "/etcd", sizeGiB=1, iops=3000, throughput=750)
    parse_spec(document({"rootDisk": {"iops": 20_000, "throughput": 2000}}, own))


def test_only_a_pool_that_states_a_list_has_a_role_of_its_own():
    def role(own):
        return role_of(parse_spec(document({"policyArns": [ARN]}, own)), "general")

    borrowing = {"policyArns": [], "instanceProfile": {"name": "p"}}
    roles = [role(own) for own in ({}, {"policyArns": [ARN]}, {"policyArns": []}, borrowing)]
    assert roles == ["worker", "pool-general", "pool-general", None]


def test_disks_roll_their_group_and_policies_and_the_hop_limit_roll_nothing():
    stack = Stack(spec(1, 1))
    for own in ({"rootDisk": {"iops": 4000}}, {"rootDisk": None}, disks("/data"), {"dataDisks": None}):
        assert list(stack.up({"pools": {"general": {"machine": own}}}).changes.rolled) == ["general-0"]
        assert stack.is_settled()
    plan = stack.up({"pools": {"general": {"machine": {"policyArns": [ARN], "metadataHopLimit": 2}}}})
    (warning,) = (text for text in plan.warnings if "metadataHopLimit" in text)
    assert (list(plan.changes.rolled), warning.startswith(f"{OWN}.metadataHopLimit is 2")) == ([], True)


def test_the_script_counts_towards_the_size_of_a_payload():
    files = [{"path": "/etc/large", "content": secrets.token_urlsafe(32_000)}]
    make_plan(parse_spec(spec(1, 1, pools={"general": {"files": files}})), Path())
    with pytest.raises(SpecError, match="a boot payload has room for"):
        make_plan(parse_spec(spec(1, 1, pools={"general": {"files": files, "machine": disks("/data")}})), Path())


@pytest.fixture(scope="module")
def account():
    with plugin_account() as started:
        yield started


def test_a_launch_needs_each_disks_key_and_a_device_that_the_image_leaves_free(account, monkeypatch):
    def with_own_disk(*arguments):
        return [image | {"BlockDeviceMappings": [{"DeviceName": "xvdj", "Ebs": {}}]} for image in real(*arguments)]

    real, vpc = launch_lookup.matching_images, account.vpc()
    monkeypatch.setattr(launch_lookup, "matching_images", with_own_disk)
    wanted = {
        **dict.fromkeys(("kmsKeyId", "keyName", "ownProfile", "borrowedProfile"), ""),
        "region": "us-west-2",
        "field": "machine",
        "type": "t3.large",
        "image": {},
        "controlPlane": False,
        "rootDiskGiB": 40,
        "vpcId": vpc,
        "subnetIds": {A: account.subnet(vpc, A, "10.50.0.0/24")},
        "securityGroupIds": [],
        "dataDisks": [{"device": "/dev/sdi", "kmsKeyId": ""}],
    }
    Heard().check(launch_lookup.LaunchLookup(), None, wanted, {})
    wanted["dataDisks"].append({"device": "/dev/sdj", "kmsKeyId": "alias/none"})
    with pytest.raises(Failure, match=r"(?s)needs the device /dev/sdj.*dataDisks\[1\]\.kmsKeyId"):
        Heard().check(launch_lookup.LaunchLookup(), None, wanted, {})


def test_only_a_policy_that_we_attached_is_detached_even_if_no_state_has_it(account):
    def attached():
        return {
            one["PolicyArn"] for one in account.iam.list_attached_role_policies(RoleName="cw-a")["AttachedPolicies"]
        }

    text = json.dumps(policy(statement("s3:GetObject")))
    kept, lost, by_hand = (account.iam.create_policy(PolicyName=n, PolicyDocument=text)["Policy"]["Arn"] for n in "abc")
    account.role_with_profile("cw-a")
    account.iam.attach_role_policy(RoleName="cw-a", PolicyArn=by_hand)
    scope = {"cloud": "aws", "region": "us-west-2", "account": FIRST, "clusterId": new_cluster_id()}
    resource, call = RolePolicies(), Call("urn", Progress(print, print, print))
    state = resource.apply(call, None, {"scope": scope, "role": "cw-a", "policyArns": [kept]})
    assert resource.diff(call, state, state) == []

    resource.apply(call, state, state | {"policyArns": [kept, lost]})
    assert resource.diff(call, state, state) == ["policyArns"]
    resource.apply(call, state, state)
    assert attached() == {kept, by_hand}

    account.iam.detach_role_policy(RoleName="cw-a", PolicyArn=kept)
    assert (resource.read(call, state)["policyArns"], resource.diff(call, state, state)) == ([], ["policyArns"])
    resource.apply(call, state, state | {"policyArns": []})
    assert (attached(), account.iam.list_role_policies(RoleName="cw-a")["PolicyNames"]) == ({by_hand}, [])


def test_stating_a_disks_default_speed_rolls_nothing():
    stack, speed = Stack(document(disks("/srv"), {})), {"iops": 3000, "throughput": 125}
    assert stack.plan({"machineDefaults": {"rootDisk": speed, **disks("/srv", **speed)}}).changes.rolled == {}


def test_more_policies_than_a_role_takes_are_refused():
    with pytest.raises(SpecError, match="at most 20"):
        parse_spec(document({"policyArns": [f"{ARN}{number}" for number in range(21)]}, {}))
