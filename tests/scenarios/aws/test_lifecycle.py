"""The example cluster, from preview to destroy, in an account that also holds foreign look-alikes."""

import base64
import json
from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import urlencode

import pytest
import urllib3
import yaml
from botocore.exceptions import ClientError

from clusterwright.changes.summary.text import summaries_in
from clusterwright_sandbox.wanted import ANY_PROTOCOL, OUTSIDE
from tests.support.account import A, B, C, counts, objects
from tests.support.creates import CREATE_CALLS
from tests.support.payloads import action_of, files_of, payloads, stored_payload
from tests.support.policies import PREVIEW, limited_to
from tests.support.specs import example, merged

pytestmark = pytest.mark.xdist_group("lifecycle")

TCP, IP_IN_IP, EVERY_PORT = 6, 4, (0, 65535)
SITE_SECRET = "correct-horse-battery-staple"


@dataclass
class Created:
    before: dict
    stack_file: str
    preview_writes: list
    create_writes: list
    preview_text: str
    up_text: str
    outputs: dict


@pytest.fixture(scope="module")
def created(shared):
    account, project = shared
    account.look_alikes()
    files = [{"path": "/etc/site/token", "content": {"secret": "siteToken"}}]
    project.configure(merged(example("aws"), {"pools": {"general": {"files": files}}}))
    project.run("pulumi", "config", "set", "--secret", "siteToken", typed=SITE_SECRET)
    before, stack_file, start = account.inventory(), project.stack_file.read_text(), len(account.calls())
    with limited_to(account, PREVIEW):
        preview_text = project.preview("--diff")
    preview_writes = account.writes(start)
    up_text = project.up("--diff")
    return Created(before, stack_file, preview_writes, account.writes(start), preview_text, up_text, project.outputs())


def test_preview_up_and_validate_give_the_same_summary_once(created, shared, tmp_path):
    (file := tmp_path / "Pulumi.dev.yaml").write_text(created.stack_file)
    summary = shared[1].json("clusterwright", "validate", str(file), "--json")["summary"]
    assert any("machines in controlPlane" in line for line in summary)
    assert summaries_in(created.preview_text.splitlines()) == summary
    assert summaries_in(created.up_text.splitlines()) == summary


def repeated(account, call, key):
    """Sends a logged call again under another key, and returns the reply. The sandbox checks no signature."""
    service = {"elbv2": "elasticloadbalancing"}.get(call["service"], call["service"])
    headers = {"Authorization": f"AWS4-HMAC-SHA256 Credential={key}/20260101/us-west-2/{service}/aws4_request"}
    if "Action" in call["parameters"]:
        return urllib3.request(
            "POST", account.urls[0], body=urlencode(call["parameters"]), headers=headers
        ).data.decode()
    headers["X-Amz-Target"] = f"{service}.{call['operation']}"
    return urllib3.request("POST", account.urls[0], json=call["parameters"], headers=headers).data.decode()


def test_preview_changes_nothing(created):
    assert created.preview_writes == []


def test_up_warns_of_nothing_and_leaves_the_spec_alone(shared, created):
    assert "warning" not in created.up_text
    assert shared[1].stack_file.read_text() == created.stack_file


def test_machines_spread_over_the_private_subnets(shared, created):
    instances, network = shared[0].instances(), created.outputs["network"]
    zones = {name: machine["zone"] for name, machine in created.outputs["machines"].items()}
    assert zones == {"control-plane-0": A, "control-plane-1": B, "control-plane-2": C, "general-0": A, "general-1": B}
    assert len(instances) == len(created.before["instance"]) + 5
    for machine in created.outputs["machines"].values():
        instance = instances[machine["id"]]
        assert instance["SubnetId"] == network["privateSubnetIds"][machine["zone"]]
        assert instance["VpcId"] == network["vpcId"]


def test_every_launch_names_its_subnet(created):
    launches = [call["parameters"] for call in created.create_writes if call["operation"] == "RunInstances"]
    assert len(launches) == 5
    assert {launch["NetworkInterface.1.SubnetId"] for launch in launches} == set(
        created.outputs["network"]["privateSubnetIds"].values()
    )


def test_machines_are_locked_down_by_default(shared, created):
    account, _ = shared
    for machine in created.outputs["machines"].values():
        instance = account.instances()[machine["id"]]
        volumes = [mapping["Ebs"]["VolumeId"] for mapping in instance["BlockDeviceMappings"]]
        assert "PublicIpAddress" not in instance
        assert instance["MetadataOptions"]["HttpTokens"] == "required"
        assert [volume["Encrypted"] for volume in account.ec2.describe_volumes(VolumeIds=volumes)["Volumes"]] == [True]
        # Canonical's newest, and not a newer foreign image of the same name.
        assert instance["ImageId"] == "ami-0a000000000000002"
    groups = created.outputs["network"]["securityGroupIds"]
    rules = account.ec2.describe_security_group_rules(Filters=[{"Name": "group-id", "Values": [*groups.values()]}])
    open_in = [r for r in rules["SecurityGroupRules"] if not r["IsEgress"] and "CidrIpv4" in r]
    assert [(r["GroupId"], r["FromPort"], r["ToPort"]) for r in open_in] == [(groups["api"], 6443, 6443)]


def test_the_balancer_leads_to_the_control_planes_only(shared, created):
    targets = {target.rpartition(":")[2] for target in shared[0].inventory()["target"]}
    assert targets == {m["id"] for m in created.outputs["machines"].values() if m["pool"] == "control-plane"}
    assert (
        yaml.safe_load(created.outputs["kubeconfig"])["clusters"][0]["cluster"]["server"] == created.outputs["endpoint"]
    )


def test_one_machine_initialises_and_only_control_planes_get_keys(shared, created):
    given = payloads(shared[0])
    assert Counter(map(action_of, given.values())) == {"init": 1, "join": 4}
    for machine in created.outputs["machines"].values():
        files, is_worker = files_of(given[machine["id"]]), machine["pool"] == "general"
        assert ("/etc/clusterwright/pki/ca.key" in files) != is_worker
        assert files.get("/etc/site/token") == (SITE_SECRET if is_worker else None)


def test_no_kill_could_leave_a_founder_without_keys(shared, created):
    made = {resource["type"].rpartition(":")[2]: resource["created"] for resource in shared[1].resources()}
    assert datetime.fromisoformat(made["Pki"]) < datetime.fromisoformat(made["Founder"])


def test_the_fault_tests_know_every_create_call(created):
    assert {call["operation"] for call in created.create_writes} == set(CREATE_CALLS)


def test_a_second_up_is_empty_even_after_a_refresh(shared, created):
    account, project = shared
    start = len(account.calls())
    with limited_to(account, PREVIEW):
        assert "warning" not in project.preview("--refresh", "--expect-no-changes")  # the drift check
        assert project.json("clusterwright", "audit", "--json", "--region", "us-west-2")["clusters"]
    project.refresh()
    project.up("--expect-no-changes")
    assert account.writes(start) == []


def test_the_preview_policy_allows_none_of_the_calls_that_built_it(shared, created):
    account = shared[0]
    account.limit("PREVIEWER", [PREVIEW])
    for call in {call["operation"]: call for call in created.create_writes}.values():
        if call["service"] != "s3":
            assert "is not authorized to perform" in repeated(account, call, "PREVIEWER"), call["operation"]
    s3 = account.client("s3", "PREVIEWER")
    (bucket,) = (name for name in account.inventory()["bucket"] if name.endswith("-backups"))
    with pytest.raises(ClientError, match="AccessDenied"):
        s3.create_bucket(Bucket=bucket, CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    with pytest.raises(ClientError, match="AccessDenied"):
        s3.put_public_access_block(Bucket=bucket, PublicAccessBlockConfiguration={})


def test_the_groups_open_the_ports_that_kubernetes_and_calico_document_and_no_others(shared, created):
    api, etcd, kubelet = (TCP, (6443, 6443)), (TCP, (2379, 2380)), (TCP, (10250, 10250))
    calico = {(TCP, (179, 179)), (IP_IN_IP, EVERY_PORT)}
    machines, flows = created.outputs["machines"], shared[0].wanted().flows
    addresses = {name: shared[0].instances()[machine["id"]]["PrivateIpAddress"] for name, machine in machines.items()}

    def between(*names):
        ends = tuple(addresses.get(name, name) for name in names)
        return {(flow.protocol, flow.ports) for flow in flows if (flow.source, flow.destination) == ends}

    assert between("control-plane-0", "control-plane-1") == {api, etcd, kubelet, *calico}
    assert between("general-0", "control-plane-1") == {api, kubelet, *calico}
    assert between("control-plane-0", "general-1") == between("general-0", "general-1") == {kubelet, *calico}
    for name in machines:
        assert (between(OUTSIDE, name), between(name, OUTSIDE)) == (set(), {(ANY_PROTOCOL, EVERY_PORT)})
    (balancer,) = (found for found in shared[0].wanted().balancers if found.host in created.outputs["endpoint"])
    assert [(target.is_checkable, target.clients) for target in balancer.targets] == [(True, [OUTSIDE])] * 3


def test_secrets_stay_out_of_user_data_state_and_logs(shared, created):
    account, project = shared
    control_plane = created.outputs["machines"]["control-plane-0"]["id"]
    keys = [text for path, text in files_of(payloads(account)[control_plane]).items() if path.endswith(".key")]
    assert len(keys) == 4
    packed = stored_payload(account, f"clusterwright/{created.outputs['clusterId']}/{control_plane}")
    client_key = yaml.safe_load(created.outputs["kubeconfig"])["users"][0]["user"]["client-key-data"]
    secrets = [*(key.splitlines()[3] for key in keys), client_key[80:140], packed[200:260], SITE_SECRET]

    decrypted = json.dumps(project.state("--show-secrets"))
    assert all(secret in decrypted for secret in secrets[:-2]), "the search would find nothing anywhere"
    user_data = [
        base64.b64decode(call["parameters"]["UserData"]).decode()
        for call in created.create_writes
        if call["operation"] == "RunInstances"
    ]
    for text in [*user_data, project.stored_text()]:
        assert "PRIVATE KEY" not in text
        assert not [secret for secret in secrets if secret in text]
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert project.environment[name] not in decrypted


@pytest.mark.slow
def test_refresh_notices_what_was_deleted_by_hand_and_up_restores_it(shared, created):
    account, project = shared
    whole, machines = account.inventory(), created.outputs["machines"]
    subnet = created.outputs["network"]["privateSubnetIds"][C]
    account.ec2.terminate_instances(InstanceIds=[machines["general-0"]["id"], machines["control-plane-2"]["id"]])
    account.ec2.delete_subnet(SubnetId=subnet)

    project.refresh()
    assert not {subnet, machines["general-0"]["id"]} & {resource.get("id") for resource in project.resources()}
    project.up()

    restored = project.outputs()["machines"]
    assert counts(account.inventory()) == counts(whole)
    assert {name for name in machines if restored[name] != machines[name]} == {"general-0", "control-plane-2"}
    assert account.instances()[restored["control-plane-2"]["id"]]["Placement"]["AvailabilityZone"] == C
    assert Counter(map(action_of, payloads(account).values())) == {"init": 1, "join": 4}
    project.expect_no_changes()


def test_destroy_leaves_the_account_as_it_began(shared, created):
    account, project = shared
    account_before = objects(created.before)
    assert objects(account.inventory()) > account_before
    assert "warning" not in project.destroy()
    assert account.inventory() == created.before
    assert project.resources() == []
