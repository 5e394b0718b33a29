"""Which objects may be deleted, and the loop that deletes them."""

import threading
import time

import pytest

from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.interface.machine_operations import CloudMachineOperations, Machine
from clusterwright_provider.ownership import sweep as sweeping
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused, receipt_for
from clusterwright_provider.ownership.strays import RecordedKeys, forgotten, removable, strays_before_up, teardown_goal
from clusterwright_provider.ownership.sweep import Goal, sweep


def thing(key, *uses, owner=Owner.OURS, layer=0, **facts):
    return CloudObject("thing", key, owner, **{"slot": f"thing/{key}", **facts}, layer=layer, uses=frozenset(uses))


def knowing(recorded=(), receipts=()):
    return RecordedKeys(frozenset(recorded), frozenset(map(receipt_for, receipts)))


def keys(items):
    return sorted(item.key for item in items)


def test_a_stray_is_marked_unrecorded_unreceipted_and_never_booted():
    listed = [thing("stray"), thing("recorded"), thing("receipted"), thing("booted", live=True)]
    listed += [thing("theirs", owner=Owner.FOREIGN), thing("service", owner=Owner.CONTROLLERS)]
    assert keys(strays_before_up(listed, knowing(["recorded"], ["receipted"]), {})) == ["stray"]


def test_a_link_is_a_stray_only_where_we_are_about_to_make_it():
    listed = [thing("ours", is_link=True), thing("users", is_link=True)]
    assert keys(strays_before_up(listed, knowing(), {"thing/ours": False})) == ["ours"]


def test_a_stray_stays_while_anything_kept_uses_it_however_indirectly():
    strays = [thing("vpc"), thing("subnet", "vpc"), thing("unused")]
    assert keys(removable(strays, [*strays, thing("theirs", "subnet", owner=Owner.FOREIGN)])) == ["unused"]
    assert keys(removable(strays, strays)) == ["subnet", "unused", "vpc"]


def test_an_object_that_awaits_deletion_after_its_replacement_is_not_forgotten():
    listed = [thing("old", slot="thing/x"), thing("new", slot="thing/x"), thing("dropped")]
    assert keys(forgotten(listed, knowing(["new"], ["old", "new", "dropped"]))) == ["dropped"]


def test_teardown_stops_at_what_another_state_recorded_and_spares_what_that_uses():
    listed = [thing("machine", "subnet", layer=1), thing("subnet", layer=1), thing("unused", layer=1)]
    listed += [thing("connection", layer=1, takes_receipt=False)]
    goal = teardown_goal(listed, knowing(receipts=["machine"]), 1, controllers_too=True, data_too=True)
    assert (keys(goal.remove), keys(goal.blockers)) == (["unused"], ["machine"])


def test_controllers_leftovers_stay_while_a_machine_runs():
    service = thing("service", owner=Owner.CONTROLLERS, layer=-1)
    for others, expected in ([thing("machine", is_machine=True)], []), ([], ["service"]):
        goal = teardown_goal([service, *others], knowing(), 1, controllers_too=True, data_too=False)
        assert keys(goal.remove) == expected


class ListedCloud:
    def __init__(self, *objects, refusal=None):
        self.objects, self.removed, self._refusal = list(objects), [], refusal

    def survey(self):
        return list(self.objects)

    def remove(self, target):
        if self._refusal:
            raise self._refusal
        self.objects.remove(target)
        self.removed.append(target.key)


@pytest.fixture
def run(monkeypatch):
    monkeypatch.setattr(sweeping, "POLL_SECONDS", 0.01)

    def sweep_all(cloud, seconds=600, cancelled=None):
        def ignore(_):
            pass

        progress = Progress(ignore, ignore, ignore, cancelled or threading.Event())
        return sweep(cloud, Goal, progress, time.monotonic() + seconds, remedy="Try again.")

    return sweep_all


def test_a_sweep_removes_users_before_what_they_use(run):
    cloud = ListedCloud(thing("vpc"), thing("subnet", "vpc"), thing("machine", "subnet"))
    assert run(cloud) == []
    assert cloud.removed == ["machine", "subnet", "vpc"]


def test_a_sweep_ends_at_its_deadline_with_the_clouds_words(run):
    cloud = ListedCloud(thing("vpc"), refusal=Refused("DependencyViolation: busy", may_pass=True))
    with pytest.raises(Failure, match=r"thing vpc \(vpc\) was refused: DependencyViolation: busy\nTry again."):
        run(cloud, seconds=0.05)


def test_a_sweep_does_not_wait_out_its_deadline_for_a_refusal_that_cannot_pass(run, monkeypatch):
    monkeypatch.setattr(sweeping, "GRACE_SECONDS", 0.05)
    with pytest.raises(Failure, match="AccessDenied"):
        run(ListedCloud(thing("vpc"), refusal=Refused("AccessDenied", may_pass=False)), seconds=10**6)


def test_an_interrupted_sweep_removes_nothing_more(run):
    cloud, cancelled = ListedCloud(thing("vpc")), threading.Event()
    cancelled.set()
    with pytest.raises(Failure, match="Interrupted"):
        run(cloud, cancelled=cancelled)
    assert cloud.removed == []


def test_a_roll_deletes_only_a_machine_that_was_recorded_and_carries_the_mark(monkeypatch):
    monkeypatch.setattr(sweeping, "POLL_SECONDS", 0.01)
    theirs = thing("theirs", owner=Owner.FOREIGN, is_machine=True)
    cloud = ListedCloud(thing("old", is_machine=True), thing("new", slot="thing/old", is_machine=True), theirs)
    leaving = [Machine("general-0", key, "", "", control_plane=False) for key in ("old", "theirs", "")]
    CloudMachineOperations(cloud, [], Progress(print, print, print)).terminate(leaving)
    assert cloud.removed == ["old"]


def test_a_stale_destroy_keeps_a_balancer_whose_receipt_had_not_come_yet():
    listed = [thing("machine", layer=3, live=True), thing("balancer", layer=2, lingers=True), thing("stray", layer=2)]
    goal = teardown_goal(listed, RecordedKeys(frozenset(), frozenset()), 2, controllers_too=True, data_too=False)
    assert keys(goal.remove) == ["stray"]
