"""A roll writes the disk that held the system, and no other, whatever has gone wrong before."""

import pytest
import yaml

from clusterwright_sandbox.metal import rack
from tests.released.files import captures
from tests.released.restoring import restore
from tests.scenarios.metal.test_kills import kill_during
from tests.support.project import wait_until
from tests.support.site import DEPLOYED, ERASED, REBUILT, with_image
from tests.support.specs import host_edit, merged

pytestmark = pytest.mark.slow
DATA = "data written in boot 1"


def test_failed_and_killed_rebuilds_and_a_lost_database_keep_the_data(site, project):
    project.configure(with_image(site, "node.raw")).up()
    site.fault("Disks", "swap-names")

    # The run dies when the node describes the new image, and Ironic has not been asked to write it.
    site.fault("Rebuild", "fail-before", times=10**6)
    running = project.configure(with_image(site, "node-2.raw")).begin("up")
    wait_until(lambda: running.ended or site.met("fail-before"))
    project.kill(running)
    site.fault("Rebuild", "off")
    kill_during(site, project, "WriteImage", "up")
    project.up()
    assert (site.holdings(2), site.events(2)) == (["node-2.raw", DATA], DEPLOYED + REBUILT)

    site.fault("WriteImage", "end-in-error", times=2)
    assert "Deploying host-02 failed" in project.configure(with_image(site, "node-3.raw")).up(fails=True)
    for spares in ([2], []):
        assert "Wipes every disk of host-02, on leaving" in project.configure(site.spec([1], spares=spares)).preview()
    assert "wipes" not in project.configure(with_image(site, "node-3.raw")).preview_and_up(fails=True).lower()
    site.fault("Ironic", "lose-database")
    assert "wipes" not in project.preview_and_up().lower()
    assert (site.holdings(2), site.events(2).count("erase")) == (["node-3.raw", DATA], 1)
    project.expect_no_changes()
    project.destroy()
    assert site.inventory() == {}


def test_a_device_name_does_not_identify_the_disk_and_another_disk_takes_a_second_word(site, project):
    def edit(image, replace=None, **root):
        pools = {"general": {"replace": {"host-02": replace}}} if replace else {}
        return project.configure(with_image(site, image, metal=host_edit(2, rootDevice=root), pools=pools))

    assert "Nothing identifies the root disk of host-02" in edit("node.raw", deviceName="/dev/sda").up()
    site.fault("Disks/host-02", "swap-names")
    start = len(site.calls())
    text = edit("node-2.raw", deviceName="/dev/sda").up(fails=True)
    assert "metal.hosts.host-02.rootDevice" in text
    assert "it has 2 disks" in text
    assert site.writes(start) == []
    edit("node.raw", deviceName="/dev/sda").up()
    assert site.events(2) == DEPLOYED

    assert "No disk was written" in edit("node-2.raw", serialNumber="mistyped").up(fails=True)
    edit("node-2.raw", 1, deviceName="/dev/sda", serialNumber="S5A2").up()
    assert site.holdings(2) == ["node-2.raw", DATA]
    assert "does not fit the disk" in edit("node-2.raw", 1, serialNumber="S5B2").preview(fails=True)
    assert "over the disk with serialNumber S5B2" in edit("node-2.raw", 2, serialNumber="S5B2").preview()


def test_a_control_plane_that_becomes_a_worker_keeps_its_data_and_is_erased_when_it_leaves(site, project):
    secure = host_edit(3, bootMode="uefiSecureBoot")
    project.configure(site.spec([1, 2, 3], metal=secure)).up()
    site.fault("Disks", "swap-names")
    text = project.configure(site.spec([1, 2, 4], [3])).preview_and_up()
    assert "host-03 becomes a worker" in text
    assert (site.holdings(3), site.node(3)["secure_boot"]) == (["node.raw", DATA], False)
    assert "CA keys" in site.readable(3)

    site.fault("Ironic", "lose-database")
    project.configure(site.spec([1, 2, 4], pools={"batch": {"hosts": ["host-03"]}}, spares=[3])).up()
    assert (site.holdings(3), site.events(3).count("erase")) == (["node.raw", DATA], 1)

    assert "erases them fully" in project.configure(site.spec([1, 2, 4], spares=[3])).preview_and_up()
    assert (site.events(3)[-len(ERASED) :], site.readable(3), site.node(3)["retired"]) == (ERASED, set(), False)
    project.expect_no_changes()


def test_a_borrowed_node_is_written_where_its_owner_says(site, project):
    site.enrol(2, "manage", "inspect", properties={"root_device": {"serial": "S5B2"}})
    borrowed = host_edit(2, bmc=None)
    project.configure(with_image(site, "node.raw", metal=borrowed)).up()
    site.fault("Disks", "swap-names")
    project.configure(with_image(site, "node-2.raw", metal=borrowed)).up()
    assert site.holdings(2) == [DATA, "node-2.raw"]


@pytest.mark.parametrize("capture", [capture for capture in captures() if capture.cloud == "metal"], ids=str)
def test_a_released_clusters_worker_keeps_its_data_and_its_control_plane_is_erased(capture, site, project, api):
    restore(capture, site, project, api)
    spec = yaml.safe_load(project.stack_file.read_text())["config"]["clusterwright:cluster"]
    rolled = {"pools": {"general": {"machine": {"image": rack.image_of(site.metal_url, "node-2.raw")}}}}
    site.fault("Disks", "swap-names")
    project.configure(merged(spec, rolled)).up()
    assert site.holdings(2) == ["node-2.raw", DATA]
    project.destroy()
    assert (site.events(1), site.readable(1)) == (DEPLOYED + ERASED, set())
