"""A create takes effect, and its reply is a 500 or never comes."""

import pytest

from tests.support.account import counts
from tests.support.creates import POWERVS_CREATE_CALLS, SMALLEST_POWERVS_CLUSTER
from tests.support.ibm_account import RSA_KEY
from tests.support.interruptions import kill_at_next_held_reply, up_until_it_succeeds
from tests.support.payloads import action_of
from tests.support.project import wait_until
from tests.support.specs import merged, powervs_spec

SPEC = powervs_spec(machineDefaults={"sshKeys": [RSA_KEY]}, powervs={"controllerApiKey": {"secret": "key"}})


@pytest.fixture(autouse=True)
def controller_key(project):
    """With a cloud controller, the cluster also opens two ports for Services."""
    project.run("pulumi", "config", "set", "--secret", "key", typed="a-service-ids-key")


def assert_one_of_each_and_then_none(account, project):
    assert counts(account.inventory()) == SMALLEST_POWERVS_CLUSTER | {"rule": SMALLEST_POWERVS_CLUSTER["rule"] + 2}
    assert [action_of(text) for text in account.user_data().values()] == ["init"]
    project.refresh("--clear-pending-creates")
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {}


def deletes(account):
    return [call["operation"] for call in account.writes() if call["operation"].startswith("Delete")]


@pytest.mark.slow
def test_up_adopts_what_every_killed_create_made(account, project):
    project.configure(SPEC)
    for operation in POWERVS_CREATE_CALLS:
        account.fault(operation, "hold")
    while kill_at_next_held_reply(account, project):
        pass
    assert sorted(account.met("hold")) == sorted(POWERVS_CREATE_CALLS)
    assert deletes(account) == []
    assert_one_of_each_and_then_none(account, project)


def test_one_up_adopts_what_every_create_made_before_it_answered_500(account, project):
    project.configure(SPEC)
    for operation in POWERVS_CREATE_CALLS:
        account.fault(operation, "fail-after")
        account.fault(operation, "list-late", seconds=3)
    up_until_it_succeeds(project, most=1)
    assert sorted(account.met("fail-after")) == sorted(POWERVS_CREATE_CALLS)
    assert deletes(account) == []
    assert_one_of_each_and_then_none(account, project)


@pytest.mark.slow
def test_one_up_rides_out_throttling_and_errors_that_did_nothing(account, project):
    for operation in [*POWERVS_CREATE_CALLS, "CreateToken", "ListWorkspaces", "GetMachine", "DeleteSubnet"]:
        account.fault(operation, "throttle")
        account.fault(operation, "fail-before")
    project.configure(SPEC).up()
    assert set(account.met("throttle")) & set(account.met("fail-before")) >= set(POWERVS_CREATE_CALLS)
    assert_one_of_each_and_then_none(account, project)


@pytest.mark.slow
def test_a_duplicate_that_was_listed_too_late_is_removed(account, project):
    account.fault("CreateWorkspace", "fail-after")
    account.fault("CreateWorkspace", "list-late", seconds=25)
    account.fault("CreateMachine", "slow", seconds=20)
    project.configure(SPEC).up()
    project.up()
    assert (len(account.called("CreateWorkspace")), deletes(account)) == (2, ["DeleteWorkspace"])
    assert_one_of_each_and_then_none(account, project)


@pytest.mark.slow
def test_a_lost_create_is_not_adopted_once_the_spec_asks_for_something_else(account, project):
    account.fault("ImportImage", "hold")
    account.fault("CreateDhcpServer", "hold")
    project.configure(SPEC)
    while "ImportImage" not in account.met("hold"):
        assert kill_at_next_held_reply(account, project)
    account.fault("CreateDhcpServer", "off")
    other = {"sshKeys": [RSA_KEY], "image": {"object": "other.ova.gz"}}
    up_until_it_succeeds(project.configure(merged(SPEC, {"machineDefaults": other})), most=1)
    project.up()
    assert deletes(account) == ["DeleteImage"]
    assert_one_of_each_and_then_none(account, project)


@pytest.mark.slow
def test_a_lost_founder_keeps_its_slot_when_the_spec_has_changed(account, project):
    account.fault("CreateMachine", "hold")
    assert kill_at_next_held_reply(account, project.configure(SPEC))
    (founder,) = account.inventory()["machine"]
    text = project.configure(merged(SPEC, {"controlPlane": {"preKubeadm": ["true"]}})).preview_and_up(fails=True)
    assert f"({founder}) from other settings, and it may be in use" in text
    project.configure(SPEC).up()
    assert account.inventory()["machine"] == [founder]
    assert [action_of(text) for text in account.user_data().values()] == ["init"]


@pytest.mark.slow
def test_an_adopted_group_gets_the_rules_that_the_spec_has_now(account, project):
    account.fault("CreateSecurityGroup", "hold", times=2)
    running = project.configure(powervs_spec(0)).begin("up")
    wait_until(lambda: len(account.met("hold")) == 2)
    project.kill(running)
    project.configure(powervs_spec(0, api={"allowedCidrs": ["203.0.113.0/24"]})).up()
    groups = [account.in_vpc("GET", f"/security_groups/{key}") for key in account.inventory()["security-group"]]
    groups = [group for group in groups if group["name"].startswith("cw-")]
    assert {rule["remote"]["cidr_block"] for group in groups for rule in group["rules"]} == {
        "172.20.0.0/24",
        "203.0.113.0/24",
    }
    assert len(account.called("CreateSecurityGroup")) == 2


IN_CI = ("CreateDhcpServer",)
EVERY_CREATE = [pytest.param(name, marks=() if name in IN_CI else pytest.mark.slow) for name in POWERVS_CREATE_CALLS]


@pytest.mark.parametrize("operation", EVERY_CREATE)
def test_destroy_alone_cleans_up_after_a_kill(account, project, operation):
    """In a borrowed workspace, whose delete cannot hide a leak."""
    block = {} if operation == "CreateWorkspace" else {"workspace": {"id": account.workspace()}}
    before = account.inventory()
    project.configure(merged(SPEC, {"powervs": block}))
    account.fault(operation, "hold")
    assert kill_at_next_held_reply(account, project)
    project.destroy()
    assert account.inventory() == before
