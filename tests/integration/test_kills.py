"""Wherever an upgrade is killed, the next `up` goes on from there."""

from contextlib import suppress

from tests.integration.rig import kubeadm
from tests.integration.rig.engine import AFTER, BEFORE, BEFORE_DELETES, UNRECORDED, Killed
from tests.integration.rig.expected import control_plane_rolls, in_a_resumed_roll, worker_leaves, worker_rolls
from tests.integration.rig.stack import CONTROL_PLANES
from tests.support.account import counts

UPGRADE = {"kubernetes": {"version": "1.34.3"}, "pools": {"general": {"count": 1}}}
MOST_RUNS = 60


class Killer:
    """Kills a run at the first boundary that no earlier run was killed at.

    A resumed roll numbers its steps anew, so a boundary is known by the machines that exist when it is reached.
    """

    def __init__(self, stack):
        self._stack, self.kills = stack, []

    def __call__(self, moment, kind):
        if kind not in ("Step", "Gate") and moment != BEFORE_DELETES:
            return False
        boundary = (moment, kind, {machine.id for machine in self._stack.account.wanted().machines})
        if boundary in self.kills:
            return False
        self.kills.append(boundary)
        return True

    def count(self, moment, kind):
        return sum(kill[:2] == (moment, kind) for kill in self.kills)


def test_an_upgrade_that_is_killed_between_any_two_phases_converges(stack):
    inventory, killer = counts(stack.account.inventory()), Killer(stack)

    for _ in range(MOST_RUNS):
        with suppress(Killed):
            stack.up(UPGRADE, kill_if=killer)
            break
        voters = stack.voters()
        assert len(voters) in (3, 4)  # a new member may have joined beside the old one
        stack.machines.etcd.await_healthy([stack.machines[label].node for label in voters])
    else:
        raise AssertionError(f"The upgrade has not finished after {MOST_RUNS} runs.")

    # Four machines roll, and each has a step of its own after the step that opens the change.
    assert all(killer.count(moment, "Step") >= 5 for moment in (BEFORE, UNRECORDED, AFTER))
    assert all(killer.count(moment, "Gate") for moment in (BEFORE, UNRECORDED, AFTER))
    assert killer.count(BEFORE_DELETES, "")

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
