"""Wherever a roll is killed, the next `up` goes on from there."""

from collections import Counter
from contextlib import suppress

from tests.integration.rig import kubeadm
from tests.integration.rig.engine import AFTER, BEFORE, BEFORE_DELETES, UNRECORDED, Killed
from tests.integration.rig.expected import control_plane_rolls, in_a_resumed_roll, worker_leaves, worker_rolls
from tests.integration.rig.stack import CONTROL_PLANES, cluster_with_new, replacing
from tests.support.account import counts

MOST_RUNS = 30


def up_despite_kills(stack, edit, moments):
    """Kills each run at the first of these moments that is new, until a run finishes. Returns how often each came.

    A resumed roll numbers its steps anew, and repeats some that have nothing left to do. So the start of a step is
    known by how many machines have been created, and its end by how many have been terminated.
    """
    kills = set()

    def is_new(moment, kind):
        if (moment, kind) not in moments:
            return False
        boundary = (moment, kind, len(stack.account.called("CreateMachine" if moment == BEFORE else "DeleteMachine")))
        if boundary in kills:
            return False
        kills.add(boundary)
        return True

    for _ in range(MOST_RUNS):
        with suppress(Killed):
            stack.up(edit, kill_if=is_new)
            return Counter((moment, kind) for moment, kind, _ in kills)
        voters = stack.voters()
        assert len(voters) in (3, 4)  # a new member may have joined beside the old one
        stack.machines.etcd.await_healthy([stack.machines[label].node for label in voters])
    raise AssertionError(f"The roll has not finished after {MOST_RUNS} runs.")


def test_an_upgrade_that_is_killed_between_any_two_phases_converges(stack):
    upgrade = {"kubernetes": {"version": "1.34.3"}, "pools": {"general": {"count": 1}}}
    inventory = counts(stack.account.inventory())
    # One step opens the change, and one follows each of the four new machines.
    kills = {(BEFORE, "Step"): 5, (AFTER, "Step"): 5, (BEFORE, "Gate"): 1, (BEFORE_DELETES, ""): 1}

    assert up_despite_kills(stack, upgrade, kills) == kills

    events = in_a_resumed_roll(stack.events())
    removal = [event for event in events if event.startswith("general-1")]
    rolls = [*(event for name in CONTROL_PLANES for event in control_plane_rolls(name)), *worker_rolls("general-0")]
    assert [event for event in events if event not in removal] == in_a_resumed_roll(rolls)
    assert removal == worker_leaves("general-1#1")
    stack.assert_consists_of([f"{name}#2" for name in (*CONTROL_PLANES, "general-0")])
    one_machine_fewer = {kind: inventory[kind] - 1 for kind in ("machine", "volume", "interface", "tagged")}
    assert counts(stack.account.inventory()) == inventory | one_machine_fewer
    assert kubeadm.configured_version(stack.api) == kubeadm.kube_proxy_version(stack.api) == "v1.34.3"
    assert stack.up(upgrade) == []


def test_a_phase_that_finished_but_was_not_recorded_is_safe_to_repeat(stack):
    edit = replacing("control-plane-0", "general-0")
    inventory = counts(stack.account.inventory())
    kills = {(UNRECORDED, "Step"): 3, (UNRECORDED, "Gate"): 1}

    assert up_despite_kills(stack, edit, kills) == kills

    rolls = [*control_plane_rolls("control-plane-0"), *worker_rolls("general-0")]
    assert in_a_resumed_roll(stack.events()) == in_a_resumed_roll(rolls)
    stack.assert_consists_of(cluster_with_new("control-plane-0", "general-0"))
    assert counts(stack.account.inventory()) == inventory
    assert stack.up(edit) == []
