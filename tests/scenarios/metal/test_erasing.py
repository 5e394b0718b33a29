"""A host that has been a control plane is given to nobody until it has been fully erased."""

import pytest

from tests.scenarios.metal.test_kills import kill_during
from tests.support.project import wait_until
from tests.support.site import DEPLOYED, ERASED
from tests.support.specs import host_edit


def test_a_failed_erase_keeps_the_host_off_and_claimed_until_one_succeeds(site, project):
    project.configure(site.spec()).up()
    site.fault("EraseDisksFully", "end-in-error", times=3)
    text = project.destroy(fails=True)
    assert "host-01 has been a control plane, and its disks still hold the cluster's keys" in text
    assert "Input/output error" in text
    node = site.node(1)
    assert (site.host(1)["power"], node["retired"], bool(node["instance_uuid"])) == ("off", True, True)
    assert "CA keys" in site.readable(1)

    assert "warning" not in project.destroy()
    assert (site.readable(1), site.inventory()) == (set(), {})


@pytest.mark.slow
def test_an_erase_may_take_longer_than_the_teardown_timeout(site, project):
    seconds = 40
    project.configure(site.spec(teardown={"timeout": f"{seconds}s"})).up()
    site.fault("EraseDisksFully", "hold", seconds=seconds + 5)
    running = project.begin("destroy")
    assert running.finish().status == 0, running.text
    assert "waiting for the full erase of host-01" in running.text
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@pytest.mark.slow
def test_a_failure_that_an_operator_cleared_is_not_taken_for_an_erase_and_the_host_can_be_given_up(site, project):
    site.enrol(1, "manage", "provide")
    project.configure(site.spec(metal=host_edit(1, bmc=None))).up()
    site.fault("EraseDisksFully", "end-in-error", times=99)
    kill_during(site, project, "Clean", "destroy")
    wait_until(lambda: site.node(1)["provision_state"] == "clean failed" and not site.node(1)["reservation"])
    site.ask("DELETE", f"nodes/{(node := site.node(1)['uuid'])}/maintenance")
    site.move(1, "manage")
    assert f"baremetal node unset --extra clusterwright {node}" in project.destroy(fails=True)

    site.patch(1, extra={})
    assert "host-01 may still be on, and hold the cluster's keys" in project.destroy()
    assert site.node(1)["retired"]


@pytest.mark.slow
def test_a_borrowed_control_plane_with_a_dead_bmc_is_released_as_retired(site, project):
    site.enrol(1, "manage", "provide")
    project.configure(site.spec(metal=host_edit(1, bmc=None))).up()
    site.fault("Bmc/host-01", "down")
    assert "host-01 is left retired" in project.destroy()
    assert (site.node(1)["retired"], site.node(1)["extra"]) == (True, {})
