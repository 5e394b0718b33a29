"""Which keys a new control plane gets, at each point where a rotation can have stopped."""

import random
from unittest.mock import Mock

import pytest

from clusterwright.addons.addon import AGENT
from clusterwright.addons.content import offline_objects
from clusterwright.changes.existing import Existing
from clusterwright.changes.rotation import plan_keys
from clusterwright.common.history import CLUSTER_TYPE, with_history
from clusterwright.common.restore_review import _key_problems
from clusterwright.contract.control_plane import PKI
from clusterwright.contract.steps import KEY_STAGE
from clusterwright.engine.state import Recorded
from clusterwright.spec import SpecError, parse_spec
from clusterwright_provider.resources.keys import Pki
from tests.support.planned import Stack, said
from tests.support.specs import spec
from tests.unit.test_older_clusters import older

RESTORE = {"backup": {"restore": {"snapshot": "latest"}}}


def revision(number):
    return {"kubernetes": {"encryption": {"revision": number} if number else True}}


def test_a_rotation_rolls_nothing_and_brings_the_agent_to_a_cluster_without_backups():
    stack = Stack(spec(3, 1, backup=False))
    assert AGENT not in stack.plan().addons.wanted
    plan = stack.up(revision(2))
    assert (plan.changes.rolled, plan.roll.steps, plan.keys.in_use, plan.addons.edited) == ({}, [], (1, 2), [AGENT])
    assert "Writes every Secret again with key 2" in said(plan)["Changes in place"][0]
    assert stack.is_settled()


def test_only_an_agent_that_rotates_may_write_secrets_or_the_keys():
    def powers(stack):
        objects = offline_objects(stack.plan().addons.wanted[AGENT])
        rights, daemons = (next(o for o in objects if o["kind"] == kind) for kind in ("ClusterRole", "DaemonSet"))
        mounts = daemons["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]
        return "secrets" in str(rights), {"name": "keys", "readOnly": False}.items() <= mounts[-2].items()

    stack = Stack(spec())
    assert powers(stack) == (False, False)
    stack.up(revision(2))
    assert powers(stack) == (True, True)


@pytest.mark.parametrize(("stages", "in_use"), [(0, (1, 2)), (1, (2, 1)), (2, (2,))])
def test_a_new_control_plane_writes_with_the_new_key_only_once_all_have_it(stages, in_use):
    stack = Stack(spec(3))
    stack.up(revision(2), key_stages=stages)
    assert stack.up({"controlPlane": {"replace": {"control-plane-1": 1}}}).keys.in_use == in_use
    assert stack.is_settled()


def test_whatever_is_killed_or_edited_a_new_control_plane_and_the_others_read_each_others_secrets():
    chance = random.Random(0)
    for _ in range(8):
        stack, everyone_reads, may_be_stored = Stack(spec(3)), {1}, {1}
        for _ in range(6):
            stages = chance.randrange(3)
            keys = stack.up(revision(chance.randrange(6)), key_stages=stages).keys
            assert keys.in_use[0] in everyone_reads
            assert may_be_stored <= set(keys.in_use)
            if keys.rotates and (stages or keys.in_use[0] == keys.rotation.revision):
                # Once the second stage is asked for, the agents may take it to its end without Pulumi.
                everyone_reads = {keys.rotation.revision}
                may_be_stored = everyone_reads if stages == 2 else may_be_stored | everyone_reads


@pytest.mark.parametrize("lower", [2, None])
def test_lowering_or_removing_the_revision_keeps_the_key(lower):
    stack = Stack(spec(**revision(3)))
    plan = stack.plan(revision(lower))
    assert (plan.keys.in_use, stack.is_settled()) == ((3,), True)
    assert plan.notices == (
        [] if lower is None else ["Secrets stay under key 3. To rotate it, set kubernetes.encryption.revision to 4."]
    )


def test_switching_on_rolls_the_control_planes_once_and_they_write_plain_text_until_all_have_the_key():
    stack = older(spec(3, 1))
    plan = stack.up(revision(None))
    assert (list(plan.changes.rolled), plan.keys.in_use) == (list(plan.layout.groups["control-plane"].zones), (0, 1))
    assert stack.is_settled()
    assert stack.plan({"kubernetes": {"encryption": None}}).keys.in_use == (1,)
    assert stack.is_settled()


def test_switching_on_can_be_called_off_only_until_the_key_may_have_written():
    stack = older(spec(3))
    stack.up(revision(None), fails_at=1)
    assert list(stack.up({"kubernetes": {"encryption": None}}).changes.rolled) == ["control-plane-0"]
    assert (stack.plan().keys.in_use, stack.is_settled()) == ((0,), True)
    stack.up(revision(None), key_stages=1)
    with pytest.raises(SpecError, match="is switched off"):
        stack.plan({"kubernetes": {"encryption": False}})


def test_a_restore_brings_back_the_snapshots_keys_and_rotates_away_from_them():
    stack = Stack(spec(3))
    stack.up(revision(2))
    stack.snapshot_keys = (1,)
    assert stack.up(RESTORE, key_stages=0).keys.in_use == (2, 1)
    stack.snapshot_keys = ()
    assert stack.up().keys.in_use == (2, 1)
    assert stack.is_settled()


def test_a_snapshot_whose_key_the_state_lacks_is_refused():
    found = {"name": "newer", "description": {"secretKeys": [3, 2, 0]}}
    assert "under key 3" in str(*_key_problems(found, {1, 2}))
    assert not list(_key_problems(found, {1, 2, 3}))


def test_every_earlier_key_is_kept():
    first = Pki().apply(Mock(), {"files": {}}, {"keyRevision": 1})
    second = Pki().apply(Mock(), first, {"keyRevision": 7.0})
    assert (first["files"].items() <= second["files"].items(), len(set(second["files"].values()))) == (True, 2)
    assert "secretbox-7" in second["files"]


def test_a_finished_rotation_stays_finished_without_the_api():
    stack = Stack(spec())
    stack.up(revision(2))
    stack.up({"kubernetes": {"waitForReady": False}})
    stack.records = {key: value for key, value in stack.records.items() if "KeyRotation" not in key[0]}
    assert stack.plan().keys.in_use == (2,)
    with pytest.raises(SpecError, match=r"kubernetes\.encryption: has a new key, which needs the API"):
        stack.plan(revision(3))


def test_secrets_in_another_etcd_rule_a_rotation_out():
    stack = Stack(spec(kubernetes={"apiServerArgs": {"etcd-servers-overrides": "/secrets#https://10.0.0.9:2379"}}))
    with pytest.raises(SpecError, match="another etcd"):
        stack.plan(revision(2))


def test_a_record_that_has_encryption_among_the_clusters_keys_rolls_nothing():
    stack = Stack(spec(3))
    del stack.stored["rotation"]
    stack.stored["cluster"]["kubernetes.encryption"] = stack.stored["groups"]["control-plane"].pop(
        "kubernetes.encryption"
    )
    plan = stack.plan()
    assert (plan.changes.rolled, plan.keys.in_use) == ({}, (1,))


def test_the_clusters_own_outputs_remember_a_rotation_whose_stages_the_state_has_lost():
    stack = Stack(spec(3))
    stack.up(revision(2), key_stages=0)
    stack.records[CLUSTER_TYPE, "c"] = [{"rotated": 1.0}]
    assert stack.plan().keys.in_use == (2,)
    assert stack.plan(revision(3)).keys.in_use == (2, 3)


@pytest.mark.parametrize(("added", "in_use"), [(None, (1, 2, 3)), (2, (2, 1, 3, 0))])
def test_with_a_lost_record_a_new_control_plane_gets_every_key(added, in_use):
    records = {(PKI.token, "c"): [{"files": {f"secretbox-{number}": "key" for number in (1, 2, 3)}}]}
    records |= {(KEY_STAGE.token, "c-key-added"): [{"serial": 1, "revision": added}]} if added else {}
    keys = plan_keys(with_history(Existing(initialised=True), Recorded(records), "c"), parse_spec(spec()))
    assert (keys.in_use, keys.rotation.revision, keys.rotation.serial > 0) == (in_use, 3, True)
