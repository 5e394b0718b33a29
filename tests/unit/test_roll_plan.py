"""Which machines roll, why and in what order, over runs that are cut short."""

import re
from dataclasses import replace

import pytest

from clusterwright.changes.local_volumes import ignores_volumes, volumes_remedy
from clusterwright.changes.phases import phases
from clusterwright.changes.tasks import CheckVolumes
from clusterwright.contract.base import type_token
from clusterwright.spec import SpecError
from tests.support.account import A, B
from tests.support.planned import WAITING, Stack, said, story
from tests.support.project import REPOSITORY
from tests.support.specs import merged, metal_spec, spec

UPGRADE = {"kubernetes": {"version": "1.35.0"}}


def expendable(step):
    return {instance for task in step.tasks for instance in getattr(task, "expendable", ())}


def checked(step):
    """Returns the instances that the step checks for local volumes."""
    return [instance for task in step.tasks if isinstance(task, CheckVolumes) for instance in task.instances]


def test_the_manual_lists_the_phases_in_their_order():
    manual = (REPOSITORY / "docs" / "changes.md").read_text()
    assert re.findall(r"^\| \d+\. ([^|]+?) \|", manual, re.MULTILINE) == list(phases())


def test_one_edit_goes_through_every_kind_of_work_in_order():
    stack = Stack(spec(3, 1, pools={"old": {"count": 1, "machine": {"type": "t3.large"}}}))
    control_plane = {"count": 5, "replace": {"control-plane-2": 1}}
    manifests = {"manifests": [{"url": "https://example.com/app.yaml", "sha256": "a" * 64}]}
    edit = {"controlPlane": control_plane, "pools": {"general": {"count": 2}, "old": None}, "kubernetes": manifests}
    plan = stack.plan(merged(UPGRADE, edit))
    made = [line.removeprefix("make ") for line in story(plan) if line.startswith("make")]
    assert made == ["cp2", "cp3", "cp4", "cp0", "cp1", "general-1", "general-0"]
    assert story(plan)[-1] == "wait for general-0, then retire general-0, old-0"
    first, last = ([type(task).__name__ for task in step.tasks] for step in (plan.roll.steps[0], plan.roll.gate))
    assert first == ["CheckApi", "CheckVolumes", "TakeSnapshot", "ConfigureKubeadm", "RequireHealthyEtcd"]
    assert last == ["AwaitEveryNode"]


def test_control_planes_go_first_and_singly_and_each_old_machine_outlasts_its_successors_start():
    stack = Stack(spec(3, 3, pools={"general": {"rollout": {"surge": 2}}}))
    assert story(stack.up(UPGRADE)) == [
        "check the API",
        *(line for n in range(3) for line in (f"make cp{n}", f"wait for cp{n}, then retire cp{n}")),
        "make general-0, general-1",
        "wait for general-0, general-1, then retire general-0, general-1",
        "make general-2",
        "wait for general-2, then retire general-2",
    ]
    assert stack.is_settled()


def test_a_host_leaves_before_it_is_rebuilt_and_only_once_the_last_is_back():
    assert story(Stack(metal_spec([1, 2, 3])).up(UPGRADE)) == [
        "retire host-01",
        "make host-01",
        "wait for host-01, then retire host-02",
        "make host-02",
        "wait for host-02, then retire host-03",
        "make host-03",
        "wait for host-03",
    ]


def test_a_roll_resumes_where_it_stopped_and_remembers_the_machine_that_state_has_hidden():
    stack = Stack(spec(3, 1, backup=False))
    old = stack.machines["control-plane-1"]
    stack.up(UPGRADE, fails_at=2)
    for _ in range(2):
        plan = stack.up(fails_at=0)
        assert list(plan.changes.rolled) == ["control-plane-2", "general-0"]
        assert [list(step.retired) for step in plan.roll.steps[:3]] == [[], [], [old]]
    assert stack.up().addons.serial("kubernetes.cloud-controller") == 1
    assert stack.is_settled()


def test_an_upgrade_can_be_called_off_only_while_an_old_control_plane_serves():
    back = {"kubernetes": {"version": "1.34.3"}}
    stack = Stack(spec(1, 1))
    first = stack.machines["control-plane-0"]
    stack.up(UPGRADE, fails_at=1)
    failed = stack.machines["control-plane-0"]
    plan = stack.up(back)
    assert (list(plan.changes.rolled), plan.roll.steps[1].retired) == (["control-plane-0"], [first, failed])

    stack.up(UPGRADE, fails_at=2)
    with pytest.raises(SpecError, match=r"cannot go down from 1\.35\.0"):
        stack.plan(back)


def test_calling_a_change_off_rolls_only_the_machine_whose_successor_exists_and_says_why():
    stack = Stack(spec(1, 3))
    stack.up({"pools": {"general": {"preKubeadm": ["false"]}}}, fails_at=1)
    why = "an unfinished change has already made its successor, which the spec no longer describes"
    assert stack.up({"pools": {"general": {"preKubeadm": None}}}).changes.rolled == {"general-0": [why]}
    assert stack.is_settled()


def test_a_machine_that_has_left_the_cluster_is_made_again_if_its_removal_is_called_off():
    stack = Stack(spec(3))
    assert story(stack.up({"controlPlane": {"count": 1}}, fails_at=1)) == ["retire cp2", "retire cp1"]
    assert list(stack.up({"controlPlane": {"count": 3}}).changes.rolled) == ["control-plane-2"]


def test_a_machine_that_was_deleted_by_hand_leaves_etcd_before_its_successor_is_made():
    stack = Stack(spec(3))
    gone = stack.machines.pop("control-plane-1")
    plan = stack.up()
    assert story(plan) == ["retire cp1", "make cp1", "wait for cp1"]
    assert plan.roll.steps[0].retired == [replace(gone, id="")]


def test_a_host_that_is_already_rebuilt_is_never_retired_under_its_old_name():
    stack = Stack(metal_spec([1], [2, 3]))
    stack.up({"pools": {"general": {"revision": 1}}}, fails_at=1)
    assert story(stack.plan())[-4:] == [
        "check the API",
        "wait for host-02, then retire host-03",
        "make host-03",
        "wait for host-03",
    ]


def test_only_a_higher_number_replaces_and_preview_says_why():
    stack = Stack(spec(1, 3))
    plan = stack.up({"pools": {"general": {"replace": {"general-1": 2}}}})
    why = "pools.general.replace.general-1 changes from 0 to 2"
    assert (said(plan)["Rolls"][0], plan.warnings) == (f"general-1, because {why}.", [])
    assert not stack.up({"pools": {"general": {"replace": None}}}).roll.steps
    assert len(stack.up({"pools": {"general": {"revision": 1}}}).changes.rolled) == 3
    assert not stack.up({"pools": {"general": {"revision": None, "count": 5}}}).roll.steps
    assert stack.is_settled()


def test_a_pool_that_comes_back_before_its_machines_have_gone_is_still_compared():
    stack = Stack(spec(1, 1))
    stack.up({"pools": None}, fails_at=0)
    assert list(stack.plan({"pools": {"general": {"count": 1, "machine": {"type": "m6i.large"}}}}).changes.rolled) == [
        "general-0"
    ]


@pytest.mark.parametrize(
    ("first", "edit", "words"),
    [
        (spec(), {"kubernetes": {"version": "1.36.0"}}, "go to 1.35 in an `up` of its own"),
        (
            spec(1, 1, pools={"general": {"version": "1.31.0"}}),
            UPGRADE | {"pools": {"general": {"version": None}}},
            "ahead of general-0",
        ),
        (spec(), {"controlPlane": {"revision": 1, "rollout": {"surge": 0}}}, "would leave no etcd member"),
        (spec(), {"aws": {"zones": [B]}}, "no zone that has a control plane"),
        (spec(), {"kubernetes": {"apiServerArgs": {"etcd-prefix": "/other"}}}, "would find an empty cluster"),
        (metal_spec(), UPGRADE, "name another host in its place"),
    ],
)
def test_a_roll_that_cannot_work_is_refused(first, edit, words):
    with pytest.raises(SpecError, match=words):
        Stack(first).plan(edit)


def test_waiting_can_be_turned_off_and_on_but_not_in_the_middle_of_a_roll():
    off = {"kubernetes": {"waitForReady": False}}
    stack = Stack(spec())
    stack.up(UPGRADE, fails_at=1)
    with pytest.raises(SpecError, match="has not finished"):
        stack.plan(off)
    stack.up(WAITING)
    stack.up(off)
    del stack.records[type_token("Gate"), "c"]
    assert not stack.plan(WAITING).roll.steps


@pytest.mark.parametrize("count", [1, 3])
def test_an_old_machine_stays_when_its_successor_is_lost(count):
    stack = Stack(spec(count))
    old = stack.machines["control-plane-0"]
    stack.up(UPGRADE, fails_at=1)
    del stack.machines["control-plane-0"]
    plan = stack.plan()
    assert (story(plan)[:2], plan.roll.steps[1].retired) == (["check the API", "make cp0"], [old])


def test_all_that_are_named_or_lost_may_leave_etcd_at_once_but_no_other():
    stack = Stack(spec(5))
    del stack.machines["control-plane-1"]
    steps = stack.plan(UPGRADE | {"controlPlane": {"replace": {"control-plane-3": 1, "control-plane-4": 1}}}).roll.steps
    assert sorted(one.machine[-1] for one in expendable(steps[0])) == ["1", "3", "4"]
    assert not expendable(steps[-1])


def test_a_retired_machine_that_the_engine_failed_to_delete_is_not_taken_for_a_node():
    stack = Stack(spec(3))
    machines = dict(stack.machines)
    stack.up({"controlPlane": {"count": 1}})
    stack.machines = machines
    assert list(stack.up({"controlPlane": {"count": 3}}).changes.rolled) == ["control-plane-1", "control-plane-2"]
    assert stack.is_settled()


def test_a_new_pool_is_ready_before_any_drain_that_may_need_its_room():
    stack = Stack(spec(1, 1))
    stack.up({"pools": {"general": {"revision": 1}}}, fails_at=1)
    plan = stack.plan({"pools": {"more": {"count": 1, "machine": {"type": "t3.large"}}}})
    assert story(plan) == [
        "check the API",
        "make more-0",
        "wait for more-0",
        "wait for general-0, then retire general-0",
    ]


IGNORE = {"rollout": {"localVolumes": "ignore"}}


def given_up(plan):
    """The machines that may leave with their volumes."""
    return [one.machine for one in plan.roll.change.leaving if ignores_volumes(plan.existing, plan.layout, one)]


@pytest.mark.parametrize(
    ("first", "edit", "machines"),
    [
        (spec(1, 2), UPGRADE, ["control-plane-0", "general-0", "general-1"]),
        (spec(3, 2), {"controlPlane": {"count": 1}}, ["control-plane-1", "control-plane-2"]),
        (spec(1, 2), {"pools": {"general": {"count": 1}}}, ["general-1"]),
        (spec(1, 1), {"pools": None}, ["general-0"]),
        (spec(1, 2, aws={"zones": [A, B]}), {"aws": {"zones": [A]}}, ["general-1"]),
        (metal_spec([1], [2, 3]), {"pools": {"general": {"revision": 1}}}, ["host-02", "host-03"]),
        (metal_spec([1], [2]), {"pools": {"general": None, "other": {"hosts": ["host-02"]}}}, ["host-02"]),
    ],
)
def test_the_first_step_looks_for_volumes_on_all_that_leave_and_so_does_every_rerun(first, edit, machines):
    stack = Stack(first)
    for _ in range(2):
        plan = stack.up(edit, fails_at=0)
        assert ([one.machine for one in checked(plan.roll.steps[0])], given_up(plan)) == (machines, [])
        assert set(machines) <= plan.roll.holds.keys()
    stack.spec = merged(first, WAITING)
    assert not stack.up().roll.change.leaving
    assert stack.is_settled()


def test_a_machine_that_is_already_replaced_is_looked_at_again_before_another_successor_is_made():
    stack = Stack(spec(1, 1))
    old = stack.machines["general-0"]
    stack.up({"pools": {"general": {"kubelet": {"maxPods": 50}}}}, fails_at=1)
    plan = stack.plan({"pools": {"general": {"kubelet": None}}, "controlPlane": {"replace": {"control-plane-0": 1}}})
    assert [old in checked(step) for step in plan.roll.steps] == [False, True, False]
    assert (plan.roll.holds["general-0"], given_up(plan)) == (1, ["control-plane-0"])


def test_ignoring_volumes_rolls_nothing_and_holds_for_its_own_group():
    stack = Stack(spec(1, 1))
    stack.plan({"pools": {"general": IGNORE}})
    assert stack.is_settled()
    assert given_up(stack.plan(UPGRADE)) == ["general-0"]


def test_a_raised_number_gives_up_one_machines_volumes_once():
    stack = Stack(spec(1, 2))
    stack.up({"pools": {"general": {"revision": 1, "replace": {"general-1": 1}}}}, fails_at=1)
    assert given_up(stack.up()) == ["general-1"]
    assert given_up(stack.up({"pools": {"general": {"revision": 2}}}, fails_at=0)) == []
    assert given_up(stack.plan({"pools": {"general": {"replace": {"general-1": 2}}}})) == ["general-1"]


@pytest.mark.parametrize(
    ("first", "empty", "words"),
    [(spec(1, 1), {"count": 0}, "`count: 0`"), (metal_spec([1], [2]), {"hosts": []}, "`hosts: []`")],
)
def test_the_remedy_for_a_removed_pool_works(first, empty, words):
    stack = Stack(first)
    plan = stack.up({"pools": None}, fails_at=0)
    (leaving,) = plan.roll.change.leaving
    assert f"put pools.general back with {words}" in volumes_remedy(plan.layout, leaving)
    assert given_up(stack.up({"pools": {"general": first["pools"]["general"] | empty | IGNORE}})) == [leaving.machine]
    assert not stack.up({"pools": None}).roll.steps
