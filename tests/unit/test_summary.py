"""What the summary tells a reviewer of each kind of edit."""

from dataclasses import replace

import pytest

from clusterwright.changes.summary.text import summaries_in, summary_of
from clusterwright.changes.summary.wording import machine_list
from clusterwright.common.history import CLUSTER_TYPE
from tests.support.account import A, B
from tests.support.planned import Stack, said
from tests.support.pod_roles import ROLE
from tests.support.specs import MACHINE, merged, metal_spec, powervs_spec, spec

ROLL = {"controlPlane": {"revision": 1}}
SAFE, UP, STAYS = ["Nothing is destroyed."], "It is not interrupted.", "It stays up."
TWO = "etcd has two members"


def new(cluster):
    stack = Stack(cluster)
    stack.records, stack.machines = {}, {}
    return said(stack.plan())


def pool(**keys):
    return {"pools": {"general": keys}}


def test_a_new_cluster_on_aws():
    summary = new(spec(3, 200, aws={"zones": [A, B]}, api={"dns": {"name": "k.example.com", "zoneId": "Z0123456789"}}))
    assert summary.pop("API") == ["It will be public, on port 6443, and open to anywhere."]
    *made, addons = summary.pop("Creates")
    assert made == [
        "3 machines in controlPlane (control-plane-0, control-plane-1, control-plane-2): t3.large, Kubernetes 1.34.3, "
        f"in {A} (2), {B} (1).",
        "200 machines in pools.general (general-0 to general-199): t3.large, Kubernetes 1.34.3, "
        f"in {A} (100), {B} (100).",
        "The VPC 10.0.0.0/16.",
        f"The subnets 10.0.0.0/19 and 10.0.224.0/22 in {A}, 10.0.32.0/19 and 10.0.228.0/22 in {B}.",
        f"A NAT gateway and its public address in {A}, {B}.",
        f"The API's load balancer in {A}, {B}.",
        "The DNS record k.example.com in the hosted zone Z0123456789.",
        "A bucket for backups in us-west-2.",
    ]
    assert ("calico" in addons.lower(), summary) == (True, {})


def test_what_is_borrowed_is_not_created():
    owned, borrowed = (
        " ".join(new(powervs_spec(powervs=keys))["Creates"])
        for keys in ({}, {"workspace": {"name": "w"}, "transitGateway": {"name": "g"}})
    )
    for words in ("A workspace in wdc06", "A transit gateway"):
        assert (words in owned, words in borrowed) == (True, False)


def test_new_hosts_are_wiped_first_of_all_unless_cleaning_is_none():
    first, *_ = new(metal_spec([1], [2, 3, 4, 5], [6])).items()
    assert first == ("DESTRUCTIVE", ["Wipes every disk of host-01 to host-05, on entering the cluster."])
    assert "DESTRUCTIVE" not in new(metal_spec(metal={"cleaning": "none"}))


def test_a_host_whose_disks_are_kept_is_not_said_to_be_wiped():
    plan = Stack(metal_spec([1], [2, 3], [4])).plan(pool(hosts=["host-04"]))
    plan = replace(plan, existing=replace(plan.existing, unwiped=["host-02", "host-04"]))
    assert [line for line in said(plan)["DESTRUCTIVE"] if "Wipes" in line] == [
        "Wipes every disk of host-03, on leaving the cluster."
    ]


def test_a_host_that_holds_data_but_no_image_is_said_to_be_wiped_when_it_is_given_up():
    plan = Stack(metal_spec([1], [2], [3])).plan()
    plan = replace(plan, existing=replace(plan.existing, half_used=["host-03"]))
    assert said(plan)["DESTRUCTIVE"] == ["Wipes every disk of host-03, on leaving the cluster."]


@pytest.mark.parametrize("cluster", [spec(3, 2), powervs_spec(1, 1), metal_spec([1], [2])])
def test_no_edit_has_no_summary(cluster):
    assert summary_of(Stack(cluster).plan()) == []


def test_a_new_zone_names_only_its_own_objects_and_its_removal_is_destructive():
    stack = Stack(spec(1, 0))
    added = said(stack.up({"aws": {"zones": [A, B]}}))
    assert (added[""], added["API"], len(added["Creates"])) == (SAFE, [UP], 3)
    assert all(B in line and A not in line for line in added["Creates"])
    removed = said(stack.plan({"aws": {"zones": [A]}}))
    assert [line.lower() for line in removed["DESTRUCTIVE"]] == [f"deletes {line.lower()}" for line in added["Creates"]]
    assert f"Its balancer leaves {B}" in removed["API"][0]


def test_pod_roles_come_and_go():
    stack = Stack(spec(aws={"podRoles": {"uploads": ROLE}}))
    summary = said(stack.plan({"aws": {"podRoles": {"uploads": None, "mail": ROLE}}}))
    assert (summary["DESTRUCTIVE"], summary["Creates"]) == (["Deletes the pod role uploads."], ["The pod role mail."])


@pytest.mark.parametrize(
    ("edit", "loss"),
    [
        (pool(count=0), "Takes pools.general from 5 machines to zero: drains and removes general-0 to general-4."),
        (pool(count=4), "Takes pools.general from 5 machines to 4: drains and removes general-4."),
        ({"pools": None}, "Removes pools.general, which has 5 machines: drains and removes general-0 to general-4."),
        (pool(replace={"general-1": 1}), "Gives up any local volume on general-1."),
        (pool(revision=1, rollout={"localVolumes": "ignore"}), "Gives up any local volume on general-0 to general-4."),
        ({"backup": False}, "Stops backups. The snapshots and their bucket stay."),
        ({"backup": {"keep": "7d"}}, "Deletes the snapshots that are over 7d older than the newest. They were kept"),
        ({"backup": {"keep": "90d"}}, None),
        (pool(revision=1), None),
        (pool(rollout={"localVolumes": "ignore"}), None),
    ],
)
def test_what_is_destructive_comes_first(edit, loss):
    (title, (line,)), *_ = said(Stack(spec(1, 5)).plan(edit)).items()
    assert (title, line.startswith(loss or SAFE[0])) == ("DESTRUCTIVE" if loss else "", True)


def test_a_bucket_that_stayed_is_not_created_again():
    stack = Stack(spec())
    stack.up({"backup": False})
    assert "bucket" not in str(said(stack.plan({"backup": True})))


NARROW = {"api": {"allowedCidrs": ["10.1.0.0/16", "203.0.113.0/24"]}}
NAMED = {"api": {"dns": {"name": "k.example.com", "zoneId": "Z0123456789"}}}
OWN_BALANCER = {"api": {"vip": None, "host": "k.example.com"}}


@pytest.mark.parametrize(
    ("cluster", "edit", "outlook"),
    [
        (spec(1, 1), pool(revision=1), [UP]),
        (spec(1), {"kubernetes": {"encryption": {"revision": 2}}}, [UP]),
        (spec(3), ROLL, [STAYS]),
        (spec(1), ROLL, [STAYS, TWO]),
        (spec(3, controlPlane={"rollout": {"surge": 0}}), ROLL, [STAYS, TWO]),
        (spec(5, controlPlane={"rollout": {"surge": 0}}), ROLL, [STAYS]),
        (spec(1), {"controlPlane": {"count": 3}}, [TWO]),
        (spec(1), {"controlPlane": {"count": 3}, "kubernetes": {"waitForReady": False}}, [TWO]),
        (spec(3), {"controlPlane": {"count": 5}}, [UP]),
        (metal_spec([1, 2, 3]), ROLL, ["It PAUSES", TWO]),
        (metal_spec([1], spares=[2]), {"controlPlane": {"hosts": ["host-02"]}}, ["It PAUSES", TWO]),
        (
            metal_spec([1], spares=[2], **OWN_BALANCER),
            {"controlPlane": {"hosts": ["host-02"]}},
            ["Some calls FAIL", "Add host-02 to your balancer", TWO],
        ),
        (spec(3), {"backup": {"restore": {"snapshot": "latest"}}}, ["It is DOWN"]),
        (spec(5), {"controlPlane": {"count": 3}, "kubernetes": {"waitForReady": False}}, ["Some calls FAIL"]),
        (spec(), NARROW, ["It SHUTS OUT everyone outside 10.1.0.0/16, 203.0.113.0/24. `up` stops if"]),
        (spec(**NARROW), {"api": {"allowedCidrs": ["10.1.0.0/17"]}}, ["It SHUTS OUT part of 10.1.0.0/16, 203.0.113"]),
        (spec(**NARROW), {"api": {"allowedCidrs": ["10.1.0.0/17", "10.1.128.0/17", "203.0.0.0/16"]}}, [UP]),
        (spec(), {"api": {"allowedCidrs": ["0.0.0.0/0"]}}, [UP]),
        (spec(api={"internal": True}), NARROW, ["It SHUTS OUT whatever of the VPC"]),
        (spec(), {"aws": {"network": {"nat": "none"}}}, ["Nodes LOSE it"]),
        (spec(3, **NAMED), {"api": {"dns": {"zoneId": None}}}, ["k.example.com leads nowhere"]),
        (spec(3, **NAMED), {"api": {"dns": {"zoneId": "Z9876543210"}}}, [UP]),
        (spec(3, **NAMED), {"api": {"dns": {"name": "n.example.com"}}}, [STAYS, "Kubeconfigs that use k.example.com"]),
        (
            spec(3, **NAMED),
            {"api": {"dns": {"name": "n.example.com"}, "extraNames": ["k.example.com"]}},
            [STAYS, "k.example.com leads nowhere"],
        ),
    ],
)
def test_the_api(cluster, edit, outlook):
    lines = said(Stack(cluster).plan(edit))["API"]
    assert [line[: len(start)] for line, start in zip(lines, outlook, strict=True)] == outlook


def test_an_upgrade_of_many_machines_in_many_pools_is_one_reason():
    pools = {f"p{number}": {"count": 10, "machine": MACHINE} for number in range(20)}
    plan = Stack(spec(3, pools=pools)).plan({"kubernetes": {"version": "1.35.0"}})
    why, how = said(plan)["Rolls"]
    assert why.endswith(" and 110 more, because the Kubernetes version changes from 1.34.3 to 1.35.0.")
    assert (how.endswith("A snapshot is taken first."), len(summary_of(plan))) == (True, 7)


def test_many_reasons_are_counted_and_no_lost_machine_is():
    stack = Stack(spec(1, 200))
    rolls = said(stack.plan(pool(replace={f"general-{n}": n + 1 for n in range(0, 200, 2)})))
    assert rolls["Rolls"][12] == "And 88 more reasons, for 100 machines in all."
    assert rolls["DESTRUCTIVE"][0].count("general-") == 100


def test_edits_in_place_show_their_values():
    stack = Stack(spec(1, 1, **NARROW))
    edit = {"api": {"allowedCidrs": ["10.0.0.0/8", "203.0.113.0/24"]}, "machineDefaults": {"metadataHopLimit": 2}}
    assert said(stack.plan(edit | {"aws": {"tags": {"team": "web"}}}))["Changes in place"] == [
        "api.allowedCidrs gains 10.0.0.0/8 and loses 10.1.0.0/16.",
        'aws.tags changes from {} to {"team": "web"}.',
        "In controlPlane, pools.general, their machine.metadataHopLimit changes from 1 to 2.",
    ]


def test_a_change_that_stopped_is_said_to_resume():
    stack = Stack(spec(1, 2))
    assert "resumes" not in str(said(stack.up(pool(revision=1), fails_at=1)))
    summary = said(stack.up())
    assert summary[""][0].endswith("did not finish. It waits for general-0, made by that run.")
    assert [line[:17] for line in summary["Rolls"][:2]] == ["general-1, becaus", "The old general-0"]
    assert summary_of(stack.plan()) == []
    stack.up({"kubernetes": {"encryption": {"revision": 2}}}, key_stages=1)
    assert said(stack.plan())[""][0].startswith("It resumes a change")


def test_without_the_last_values_it_promises_nothing_of_them():
    stack = Stack(spec(1, 1))
    stack.records[CLUSTER_TYPE, "c"] = [{"initialised": True}]
    assert summary_of(stack.plan()) == []
    summary = said(stack.plan(merged(pool(count=2), NARROW)))
    assert (len(summary["Creates"]), "API" in summary) == (1, False)
    assert [line[:18] for line in summary[""]] == ["Until this release"]


def test_a_users_text_cannot_pose_as_a_line_or_a_colour():
    stack = Stack(spec())
    plan = stack.plan(ROLL)
    forged = replace(plan.changes, rolled={"control-plane-0": ["a\n  Nothing rolls.\r\x1b[2K<{%reset%}>"]})
    lines = summary_of(replace(plan, changes=forged))
    assert r"    * control-plane-0, because a\n  Nothing rolls.\r\x1b[2K<{\x25reset%}>." in lines
    assert summaries_in(["Diagnostics:", *(f"    {line}" for line in lines), "    warning: more"]) == lines


def test_only_unbroken_runs_become_ranges():
    names = [f"a-{number}" for number in (11, 10, 9, 8, 6, 5)] + ["b", "c-12"]
    assert machine_list(names) == "a-5, a-6, a-8 to a-11, b, c-12"


def test_neither_the_order_of_keys_nor_the_states_floats_show():
    def summary(names, most):
        stack = Stack(
            spec(pools={name: {"count": 1, "machine": MACHINE, "kubelet": {"maxPods": 50}} for name in names})
        )
        for name in names:
            stack.stored["groups"][name][f"pools.{name}.kubelet"] = {"maxPods": most}
        return summary_of(
            stack.plan({"pools": {name: {"count": 2, "kubelet": {"maxPods": ord(name)}} for name in names}})
        )

    assert summary("ab", 50) == summary("ba", 50.0)


def test_it_is_told_from_the_diff_around_it():
    heading, *body = summary_of(Stack(spec(1, 1)).plan(pool(count=0)))
    row, deleted = f"    clusterwright:index:Cluster cluster  {heading}", "    - aws:ec2/instance:Instance: (delete)"
    assert summaries_in([row, f"@ previewing update....{heading}", *body, deleted]) == [heading, *body]
