"""A host that is powered on, and that the cluster did not power on, may be someone's live server."""

import pytest

from tests.scenarios.metal.test_kills import kill_during
from tests.support.site import DEPLOYED
from tests.support.specs import host_edit

RUNNING = ["boot disk"]
REFUSAL = "is powered on, and this cluster did not power it on"


def test_it_is_refused_whether_it_is_new_or_was_a_spare(site, project):
    site.press_power(1)
    text = project.configure(site.spec()).up(fails=True)
    assert REFUSAL in text
    assert "power it off, or set metal.hosts.host-01.wipeIfRunning: true" in text
    assert (site.events(1), site.count("Inspect"), site.inventory()) == (RUNNING, 0, {"host-on": ["host-01"]})

    site.press_power(1, "ForceOff")
    project.configure(site.spec([], spares=[1])).up()
    site.press_power(1)  # Ironic still believes that it is off
    assert REFUSAL in project.configure(site.spec()).up(fails=True)
    project.destroy()
    assert (site.events(1), site.inventory()) == ([*RUNNING, "power off", *RUNNING], {"host-on": ["host-01"]})


@pytest.mark.slow
def test_it_is_taken_with_wipe_if_running_and_is_foreign_again_once_it_has_left(site, project):
    site.press_power(2)
    assert REFUSAL in project.configure(site.spec([], spares=[2])).up(fails=True)
    project.configure(site.spec([1], [2], metal=host_edit(2, wipeIfRunning=True))).up()
    assert site.events(2) == [*RUNNING, "power off", *DEPLOYED]

    project.configure(site.spec([1], spares=[2])).up()
    site.move(2, "power on")
    events = site.events(2)
    project.expect_no_changes()
    assert "with `baremetal node power off" in project.configure(site.spec([1], [2])).preview(fails=True)
    assert "host-02 is left running" in project.destroy()
    assert (site.events(2), site.inventory()) == (events, {"host-on": ["host-02"]})


@pytest.mark.slow
def test_a_killed_run_leaves_it_running_and_no_node_behind(site, project):
    site.press_power(2)
    project.configure(site.spec([], spares=[1])).up()
    project.configure(site.spec([1]))
    kill_during(site, project, "Manage", "up")  # of the second node that asks host-01's BMC for its power
    assert len(site.inventory()["node"]) == 2
    project.configure(site.spec([], spares=[1, 2]))
    kill_during(site, project, "Manage", "up")
    project.destroy()
    assert (site.events(2), site.inventory()) == (RUNNING, {"host-on": ["host-02"]})
