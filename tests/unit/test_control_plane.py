"""The keys, the founder, the gate and quorum."""

from dataclasses import replace
from datetime import timedelta

import pytest
import yaml

from clusterwright.boot import pki
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.kubernetes.etcd import Member, keeps_quorum
from clusterwright_provider.resources.founder import Founder
from clusterwright_provider.resources.keys import Kubeconfig
from tests.support.steps import Plugin, machine

SERVER = "https://api.invalid:6443"
CALL = Call("urn", Progress(print, print, print), work={"rolling": False, "neverBooted": False})


def test_the_kubeconfig_is_renewed_at_half_its_life_under_the_same_authorities(monkeypatch):
    admin, call = Kubeconfig(), replace(CALL, work={"files": pki.new_pki(), "earlier": {}})
    inputs = admin.check(call, None, {"cluster": "dev", "server": SERVER})
    fresh = admin.apply(call, None, inputs)
    assert admin.diff(call, fresh, inputs) == []

    with monkeypatch.context() as patched:
        patched.setattr(pki, "ADMIN_LIFE", timedelta(minutes=1))  # it is dated five minutes back
        aged = admin.apply(call, fresh, inputs)
    assert admin.diff(call, aged, inputs) == ["kubeconfig"]
    renewed = admin.apply(call, aged, inputs)
    assert yaml.safe_load(renewed["kubeconfig"])["clusters"] == yaml.safe_load(fresh["kubeconfig"])["clusters"]
    assert admin.diff(call, renewed, inputs) == []


def test_init_stays_bound_to_the_first_machine_after_that_is_replaced():
    first = Founder().check(CALL, None, {"members": ["i-1", "i-2", "i-3"], "server": SERVER})
    later = Founder().check(CALL, first, {"members": ["i-4", "i-2", "i-3"], "server": SERVER})
    assert (first["machineId"], later["machineId"]) == ("i-1", "i-1")


def test_with_every_control_plane_lost_no_second_cluster_is_initialised():
    first = Founder().check(CALL, None, {"members": ["i-1"], "server": SERVER})
    with pytest.raises(Failure, match=r"nothing to join\. .* run `pulumi destroy`"):
        Founder().check(CALL, first, {"members": ["i-2"], "server": SERVER})


def test_the_gate_gives_up_at_its_deadline_and_names_what_is_late(api, monkeypatch):
    plugin, api.nodes = Plugin(api, monkeypatch), {"a": True, "b": False}
    machines = [machine(f"pool-{node}", node=node) for node in "ab"]
    with pytest.raises(Failure, match=r"waiting for pool-b \(b\) to be Ready"):
        plugin.gate(machines)
    assert plugin.gate(machines, requireReady=False)["podRanges"] == {"a": "", "b": ""}


def member(name, healthy=True, votes=True):
    return Member(name, name, "", votes=votes, healthy=healthy)


@pytest.mark.parametrize(
    ("leaving", "others", "allowed"),
    [
        (member("a"), [member("b")], True),
        (member("a"), [], False),
        (member("a"), [member("b", votes=False)], False),
        (member("a"), [member("b"), member("c", healthy=False)], False),
        (member("a", healthy=False), [member("b"), member("c")], True),
        (member("a", healthy=False), [member("b")], False),
        (member("a", healthy=False, votes=False), [member("b")], True),
    ],
)
def test_a_member_leaves_etcd_only_if_quorum_holds_before_and_after(leaving, others, allowed):
    assert keeps_quorum([leaving, *others], leaving) == allowed


def test_a_control_plane_that_reports_a_failed_join_ends_the_wait_with_its_log(api, monkeypatch):
    report = {"metadata": {"name": "report"}, "data": {"log": "Error: unknown flag: --typo"}}
    api.objects["/api/v1/namespaces/kube-system/configmaps/clusterwright-failed.new"] = report
    with pytest.raises(Failure, match=r"API server does not start.*\n  \| Error: unknown flag: --typo"):
        Plugin(api, monkeypatch).gate([machine("control-plane-0", node="new", controlPlane=True)])
