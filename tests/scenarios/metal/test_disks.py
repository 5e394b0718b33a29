"""When a disk is wiped or written, and when it is not."""

import json

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.boot import HOSTILE
from tests.support.payloads import action_of
from tests.support.site import DEPLOYED, ERASED, REBUILT, REMOVED, with_image
from tests.support.specs import host_edit

WRITTEN = ["boot ramdisk", "write", "power off", "boot disk"]


@pytest.mark.slow
def test_nothing_is_erased_if_cleaning_is_none(site, project):
    none = {"cleaning": "none"}
    project.configure(with_image(site, "node.raw", metal=none)).up()
    node = site.node(2)["uuid"]
    text = project.configure(with_image(site, "node-2.raw", metal=none)).preview_and_up()
    assert "wipes" not in text
    assert "replace" not in text
    assert site.events(2) == [*WRITTEN, "power off", *WRITTEN]
    assert (site.host(2)["disk"]["image"].endswith("node-2.raw"), site.node(2)["uuid"]) == (True, node)

    text = project.configure(site.spec([1], spares=[2])).preview()
    assert "host-02: `up` wipes every disk (disk-0, disk-1)." in text
    assert "host-01: `up`" not in text
    dropped = project.configure(site.spec([1], metal=none)).up()
    assert "host-02 was not wiped" in dropped
    assert "host-01 was not wiped" in project.destroy()
    assert not any("erase" in event for host in site.hosts().values() for event in host["events"])
    assert site.holdings(2) == ["node-2.raw", "an earlier user's data"]


@pytest.mark.slow
def test_after_a_failed_wipe_the_host_stays_off_and_unused_until_a_wipe_succeeds(site, project):
    project.configure(site.spec([1], [2])).up()
    site.fault("EraseDisks", "end-in-error", times=2)
    text = project.configure(site.spec([1], spares=[2])).up(fails=True)
    assert "The wipe of host-02 failed" in text
    assert "Input/output error" in text
    assert "not used until one succeeds" in project.configure(site.spec([1], [2], metal={"cleaning": "none"})).up(
        fails=True
    )
    assert "The wipe of host-02 failed" in project.configure(site.spec([1], [2])).up(fails=True)
    failed = ["boot ramdisk", "erase failed", "power off"]
    assert site.events(2) == [*DEPLOYED, "power off", *failed, *failed]

    project.up()
    assert site.events(2) == [*DEPLOYED, "power off", *failed, *failed, *DEPLOYED]


@pytest.mark.slow
def test_a_workers_wipe_that_keeps_failing_does_not_hold_up_its_removal(site, project):
    project.configure(site.spec([1], [2])).up()
    site.fault("EraseDisks", "end-in-error", times=3)
    text = project.configure(site.spec([1])).up()
    assert "host-02 may still hold the cluster's keys, as 3 attempts to wipe it failed" in text
    assert (site.events(2).count("erase failed"), site.host(2)["power"]) == (3, "off")
    project.destroy()
    assert (site.events(1), site.inventory()) == (DEPLOYED + ERASED, {"written-disk": ["host-02"]})


@pytest.mark.slow
def test_a_failed_write_or_a_missing_image_is_named_and_the_next_up_initialises_the_cluster(site, project):
    missing = {"image": rack.image_of(site.metal_url, "missing.raw")}
    assert "missing.raw" in project.configure(site.spec(machineDefaults=missing)).up(fails=True)
    site.fault("WriteImage", "end-in-error")
    text = project.configure(site.spec()).up(fails=True)
    assert "Deploying host-01 failed" in text
    assert "Input/output error" in text
    project.preview_and_up()
    assert (site.host(1)["power"], action_of(site.host(1)["disk"]["userData"])) == ("on", "init")
    project.expect_no_changes()


@pytest.mark.slow
def test_workers_are_rebuilt_one_at_a_time_and_a_failure_stops_the_rest(site, project):
    project.configure(with_image(site, "node.raw", [2, 3])).up()
    site.fault("WriteImage", "end-in-error", times=2)
    for failures in (1, 2):
        project.configure(with_image(site, "node-2.raw", [2, 3])).up(fails=True)
        assert (site.events(2).count("write failed"), site.events(3)) == (failures, DEPLOYED)
    assert "`up` wipes every disk of host-02" in project.configure(with_image(site, "node.raw", [3])).preview()
    project.configure(with_image(site, "node-2.raw", [2, 3]))
    project.preview_and_up()
    assert [site.host(n)["disk"]["image"].rpartition("/")[2] for n in (1, 2, 3)] == ["node.raw", *["node-2.raw"] * 2]
    assert site.events(3) == DEPLOYED + REBUILT
    assert [site.holdings(n)[1] for n in (2, 3)] == ["data written in boot 1"] * 2


@pytest.mark.slow
def test_spares_become_machines_and_machines_leave_with_the_rest_untouched(site, project):
    project.configure(site.spec([], spares=[1, 2])).up()
    text = project.configure(site.spec([1], [2])).preview_and_up()
    assert ("replace" in text, "kubeconfig" in project.outputs()) == (False, True)
    assert [action_of(site.host(n)["disk"]["userData"]) for n in (1, 2)] == ["init", "join"]

    too_late = project.configure(site.spec([1], metal={"cleaning": "none"})).preview(fails=True)
    assert "comes too late for host-02" in too_late
    assert "`up` wipes every disk of host-02 (disk-0, disk-1)" in project.configure(site.spec([1])).preview_and_up()
    assert (site.events(1), site.events(2), len(site.inventory()["node"])) == (DEPLOYED, DEPLOYED + REMOVED, 1)


@pytest.mark.slow
def test_a_mistyped_mac_wipes_nothing_and_can_be_corrected(site, project):
    typo = site.spec(metal=host_edit(1, bootMac="52:54:00:c1:00:99"))
    assert "and not host-01's 52:54:00:c1:00:99" in project.configure(typo).up(fails=True)
    assert site.events(1) == []
    project.configure(site.spec()).preview_and_up()
    assert (site.events(1), site.inventory()["port"]) == (DEPLOYED, [rack.mac_of(1)])


@pytest.mark.slow
def test_a_host_works_alone_in_someones_own_program_and_gets_its_user_data_unchanged(site, project):
    host = {"bootMac": rack.mac_of(1), "bmc": {"address": rack.bmc_of(site.metal_url, 1), "username": rack.BMC_USER}}
    given = {"host": host, "image": rack.image_of(site.metal_url), "userData": f"#cloud-config\n{HOSTILE}\r\n"}
    (project.folder / "given.json").write_text(json.dumps(given))
    project.use_program("tests/programs/metal_host.py").preview_and_up()
    assert site.host(1)["disk"]["userData"] == given["userData"]
    assert site.host(1)["disk"]["networkData"]["networks"][0]["type"] == "ipv4_dhcp"
    project.expect_no_changes()
    project.destroy()
    assert site.inventory() == {}


@pytest.mark.slow
def test_a_run_that_goes_on_past_a_failed_founder_has_initialised_nothing(site, project):
    site.fault("WriteImage", "end-in-error")
    assert "Exception" not in project.configure(site.spec()).up("--continue-on-error", fails=True)
    project.up()
    assert action_of(site.host(1)["disk"]["userData"]) == "init"
