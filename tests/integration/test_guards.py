"""The guards remove what a lost create left, and never touch what is foreign or still in use."""

import pytest

from tests.integration.rig.engine import UNRECORDED, Failed, Killed
from tests.integration.rig.stack import cluster_with_new
from tests.support.account import objects
from tests.support.specs import IMAGE


def test_up_removes_the_stray_of_a_lost_create_and_keeps_a_foreign_look_alike(stack):
    account = stack.account
    before = account.inventory()
    new_pool = {"pools": {"other": {"count": 1, "machine": {"image": IMAGE | {"object": "other.ova.gz"}}}}}
    with pytest.raises(Killed):
        stack.up(new_pool, kill_if=lambda moment, kind: (moment, kind) == (UNRECORDED, "PowerVsImage"))
    (stray,) = set(account.inventory()["image"]) - set(before["image"])
    # The look-alike is in the same workspace, and its name differs only in the cluster's id.
    lost_create = account.called("ImportImage")[-1]["parameters"]
    prefix, _, rest = lost_create["imageName"].split("-", 2)
    look_alike = account.image(lost_create["workspace"], f"{prefix}-0123456789ab-{rest}")

    stack.up()

    assert stray not in account.inventory()["image"]
    assert objects(account.inventory()) == objects(before) | {look_alike}
    assert stack.up() == []


def test_a_stale_state_is_refused_before_anything_changes(stack):
    stale, grown = stack.state, {"pools": {"general": {"count": 3}}}
    stack.up(grown)
    stack.state, calls = stale, len(stack.account.calls())
    stack.forget_events()

    with pytest.raises(Failed, match=stack.machines["general-2#1"].id):
        stack.up(grown, {"kubernetes": {"version": "1.34.3"}})

    assert stack.account.writes(since=calls) == []
    assert stack.events() == []
    stack.assert_consists_of([*cluster_with_new(), "general-2#1"])


def test_destroy_leaves_nothing_of_the_cluster_and_keeps_the_foreign_look_alikes(stack, built):
    with pytest.raises(Killed):
        stack.up(
            {"pools": {"general": {"count": 3}}},
            kill_if=lambda moment, kind: (moment, kind) == (UNRECORDED, "PowerVsMachine"),
        )
    assert "general-2#1" in map(str, stack.machines.running())  # no state has this one

    stack.destroy()

    assert stack.account.inventory() == built.foreign
    assert stack.state == []
