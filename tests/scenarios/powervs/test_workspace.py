"""A workspace's network waits for its router, and deleting a workspace would delete any foreign objects in it."""

import pytest

from tests.support.account import objects
from tests.support.project import conditions_in, wait_until
from tests.support.specs import merged, powervs_spec

BARE = powervs_spec(0)


def test_infrastructure_alone_is_no_error_and_machines_can_follow(account, project):
    text = project.configure(BARE).up()
    outputs, built = project.outputs(), account.inventory()
    assert "warning" not in text
    assert "error" not in text
    assert "kubeconfig" not in outputs
    assert conditions_in(outputs) == {
        "InfrastructureReady": ("True", "Provisioned"),
        "ControlPlaneReady": ("False", "WaitingForControlPlane"),
    }

    # A real error is shown on its resource, in IBM's words, and correcting the spec is enough.
    project.configure(merged(powervs_spec(), {"machineDefaults": {"image": {"bucket": "not-ours"}}}))
    diagnostics = project.up(fails=True).partition("Diagnostics:")[2]
    assert "PowerVsImage (cluster-" in diagnostics
    assert "from bucket not-ours: access denied). Check the image's bucket" in diagnostics

    project.configure(powervs_spec()).preview_and_up()
    assert "client-key-data" in project.outputs()["kubeconfig"]
    assert project.outputs()["endpoint"] == outputs["endpoint"]
    assert objects(account.inventory()) > objects(built)
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.parametrize("whose", ["owned", pytest.param("borrowed", marks=pytest.mark.slow)])
def test_no_network_is_made_until_the_router_is_ready_and_the_token_outlasts_the_wait(account, project, whose):
    account.fault("CreateWorkspace", "slow", seconds=45 if whose == "owned" else 90)
    block = {"workspace": {"id": account.workspace(ready=False)}} if whose == "borrowed" else {}
    start = len(account.calls())
    text = project.configure(powervs_spec(0, powervs=block)).up()
    calls = account.calls()[start:]
    assert "Power Edge Router" in text
    assert "warning" not in text
    assert {call["status"] // 100 for call in calls if call["mutating"] and call["operation"] != "AttachTags"} == {2}
    assert [call["operation"] for call in calls].count("CreateToken") > 1


@pytest.mark.slow
@pytest.mark.parametrize("sequel", ["destroy", "up", pytest.param("current up", marks=pytest.mark.upstream)])
def test_a_router_that_fails_during_the_import_is_reported_and_its_workspace_is_made_again(account, project, sequel):
    account.fault("CreateWorkspace", "end-in-error")
    account.fault("CreateWorkspace", "slow", seconds=45)
    project.use_program("tests/programs/powervs_workspace_user.py")
    text = project.configure(powervs_spec(machineDefaults={"keyName": "ops"})).up(fails=True)
    failed = account.inventory()
    assert f"Router of workspace {failed['workspace'][0]} is in state error" in text.partition("Diagnostics:")[2]
    assert "The program can use" not in text
    assert len(failed["image"]) == 1
    assert account.called("CreateDhcpServer") == []

    if sequel != "destroy":
        text, built = project.preview_and_up(), account.inventory()
        assert f"The program can use workspace {built['workspace'][0]}" in text
        for kind in ("workspace", "image", "placement-group"):
            assert len(built[kind]) == 1
            assert built[kind] != failed[kind]
        assert built["balancer"] == failed["balancer"]
        project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_ctrl_c_records_what_is_half_made_and_the_next_up_goes_on_with_it(account, project):
    account.fault("CreateWorkspace", "slow", seconds=60)
    account.fault("CreateGateway", "slow", seconds=60)
    running = project.configure(BARE).begin("up")
    wait_until(lambda: ("Power Edge Router" in running.text and account.called("CreateGateway")) or running.ended)
    running.interrupt()
    assert "Interrupted. Nothing is lost" in running.finish().text
    (workspace,), (gateway,) = account.inventory()["workspace"], account.inventory()["transit-gateway"]
    ready = {
        out.get("key"): out.get("ready") for out in (resource.get("outputs", {}) for resource in project.resources())
    }
    assert (ready[workspace], ready[gateway]) == (True, False)
    project.refresh()
    project.preview_and_up()
    assert (account.inventory()["workspace"], account.inventory()["transit-gateway"]) == ([workspace], [gateway])
    assert {call["status"] // 100 for call in account.writes() if call["operation"] != "AttachTags"} == {2}


def test_a_workspace_with_foreign_objects_in_it_is_not_deleted(account, project):
    project.configure(BARE).up()
    workspace = project.outputs()["network"]["workspaceId"]
    network = account.network(workspace, "theirs")
    machine = account.machine(workspace, network, "payroll")
    volume = account.power("POST", workspace, "~/volumes", {"name": "ledger", "size": 10})["volumeID"]

    diagnostics = project.destroy(fails=True).partition("Diagnostics:")[2]
    for thing in (f"machine {machine} (payroll)", f"volume {volume} (ledger)", f"network {network} (theirs)"):
        assert f"{thing} is using workspace {workspace}" in diagnostics
    assert account.called("DeleteWorkspace") == []
    assert account.inventory().keys() == {"workspace", "tagged", "network", "interface", "machine", "volume"}

    account.delete_machine(workspace, machine)
    wait_until(lambda: "interface" not in account.inventory())
    account.power("DELETE", workspace, f"~/networks/{network}")
    account.power("DELETE", workspace, f"~/volumes/{volume}")
    account.gone(network)
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_a_workspace_delete_is_repeated_until_it_is_really_gone_but_not_for_ever(account, project):
    project.configure(BARE | {"teardown": {"timeout": "20s"}}).up()
    account.fault("DeleteWorkspace", "refuse", times=99)
    diagnostics = project.destroy(fails=True).partition("Diagnostics:")[2]
    assert "422, The service broker could not delete this instance" in diagnostics
    assert len(account.called("DeleteWorkspace")) > 1
    assert "workspace" in account.inventory()

    account.fault("DeleteWorkspace", "off")
    account.fault("DeleteWorkspace", "end-in-error")
    assert "still there (The broker timed out while deprovisioning)" in project.destroy()
    assert [call["status"] for call in account.called("DeleteWorkspace")][-2:] == [202, 202]
    assert account.inventory() == {}
