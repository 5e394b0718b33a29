"""When a restore runs, and what the next `up` does after one was cut short."""

import pytest

from clusterwright.boot.restore import revision_bump
from clusterwright.changes.tasks import TakeLastSnapshot, TakeSnapshot
from clusterwright.common.restore_review import _rejoining
from clusterwright.contract.base import type_token
from clusterwright.spec import SpecError
from tests.support.planned import Stack, said, story
from tests.support.specs import merged, metal_spec, spec

FIRST, NEWER = "20270101T000000Z-scheduled", "20270102T000000Z-scheduled"
CHECK, FENCE, FINISH = "check the snapshot", "end the old control planes", "wait for the restored cluster"
MAKE = "make cp0, cp1, cp2"
WHOLE = [f"{CHECK}, then take a last one if the cluster serves", FENCE, MAKE, FINISH]
STORE = {"bucket": "s3://backups", "endpoint": "https://s3.example.com"}
STORE |= {"accessKey": {"secret": "id"}, "secretKey": {"secret": "key"}}


def restore(**keys):
    return {"backup": {"restore": {"snapshot": "latest", **keys}}}


def has(plan, kind):
    return any(isinstance(task, kind) for step in plan.roll.steps for task in step.tasks)


def test_a_restore_checks_first_and_replaces_only_the_control_planes_once_for_each_revision():
    stack = Stack(spec(3, 2))
    workers = {name: one for name, one in stack.machines.items() if not one.is_control_plane}
    plan = stack.up(restore())
    assert (story(plan), plan.notices, stack.machines.items() > workers.items()) == (WHOLE, [], True)
    assert plan.roll.gate.awaited == ["control-plane-0", "control-plane-1", "control-plane-2"]
    assert f"Restores the snapshot {FIRST}" in said(plan)["DESTRUCTIVE"][0]
    stack.latest = NEWER
    assert stack.is_settled()
    assert not stack.up({"backup": {"restore": None}}).roll.steps
    again = stack.up(restore())
    assert (again.roll.steps, "To restore again, set its revision to 2." in again.notices[0]) == ([], True)
    assert stack.up(restore(revision=2)).restore.restore.snapshot == NEWER
    assert not stack.up(restore(revision=1)).roll.steps


@pytest.mark.parametrize(("fails_at", "rest"), [(0, WHOLE), (1, WHOLE), (2, [FINISH]), (3, [])])
def test_a_resumed_restore_keeps_its_snapshot_and_never_ends_a_restored_cluster(fails_at, rest):
    stack = Stack(spec(3, 1))
    stack.up(restore(), fails_at=fails_at)
    stack.latest = NEWER
    plan = stack.up()
    assert [line for line in story(plan) if line != "check the API"] == rest
    assert (stack.stored["restore"]["snapshot"], stack.is_settled()) == (FIRST, True)


def test_a_restore_whose_founder_was_never_recorded_ends_the_others_that_it_made():
    stack = Stack(spec(3))
    founder = stack.machines["control-plane-0"]
    stack.up(restore(), fails_at=2)
    stack.machines["control-plane-0"] = founder
    plan = stack.plan()
    assert set(plan.roll.steps[1].retired) >= {stack.machines["control-plane-1"], stack.machines["control-plane-2"]}
    assert (MAKE in story(plan), has(plan, TakeLastSnapshot)) == (True, False)


def test_a_restore_can_be_called_off_only_until_it_has_passed_its_checks():
    stack = Stack(spec(3))
    before = dict(stack.machines)
    stack.up(restore(), fails_at=0)
    stack.up({"backup": {"restore": None}})
    assert (stack.machines, stack.is_settled()) == (before, True)
    assert story(stack.up(restore(), fails_at=1)) == WHOLE
    with pytest.raises(SpecError, match=r"has not finished; write \{snapshot: latest, revision: 1\} to finish it"):
        stack.plan({"backup": {"restore": None}})


def test_control_planes_that_a_refresh_has_dropped_need_a_restore():
    stack = Stack(spec(3, 1))
    stack.machines = {"general-0": stack.machines["general-0"]}
    with pytest.raises(SpecError, match=r"set `backup.restore: \{snapshot: latest\}`"):
        stack.plan()
    assert story(stack.up(restore())) == WHOLE


def test_the_only_host_of_a_control_plane_is_rebuilt_by_a_restore():
    stack = Stack(metal_spec([1], [2], backup=STORE))
    assert list(stack.up(restore()).changes.rolled) == ["host-01"]


def test_a_host_that_leaves_the_control_plane_is_wiped_only_once_the_restored_cluster_serves():
    stack = Stack(metal_spec([1], spares=[4], backup=STORE))
    roll = stack.plan(restore() | {"controlPlane": {"hosts": ["host-04"]}}).roll
    assert (roll.steps[roll.holds["host-01"]].summary, roll.steps[roll.holds["host-04"]].summary) == (FINISH, FENCE)


def test_every_add_on_is_applied_again_and_any_other_is_uninstalled():
    stack = Stack(spec(addons={"metrics-server": {}}))
    before, after = stack.stored["addons"], stack.up(restore()).addons.record
    same = [field for field, entry in after["entries"].items() if entry["serial"] == before["entries"][field]["serial"]]
    assert (same, after["removal"] > before["removal"]) == (["kubernetes.cni"], True)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (restore(snapshot=NEWER), f"revision 1 has restored {FIRST} already; raise backup.restore.revision to 2"),
        (merged(restore(revision=2), {"kubernetes": {"waitForReady": False}}), "backup.restore: needs the API"),
        (
            merged(restore(revision=2, **{"from": "0123456789ab"}), {"backup": {"passphrase": {"secret": "a"}}}),
            "backup.restore.from = .*: applies only to a stack that has no cluster yet",
        ),
    ],
)
def test_an_edit_that_cannot_restore_is_refused(edit, words):
    stack = Stack(spec())
    stack.up(restore())
    with pytest.raises(SpecError, match=words):
        stack.plan(edit)


def test_a_worker_is_registered_again_unless_the_snapshot_has_it_with_its_range():
    stack = Stack(spec(1, 3))
    same, reused, later = (stack.machines[f"general-{n}"].node for n in range(3))
    stack.records[type_token("Gate"), "c"][0]["podRanges"] = {same: "a", reused: "b", later: "c"}
    assert _rejoining(stack.plan(restore()), {same: "a", reused: "c"}) == {"general": {reused: "b", later: "c"}}


def test_revisions_rise_even_when_an_older_snapshot_follows_a_newer_one():
    day, (older, newer) = 1_800_000_000, (5, 9_000_000)
    first = newer + revision_bump(newer, day)
    assert older + revision_bump(older, day + 600) > first + 600 * 1500 > newer


@pytest.mark.parametrize(
    ("edit", "takes"),
    [
        ({"controlPlane": {"revision": 1}}, True),
        ({"controlPlane": {"count": 1}}, True),
        ({"controlPlane": {"revision": 1}, "backup": False}, False),
        ({"pools": {"general": {"revision": 1}}}, False),
    ],
)
def test_a_snapshot_is_taken_before_a_control_plane_leaves(edit, takes):
    assert has(Stack(spec(3, 1)).plan(edit), TakeSnapshot) == takes
