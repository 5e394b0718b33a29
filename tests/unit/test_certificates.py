"""`CertificatesValid`, and which control planes roll because they cannot renew their own."""

from datetime import UTC, datetime, timedelta

import pytest

from clusterwright.common import certificates as program
from clusterwright.contract.base import type_token
from clusterwright.engine.state import Recorded
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.resources import certificates
from tests.support.boot import KEYS
from tests.support.planned import Stack, said
from tests.support.specs import metal_spec, spec

NOW, YEAR = datetime.now(UTC), 365 * 86_400


def in_days(days):
    return (NOW + timedelta(days=days)).isoformat()


@pytest.fixture
def up(monkeypatch):
    def run(state, days, *, older=(), served=None):
        monkeypatch.setattr(certificates, "_now", lambda: NOW + timedelta(days=days))
        monkeypatch.setattr(certificates, "_read", lambda _: {"expire": served or {}})
        work = {"authority": KEYS["ca.crt"], "old": [], "servers": {"port": 6443}}
        call, resource = (
            Call("urn", Progress(print, print, run.warnings.append), work=work),
            certificates.Certificates(),
        )
        news = {"controlPlanes": {"a": "i-1", "b": "i-2"}, "withoutRenewal": list(older), "lifetimeSeconds": YEAR}
        return resource.apply(call, state, news) if not state or resource.diff(call, state, news) else state

    run.warnings = []
    return run


def test_a_renewal_changes_nothing_and_a_missed_one_is_announced(up):
    first = up(None, 0, served={"a": in_days(365), "b": in_days(365)})
    assert (up(first, 400, served={"a": in_days(610), "b": in_days(610)}), up.warnings) == (first, [])
    missed = up(first, 310, served={"a": in_days(610), "b": in_days(365)})
    assert missed["condition"]["reason"] == "ExpiringSoon"
    assert f"of b expire on {in_days(365)[:10]}. It has failed to renew them" in up.warnings[0]
    assert up(missed, 366)["condition"]["status"] == "False"
    assert up(missed, 366, served={"b": in_days(700)}) == first
    assert "certificate authorities expire" in up(first, 3600)["condition"]["message"]


def test_an_older_machine_is_judged_by_what_it_serves_or_else_by_its_age(up):
    first = up(None, 0, older="b")
    assert (up(first, 273, older="b"), up.warnings) == (first, [])
    assert up(first, 275, older="b")["condition"]["reason"] == "ExpiringSoon"
    assert up(first, 365, older="b")["condition"]["status"] == "False"
    assert up(first, 365, older="b", served={"b": in_days(700)})["condition"]["reason"] == "Valid"


@pytest.mark.parametrize(
    ("age", "left", "rolls"), [(340, 25, True), (340, 200, False), (340, None, False), (300, 1, False)]
)
def test_an_older_control_plane_rolls_in_its_last_30_days_unless_someone_has_renewed_it(monkeypatch, age, left, rolls):
    stack, name = Stack(spec(1, 1)), "control-plane-0"
    del stack.stored["withoutRenewal"]
    outputs = {"Pki": {"files": KEYS}, "Kubeconfig": {"server": "https://a.invalid"}}
    outputs["Certificates"] = {"made": {name: in_days(-age)[:10]}}
    state = Recorded({(type_token(kind), "c"): [values] for kind, values in outputs.items()})
    monkeypatch.setattr(program, "call_plugin", lambda *_: {"expire": {name: in_days(left)} if left else {}})
    plan = stack.plan()
    stack.expiring = program.expiring_control_planes("c", plan.layout.spec, plan.existing, state)
    why = f"{name}, because its certificates expire on {in_days(25)[:10]}."
    assert said(stack.up()).get("Rolls", [])[:1] == [why] * rolls
    if rolls:
        assert program.expiring_control_planes("c", plan.layout.spec, stack.plan().existing, state) == {}


def test_expiry_blocks_no_run_of_a_cluster_that_cannot_roll():
    stack = Stack(metal_spec([1]))
    stack.expiring = {"host-01": "2027-01-01"}
    assert stack.is_settled()
