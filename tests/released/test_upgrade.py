"""Runs the current code on each released cluster, through the real Pulumi engine."""

import json

import pytest

from tests.released.harm import harm_in_preview, harmful_writes, lasting_facts, lost
from tests.support.policies import denied

ON_BOTH_ENGINES = pytest.mark.parametrize(
    "engine", ["pinned", pytest.param("current", marks=[pytest.mark.upstream, pytest.mark.slow])]
)


@ON_BOTH_ENGINES
def test_an_upgrade_leaves_the_cluster_as_it_is(capture, account, project, engine):
    before, restored = lasting_facts(capture.cloud, account, project), len(account.calls())
    assert len(before["running"]) == len(before["outputs"]["machines"]) > 1

    assert_commands_read_it(project, before["outputs"])
    assert harm_in_preview(project) == []
    assert account.writes(restored) == []
    project.up()
    assert harmful_writes(capture.cloud, account, restored) == []
    assert lost(before, lasting_facts(capture.cloud, account, project)) == []

    upgraded = len(account.calls())
    project.up("--expect-no-changes")
    assert account.writes(upgraded) == []

    project.destroy()
    assert account.inventory() == {}
    assert denied(account) == []


def assert_commands_read_it(project, outputs):
    status = json.loads(project.run("clusterwright", "status", "--json", fails=None))
    machines = {machine["name"]: (machine["id"], machine["cloud"]) for machine in status["machines"]}
    assert machines == {name: (machine["id"], "running") for name, machine in outputs["machines"].items()}
    assert "kubernetes.podSecurity: privileged" in status["notes"][-1]
    kubeconfig = project.json("clusterwright", "kubeconfig", "--json")
    assert kubeconfig["clusters"][0]["cluster"]["server"] == outputs["endpoint"]


@pytest.mark.slow
def test_destroy_needs_no_up_first(account, project):
    """Destroy does not run the program, so the current plugin receives the state exactly as the release wrote it."""
    assert account.inventory()
    project.destroy()
    assert account.inventory() == {}
    assert project.resources() == []


@pytest.mark.slow
def test_a_refresh_finds_the_cloud_as_the_release_recorded_it(capture, account, project):
    before = lasting_facts(capture.cloud, account, project)
    project.refresh()
    assert lost(before, lasting_facts(capture.cloud, account, project)) == []
    assert harm_in_preview(project) == []
