"""`up --replace` and `state taint` either leave a working cluster, or are refused before anything changes."""

import pytest

from tests.support.account import counts, objects
from tests.support.ibm_account import RSA_KEY
from tests.support.payloads import action_of
from tests.support.specs import powervs_spec

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("powervs-forced")]

REFUSED = (
    "Workspace",
    "Vpc",
    "Subnet",
    "SecurityGroup",
    "DhcpServer",
    "TransitGateway",
    "Connection",
    "Balancer",
    "PlacementGroup",
)


@pytest.fixture(scope="module")
def cluster(shared):
    shared[1].configure(powervs_spec(control_planes=3, workers=1, machineDefaults={"sshKeys": [RSA_KEY]})).up()
    return shared


def of_kinds(project, *kinds):
    return [r for r in project.resources() if r["type"].rpartition(":PowerVs")[2] in kinds]


def replacing(resources):
    return [word for resource in resources for word in ("--replace", resource["urn"])]


def assert_refused(account, project, *arguments, saying):
    start = len(account.calls())
    text = project.up(*arguments, fails=True)
    assert saying in text
    assert "`pulumi state untaint`" in text
    assert account.writes(start) == []


def assert_control_planes_are_members(account, project):
    machines = project.outputs()["machines"].values()
    assert account.members() == sorted([m["address"] for m in machines if m["pool"] == "control-plane"] * 2)


@pytest.mark.parametrize("kind", REFUSED)
def test_what_the_cluster_cannot_outlive_is_refused(cluster, kind):
    account, project = cluster
    assert_refused(account, project, *replacing(of_kinds(project, kind)[:1]), saying="cannot be replaced, as")


def test_all_the_rest_is_replaced(cluster):
    account, project = cluster
    before, first = account.inventory(), project.outputs()["machines"]
    machines = [r for r in of_kinds(project, "Machine") if r["urn"].endswith("-0")]
    others = of_kinds(project, "Image", "SshKey", "BalancerMembers", "Site", "LaunchLookup")
    assert f"{len(machines + others)} replaced" in project.preview_and_up(*replacing(machines + others))

    now, second = account.inventory(), project.outputs()["machines"]
    assert counts(now) == counts(before)
    assert not {*now["image"], *now["ssh-key"]} & objects(before)
    assert [name for name in first if first[name]["id"] != second[name]["id"]] == ["control-plane-0", "general-0"]
    assert action_of(account.user_data()[second["control-plane-0"]["node"]]) == "join"
    assert_control_planes_are_members(account, project)
    project.expect_no_changes()


def test_what_was_deleted_by_hand_is_made_again_under_refresh(cluster):
    account, project = cluster
    whole, outputs = account.inventory(), project.outputs()
    gateway, connection = outputs["network"]["transitGatewayId"], whole["connection"][0]
    account.ask("DELETE", f"/gateway/v1/transit_gateways/{gateway}/connections/{connection}")
    account.gone(connection)
    account.delete_machine(outputs["network"]["workspaceId"], outputs["machines"]["control-plane-1"]["id"])

    other = project.urn("PowerVsMachine", "cluster-control-plane-2")
    assert_refused(account, project, "--replace", other, saying="while cluster-control-plane-1 is missing")
    project.preview_and_up("--refresh")
    assert counts(account.inventory()) == counts(whole)
    assert_control_planes_are_members(account, project)


def test_destroy_finishes_after_audit_has_deleted_everything(cluster):
    account, project = cluster
    cluster_id = project.outputs()["clusterId"]
    project.run("clusterwright", "audit", "--id", cluster_id, "--delete", typed=f"{cluster_id}\n")
    assert account.inventory() == {}
    project.destroy()
    assert project.resources() == []


@pytest.mark.upstream
def test_a_taint_is_refused_until_it_is_undone_and_a_refresh_is_no_taint(account, project):
    project.configure(powervs_spec()).up()
    whole = account.inventory()
    for kind, saying in (("Machine", "is the only control plane"), ("Connection", "cannot be replaced, as")):
        urn = of_kinds(project, kind)[0]["urn"]
        project.pulumi("state", "taint", urn, "--yes")
        assert_refused(account, project, "--refresh", saying=saying)
        project.pulumi("state", "untaint", urn, "--yes")

    (gateway,), connection = whole["transit-gateway"], whole["connection"][0]
    account.ask("DELETE", f"/gateway/v1/transit_gateways/{gateway}/connections/{connection}")
    account.gone(connection)
    project.preview_and_up("--refresh", "--run-program")
    assert counts(account.inventory()) == counts(whole)
    project.expect_no_changes()


def test_replaced_look_ups_keep_what_they_found(account, project):
    workspace, gateway = account.workspace(), account.gateway()
    account.image(workspace)
    account.connect(gateway, workspace)
    block = {"workspace": {"id": workspace}, "vpc": account.vpc(), "transitGateway": {"name": "fleet"}}
    project.configure(powervs_spec(powervs=block, image={"name": "node-1-34-7"})).up()
    account.image(workspace)
    start = len(account.calls())

    look_ups = of_kinds(project, "Site", "RangeCheck", "VpcLookup", "GatewayLookup", "LaunchLookup")
    borrowed = [r for r in of_kinds(project, "Connection") if r["urn"].endswith("-workspace")]
    assert "6 replaced" in project.up(*replacing(look_ups + borrowed))
    assert account.writes(start) == []


def test_look_ups_that_state_has_lost_do_not_count_the_clusters_own_ranges(account, project):
    workspace, gateway = account.workspace(), account.gateway()
    account.connect(gateway, workspace)
    project.configure(powervs_spec(0, powervs={"workspace": {"id": workspace}, "transitGateway": {"id": gateway}})).up()
    whole = account.inventory()
    for resource in of_kinds(project, "RangeCheck", "GatewayLookup"):
        project.pulumi("state", "delete", resource["urn"], "--target-dependents", "--yes")
    text = project.up(fails=True)
    assert "overlaps" not in text
    assert "pulumi stack import" in text
    assert account.inventory() == whole


def test_a_replaced_site_does_not_move_the_cluster_to_a_group_that_took_the_name(account, project):
    group = account.new_group("team")
    project.configure(powervs_spec(0, powervs={"resourceGroup": "team"})).up()
    account.ask("PATCH", f"/resource/v2/resource_groups/{group}", {"name": "renamed"})
    forced = replacing(of_kinds(project, "Site"))
    assert_refused(account, project, *forced, saying="was not found in account")
    account.new_group("team")
    start = len(account.calls())
    assert "powervs.resourceGroup now means" in project.up(*forced, fails=True)
    assert account.writes(start) == []
