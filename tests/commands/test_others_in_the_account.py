"""People and tools that act on a running AWS cluster's objects behind Pulumi's back."""

import pytest

from tests.support.account import counts, tag_list
from tests.support.project import Project, wait_until
from tests.support.specs import merged

pytestmark = [pytest.mark.upstream, pytest.mark.xdist_group("aws others")]
ID_TAG = "clusterwright/cluster-id"
THEIRS = {"karpenter.sh/discovery": "dev"}


@pytest.fixture
def cloud():
    return "aws"


def tags_on(account, key):
    listed = account.ec2.describe_tags(Filters=[{"Name": "resource-id", "Values": [key]}])["Tags"]
    return {tag["Key"]: tag["Value"] for tag in listed}


def grown(cluster):
    return merged(cluster.spec, {"pools": {"general": {"count": 2}}})


def test_another_tools_tags_stay_and_are_no_drift_while_ours_can_leave(cluster):
    account, project, whole = cluster.account, cluster.project, cluster.whole
    project.configure(merged(cluster.spec, {"aws": {"tags": {"team": "platform"}}})).up()
    tagged = [*whole["vpc"], *whole["subnet"], *whole["instance"], *whole["volume"]]
    account.ec2.create_tags(Resources=tagged, Tags=tag_list(THEIRS))
    account.elbv2.add_tags(ResourceArns=whole["balancer"], Tags=tag_list(THEIRS))
    account.iam.tag_role(RoleName=whole["role"][0], Tags=tag_list(THEIRS))
    project.preview("--refresh", "--expect-no-changes")

    project.configure(cluster.spec).up("--refresh")
    found = [tags_on(account, key) for key in tagged]
    others = [
        account.elbv2.describe_tags(ResourceArns=whole["balancer"])["TagDescriptions"][0]["Tags"],
        account.iam.get_role(RoleName=whole["role"][0])["Role"]["Tags"],
    ]
    for tags in [*found, *({tag["Key"]: tag["Value"] for tag in listed} for listed in others)]:
        assert THEIRS.items() <= tags.items()
        assert "team" not in tags
    project.expect_no_changes()


def test_a_clone_of_a_worker_is_kept_and_reported(cluster):
    account, project = cluster.account, cluster.project
    worker = cluster.outputs["machines"]["general-0"]["id"]
    subnet, copied = account.instances()[worker]["SubnetId"], tags_on(account, worker)
    clone = account.instance(subnet, copied)
    early_clone = account.instance(subnet, {key: copied[key] for key in (ID_TAG, "clusterwright/slot")})
    group = account.group(cluster.outputs["network"]["vpcId"], "copy", {ID_TAG: copied[ID_TAG]})
    lost_launch = account.instance(subnet, {ID_TAG: copied[ID_TAG]}, ClientToken="terraform-2026")
    text = project.up()
    assert f"instance {clone} (has a copy of the tags of cluster-general-0) is not the cluster's" in text
    assert {clone, early_clone} <= account.instances().keys()
    assert lost_launch not in account.instances()

    assert clone in project.destroy(fails=True)
    assert account.instances().keys() == {clone, early_clone}
    assert group in account.inventory()["security-group"]


@pytest.mark.slow
def test_a_control_plane_that_lost_its_tag_gets_it_back(cluster):
    account, project = cluster.account, cluster.project
    machine = cluster.outputs["machines"]["control-plane-0"]["id"]
    account.ec2.delete_tags(Resources=[machine], Tags=[{"Key": ID_TAG}])
    project.refresh()
    project.up()
    assert tags_on(account, machine)[ID_TAG] == cluster.outputs["clusterId"]
    cluster.assert_it_works()


def test_a_payload_that_is_deleted_is_no_drift_and_is_never_written_again(cluster):
    account, project = cluster.account, cluster.project
    by_its_machine, in_the_console = cluster.whole["secret"]
    account.secrets.delete_secret(SecretId=by_its_machine, ForceDeleteWithoutRecovery=True)
    account.secrets.delete_secret(SecretId=in_the_console, RecoveryWindowInDays=7)
    start = len(account.calls())
    project.refresh("--expect-no-changes")
    assert "warning" not in project.up("--expect-no-changes")
    assert account.writes(start) == []

    # Guards still know that the machine has run, though they have neither its payload nor a receipt of their own.
    for parameter in cluster.whole["parameter"]:
        account.ssm.delete_parameter(Name=parameter)
    project.pulumi("state", "delete", cluster.urn("Instance", "cluster-general-0"), "--target-dependents", "--yes")
    assert "This state is older than the cluster" in project.up(fails=True)
    project.import_state(cluster.state)
    project.destroy()
    assert account.inventory() == cluster.empty


@pytest.fixture
def teammate(cluster, tmp_path):
    """The same project, on a copy of its state."""
    (backend := tmp_path / "backend").mkdir()
    copy = Project(tmp_path / "fleet", cluster.sandbox.environment | {"PULUMI_BACKEND_URL": f"file://{backend}"})
    copy.stack_file.write_text(cluster.project.stack_file.read_text())
    copy.import_state(cluster.state)
    yield copy
    copy.close()


@pytest.mark.slow
def test_a_run_fails_if_another_copy_of_the_state_ends_its_new_machine(cluster, teammate):
    account = cluster.account
    account.fault("CreateSecret", "hold")
    running = cluster.project.configure(grown(cluster)).begin("up")
    wait_until(lambda: account.met("hold") or running.ended)
    (new,) = account.instances().keys() - set(cluster.whole["instance"])
    teammate.up(fails=None)
    account.fault("CreateSecret", "off")
    result = running.finish()
    assert new in account.instances() or (result.status and "another copy of this state" in result.text)


@pytest.mark.slow
def test_two_copies_of_the_state_that_add_the_same_worker_are_noticed(cluster, teammate):
    account, projects = cluster.account, [cluster.project, teammate]
    account.fault("RunInstances", "hold", times=2)
    runs = [projects[0].configure(grown(cluster)).begin("up")]
    wait_until(lambda: account.met("hold"))
    # The second run has not seen the first one's instance, as if both had looked at the same moment.
    (first,) = account.instances().keys() - set(cluster.whole["instance"])
    tags = tags_on(account, first)
    account.ec2.delete_tags(Resources=[first], Tags=[{"Key": ID_TAG}])
    runs.append(projects[1].configure(grown(cluster)).begin("up"))
    wait_until(lambda: len(account.met("hold")) == 2)
    account.ec2.create_tags(Resources=[first], Tags=tag_list(tags))
    account.fault("RunInstances", "off")
    statuses = [running.finish().status for running in runs]
    if counts(account.inventory())["instance"] == len(cluster.whole["instance"]) + 2:
        assert "another copy of this state made it" in projects[0].up()
    else:
        assert any(statuses)
