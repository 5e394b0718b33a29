"""A default that is for new clusters only leaves an older cluster as it is, until its spec states the key."""

from pathlib import Path

import pytest

from clusterwright.changes.existing import Existing
from clusterwright.changes.kept import OLDER
from clusterwright.changes.stored import read_record
from clusterwright.clouds.plan import make_plan
from clusterwright.common.history import with_history
from clusterwright.contract.control_plane import PKI
from clusterwright.engine.state import Recorded
from clusterwright.spec import SpecError, parse_spec
from tests.support.account import A, B
from tests.support.planned import Stack
from tests.support.specs import merged, metal_spec, spec
from tests.unit.test_record import RELEASED, plan_of, released

TWO_ZONES = {"aws": {"zones": [A, B]}}
NEW = {"podSecurity": "baseline", "encryption": True, "audit": True, "profiling": False}
OLD = {"podSecurity": "privileged", "encryption": False, "audit": False, "profiling": True}


def hardening(plan):
    return plan.layout.spec.kubernetes.model_dump(by_alias=True, include={"pod_security", *NEW})


def older(first):
    """Returns a stack whose record knows none of these keys."""
    stack = Stack(first)
    del stack.stored["kept"], stack.stored["rotation"]
    for values in (stack.stored["cluster"], *stack.stored["groups"].values()):
        for key in OLDER:
            values.pop(key, None)
    return stack


def test_a_new_cluster_gets_every_safer_default_and_keeps_it():
    stack = Stack(spec(1, 1, **TWO_ZONES))
    assert (hardening(stack.plan()), stack.plan().layout.nat) == (NEW, {A: A, B: B})
    assert stack.is_settled()


@pytest.mark.parametrize("capture", RELEASED, ids=str)
def test_a_released_cluster_keeps_what_it_has(capture):
    plan = plan_of(capture, existing=released(capture))
    assert (hardening(plan), plan.changes.rolled) == (OLD, {})
    assert capture.cloud != "aws" or plan.layout.nat == {A: A, B: A}


def test_the_values_outlast_the_record_that_they_were_read_from():
    stack = older(spec(1, 1, **TWO_ZONES))
    assert stack.up().changes.rolled == {}
    assert stack.is_settled()
    plan = stack.up({"kubernetes": {"version": "1.34.4"}})
    assert (hardening(stack.plan()), plan.layout.nat) == (OLD, {A: A, B: A})


@pytest.mark.parametrize("stated", [NEW, {"audit": {}}])
def test_stating_the_defaults_of_a_new_cluster_rolls_nothing(stated):
    assert Stack(spec()).plan({"kubernetes": stated}).changes.rolled == {}


def test_stating_the_value_that_the_cluster_has_rolls_nothing():
    assert older(spec(1, 1)).plan({"kubernetes": OLD}).changes.rolled == {}


@pytest.mark.parametrize("first", [spec(3, 1), metal_spec([1, 2, 3], [4])], ids=["aws", "metal"])
@pytest.mark.parametrize("key", ["podSecurity", "audit", "profiling"])
def test_stating_the_new_default_rolls_the_control_planes_and_the_key_can_then_go(first, key):
    stack = older(first)
    plan = stack.up({"kubernetes": {key: NEW[key]}})
    assert list(plan.changes.rolled) == list(plan.layout.groups["control-plane"].zones)
    assert stack.is_settled()
    assert hardening(stack.plan({"kubernetes": {key: None}})) == OLD | {key: NEW[key]}
    assert stack.is_settled()


def test_undoing_an_unfinished_edit_goes_back_to_the_older_value():
    stack = older(spec(3))
    stack.up({"kubernetes": {"podSecurity": "baseline"}}, fails_at=1)
    stack.up(fails_at=0)
    plan = stack.up({"kubernetes": {"podSecurity": None}})
    assert (list(plan.changes.rolled), hardening(plan)) == (["control-plane-0"], OLD)
    assert stack.is_settled()


def test_an_older_network_gets_todays_defaults_with_its_first_control_plane():
    network = older(spec(0, **TWO_ZONES))
    plan = make_plan(parse_spec(spec(1, **TWO_ZONES)), Path(), Existing(record=read_record(network.stored)))
    assert (hardening(plan), plan.layout.nat) == (NEW, {A: A, B: A})


OWN_KEY = {
    "kubernetes": {"apiServerArgs": {"encryption-provider-config": "/etc/site/keys.yaml"}},
    "controlPlane": {"files": [{"path": "/etc/site/keys.yaml", "content": "keys"}]},
}


@pytest.mark.parametrize("edit", [{"kubernetes": {"encryption": False}}, OWN_KEY])
def test_no_edit_leaves_an_api_server_with_secrets_that_it_cannot_read(edit):
    with pytest.raises(SpecError, match=r"kubernetes\.encryption: .* no API server could read"):
        Stack(spec()).plan(edit)


@pytest.mark.parametrize(
    ("flag", "words"), [("encryption_provider_config", "no API server could read"), ("etcd_prefix", "an empty cluster")]
)
def test_a_flag_that_would_hide_the_data_is_refused_with_underscores_too(flag, words):
    with pytest.raises(SpecError, match=words):
        Stack(spec()).plan(OWN_KEY | {"kubernetes": {"apiServerArgs": {flag: "/etc/site/keys.yaml"}}})


def test_a_cluster_with_its_own_encryption_is_left_to_it():
    assert Stack(merged(spec(), OWN_KEY)).is_settled()
    assert older(merged(spec(), OWN_KEY)).plan().changes.rolled == {}


@pytest.mark.parametrize("make", [older, Stack])
def test_dropping_its_own_encryption_is_refused_until_the_spec_says_so(make):
    stack = make(merged(spec(), OWN_KEY))
    stack.up()
    assert stack.is_settled()
    with pytest.raises(SpecError, match="decrypt"):
        stack.plan({"kubernetes": {"apiServerArgs": None}})
    assert list(stack.plan({"kubernetes": {"encryption": False}}).changes.rolled) == ["control-plane-0"]


def test_a_cluster_that_has_lost_its_record_does_not_begin_to_encrypt():
    recorded = Recorded({(PKI.token, "c"): [{"files": {"sa.key": "key"}}]})
    existing = with_history(Existing(initialised=False), recorded, "c")
    assert not make_plan(parse_spec(spec()), Path(), existing).layout.spec.kubernetes.encryption
