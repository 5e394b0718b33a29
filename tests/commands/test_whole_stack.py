"""Flags that change how the engine goes about a whole stack."""

import copy

import pytest

from tests.commands.cluster import CONTROL_PLANE
from tests.scenarios.aws.test_teardown import plant_controller_leftovers
from tests.support.account import counts
from tests.support.project import Project, wait_until
from tests.support.specs import merged

slow, upstream = pytest.mark.slow, pytest.mark.upstream
on_aws = [pytest.mark.xdist_group("aws whole stack")]
on_powervs = [pytest.mark.xdist_group("powervs")]
PLACEHOLDER = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"  # the engine's, for a value that it does not know


@pytest.mark.parametrize("cloud", ["aws"])
@pytest.mark.parametrize(
    "flags",
    [
        pytest.param("--refresh", marks=[upstream, *on_aws]),
        pytest.param("--run-program", marks=[upstream, *on_aws]),
        pytest.param("--run-program --refresh", marks=[upstream, slow]),
        pytest.param("refresh: always", marks=[upstream, slow]),
        pytest.param("--refresh", marks=slow, id="--refresh on the pinned engine"),
    ],
)
def test_every_kind_of_destroy_removes_a_stray_and_a_services_balancer(cluster, flags):
    account, project, network = cluster.account, cluster.project, cluster.outputs["network"]
    name, subnets = network["controllerClusterName"], list(network["privateSubnetIds"].values())
    plant_controller_leftovers(account, name, network["vpcId"], subnets, network["securityGroupIds"]["controllers"])
    account.vpc(tags={"clusterwright/cluster-id": cluster.outputs["clusterId"], "clusterwright/slot": "vpc/cluster"})
    if not flags.startswith("--"):
        settings = project.folder / "Pulumi.yaml"
        settings.write_text(f"{settings.read_text()}options:\n  {flags}\n")
    assert "warning" not in project.destroy(*(flags.split() if flags.startswith("--") else ()))
    assert account.inventory() == cluster.empty


@upstream
@slow
@pytest.mark.parametrize("cloud", ["powervs", "metal"])
@pytest.mark.parametrize("flag", ["--refresh", "--run-program"])
def test_those_destroys_leave_nothing_on_the_other_clouds(cluster, flag):
    cluster.project.destroy(flag)
    assert cluster.account.inventory() == cluster.empty


@upstream
@pytest.mark.parametrize("cloud", [pytest.param("powervs", marks=on_powervs), pytest.param("aws", marks=slow)])
def test_the_keys_stay_with_a_protected_control_plane(cluster):
    project = cluster.project
    project.pulumi("state", "protect", cluster.machine_urn(CONTROL_PLANE), "--yes")
    project.destroy("--exclude-protected")
    assert cluster.survivors() == {CONTROL_PLANE[cluster.cloud]}
    (keys,) = [r["outputs"] for r in project.state("--show-secrets")["deployment"]["resources"] if ":Pki" in r["type"]]
    assert "PRIVATE KEY" in str(keys["files"])


@upstream
@pytest.mark.parametrize("cloud", [pytest.param("powervs", marks=on_powervs), pytest.param("aws", marks=slow)])
def test_a_machine_that_a_run_skips_is_not_listed(cluster):
    project = cluster.project.configure(merged(cluster.spec, {"pools": {"general": {"count": 2}}}))
    project.refresh("--run-program")
    assert project.outputs()["machines"] == cluster.outputs["machines"]

    steps = project.json("pulumi", "preview", "--json")["steps"]
    new = [step["urn"] for step in steps if step["op"] == "create" and step["urn"].endswith("cluster-general-1")]
    project.up("--exclude", new[0], "--exclude-dependents", fails=None)
    outputs = project.outputs()
    assert PLACEHOLDER not in str(outputs)
    assert outputs.get("machines", cluster.outputs["machines"]) == cluster.outputs["machines"]
    project.up()
    assert project.outputs()["machines"].keys() == {*cluster.outputs["machines"], "general-1"}


@pytest.mark.parametrize(
    "cloud",
    [
        pytest.param("aws", marks=[upstream, *on_aws]),
        pytest.param("powervs", marks=[upstream, slow]),
        pytest.param("metal", marks=[upstream, slow]),
    ],
)
def test_destroy_finishes_or_names_refresh_when_the_cluster_is_already_gone(cluster):
    project, region = cluster.project, ["--region", "us-west-2"] if cluster.cloud == "aws" else []
    project.run("clusterwright", "audit", "--id", cluster.outputs["clusterId"], "--delete", "--yes", *region)
    if (result := project.attempt("destroy")).status:
        assert "Run `pulumi destroy --refresh`" in result.text
        assert "Run `pulumi destroy --refresh`" in project.destroy(fails=True)
        project.destroy("--refresh")
    assert project.resources() == []


@slow
@pytest.mark.parametrize("cloud", ["aws", "powervs"])
@pytest.mark.parametrize("engine", ["pinned", pytest.param("current", marks=upstream)])
def test_a_targeted_run_beside_a_pending_scale_down_deletes_nothing_or_says_why(cluster, engine):
    project = cluster.project.configure(merged(cluster.spec, {"pools": {"general": {"count": 0}}}))
    result = project.attempt("up", "--target", cluster.urn("Settings"))
    assert result.status == 0 or "without --target" in result.text
    assert cluster.is_untouched()
    project.up()
    assert cluster.survivors() == {CONTROL_PLANE[cluster.cloud]}
    project.expect_no_changes()


@pytest.mark.parametrize(
    "cloud",
    [
        pytest.param("powervs", marks=[upstream, *on_powervs]),
        pytest.param("aws", marks=[upstream, slow]),
        pytest.param("metal", marks=[upstream, slow]),
    ],
)
def test_a_plan_for_a_new_stack_can_be_applied(cluster, tmp_path):
    cluster.project.destroy()
    project = Project(tmp_path / "planned", cluster.sandbox.environment | {"PULUMI_EXPERIMENTAL": "true"})
    project.configure(cluster.spec).preview("--save-plan", "plan.json")
    project.up("--plan", "plan.json")
    assert counts(cluster.account.inventory()) == counts(cluster.whole)


@upstream
@pytest.mark.parametrize("cloud", [pytest.param("aws", marks=on_aws)])
def test_the_remedy_lets_a_whole_cluster_be_destroyed_by_target(cluster):
    project, whole = cluster.project, ("--target", cluster.urn("Cluster"), "--target-dependents")
    assert f"--target '{cluster.urn('Anchor')}'" in project.destroy(*whole, fails=True)
    project.destroy("--target-dependents", "--target", cluster.urn("Anchor"))
    assert cluster.is_untouched()
    project.destroy(*whole)
    assert cluster.account.inventory() == cluster.empty


@upstream
@pytest.mark.parametrize("cloud", [pytest.param("aws", marks=on_aws)])
def test_a_target_that_still_leads_to_the_old_control_plane_is_not_deleted_first(cluster):
    """As when a roll is interrupted between the launch of the new instance and its registration."""
    state = copy.deepcopy(cluster.state)
    (target,) = (r for r in state["deployment"]["resources"] if r["type"].endswith(":TargetGroupAttachment"))
    target["inputs"]["targetId"] = target["outputs"]["targetId"] = cluster.outputs["machines"]["general-0"]["id"]
    cluster.project.import_state(state)
    start = len(cluster.account.calls())
    cluster.project.up()
    assert [call["operation"] for call in cluster.account.writes(start)] == ["RegisterTargets", "DeregisterTargets"]


@upstream
@pytest.mark.parametrize("cloud", [pytest.param("powervs", marks=on_powervs)])
def test_ctrl_c_does_not_wait_for_a_reply_that_the_cloud_holds(cluster):
    account, project = cluster.account, cluster.project
    account.fault("CreateMachine", "hold")
    running = project.configure(merged(cluster.spec, {"pools": {"general": {"count": 2}}})).begin("up")
    wait_until(lambda: account.met("hold") or running.ended)
    calls = len(account.calls())
    running.interrupt()
    assert "Interrupted. Nothing is lost" in running.finish().text
    # Had it waited for the call to time out, it would have gone on to look for what that made.
    assert account.calls()[calls:] == []
    account.fault("CreateMachine", "off")
    project.up()
    assert len(account.inventory()["machine"]) == len(cluster.whole["machine"]) + 1
