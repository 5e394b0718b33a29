"""A state that is old or edited, and engine options that would delete a running host."""

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.payloads import action_of
from tests.support.site import DEPLOYED

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("metal-live")]


@pytest.fixture(scope="module")
def live(shared):
    site, project = shared
    project.configure(site.spec([1], [2])).up()
    return site, project


@pytest.fixture(autouse=True)
def the_control_plane_is_untouched(live):
    yield
    assert live[0].events(1) == DEPLOYED


def test_a_host_dropped_from_state_is_refused_and_can_be_imported(live):
    site, project = live
    urn = project.urn("MetalHost", "cluster-host-02")
    (resource,) = [r for r in project.resources() if r["urn"] == urn]
    state = project.state()
    state["deployment"]["resources"] = [r for r in state["deployment"]["resources"] if r["urn"] != urn]
    for other in state["deployment"]["resources"]:
        other["dependencies"] = [d for d in other.get("dependencies", ()) if d != urn]
    project.import_state(state)
    assert f"This state is older than the cluster. It lacks host {rack.mac_of(2)}" in project.up(fails=True)
    project.import_resources([resource])
    assert "cannot replace" in project.up("--replace", urn, fails=True)
    assert "wipes" not in project.preview_and_up().lower()
    project.expect_no_changes()
    assert site.events(2) == DEPLOYED


def test_replace_and_a_renamed_guard_delete_nothing(live):
    site, project = live
    project.rename_guard_in_state("cluster-before-hosts")
    assert "controlPlane.replace" in project.up("--replace", project.urn("MetalHost", "cluster-host-01"), fails=True)
    project.up()
    assert (site.events(2), len(site.inventory()["node"])) == (DEPLOYED, 2)
    project.expect_no_changes()


def test_protect_refuses_destroy_before_anything_goes(live):
    site, project = live
    project.configure(site.spec([1], [2], protect=True)).up()
    start = len(site.calls())
    assert "protected" in project.pulumi("destroy", "--yes", fails=True)
    assert site.writes(start) == []
    project.configure(site.spec([1], [2])).up()


def test_a_worker_that_was_undeployed_by_hand_joins_again(live):
    site, project = live
    site.move(2, "deleted")
    assert "host-02: `up` writes" in project.preview_and_up()
    assert (site.host(2)["power"], action_of(site.host(2)["disk"]["userData"])) == ("on", "join")


def test_replace_does_not_take_a_host_that_ironic_has_lost_for_a_new_one(live):
    site, project = live
    before = site.hosts()
    site.fault("Ironic", "lose-database")
    assert "cannot replace" in project.up("--replace", project.urn("MetalHost", "cluster-host-02"), fails=True)
    assert "wipes" not in project.preview_and_up().lower()
    assert (site.hosts(), site.node(2)["provision_state"]) == (before, "active")
