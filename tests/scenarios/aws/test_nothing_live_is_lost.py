"""State that is old, edited, partly targeted or lost never costs a live object."""

from dataclasses import dataclass

import pytest

from tests.support.account import counts, objects
from tests.support.specs import spec

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("live")]

CURRENT = spec(workers=2)
HERE = ("--region", "us-west-2")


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
    project.configure(spec(workers=1)).up()
    older_state = project.state()
    project.configure(CURRENT).up()
    return Live(foreign, older_state, project.outputs()["clusterId"])


@pytest.fixture
def account(shared, live):
    return shared[0]


@pytest.fixture
def project(shared, live):
    shared[1].configure(CURRENT)
    return shared[1]


@pytest.fixture
def state_restored(project):
    state = project.state()
    yield
    project.import_state(state)


def test_an_older_state_is_refused(account, project, live, state_restored):
    whole, newest = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    project.import_state(live.older_state)
    text = project.up(fails=True)
    assert "This state is older than the cluster" in text
    assert newest in text
    assert "pulumi stack import" in text
    assert account.inventory() == whole


def test_a_machine_dropped_from_state_is_refused(account, project, state_restored):
    whole, machine = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    urn = project.urn("Instance", "cluster-general-1")
    project.pulumi("state", "delete", urn, "--target-dependents", "--yes")
    text = project.up(fails=True)
    assert "This state is older than the cluster" in text
    assert f"instance {machine} (cluster-general-1)" in text
    assert account.inventory() == whole


def test_keys_dropped_from_state_are_not_made_again(account, project, state_restored):
    project.pulumi("state", "delete", project.urn("Pki", "cluster"), "--target-dependents", "--yes")
    start = len(account.calls())
    assert "lost this cluster's certificate authorities" in project.up(fails=True)
    assert account.writes(start) == []


def test_renaming_a_guard_deletes_nothing(account, project):
    whole = objects(account.inventory())
    for name in ("cluster-before-base", "cluster-before-machines"):
        project.rename_guard_in_state(name)
    assert "2 deleted" in project.up()
    assert objects(account.inventory()) == whole


def test_renaming_a_guard_under_target_deletes_nothing(account, project, state_restored):
    whole = objects(account.inventory())
    urn = project.rename_guard_in_state("cluster-before-base")
    # Without the new guard among the targets, nothing tells the old one that this is no destroy.
    project.up("--target", f"{urn}-old", fails=None)
    project.up("--target", urn, "--target", f"{urn}-old", fails=None)
    assert objects(account.inventory()) == whole


def test_destroying_one_machine_by_target_takes_nothing_else(account, project):
    whole, machine = account.inventory(), project.outputs()["machines"]["general-1"]["id"]
    project.destroy("--target", project.urn("Instance", "cluster-general-1"), "--target-dependents")
    gone = {kind: set(ids) - objects(account.inventory()) for kind, ids in whole.items() if kind != "parameter"}
    assert {kind: len(ids) for kind, ids in gone.items() if ids} == {
        "instance": 1,
        "interface": 1,
        "secret": 1,
        "volume": 1,
    }
    assert gone["instance"] == {machine}
    project.up()
    assert counts(account.inventory()) == counts(whole)


def test_protect_refuses_destroy_before_anything_goes(account, project):
    project.configure(CURRENT | {"protect": True}).up()
    whole, start = account.inventory(), len(account.calls())
    assert "protect" in project.destroy(fails=True)
    assert account.writes(start) == []
    assert account.inventory() == whole
    project.configure(CURRENT).up()


def test_credentials_for_another_account_cannot_make_the_state_let_go(account, project, monkeypatch):
    recorded = project.resources()
    monkeypatch.setitem(project.environment, "AWS_ACCESS_KEY_ID", "444455556666")
    assert "credentials are for account 444455556666, but the cluster is in 123456789012" in project.destroy(fails=True)
    project.pulumi("refresh", "--yes", "--skip-preview", fails=True)
    assert len(project.resources()) == len(recorded)


def test_audit_finds_and_deletes_a_cluster_whose_state_is_lost(account, project, live):
    whole = account.inventory()
    project.pulumi("stack", "rm", "dev", "--force", "--yes", "--preserve-config")

    (found,) = project.json("clusterwright", "audit", "--json", *HERE, "--region", "eu-west-1")["clusters"]
    assert (found["id"], found["name"], found["region"]) == (live.cluster_id, "dev", "us-west-2")
    listed = {item["id"] for item in found["objects"]}
    assert not listed & objects(live.foreign)
    for kind in ("vpc", "subnet", "instance", "nat-gateway", "address", "balancer", "role", "secret", "parameter"):
        assert set(whole[kind]) - set(live.foreign.get(kind, ())) <= listed

    delete = ("clusterwright", "audit", "--id", live.cluster_id, "--delete", *HERE)
    for typed in ("", "yes\n"):
        assert "Nothing was deleted" in project.run(*delete, typed=typed, fails=True)
    assert account.inventory() == whole
    project.run(*delete, typed=f"{live.cluster_id}\n")
    assert account.inventory() == live.foreign
