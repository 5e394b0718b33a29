"""What is borrowed stays as it was."""

import pytest
import yaml

from tests.support.account import counts, objects
from tests.support.payloads import files_of
from tests.support.project import pinned_urns
from tests.support.specs import example, merged, powervs_spec


def touched(account, since, keys):
    """Writes that were aimed at one of these, and not only made inside it."""
    writes = [call for call in account.writes(since) if call["operation"] != "CreateConnection"]
    tagged = [item["resource_id"] for call in writes for item in call["parameters"].get("resources", ())]
    aimed_at = {call["parameters"].get(name) for call in writes for name in ("key", "connection")}
    return {key for key in keys if key in aimed_at or any(crn.rstrip(":").endswith(key) for crn in tagged)}


def test_a_stack_that_borrows_everything_leaves_it_exactly_as_it_was(account, project):
    workspace, vpc, gateway = account.workspace(), account.vpc(), account.gateway()
    network = account.dhcp(workspace)["network"]
    account.image(workspace)
    account.connect(gateway, workspace)
    account.connect(gateway, vpc=vpc["id"])
    before, start = account.inventory(), len(account.calls())
    block = {
        "workspace": {"name": "shared"},
        "network": {"name": network["name"]},
        "vpc": vpc,
        "transitGateway": {"name": "fleet"},
    }
    spec = powervs_spec(powervs=block, image={"name": "node-1-34-7"}, machineDefaults={"keyName": "ops"})
    assert "warning" not in project.configure(spec | {"api": {"internal": True}}).up()
    made = {call["operation"] for call in account.writes(start)}
    creates = {"CreateSecurityGroup", "CreateBalancer", "CreatePlacementGroup", "CreateMachine"}
    assert made == {*creates, "ReplaceMembers", "AttachTags"}
    assert counts(account.inventory())["balancer"] == 1

    # A namesake that appears later does not take the place of what the cluster was built on.
    namesake = account.workspace("shared")
    project.refresh()
    project.expect_no_changes()
    project.destroy()
    assert touched(account, start, objects(before)) == set()
    assert account.inventory() == before | {"workspace": sorted([workspace, namesake])}


@pytest.mark.parametrize("everything", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["workspace", "all"])
def test_a_cluster_borrows_what_the_same_program_creates_and_is_destroyed_first(account, project, everything):
    project.use_program("tests/programs/powervs_own_workspace.py")
    settings = (f"group={account.group()}", f"everything={str(everything).lower()}")
    project.pulumi("config", "set-all", "--plaintext", settings[0], "--plaintext", settings[1])
    account.fault("CreateWorkspace", "list-late", seconds=3600)
    text = project.preview_and_up()
    assert "PowerVsMachine team-control-plane-0" in text.partition("Updating (dev)")[0], "the preview shows it all"
    assert "warning" not in text
    outputs = project.outputs()
    workspace = outputs["workspace"]
    assert account.inventory()["workspace"] == [workspace] == [outputs["network"]["workspaceId"]]
    assert outputs["network"]["workspaceCrn"] == account.crn(workspace)
    assert [call["parameters"]["workspace"] for call in account.called("CreateMachine")] == [workspace]

    if everything:  # An update of the borrowed objects hides their ids from the preview again.
        project.pulumi("config", "set", "note", "edited")
        start, text = len(account.calls()), project.preview_and_up()
        assert ("A borrowed id is not known yet" in text, "replace" in text) == (True, False)
        assert account.writes(start) == []

    start = len(account.calls())
    assert "warning" not in project.destroy()
    deletes = [call for call in account.writes(start) if call["status"] < 300]
    before_workspace = deletes[: [call["operation"] for call in deletes].index("DeleteWorkspace")]
    ours = {"DeleteMachine", "DeleteBalancer", "DeleteConnection", "DeleteSecurityGroup"}
    assert ours <= {call["operation"] for call in before_workspace}
    assert everything or before_workspace == deletes[:-1]
    assert account.inventory() == {}


@pytest.mark.parametrize("part", ["network", "vpc"])
@pytest.mark.slow
def test_a_part_can_be_borrowed_on_its_own(account, project, part):
    account.workspace("other")
    if part == "network":
        block = {"network": {"id": account.network(account.workspace())}}
    else:
        block = {"vpc": {"name": "shared", "subnetIds": account.vpc()["subnetIds"]}}
    before, start = account.inventory(), len(account.calls())
    project.configure(powervs_spec(powervs=block)).up()
    assert project.outputs()["machines"]["control-plane-0"]["address"].startswith(
        "172.30." if part == "network" else "172.20."
    )
    project.destroy()
    assert touched(account, start, objects(before)) == set()
    assert account.inventory() == before


@pytest.mark.slow
def test_two_clusters_share_a_gateway_and_each_takes_only_its_own_connections(account, new_project):
    gateway = account.gateway()
    before = account.inventory()
    shared = powervs_spec(0, powervs={"transitGateway": {"id": gateway}})
    stays, goes = new_project("stays").configure(shared), new_project("goes").configure(shared)
    stays.up()
    first = account.inventory()

    text = goes.preview(fails=True)
    assert 'powervs.network.dhcp.cidr = "172.20.0.0/24": overlaps 172.20.0.0/24 of the gateway' in text
    assert 'powervs.vpc.cidr = "10.240.0.0/22": overlaps' in text
    apart = {"network": {"dhcp": {"cidr": "172.20.1.0/24"}}, "vpc": {"cidr": "10.240.4.0/22"}}
    goes.configure(merged(shared, {"powervs": apart})).up()
    assert counts(account.inventory())["connection"] == 4
    goes.destroy()
    assert account.inventory() == first
    stays.destroy()
    assert account.inventory() == before


@pytest.mark.slow
def test_a_virtual_ip_needs_no_vpc_gateway_or_balancer(account, project):
    workspace = account.workspace()
    account.reserve(workspace, account.network(workspace), "172.30.0.250")
    account.image(workspace, example("powervs-vip")["machineDefaults"]["image"]["name"])
    before, spec = account.inventory(), example("powervs-vip")
    assert project.configure(spec).previewed_urns() == pinned_urns("powervs-vip")

    changes = {"kubernetes": {"waitForReady": False}, "api": {"vip": {"publicAddress": "203.0.113.9"}, "port": 8443}}
    project.configure(merged(spec, changes)).up()
    outputs = project.outputs()
    assert outputs["endpoint"] == "https://203.0.113.9:8443"
    assert account.inventory().keys() - before.keys() == {"machine", "volume", "placement-group", "tagged"}
    founder, worker = (files_of(account.user_data()[m["node"]]) for m in outputs["machines"].values())
    init, cluster = yaml.safe_load_all(founder["/etc/clusterwright/kubeadm.yaml"])
    assert (cluster["controlPlaneEndpoint"], init["localAPIEndpoint"]) == ("172.30.0.250:8443", {"bindPort": 8443})
    assert "172.30.0.250" in founder["/etc/clusterwright/kube-vip.yaml"]
    assert "/etc/clusterwright/kube-vip.yaml" not in worker
    project.destroy()
    assert account.inventory() == before


@pytest.mark.slow
def test_components_work_without_a_cluster_and_take_ids_that_preview_cannot_know(account, project):
    workspace = account.workspace()
    before = account.inventory()
    project.use_program("tests/programs/powervs_parts.py")
    for image in ("first.ova.gz", "second.ova.gz"):
        project.pulumi("config", "set-all", "--plaintext", f"workspace={workspace}", "--plaintext", f"image={image}")
        earlier = account.inventory()
        project.preview_and_up()
        now = account.inventory()
        assert (now["machine"], now["image"]) == ([project.outputs()["machine"]], [project.outputs()["image"]])
        assert not {*now["machine"], *now["image"]} & objects(earlier)
    project.destroy()
    assert account.inventory() == before


@pytest.mark.slow
def test_another_clusters_connection_to_our_gateway_stops_destroy_and_stays(account, project):
    project.configure(powervs_spec(0)).up()
    gateway = project.outputs()["network"]["transitGatewayId"]
    theirs = account.connect(gateway, account.workspace(), name="cw-0123456789ab-workspace-0000000aa")
    diagnostics = project.destroy(fails=True).partition("Diagnostics:")[2]
    assert f"connection {theirs} (" in diagnostics
    assert account.inventory()["connection"] == [theirs]
