"""State that is old, edited, partly targeted or lost never costs a live object."""

from dataclasses import dataclass

import pytest

from tests.support.account import counts, objects
from tests.support.ibm_account import RSA_KEY
from tests.support.specs import powervs_spec

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("powervs-live")]

KEYED = {"sshKeys": [RSA_KEY]}
CURRENT = powervs_spec(workers=2, machineDefaults=KEYED)


@dataclass
class Live:
    foreign: dict
    older_state: dict
    cluster_id: str


@pytest.fixture(scope="module")
def live(shared):
    account, project = shared
    account.look_alikes()
    foreign = account.inventory()
    project.configure(powervs_spec(workers=1, machineDefaults=KEYED)).up()
    older_state = project.state()
    project.configure(CURRENT).up()
    return Live(foreign, older_state, project.outputs()["clusterId"])


@pytest.fixture
def account(shared, live):
    return shared[0]


@pytest.fixture
def project(shared, live):
    return shared[1].configure(CURRENT)


@pytest.fixture
def state_restored(project):
    state = project.state()
    yield
    project.import_state(state)


def test_an_older_state_is_refused(account, project, live, state_restored):
    whole, newest = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    project.import_state(live.older_state)
    text = project.up(fails=True)
    assert f"This state is older than the cluster. It lacks machine {newest}" in text
    assert "pulumi stack import" in text
    # With its spec reverted too, nothing asks for that machine. It is still kept.
    text = project.configure(powervs_spec(workers=1, machineDefaults=KEYED)).up()
    assert f"An earlier run recorded machine {newest}" in text
    assert account.inventory() == whole


def test_a_machine_dropped_from_state_is_refused(account, project, state_restored):
    whole, machine = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    project.pulumi(
        "state", "delete", project.urn("PowerVsMachine", "cluster-general-1"), "--target-dependents", "--yes"
    )
    assert f"It lacks machine {machine} (general-1)" in project.up(fails=True)
    assert account.inventory() == whole


def test_every_kind_can_be_imported_back_and_nothing_is_replaced(account, project):
    whole, state = account.inventory(), project.state()
    ours = [r for r in state["deployment"]["resources"] if "/" in r.get("id", "") and "PowerVs" in r["type"]]
    assert len({resource["type"] for resource in ours}) == 12
    urns = {resource["urn"] for resource in ours}
    state["deployment"]["resources"] = [r for r in state["deployment"]["resources"] if r["urn"] not in urns]
    for resource in state["deployment"]["resources"]:
        resource["dependencies"] = [urn for urn in resource.get("dependencies", ()) if urn not in urns]
        resource.pop("propertyDependencies", None)
    project.import_state(state)

    project.import_resources(ours)
    project.up()
    assert account.inventory() == whole
    project.expect_no_changes()


def test_a_foreign_object_cannot_be_imported(account, project, live):
    (vpc,) = [key for key in live.foreign["vpc"] if account.in_vpc("GET", f"/vpcs/{key}")["name"] == "dev"]
    theirs = {"type": "clusterwright-provider:index:PowerVsVpc", "urn": "::theirs", "id": f"us-east/{vpc}"}
    assert "No cluster made vpc dev" in project.import_resources([theirs], fails=True)


def test_renaming_a_guard_deletes_nothing(account, project):
    whole = account.inventory()
    for name in ("cluster-before-base", "cluster-before-machines"):
        project.rename_guard_in_state(name)
    assert "2 deleted" in project.up()
    assert account.inventory() == whole


def test_renaming_a_guard_under_target_deletes_nothing(account, project, state_restored):
    whole = account.inventory()
    urn = project.rename_guard_in_state("cluster-before-base")
    # Without the new guard among the targets, nothing tells the old one that this is no destroy.
    project.up("--target", f"{urn}-old", fails=None)
    project.up("--target", urn, "--target", f"{urn}-old", fails=None)
    assert account.inventory() == whole


def test_destroying_one_machine_by_target_takes_nothing_else(account, project):
    whole, machine = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    project.destroy("--target", project.urn("PowerVsMachine", "cluster-general-1"), "--target-dependents")
    gone = {kind: set(ids) - objects(account.inventory()) for kind, ids in whole.items() if kind != "interface"}
    assert {kind: len(ids) for kind, ids in gone.items() if ids} == {"machine": 1, "volume": 1, "tagged": 1}
    assert gone["machine"] == {machine}
    project.up()
    assert counts(account.inventory()) == counts(whole)


def test_protect_refuses_destroy_before_anything_goes(account, project):
    project.configure(CURRENT | {"protect": True}).up()
    start = len(account.calls())
    assert "protect" in project.destroy(fails=True)
    assert account.writes(start) == []
    project.configure(CURRENT).up()


def test_a_key_for_another_account_cannot_make_the_state_let_go(account, project, monkeypatch):
    recorded = project.resources()
    monkeypatch.setitem(project.environment, "IBMCLOUD_API_KEY", "sandbox-another-account")
    assert f"but the cluster is in {account.id}" in project.destroy(fails=True)
    project.pulumi("refresh", "--yes", "--skip-preview", fails=True)
    assert len(project.resources()) == len(recorded)


def test_audit_finds_and_deletes_a_cluster_whose_state_is_lost(account, project, live):
    whole = account.inventory()
    project.pulumi("stack", "rm", "dev", "--force", "--yes", "--preserve-config")

    found = {cluster["id"]: cluster for cluster in project.json("clusterwright", "audit", "--json")["clusters"]}
    assert found.keys() == {live.cluster_id, "0123456789ab"}
    ours = found[live.cluster_id]
    assert (ours["name"], ours["cloud"], ours["region"]) == ("dev", "powervs", "wdc06")
    listed = {item["id"] for item in ours["objects"]}
    assert not listed & objects(live.foreign)
    for kind in whole.keys() - {"interface", "volume", "rule", "member", "tagged", "security-group"}:
        assert set(whole[kind]) - set(live.foreign.get(kind, ())) <= listed

    delete = ("clusterwright", "audit", "--id", live.cluster_id, "--delete")
    assert "Nothing was deleted" in project.run(*delete, typed="yes\n", fails=True)
    assert account.inventory() == whole
    project.run(*delete, typed=f"{live.cluster_id}\n")
    assert account.inventory() == live.foreign
