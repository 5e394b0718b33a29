"""What an edit does to a cluster that exists, where nobody waits for its API."""

from pathlib import Path

import pytest

from clusterwright.changes.existing import Existing
from clusterwright.clouds.plan import make_plan
from clusterwright.spec import SpecError, parse_spec
from clusterwright_cli.validate import as_existing, validate_file
from tests.support.account import A, B, C
from tests.support.planned import said
from tests.support.specs import merged, powervs_spec, spec

RUNNING = spec(control_planes=3, workers=2, aws={"zones": [A, B, C]})


def plan(edit, before=RUNNING):
    existing = as_existing(make_plan(parse_spec(before), Path()))
    return make_plan(parse_spec(merged(before, edit)), Path(), existing)


def review(edit, before=RUNNING):
    return plan(edit, before).changes


@pytest.mark.parametrize(
    "edit",
    [
        {"protect": True, "teardown": {"timeout": "1h", "volumes": "delete"}},
        {"api": {"allowedCidrs": ["203.0.113.0/24"]}, "kubernetes": {"waitForReady": True}},
        {"aws": {"zones": [C, A, B], "tags": {"team": "web"}, "network": {"nat": "perZone"}}},
        {"kubernetes": {"mirrors": {"packages": "http://mirror"}}, "pools": {"general": {"rollout": {"surge": 2}}}},
        {"machineDefaults": {"type": "m6i.large", "rootDisk": {"sizeGiB": 40}}, "api": {"port": 6443}},
    ],
)
def test_edits_in_place_touch_no_machine(edit):
    changes = review(edit)
    assert (changes.added, changes.removed, changes.rolled, plan(edit).warnings) == ([], [], {}, [])


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"name": "other"}, "name: changes from dev to other"),
        ({"api": {"internal": True}}, "api.internal: changes from false to true"),
        ({"aws": {"network": {"cidr": "10.1.0.0/16"}}}, "aws.network.cidr: changes from 10.0.0.0/16 to 10.1.0.0/16"),
        ({"kubernetes": {"cni": "flannel"}}, "kubernetes.cni: changes from calico to flannel"),
        ({"kubernetes": {"version": "1.34.4"}}, "needs a roll"),
        ({"pools": {"general": {"kubelet": {"maxPods": 50}}}}, "needs a roll; set kubernetes.waitForReady: true"),
        ({"pools": {"general": {"labels": {"a": "b"}}}}, "needs the API; set kubernetes.waitForReady: true"),
        ({"controlPlane": None, "pools": None}, "controlPlane: cannot be dropped"),
        ({"controlPlane": {"count": 1}}, "loses quorum"),
        ({"aws": {"zones": [A]}}, "loses quorum"),
    ],
)
def test_edits_that_would_lose_something_are_refused(edit, words):
    with pytest.raises(SpecError) as caught:
        review(edit)
    assert words in str(caught.value)


def test_scaling_names_the_machines_and_warns_that_nothing_is_drained():
    scaled = plan({"pools": {"general": {"count": 1}, "batch": {"count": 1, "machine": {"type": "c6i.large"}}}})
    assert (scaled.changes.added, scaled.changes.removed) == (["batch-0"], ["general-1"])
    assert "Takes general-1 out without a drain" in said(scaled)["DESTRUCTIVE"][1]


def test_nothing_is_launched_for_a_cluster_that_has_lost_every_control_plane():
    with pytest.raises(SpecError, match="every control plane is gone"):
        make_plan(parse_spec(RUNNING), Path(), Existing({"general-0": A}, initialised=True))


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"powervs": {"zone": "wdc07"}}, "powervs.zone: changes from wdc06 to wdc07"),
        ({"powervs": {"network": {"dhcp": {"dnsServer": "1.1.1.1"}}}}, "dhcp.dnsServer: changes from 9.9.9.9"),
        ({"powervs": {"transitGateway": {"name": "fleet"}}}, "changes from owned to borrowed"),
        ({"powervs": {"controllerApiKey": {"secret": "key"}}}, "controllerApiKey: changes from none to set"),
        ({"machineDefaults": {"image": {"object": "new.ova"}}}, "needs a roll"),
    ],
)
def test_powervs_edits_that_would_lose_something_are_refused(edit, words):
    with pytest.raises(SpecError) as caught:
        review(edit, powervs_spec())
    assert words in str(caught.value)


def test_a_refusal_does_not_show_the_users_commands():
    with pytest.raises(SpecError) as caught:
        review({"controlPlane": {"preKubeadm": ["login hunter2"]}})
    assert "controlPlane.preKubeadm" in str(caught.value)
    assert "hunter2" not in str(caught.value)


def test_what_only_machines_use_may_change_until_there_are_any():
    bare = spec(control_planes=0)
    assert review(spec(kubernetes={"cni": "flannel", "podCidr": "172.20.0.0/16"}), bare).added == ["control-plane-0"]


NARROW, OPEN = ({"api": {"allowedCidrs": [cidr]}} for cidr in ("203.0.113.0/24", "0.0.0.0/0"))


@pytest.mark.parametrize("cluster", [spec, powervs_spec])
def test_a_public_api_is_opened_only_by_saying_so(cluster):
    for removal in ({"api": None}, {"api": {"allowedCidrs": None}}):
        with pytest.raises(SpecError, match=r"api.allowedCidrs: is gone, .* write \[0.0.0.0/0\]"):
            review(removal, cluster(**NARROW))
    assert review(OPEN, cluster(**NARROW)).rolled == {}
    assert review({"api": None}, cluster(**OPEN)).rolled == {}
    assert review({"api": {"allowedCidrs": None}}, merged(cluster(**NARROW), {"api": {"internal": True}})).rolled == {}


def test_validate_refuses_the_removal_and_compares_with_an_older_file_whose_list_is_empty(stack, capsys):
    narrow, bare, empty = stack(spec(**NARROW), "narrow"), stack(spec(), "bare"), stack(spec(), "empty")
    empty.write_text(f"{empty.read_text()}    api:\n      allowedCidrs:\n      # - 203.0.113.0/24\n")
    assert validate_file(bare, narrow, as_json=False) == 2
    assert "".join(capsys.readouterr()).count("api.allowedCidrs: is gone") == 1
    assert validate_file(empty, None, as_json=False) == 2
    assert "api.allowedCidrs: is empty" in capsys.readouterr().err
    assert validate_file(narrow, empty, as_json=False) == 0
    assert "It SHUTS OUT everyone outside 203.0.113.0/24." in capsys.readouterr().out


def test_validate_says_what_each_edited_key_does(stack, capsys):
    before = merged(RUNNING, {"kubernetes": {"waitForReady": True}})
    edit = {"aws": {"tags": {"team": "web"}}, "pools": {"general": {"kubelet": {"maxPods": 50}}}}
    assert validate_file(stack(merged(before, edit), "new"), stack(before, "old"), as_json=False) == 0
    lines = capsys.readouterr().out.splitlines()
    assert "aws.tags.team  (Changes in place)" in lines
    assert "pools.general.kubelet.maxPods  (Rolls the machines that use it)" in lines


def test_an_edit_of_the_defaults_is_said_once(stack, capsys):
    before = merged(RUNNING, {"kubernetes": {"waitForReady": True}})
    after = merged(before, {"machineDefaults": {"kubelet": {"maxPods": 50}}})
    assert validate_file(stack(after, "new"), stack(before, "old"), as_json=False) == 0
    rolled, key = (line for line in capsys.readouterr().out.splitlines() if "kubelet" in line)
    assert rolled.endswith('general-0, general-1, because their kubelet changes from {} to {"maxPods": 50}.')
    assert key == "machineDefaults.kubelet.maxPods  (Rolls the machines that use it)"
