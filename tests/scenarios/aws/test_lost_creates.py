"""A create takes effect, and its reply is a 500 or never comes."""

import pytest

from tests.support.account import counts
from tests.support.creates import CREATE_CALLS, SMALLEST_CLUSTER
from tests.support.interruptions import kill_at_next_held_reply, up_until_it_succeeds
from tests.support.payloads import action_of, payloads
from tests.support.project import wait_until
from tests.support.specs import spec


def assert_one_of_each_and_then_none(account, project, before):
    made = {kind: count - counts(before).get(kind, 0) for kind, count in counts(account.inventory()).items()}
    assert made == SMALLEST_CLUSTER
    assert [action_of(payload) for payload in payloads(account).values()] == ["init"]
    project.refresh("--clear-pending-creates")
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == before


@pytest.fixture
def before(account, project):
    account.look_alikes()
    project.configure(spec())
    return account.inventory()


@pytest.mark.slow
def test_up_converges_when_it_is_killed_at_every_create(account, project, before):
    for operation in CREATE_CALLS:
        account.fault(operation, "hold")
    while kill_at_next_held_reply(account, project):
        pass
    assert sorted(account.met("hold")) == sorted(CREATE_CALLS)
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_up_converges_when_every_create_answers_500_after_taking_effect(account, project, before):
    for operation in CREATE_CALLS:
        account.fault(operation, "fail-after")
    up_until_it_succeeds(project, most=len(CREATE_CALLS))
    assert sorted(account.met("fail-after")) == sorted(CREATE_CALLS)
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_up_rides_out_throttling_and_errors_that_did_nothing(account, project, before):
    for operation in [*CREATE_CALLS, "DescribeVpcs", "GetParametersByPath", "DeleteSubnet"]:
        account.fault(operation, "throttle")
        account.fault(operation, "fail-before")
    project.up()
    assert set(account.met("throttle")) & set(account.met("fail-before")) >= set(CREATE_CALLS)
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_destroy_finds_a_lost_create_that_is_listed_late(account, project, before):
    account.fault("CreateVpc", "hold")
    account.fault("CreateVpc", "list-late")
    assert kill_at_next_held_reply(account, project)
    project.destroy()
    assert account.inventory() == before


@pytest.mark.parametrize(
    "guarded", [True, pytest.param(False, marks=pytest.mark.slow)], ids=["with guards", "without guards"]
)
def test_it_is_the_guards_that_stop_the_leak(account, project, guarded):
    project.configure(spec(control_planes=0, aws={"network": {"nat": "none"}}))
    if not guarded:
        project.use_program("tests/programs/without_guards.py")
    account.fault("CreateVpc", "fail-after")
    account.fault("CreateInternetGateway", "hold")
    assert kill_at_next_held_reply(account, project)
    project.up()
    project.destroy()
    left = counts(account.inventory())
    assert left == {} if guarded else left.keys() == {"vpc", "internet-gateway"}


@pytest.mark.slow
@pytest.mark.parametrize("operation", CREATE_CALLS)
def test_destroy_alone_cleans_up_after_a_kill(account, project, before, operation):
    account.fault(operation, "hold")
    assert kill_at_next_held_reply(account, project)
    project.destroy()
    assert account.inventory() == before


@pytest.mark.slow
@pytest.mark.parametrize("operation", CREATE_CALLS)
def test_destroy_alone_cleans_up_after_a_500(account, project, before, operation):
    account.fault(operation, "fail-after")
    project.up(fails=None)
    assert account.met("fail-after") == [operation]
    project.destroy()
    assert account.inventory() == before


@pytest.mark.slow
def test_a_founder_that_dies_as_it_is_launched_has_initialised_nothing(account, project, before):
    account.fault("RunInstances", "hold")
    running = project.begin("up")
    wait_until(lambda: account.met("hold"))
    (instance,) = set(account.inventory()["instance"]) - set(before["instance"])
    account.ec2.terminate_instances(InstanceIds=[instance])
    account.fault("RunInstances", "off")
    assert "unexpected state 'terminated'" in running.finish().text

    start = len(account.calls())
    assert f"control-plane-0 ({instance}) did not finish" in project.up(fails=True)
    assert account.writes(start) == []
    project.refresh()
    project.up()
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_a_first_up_that_targets_all_but_the_founder_and_the_payloads_can_go_on(account, project, before):
    urns = [step["urn"] for step in project.json("pulumi", "preview", "--json")["steps"]]
    skipped = (":Kubeconfig::", ":Founder::", ":AwsBootPayload::", ":Certificates::", "-after-machines")
    targets = [f"--target={urn}" for urn in urns if not any(part in urn for part in skipped)]
    project.up(*targets, fails=None)
    assert payloads(account) == {}
    project.up()
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_a_founder_that_never_got_its_payload_can_be_rolled(account, project, before):
    account.fault("CreateSecret", "hold")
    assert kill_at_next_held_reply(account, project)
    first = {r["id"] for r in project.resources() if r["type"].endswith(":Instance")}
    assert project.urn("Founder", "cluster")
    assert "without a drain" not in project.configure(spec(controlPlane={"revision": 1})).up()
    assert project.outputs()["machines"]["control-plane-0"]["id"] not in first
    assert_one_of_each_and_then_none(account, project, before)


@pytest.mark.slow
def test_a_founder_whose_payload_was_written_but_not_recorded_is_never_taken_for_unbooted(account, project, before):
    account.fault("PutSecretValue", "hold")
    assert kill_at_next_held_reply(account, project)
    assert "needs a roll" in project.configure(spec(controlPlane={"revision": 1})).preview(fails=True)
