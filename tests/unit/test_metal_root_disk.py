"""Which disk a first deployment asks for, and which a rebuild may write."""

import pytest

from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.root_disk import first_root, same_root
from clusterwright.spec import SpecError
from clusterwright_provider.metal.hints import hints_from_ironic
from clusterwright_provider.metal.nodes import Node, read_disks

GIB = 1024**3
SSD = {"name": "Bay 1", "size": 480 * GIB, "serial": "A", "rotational": False, "model": "PM883 480"}
HDD = {"name": "Bay 0", "size": 8000 * GIB, "serial": "B", "rotational": True, "model": "Exos"}
STICK = {"name": "USB", "size": 2 * GIB, "serial": "C", "rotational": False, "model": "Stick"}
TWINS = [SSD, SSD | {"name": "Bay 2", "serial": "D"}]
FROM_LINUX = [HDD | {"name": "/dev/sda", "wwn": "0xb"}, SSD | {"name": "/dev/sdb", "wwn": "0xa"}]
SDA, A, B = {"deviceName": "/dev/sda"}, {"serialNumber": "A"}, {"serialNumber": "B"}


@pytest.mark.parametrize(
    ("wanted", "disks", "sent"),
    [
        ({}, [HDD, STICK, SSD], A),
        ({}, TWINS[::-1], A),
        ({"model": "pm883"}, [HDD, SSD], {"model": "pm883"} | A),
        ({"minSizeGigabytes": 500}, [SSD, HDD], {"minSizeGigabytes": 500} | B),
        (SDA, FROM_LINUX, B),
        (SDA, [HDD, SSD], SDA),
        (SDA, [SSD], SDA | A),
        ({"wwn": "0x1"}, [HDD, SSD], {"wwn": "0x1"}),
        ({}, [SSD, HDD | {"serial": "A"}], {}),
        ({}, [], {}),
    ],
)
def test_a_first_deployment_asks_for_its_disk_by_serial_number_where_it_can(wanted, disks, sent):
    assert first_root(wanted, disks) == sent


@pytest.mark.parametrize(
    ("written", "wanted", "disks", "sent"),
    [
        (A, {}, [], A),
        (B, SDA, FROM_LINUX[::-1], B),
        (A, SDA | A, TWINS, A),
        ({"wwn": "0xa"}, A, [HDD, SSD], A | {"wwn": "0xa"}),
        (A, {"rotational": False}, [HDD, SSD], {"rotational": False} | A),
        # Hosts that release 0.1.0 deployed have only the user's own hints.
        ({}, {}, FROM_LINUX[1:], A),
        (None, SDA, FROM_LINUX[1:], A),
        ({"rotational": True}, {"rotational": True}, [HDD, SSD], {"rotational": True} | B),
        (SDA, SDA | A, TWINS, A),
    ],
)
def test_a_rebuild_writes_the_same_disk(written, wanted, disks, sent):
    assert same_root("h", written, wanted, disks, may_be_new=False) == sent


@pytest.mark.parametrize(
    ("written", "wanted", "disks", "words"),
    [
        ({}, {}, [HDD, SSD], "it has 2 disks"),
        (None, {}, [], "disks that Ironic does not list"),
        ({}, {}, [HDD], "disks that Ironic does not list"),
        ({}, {}, [{"name": "/dev/sda", "size": 480 * GIB}], "disks that Ironic does not list"),
        (SDA, SDA, FROM_LINUX, "it has 2 disks"),
        ({"model": "PM883"}, {"model": "PM883"}, TWINS, "it has 2 disks"),
        ({"rotational": False}, {}, [SSD, {"name": "Bay 9", "serial": "E"}], "it has 2 disks"),
        (SDA, {"rotational": False}, [HDD, SSD], "it has 2 disks"),
        (hints_from_ironic({"size": "<= 500"}), {}, [HDD, SSD], "it has 2 disks"),
        (A, B, [], "does not fit the disk that holds the system of h (serialNumber A)"),
        ({"wwn": "0xa"}, B, FROM_LINUX, "does not fit"),
        (A, {"rotational": True}, [HDD, SSD], "does not fit"),
        ({"rotational": False}, B, [HDD, SSD], "does not fit"),
    ],
)
def test_a_rebuild_that_could_write_another_disk_is_refused(written, wanted, disks, words):
    with pytest.raises(SpecError, match=r"metal\.hosts\.h\.rootDevice") as caught:
        same_root("h", written, wanted, disks, may_be_new=False)
    assert words in str(caught.value)


def test_replace_moves_the_system_only_to_a_disk_that_is_named():
    assert same_root("h", A, B, [HDD, SSD], may_be_new=True) == B
    assert same_root("h", A, {}, [HDD, SSD], may_be_new=True) == A


def test_serial_numbers_behind_a_raid_controller_are_not_used():
    class Ironic:
        def find(self, path):
            storage = {"storage_controllers": [{"raid_types": ["RAID1"]}]}
            return {"inventory": {"disks": TWINS, "storage_controllers": [storage]}}

    assert first_root({}, read_disks(Ironic(), "node")) == {}


def test_what_release_0_1_0_left_gives_a_history():
    state = {"onDisk": {"role": "founder"}, "deployment": {"rootDevice": A}, "ready": True}
    assert DiskHistory.of_state(state) == DiskHistory(held_keys=True, root_device=A)
    assert DiskHistory.of_state(state | {"ready": False}).root_device is None
    info = {"image_source": "u", "root_device": {"serial": "s== B"}, "clusterwright": {"role": "control-plane"}}
    node = Node({"instance_info": info, "extra": {}, "provision_state": "deploy failed"})
    assert DiskHistory().updated(node.history) == DiskHistory(held_keys=True, root_device=B)
