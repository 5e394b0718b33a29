"""Each row of the power-off rule, and a BMC login that is wrong or changes."""

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.project import conditions_in, wait_until
from tests.support.site import DEPLOYED, ERASED, set_password
from tests.support.specs import host_edit


def test_without_machines_nothing_is_wrong_and_only_spares_that_we_may_take_are_powered_off(site, project):
    kept, lost, unreachable, in_use = 1, 2, 3, 4
    taken = {rack.name_of(number): {"wipeIfRunning": True} for number in (kept, lost)}
    spec = site.spec([], spares=[kept, lost, in_use], metal={"hosts": taken})
    spec["metal"]["hosts"]["host-03"] = {"bootMac": rack.mac_of(unreachable)}
    assert "warning" not in project.configure(spec).preview_and_up()
    outputs = project.outputs()
    assert "kubeconfig" not in outputs
    assert conditions_in(outputs) == {
        "InfrastructureReady": ("True", "Provisioned"),
        "ControlPlaneReady": ("False", "WaitingForControlPlane"),
    }
    assert len(site.inventory()["node"]) == 3
    for number in (kept, lost, in_use):
        site.move(number, "power on")
    site.ask("PUT", f"nodes/{site.node(lost)['uuid']}/maintenance", {"reason": "to delete it"})
    site.ask("DELETE", f"nodes/{site.node(lost)['uuid']}")

    start = len(site.calls())
    text = project.destroy()
    assert [site.events(number) for number in (kept, lost)] == [["boot disk", "power off"]] * 2
    assert (site.count("CreateNode", start), site.inventory()) == (1, {"host-on": ["host-04"]})
    assert "warning: host-04 is left running, as this cluster did not power it on" in text
    assert "warning: host-03 may still be on: Ironic has no node for it" in text
    assert "warning: host-01" not in text
    assert "warning: host-02" not in text


@pytest.mark.parametrize(
    ("fault", "words"), [("rotate-password", "401"), pytest.param("down", "connect", marks=pytest.mark.slow)]
)
def test_a_power_off_that_fails_is_tried_three_times_and_the_host_deleted_with_a_warning(site, project, fault, words):
    project.configure(site.spec()).up()
    site.fault("Bmc/host-01", fault)
    start = len(site.calls())
    text = project.destroy()
    assert (site.count("Undeploy", start), site.count("SetPower", start)) == (3, 3)
    assert "warning: host-01 may still be on, as 3 attempts to power it off failed" in text
    assert "warning: host-01 may still hold the cluster's keys" in text
    assert words in text
    assert site.inventory() == {"host-on": ["host-01"], "written-disk": ["host-01"]}


def test_transient_errors_are_not_counted_and_at_the_deadline_the_record_is_kept(site, project):
    taken = host_edit(1, wipeIfRunning=True)
    project.configure(site.spec([], spares=[1], metal=taken, teardown={"timeout": "5s"})).up()
    site.move(1, "power on")
    site.fault("Ironic", "down")
    text = project.destroy(fails=True)
    assert "which does not answer. host-01 stays in state" in text
    assert project.urn("MetalHost", "cluster-host-01")

    site.fault("Ironic", "off")
    project.configure(site.spec([], spares=[1], metal=taken)).up()
    for mode in ("refuse", "throttle", "fail-before"):
        site.fault("SetPower", mode, times=2)
    assert "warning" not in project.destroy()
    assert (len(site.met("throttle")), len(site.met("fail-before")), site.inventory()) == (2, 2, {})


@pytest.mark.slow
def test_destroy_waits_for_an_ironic_that_comes_back(site, project):
    project.configure(site.spec()).up()
    site.fault("Ironic", "down")
    running = project.begin("destroy")
    wait_until(lambda: running.ended or "which does not answer" in running.text)
    site.fault("Ironic", "off")
    assert running.finish().status == 0, running.text
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@pytest.mark.slow
def test_a_running_host_that_ironic_has_lost_is_registered_again_and_powered_off_but_not_wiped(site, project):
    project.configure(site.spec()).up()
    site.fault("Ironic", "lose-database")
    assert "warning: host-01 was not wiped" in project.destroy()
    assert (site.events(1), site.inventory()) == ([*DEPLOYED, "power off"], {"written-disk": ["host-01"]})


def test_a_password_that_is_wrong_from_the_start_is_named_and_destroy_succeeds(site, project):
    set_password(project, "not-the-password")
    text = project.configure(site.spec()).up(fails=True)
    assert "The BMC of host-01 refused the login" in text
    assert site.count("Manage") == 1
    project.destroy()
    assert (set(site.events(1)), site.inventory()) == ({"login refused"}, {})
    assert "not-the-password" not in project.stored_text()


@pytest.mark.slow
def test_a_changed_password_reaches_ironic_by_up_and_then_destroy_wipes(site, project):
    project.configure(site.spec()).up()
    site.fault("Bmc", "rotate-password")
    set_password(project, "a-typo")
    assert "refused the login" in project.up(fails=True)
    set_password(project, rack.ROTATED_BMC_PASSWORD)
    assert "warning" not in project.preview_and_up()
    assert "warning" not in project.destroy()
    assert [event for event in site.events(1) if event != "login refused"] == DEPLOYED + ERASED
    assert site.inventory() == {}
    assert rack.ROTATED_BMC_PASSWORD not in project.stored_text()


@pytest.mark.slow
def test_a_new_bmc_address_is_taken_only_if_it_is_the_same_host(site, project):
    project.configure(site.spec()).up()
    mistaken = host_edit(1, bmc={"address": rack.bmc_of(site.metal_url, 2)})
    assert "and not host-01's" in project.configure(site.spec(metal=mistaken)).up(fails=True)
    moved = host_edit(1, bmc={"address": rack.bmc_of(site.metal_url.replace("127.0.0.1", "localhost"), 1)})
    project.configure(site.spec(metal=moved)).preview_and_up()
    assert "localhost" in site.node(1)["driver_info"]["redfish_address"]
    assert (site.node(1)["provision_state"], site.events(1), site.events(2)) == ("active", DEPLOYED, [])
    project.expect_no_changes()
