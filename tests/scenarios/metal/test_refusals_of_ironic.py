"""Ironic refuses a run, or says nothing. The run names the cause, and the next one finishes."""

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import HalfMade
from clusterwright_provider.metal import outages
from tests.support.metal_plugin import Plugin, logged_in_site
from tests.support.site import DEPLOYED, with_image
from tests.support.specs import host_edit

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def logged_in(request):
    with logged_in_site(request) as site:
        yield site


@pytest.mark.parametrize(
    ("number", "fault", "words"),
    [
        (1, ("Ironic", "expire"), "token or password has expired or was changed. Renew OS_PASSWORD"),
        (2, ("Ironic", "no-capacity"), "lack of free conductor workers.*raise workers_pool_size"),
        (3, ("Deploy", "deny"), "baremetal:node:set_provision_state. Have this login given a role"),
    ],
)
def test_a_fault_in_mid_run_is_named_and_the_next_run_resumes(logged_in, monkeypatch, number, fault, words):
    site, plugin = logged_in, Plugin(logged_in.metal_url)
    plugin.progress.status = lambda _: "erase" in site.events(number) and site.fault(*fault)
    site.ask("GET", "nodes")
    with monkeypatch.context() as patch:
        patch.setattr(outages, "PATIENCE_SECONDS", 5)
        with pytest.raises(Failure, match=words) as caught:
            plugin.up(plugin.inputs(number))
    assert isinstance(caught.value, HalfMade)

    plugin.progress.status = lambda _: None
    site.fault(fault[0], "off")
    plugin.up(plugin.inputs(number), caught.value.outputs)
    assert site.events(number) == DEPLOYED


def test_a_silent_ironic_ends_a_destroy_with_default_settings(site, project):
    project.configure(site.spec([], spares=[1, 2], metal=host_edit(1, wipeIfRunning=True))).up()
    site.fault("Ironic", "silent")
    text = project.destroy(fails=True)
    assert f"Gave up after 1m30s of waiting for Ironic at {site.metal_url}, which does not answer" in text
    site.fault("Ironic", "off")
    project.destroy()
    assert site.inventory() == {}


def test_a_denied_read_is_named_and_stops_only_what_needs_it(site, project):
    project.configure(site.spec([1], [2])).up()
    site.fault("GetInventory", "deny")
    project.expect_no_changes()
    text = project.configure(with_image(site, "node-2.raw")).preview(fails=True)
    assert "metal.hosts.host-02: must be rebuilt, but its disks could not be listed" in text
    assert "baremetal:node:inventory:get" in text

    site.fault("ListNodes", "deny")
    assert "baremetal:node:list" in project.destroy(fails=True)
    site.fault("ListNodes", "off")
    assert site.inventory() == {}, "every host in the state has gone"
    project.destroy()
