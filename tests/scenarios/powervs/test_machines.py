"""Machines and images that are replaced, fail, or take their time to go."""

import pytest

from tests.support.account import counts, objects
from tests.support.payloads import action_of
from tests.support.project import wait_until
from tests.support.specs import powervs_spec


def control_plane_addresses(outputs):
    return [machine["address"] for machine in outputs["machines"].values() if machine["pool"] == "control-plane"]


@pytest.mark.slow
def test_a_replacement_has_a_new_name_and_it_is_the_old_one_that_goes(account, project):
    project.configure(powervs_spec(control_planes=3, workers=1)).up()
    first, whole = project.outputs(), account.inventory()
    (image,) = [resource["urn"] for resource in project.resources() if resource["type"].endswith("PowerVsImage")]

    # Its reply is lost, so it must be told from the old one. Then another change gets to the balancer first.
    for operation in ("CreateMachine", "ImportImage"):
        account.fault(operation, "fail-after")
    account.fault("ReplaceMembers", "refuse", times=2)
    start = len(account.called("ReplaceMembers"))
    project.preview_and_up("--replace", project.urn("PowerVsMachine", "cluster-control-plane-0"), "--replace", image)

    second, now = project.outputs(), account.inventory()
    old, new = first["machines"].pop("control-plane-0"), second["machines"]["control-plane-0"]
    assert set(now["machine"]) == {new["id"], *(machine["id"] for machine in first["machines"].values())}
    assert (new["id"], new["node"]) != (old["id"], old["node"])
    assert action_of(account.user_data()[new["node"]]) == "join"
    assert len(now["image"]) == 1
    assert now["image"] != whole["image"]
    assert account.members() == sorted(control_plane_addresses(second) * 2)
    assert sorted(call["status"] for call in account.called("ReplaceMembers")[start:]) == [202, 202, 409, 409]
    project.expect_no_changes()

    # A name is not used again after scaling in, either: IBM would still hold it.
    account.fault("DeleteMachine", "slow", seconds=40)
    project.configure(powervs_spec(control_planes=3)).up()
    project.configure(powervs_spec(control_planes=3, workers=1)).up()
    assert project.outputs()["machines"]["general-0"]["node"] != first["machines"]["general-0"]["node"]

    account.fault("GetMachine", "fail-before", times=3)
    project.destroy()
    assert account.met("fail-before") == ["GetMachine"] * 3
    assert account.inventory() == {}


@pytest.mark.slow
def test_a_machine_that_fails_is_recorded_with_ibms_words_and_made_again(account, project):
    account.fault("CreateMachine", "end-in-error")
    diagnostics = project.configure(powervs_spec()).up(fails=True).partition("Diagnostics:")[2]
    assert "PowerVsMachine (cluster-control-plane-0)" in diagnostics
    assert "There are not enough hosts available" in diagnostics
    assert "`pulumi up` deletes it and tries again" in diagnostics
    (failed,) = account.inventory()["machine"]

    project.configure(powervs_spec(machineDefaults={"type": "s922"})).preview_and_up()
    machine = project.outputs()["machines"]["control-plane-0"]
    assert failed not in objects(account.inventory())
    assert counts(account.inventory())["machine"] == 1
    assert action_of(account.user_data()[machine["node"]]) == "init"
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_a_founder_that_is_lost_before_the_first_up_has_finished_has_no_successor_that_inits(account, project):
    account.fault("CreateMachine", "hold", times=3)
    running = project.configure(powervs_spec(control_planes=3, controlPlane={"spread": False})).begin("up")
    wait_until(lambda: len(account.met("hold")) == 3)
    (workspace,) = account.inventory()["workspace"]
    keys = {
        m["serverName"]: m["pvmInstanceID"] for m in account.power("GET", workspace, "~/pvm-instances")["pvmInstances"]
    }
    founder, _, last = (keys[name] for name in sorted(keys))
    account.delete_machine(workspace, last)
    account.fault("CreateMachine", "off")
    assert "was deleted before it got ready" in running.finish().text

    account.delete_machine(workspace, founder)
    project.refresh()
    project.up()
    assert sorted(map(action_of, account.user_data().values())) == ["init", "join", "join", "join", "join"]


@pytest.mark.slow
def test_a_run_that_goes_on_past_a_failed_founder_has_initialised_nothing(account, project):
    account.fault("CreateMachine", "end-in-error")
    assert "Exception" not in project.configure(powervs_spec()).up("--continue-on-error", fails=True)
    project.up()
    assert action_of(account.user_data()[project.outputs()["machines"]["control-plane-0"]["node"]]) == "init"


@pytest.mark.slow
def test_a_run_that_goes_on_past_a_failed_create_deletes_no_machine(account, project):
    project.configure(powervs_spec(workers=1)).up()
    machines = set(account.inventory()["machine"])
    account.fault("CreateMachine", "end-in-error")
    text = project.configure(powervs_spec(pools={"batch": {"count": 1}})).up("--continue-on-error", fails=True)
    assert "was not made, so the run stops here" in text
    assert machines < set(account.inventory()["machine"])
    project.up()
    assert len(machines - set(account.inventory()["machine"])) == 1
