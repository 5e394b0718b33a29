"""Disks, machines' policies, the hop limit and the API's record, through the real engine."""

import pytest

from tests.scenarios.aws.test_images import follow_the_cloud
from tests.support.account import A, dns_alias
from tests.support.creates import RECORD_AND_POLICY_CALLS
from tests.support.interruptions import kill_at_next_held_reply
from tests.support.payloads import files_of, payloads
from tests.support.policies import DEPLOYER, PREVIEW, dns_policy, limited_to
from tests.support.specs import MACHINE, merged, spec

pytestmark = pytest.mark.slow
SSM, READER, BY_HAND = (
    f"arn:aws:iam::aws:policy/{name}"
    for name in ("AmazonSSMManagedInstanceCore", "AmazonS3ReadOnlyAccess", "CloudWatchAgentServerPolicy")
)
NAME = "api.example.com"


def volumes_of(account, instance):
    listed = account.ec2.describe_volumes(Filters=[{"Name": "attachment.instance-id", "Values": [instance]}])
    return {volume["Attachments"][0]["Device"]: volume for volume in listed["Volumes"]}


def rights_of(account, instance):
    """Returns the managed policies of the role that the instance has now."""
    profile = account.instances()[instance]["IamInstanceProfile"]["Arn"].rpartition("/")[2]
    (role,) = account.iam.get_instance_profile(InstanceProfileName=profile)["InstanceProfile"]["Roles"]
    attached = account.iam.list_attached_role_policies(RoleName=role["RoleName"])["AttachedPolicies"]
    return {policy["PolicyArn"] for policy in attached}


def test_disks_are_made_as_asked_bear_an_attached_volume_and_go_back_to_the_defaults(account, project, api):
    key = account.kms.create_key()["KeyMetadata"]["Arn"]
    disk = {"sizeGiB": 200, "mount": "/var/lib/containerd", "iops": 4000, "throughput": 500, "kmsKeyId": key}
    machine = {"rootDisk": {"iops": 6000, "throughput": 250}, "dataDisks": [disk, {"sizeGiB": 5, "mount": "/data"}]}
    plain = spec(1, 1, aws={"tags": {"team": "shop"}}, backup=False)
    cluster = merged(plain, {"pools": {"general": {"machine": machine}}})
    project.configure(cluster).preview_and_up()
    machines = project.outputs()["machines"]
    worker = machines["general-0"]["id"]
    volumes = volumes_of(account, worker)
    speeds = {device: (one["Size"], one["Iops"], one["Throughput"]) for device, one in volumes.items()}
    assert speeds == {"/dev/sda1": (40, 6000, 250), "/dev/sdi": (200, 4000, 500), "/dev/sdj": (5, 3000, 125)}
    assert all(one["Encrypted"] and {"Key": "team", "Value": "shop"} in one["Tags"] for one in volumes.values())
    assert volumes["/dev/sdi"]["KmsKeyId"] == key
    commands = {key: files_of(text)["/etc/clusterwright/pre-kubeadm.sh"] for key, text in payloads(account).items()}
    assert commands == {
        worker: "python3 /etc/clusterwright/mount_disks.py /dev/sdi:200:/var/lib/containerd /dev/sdj:5:/data\n",
        machines["control-plane-0"]["id"]: "",
    }

    claimed = account.ec2.create_volume(AvailabilityZone=A, Size=10)["VolumeId"]
    account.ec2.attach_volume(VolumeId=claimed, InstanceId=worker, Device="/dev/xvdaa")
    assert "warning" not in project.preview("--refresh", "--expect-no-changes")
    text = project.configure(merged(cluster, {"machineDefaults": {"metadataHopLimit": 2}})).up("--refresh")
    assert "every pod on controlPlane can take its machine's role" in text
    limits = {key: one["MetadataOptions"]["HttpPutResponseHopLimit"] for key, one in account.instances().items()}
    assert limits == dict.fromkeys(commands, 2)
    account.ec2.detach_volume(VolumeId=claimed, InstanceId=worker, Device="/dev/xvdaa")

    follow_the_cloud(account, project, api, lambda: True)
    project.configure(merged(plain, {"kubernetes": {"waitForReady": True, "readyTimeout": "60s"}})).up()
    (root,) = volumes_of(account, project.outputs()["machines"]["general-0"]["id"]).values()
    assert (root["Iops"], root["Throughput"], len(account.inventory()["volume"])) == (3000, 125, 3)
    assert {one["MetadataOptions"]["HttpPutResponseHopLimit"] for one in account.instances().values()} == {1}
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {"volume": [claimed]}


def test_a_pool_gets_policies_of_its_own_in_place_and_one_attached_by_hand_stays(account, project):
    def rights():
        return {name: rights_of(account, machine["id"]) for name, machine in machines.items()}

    plain = spec(1, 1, pools={"web": {"count": 1, "machine": MACHINE}}, backup=False)
    assert "machineDefaults.policyArns[0]" in project.configure(
        merged(plain, {"machineDefaults": {"policyArns": [f"{SSM}x"]}})
    ).preview(fails=True)
    cluster = merged(plain, {"machineDefaults": {"policyArns": [SSM]}})
    project.configure(cluster).preview_and_up()
    machines, roles = project.outputs()["machines"], project.outputs()["network"]["roleNames"]
    assert roles["web"] == roles["general"] != roles["control-plane"]
    account.iam.attach_role_policy(RoleName=roles["general"], PolicyArn=BY_HAND)

    text = project.configure(merged(cluster, {"pools": {"web": {"machine": {"policyArns": [READER]}}}})).up("--refresh")
    assert "pools.web.machine.policyArns: the pool's machines move to a role of their own" in text
    assert rights() == {"control-plane-0": {SSM}, "general-0": {SSM, BY_HAND}, "web-0": {READER}}
    with limited_to(account, PREVIEW):
        assert "warning" not in project.preview("--refresh", "--expect-no-changes")

    project.configure(plain).up()
    assert rights() == {"control-plane-0": set(), "general-0": {BY_HAND}, "web-0": {BY_HAND}}
    assert len(account.inventory()["role"]) == 2
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {}


def test_the_record_is_refused_made_moved_and_removed(account, project):
    def at(zone, name=NAME):
        return project.configure(spec(0, api={"dns": {"name": name, **({"zoneId": zone} if zone else {})}}))

    first, second, other_name = account.zone(), account.zone(), "k8s.example.com"
    account.change_records(first, "CREATE", dns_alias("taken.example.com", "theirs.elb.invalid"))
    before, theirs = account.inventory(), account.records(first)
    assert "has a record of someone else" in at(first, "taken.example.com").up(fails=True)
    assert account.inventory() == before

    with limited_to(account, *DEPLOYER, dns_policy(first, NAME), dns_policy(second, other_name)):
        assert "warning" not in at(first).preview_and_up()
        network = project.outputs()["network"]
        (balancer,) = account.elbv2.describe_load_balancers()["LoadBalancers"]
        (alias,) = (one["AliasTarget"] for one in account.records(first) if one["Name"] == f"{NAME}.")
        assert alias["DNSName"] == f"{balancer['DNSName']}."
        assert alias["HostedZoneId"] == balancer["CanonicalHostedZoneId"] == network["apiHostedZoneId"]
        assert "warning" not in project.preview("--refresh", "--expect-no-changes")

        assert "warning" not in at(second, other_name).up()
        assert (account.records(first), len(account.records(second))) == (theirs, 2)
        at(None, other_name).up()
        assert account.records(second) == []
        project.expect_no_changes()
        at(first).up()
        project.destroy()
    assert account.inventory() == before


@pytest.mark.parametrize("then", ["goes on", "drops both", "destroys"])
def test_a_killed_run_leaks_no_record_and_no_right(account, project, then):
    zone = account.zone()
    before, plain = account.inventory(), spec(api={"dns": {"name": NAME}}, backup=False)
    cluster = merged(plain, {"api": {"dns": {"zoneId": zone}}, "machineDefaults": {"policyArns": [SSM]}})
    with limited_to(account, *DEPLOYER, dns_policy(zone, NAME)):
        for operation in RECORD_AND_POLICY_CALLS:
            account.fault(operation, "hold")
        assert kill_at_next_held_reply(account, project.configure(cluster))
        if then == "drops both":
            project.configure(merged(cluster, {"machineDefaults": None}))
        assert kill_at_next_held_reply(account, project)
        assert (account.met("hold"), len(account.records(zone))) == (RECORD_AND_POLICY_CALLS, 2)
        if then != "destroys":
            project.configure(cluster if then == "goes on" else plain).up()
            (instance,) = account.instances()
            found = len(account.records(zone)), rights_of(account, instance)
            assert found == ((2, {SSM}) if then == "goes on" else (0, set()))
        project.destroy()
    assert account.inventory() == before


def test_a_zone_and_a_policy_may_be_outputs_and_audit_removes_the_record(account, project):
    zone = account.zone()
    project.use_program("tests/programs/computed_zone.py")
    project.pulumi("config", "set-all", "--plaintext", f"zone={zone}", "--plaintext", f"policy={SSM}")
    with limited_to(account, *DEPLOYER, dns_policy(zone, NAME)):
        project.preview_and_up()
        (instance,) = account.instances()
        assert (len(account.records(zone)), rights_of(account, instance)) == (2, {SSM})
        project.expect_no_changes()
        audit = ("clusterwright", "audit", "--region", "us-west-2")
        (cluster,) = project.json(*audit, "--json")["clusters"]
        assert f"{zone}:{NAME}" in [item["id"] for item in cluster["objects"]]
        project.run(*audit, "--id", cluster["id"], "--delete", typed=f"{cluster['id']}\n")
    assert account.inventory().keys() == {"hosted-zone", "vpc"}
