"""Wherever an upgrade is killed, the next `up` goes on from there."""

from collections import Counter
from contextlib import suppress

import pytest

from tests.integration.rig import kubeadm
from tests.integration.rig.engine import AFTER, BEFORE, BEFORE_DELETES, UNRECORDED, Killed
from tests.integration.rig.expected import control_plane_rolls, in_a_resumed_roll, worker_leaves, worker_rolls
from tests.integration.rig.stack import CONTROL_PLANES
from tests.support.account import counts

UPGRADE = {"kubernetes": {"version": "1.34.3"}, "pools": {"general": {"count": 1}}}
MOST_RUNS = 30
STEPS = 5  # one opens the change, and one follows each of the four new machines


class Killer:
    """Kills a run at the first of these moments that no earlier run was killed at.

    A resumed roll numbers its steps anew, and repeats some that have nothing left to do. So the start of a step is
    known by how many machines have been created, and its end by how many have been terminated.
    """

    def __init__(self, account, moments):
        self._account, self._moments, self.kills = account, moments, set()

    def __call__(self, moment, kind):
        if (moment, kind) not in self._moments:
            return False
        boundary = (moment, kind, len(self._account.called("CreateMachine" if moment == BEFORE else "DeleteMachine")))
        is_new = boundary not in self.kills
        self.kills.add(boundary)
        return is_new


@pytest.mark.parametrize(
    "kills",
    [
        {(BEFORE, "Step"): STEPS, (AFTER, "Step"): STEPS, (BEFORE, "Gate"): 1, (BEFORE_DELETES, ""): 1},
        {(UNRECORDED, "Step"): STEPS, (UNRECORDED, "Gate"): 1},
    ],
    ids=["between phases", "before the state records a phase"],
)
def test_an_upgrade_that_is_killed_at_every_boundary_converges(stack, kills):
    inventory, killer = counts(stack.account.inventory()), Killer(stack.account, kills)

    for _ in range(MOST_RUNS):
        with suppress(Killed):
            stack.up(UPGRADE, kill_if=killer)
            break
        voters = stack.voters()
        assert len(voters) in (3, 4)  # a new member may have joined beside the old one
        stack.machines.etcd.await_healthy([stack.machines[label].node for label in voters])
    else:
        raise AssertionError(f"The upgrade has not finished after {MOST_RUNS} runs.")

    assert Counter((moment, kind) for moment, kind, _ in killer.kills) == kills
    events = in_a_resumed_roll(stack.events())
    removal = [event for event in events if event.startswith("general-1")]
    rolls = [*(event for name in CONTROL_PLANES for event in control_plane_rolls(name)), *worker_rolls("general-0")]
    assert [event for event in events if event not in removal] == in_a_resumed_roll(rolls)
    assert removal == worker_leaves("general-1#1")
    stack.assert_consists_of([f"{name}#2" for name in (*CONTROL_PLANES, "general-0")])
    one_machine_fewer = {kind: inventory[kind] - 1 for kind in ("machine", "volume", "interface", "tagged")}
    assert counts(stack.account.inventory()) == inventory | one_machine_fewer
    assert kubeadm.configured_version(stack.api) == kubeadm.kube_proxy_version(stack.api) == "v1.34.3"
    assert stack.up(UPGRADE) == []
