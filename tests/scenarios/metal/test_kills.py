"""`kill -9` and lost replies at each stage of provisioning and removing a host."""

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.payloads import action_of
from tests.support.project import wait_until
from tests.support.site import DEPLOYED, ERASED

slow = pytest.mark.slow
GOING_UP = ["CreateNode", "CreatePort", "Manage", "Inspect", "Provide", "EraseDisks", "Deploy", "WriteImage"]
GOING_DOWN = ["Undeploy", "EraseDisks", "Clean", "EraseDisksFully", "SetPower", "SetMaintenance", "DeleteNode"]
FULL_ERASE = ("Clean", "EraseDisksFully")
IN_THE_RAMDISK = {"EraseDisks": "erase", "EraseDisksFully": "full erase", "WriteImage": "write"}


def kill_during(site, project, operation, *command):
    """The operation has taken effect, and its end is held until the run is dead."""

    def reached():
        if operation in IN_THE_RAMDISK:
            return sum(host["events"].count(IN_THE_RAMDISK[operation]) for host in site.hosts().values())
        return site.met("hold").count(operation)

    earlier = reached()
    site.fault(operation, "hold")
    running = project.start("pulumi", *command, "--yes", "--skip-preview", "--non-interactive")
    wait_until(lambda: running.ended or reached() > earlier)
    assert not running.ended, running.text
    project.kill(running)
    site.fault(operation, "off")


@pytest.mark.parametrize("operation", [pytest.param(name, marks=slow) for name in GOING_UP])
def test_up_goes_on_from_wherever_it_was_killed(site, project, operation):
    project.configure(site.spec([1], [2]))
    kill_during(site, project, operation, "up")
    project.preview_and_up()
    assert [site.events(n) for n in (1, 2)] == [DEPLOYED] * 2
    assert [action_of(site.host(n)["disk"]["userData"]) for n in (1, 2)] == ["init", "join"]
    assert site.inventory()["port"] == [rack.mac_of(1), rack.mac_of(2)]
    project.preview("--expect-no-changes")
    project.destroy()
    assert site.inventory() == {}


@pytest.mark.parametrize("operation", [pytest.param(name, marks=slow) for name in GOING_UP])
def test_destroy_removes_what_a_killed_up_left_and_wipes_nothing_unrecorded(site, project, operation):
    site.enrol(9, "manage", name="cw-000000000000-host-01")
    before = site.inventory()
    project.configure(site.spec())
    kill_during(site, project, operation, "up")
    text = project.destroy()
    written = operation in ("Deploy", "WriteImage")
    assert site.inventory() == before | ({"written-disk": ["host-01"]} if written else {})
    assert ("host-01 was not wiped" in text) == written


@pytest.mark.parametrize("operation", [pytest.param(name, marks=slow) for name in GOING_DOWN])
def test_destroy_goes_on_from_wherever_it_was_killed(site, project, operation):
    project.configure(site.spec()).up()
    kill_during(site, project, operation, "destroy")
    project.destroy()
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@pytest.mark.parametrize("operation", [pytest.param(name, marks=slow) for name in GOING_DOWN if name not in FULL_ERASE])
def test_up_puts_back_a_worker_whose_destroy_was_killed(site, project, operation):
    project.configure(site.spec([1], [2])).up()
    target = ("--target", project.urn("MetalHost", "cluster-host-02"), "--target-dependents")
    kill_during(site, project, operation, "destroy", *target)
    project.preview_and_up()
    assert (site.events(1), site.events(2)[-3:]) == (DEPLOYED, ["write", "power off", "boot disk"])
    assert (site.host(2)["disk"] is not None, site.node(2)["maintenance"]) == (True, False)
    project.preview("--expect-no-changes")


@slow
def test_up_refuses_once_a_killed_destroy_has_taken_the_control_plane(site, project):
    project.configure(site.spec()).up()
    kill_during(site, project, "EraseDisks", "destroy")
    assert "every control plane is gone" in project.up(fails=True)
    assert site.events(1).count("write") == 1


@slow
def test_a_killed_first_run_never_leads_to_a_second_founder(site, project):
    project.configure(site.spec([1, 2, 3]))
    site.fault("WriteImage", "hold", times=3)
    running = project.begin("up")
    wait_until(lambda: running.ended or len(site.inventory().get("written-disk", ())) == 3)
    project.kill(running)
    without = site.spec([2, 3, 4], spares=[1])
    assert "chose host-01 to initialise this cluster" in project.configure(without).preview(fails=True)
    site.fault("WriteImage", "off")
    project.configure(site.spec([2, 1, 3])).up()
    assert [action_of(site.host(n)["disk"]["userData"]) for n in (1, 2, 3)] == ["init", "join", "join"]


def test_one_cluster_survives_a_kill_at_every_stage(site, project):
    project.configure(site.spec())
    for operation in ("CreateNode", "EraseDisks", "WriteImage"):
        kill_during(site, project, operation, "up")
    project.up()
    kill_during(site, project, "EraseDisksFully", "destroy")
    project.destroy()
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@slow
def test_every_lost_reply_is_made_good_within_the_run(site, project):
    calls = [name for name in (*GOING_UP, *GOING_DOWN, "UpdateNode") if name not in IN_THE_RAMDISK]
    for operation in calls:
        site.fault(operation, "fail-after")
    project.configure(site.spec()).up()
    assert "warning" not in project.destroy()
    assert sorted(site.met("fail-after")) == sorted(calls)
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {})


@slow
def test_up_goes_on_after_ironic_is_killed_in_a_deployment(site, project):
    site.fault("WriteImage", "hold")
    running = project.configure(site.spec()).begin("up")
    wait_until(lambda: running.ended or "write" in site.events(1))
    site.fault("Ironic", "down")
    wait_until(lambda: running.ended or "which does not answer" in running.text)
    site.fault("Ironic", "off")
    site.fault("WriteImage", "off")
    if running.finish().status:  # if Ironic held the node's lock just then, it fails the deployment
        project.up()
    assert (site.node(1)["provision_state"], site.events(1)[-1]) == ("active", "boot disk")


@slow
def test_control_planes_that_a_killed_run_deployed_count_when_the_edit_is_taken_back(site, project):
    project.configure(site.spec([1], spares=[2, 3])).up()
    site.fault("WriteImage", "hold", times=2)
    running = project.configure(site.spec([1, 2, 3])).begin("up")
    wait_until(lambda: running.ended or len(site.inventory()["written-disk"]) == 3)
    project.kill(running)
    site.fault("WriteImage", "off")
    for reverted in (site.spec([1], spares=[2, 3]), site.spec([1])):
        assert "takes host-02, host-03 out of 3 etcd members" in project.configure(reverted).up(fails=True)
    assert [site.events(n).count("erase") for n in (2, 3)] == [1, 1]
