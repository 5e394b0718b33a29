"""A roll never makes an unhealthy etcd worse."""

import pytest

from tests.integration.rig.engine import AFTER, Failed, Killed
from tests.integration.rig.expected import (
    control_plane_arrives,
    control_plane_leaves,
    control_plane_rolls,
    drains,
    is_deleted,
    leaves_balancers,
    of_machines,
)
from tests.integration.rig.stack import IMPATIENT, cluster_with_new, replacing

FIRST_MEMBERS = ["control-plane-0#1", "control-plane-1#1", "control-plane-2#1"]
ROLL_ALL = {"controlPlane": {"revision": 1}}


def kill_one_member(stack, label):
    """It may have been the leader, so this waits until the others have elected one."""
    stack.machines.kill_etcd(label)
    stack.machines.etcd.await_healthy([stack.machines[other].node for other in FIRST_MEMBERS if other != label])


def test_a_dead_member_stops_a_roll_until_it_is_named_under_replace_and_then_goes_first(stack):
    dead = "control-plane-2#1"
    kill_one_member(stack, dead)

    with pytest.raises(Failed, match=stack.machines[dead].node):
        stack.up(ROLL_ALL, IMPATIENT)

    assert of_machines(stack.events()) == []
    assert stack.voters() == FIRST_MEMBERS

    stack.up(ROLL_ALL, replacing("control-plane-2"))

    assert of_machines(stack.events()) == [
        f"{dead} leaves etcd",
        *control_plane_arrives("control-plane-2#2"),
        *drains(dead),
        *leaves_balancers(dead),
        *is_deleted(dead),
        *control_plane_rolls("control-plane-0"),
        *control_plane_rolls("control-plane-1"),
    ]
    stack.assert_consists_of(cluster_with_new("control-plane-0", "control-plane-1", "control-plane-2"))


def test_a_healthy_member_stays_if_another_dies_after_its_successor_has_joined(stack):
    edit, dead = replacing("control-plane-0"), "control-plane-2#1"
    with pytest.raises(Killed):
        stack.up(edit, kill_if=lambda moment, kind: (moment, kind) == (AFTER, "PowerVsMachine"))
    stack.machines.finish_booting()
    kill_one_member(stack, dead)

    with pytest.raises(Failed, match=stack.machines[dead].node):
        stack.up(edit, IMPATIENT)

    assert of_machines(stack.events()) == control_plane_arrives("control-plane-0#2")
    assert stack.voters() == sorted([*FIRST_MEMBERS, "control-plane-0#2"])

    stack.machines.restart_etcd(dead)
    stack.forget_events()
    stack.up(edit)

    assert of_machines(stack.events()) == control_plane_leaves("control-plane-0#1")
    stack.assert_consists_of(cluster_with_new("control-plane-0"))


def test_nothing_is_touched_once_quorum_is_lost(stack):
    for label in FIRST_MEMBERS[1:]:
        stack.machines.kill_etcd(label)

    with pytest.raises(Failed, match="etcd"):
        stack.up(replacing("control-plane-1", "control-plane-2"), IMPATIENT)

    # A removal that had been asked for could still take effect when quorum returns, so the test looks only then.
    for label in FIRST_MEMBERS[1:]:
        stack.machines.restart_etcd(label)
    stack.assert_consists_of(cluster_with_new())
    assert of_machines(stack.events()) == []


def test_a_removal_that_could_lose_quorum_is_not_made(stack):
    """Only one member of three is known to be healthy. etcd itself still has quorum, and would agree to the removal."""
    kill_one_member(stack, "control-plane-1#1")
    stack.machines.kill_kubelet("control-plane-2#1")

    with pytest.raises(Failed) as failure:
        stack.up(replacing("control-plane-1"), IMPATIENT)

    assert stack.voters() == FIRST_MEMBERS
    assert of_machines(stack.events()) == []
    assert f"keep quorum without {stack.machines['control-plane-1#1'].node}" in str(failure.value)
