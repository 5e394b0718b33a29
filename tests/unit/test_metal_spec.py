"""The bare-metal spec, what it becomes in Ironic, and the power-off rule."""

import json
from itertools import product
from pathlib import Path

import pytest

from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Record
from clusterwright.clouds.plan import make_plan
from clusterwright.metal import marks as metal_marks
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.bmc_address import BmcAddress
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.hints import hints_for_ironic, hints_from_ironic
from clusterwright_provider.metal.power_off import NextAction, at_power_off
from tests.support.specs import host_edit, merged, metal_spec

RACK = metal_spec([1], [2], [3])
SYSTEM = "/redfish/v1/Systems/1"
MAC, SECOND_MAC = "52:54:00:c1:00:02", "52:54:00:c1:01:02"


def bonding(*macs, **more):
    return {"metal": host_edit(2, bond={"macs": list(macs)}, **more)}


def problems(data, project=Path()):
    with pytest.raises(SpecError) as caught:
        make_plan(parse_spec(data), project)
    return {problem.field: str(problem) for problem in caught.value.problems}


@pytest.mark.parametrize(
    ("address", "driver", "boot", "info"),
    [
        ("10.0.0.1", "ipmi", "ipxe", {"ipmi_address": "10.0.0.1", "ipmi_port": 623}),
        ("libvirt://bmc:6230/", "ipmi", "ipxe", {"ipmi_address": "bmc", "ipmi_port": 6230}),
        ("ipmi://[fd00::1]?privilegelevel=operator", "ipmi", "ipxe", {"ipmi_priv_level": "OPERATOR"}),
        (f"redfish://BMC{SYSTEM}/", "redfish", "ipxe", {"redfish_address": "https://bmc", "redfish_system_id": SYSTEM}),
        ("ilo5-redfish+http://[fd00::1]:8000", "redfish", "ipxe", {"redfish_address": "http://[fd00::1]:8000"}),
        ("redfish-virtualmedia://bmc/redfish/v1", "redfish", "redfish-virtual-media", {"redfish_system_id": None}),
        ("ilo5-virtualmedia+https://bmc", "redfish", "redfish-virtual-media", {}),
        ("redfish-uefihttp://bmc", "redfish", "redfish-https", {}),
        ("idrac-redfish://bmc", "idrac", "ipxe", {"redfish_address": "https://bmc"}),
        ("idrac-virtualmedia://bmc", "idrac", "idrac-redfish-virtual-media", {}),
    ],
)
def test_each_scheme_gives_its_driver_and_is_recognised_again_on_a_node(address, driver, boot, info):
    parsed = BmcAddress.parse(address)
    assert (parsed.driver, parsed.boot_interface) == (driver, boot)
    assert {key: parsed.driver_info().get(key) for key in info} == info
    assert [parsed.is_same_bmc(found) for found in BmcAddress.of_node(parsed.driver_info())] == [True]


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (f"redfish://bmc{SYSTEM}", f"redfish-virtualmedia://BMC:443{SYSTEM}/", True),
        (f"redfish://bmc{SYSTEM}", "redfish://bmc", True),
        (f"redfish://bmc{SYSTEM}", "ipmi://bmc", True),
        (f"redfish://bmc{SYSTEM}", "redfish://bmc/redfish/v1/Systems/2", False),
        ("ipmi://bmc:6230", "ipmi://bmc:6231", False),
    ],
)
def test_one_bmc_is_found_under_any_spelling(first, second, same):
    hosts = {"host-01": {"bmc": {"address": first}}, "host-02": {"bmc": {"address": second}}}
    spec = metal_spec([1], [2], metal={"hosts": hosts})
    if same:
        assert "is also the BMC of metal.hosts.host-01" in problems(spec)["metal.hosts.host-02.bmc.address"]
    else:
        assert parse_spec(spec).pools["general"].count == 1


@pytest.mark.parametrize(
    ("edit", "field", "words"),
    [
        ({"metal": host_edit(3, bootMac="52-54-00-C1-00-01")}, "metal.hosts.host-03.bootMac", "is also that of"),
        ({"metal": host_edit(3, bootMac=525400)}, "metal.hosts.host-03.bootMac", "in quotes"),
        ({"metal": host_edit(2, address="192.0.2.101")}, "metal.hosts.host-02.address", "is also metal.hosts.host-01"),
        ({"metal": host_edit(2, address="192.0.2.10")}, "metal.hosts.host-02.address", "is also api.vip.address"),
        ({"metal": host_edit(2, address="192.0.3.1")}, "metal.hosts.host-02.address", "not a host's address in"),
        ({"metal": host_edit(2, address=None)}, "metal.hosts.host-02.address", "turns DHCP off"),
        ({"metal": host_edit(2, bmc={"address": "ilo4://bmc"})}, "metal.hosts.host-02.bmc.address", "no driver"),
        ({"metal": host_edit(2, rootDevice={"wwn": 0x5000})}, "metal.hosts.host-02.rootDevice.wwn", "in quotes"),
        ({"metal": host_edit(2, bootMode="efi")}, "metal.hosts.host-02.bootMode", "uefi, uefiSecureBoot, legacy"),
        (bonding(MAC), "metal.hosts.host-02.bond.macs", "at least two"),
        (bonding(MAC, MAC.upper()), "metal.hosts.host-02.bond.macs", "twice"),
        (bonding(SECOND_MAC, "52:54:00:c1:02:02"), "metal.hosts.host-02.bond.macs", f"bootMac, {MAC}; add it"),
        (bonding(MAC, "52:54:00:c1:00:03"), "metal.hosts.host-02.bond.macs", "also a MAC of metal.hosts.host-03"),
        (
            merged(bonding(MAC, SECOND_MAC), {"metal": host_edit(3, bond={"macs": ["52:54:00:c1:00:03", SECOND_MAC]})}),
            "metal.hosts.host-03.bond.macs",
            "also a MAC of metal.hosts.host-02",
        ),
        (bonding(MAC, SECOND_MAC, networkData="net.json"), "metal.hosts.host-02.bond", "remove one of the two"),
        ({"metal": {"bmc": {"password": None}}}, "metal.hosts.host-02.bmc.password", "as pools.general uses"),
        ({"metal": {"bmc": {"username": None}}}, "metal.hosts.host-03.bmc.username", "required with a password"),
        ({"metal": {"network": {"gateway": None}}}, "metal.network.gateway", "default route"),
        ({"kubernetes": {"podCidr": "192.0.0.0/16"}}, "kubernetes.podCidr", "overlaps metal.network.cidr"),
        ({"pools": {"batch": {"hosts": ["host-02"]}}}, "pools.batch.hosts", "is also in pools.general"),
        ({"pools": {"general": {"hosts": ["host-01"]}}}, "pools.general.hosts", "is also in controlPlane"),
        ({"pools": {"general": {"hosts": ["host-09"]}}}, "pools.general.hosts", "not in metal.hosts"),
        ({"pools": {"general": {"count": 2}}}, "pools.general.count", "not the number of hosts"),
        ({"controlPlane": {"hosts": ["host-01", "host-03"]}}, "controlPlane.hosts", "odd number"),
        ({"api": {"host": "api.example.com"}}, "api", "either vip"),
        ({"api": None}, "api", "either vip"),
        ({"api": {"allowedCidrs": ["10.0.0.0/8"]}}, "api.allowedCidrs", "no firewall"),
        ({"machineDefaults": None}, "controlPlane.machine.image", "is required"),
        ({"machineDefaults": {"image": {"url": "http://a/n.img"}}}, "machineDefaults.image.format", "does not tell"),
        ({"machineDefaults": {"image": {"checksum": "md5:ab"}}}, "machineDefaults.image.checksum", "sha256sum"),
    ],
)
def test_a_mistake_names_its_field_and_remedy(edit, field, words):
    found = problems(merged(RACK, edit))
    assert words in found.get(field, ""), found


@pytest.mark.parametrize(
    "edit",
    [
        {"metal": {"bmc": {"password": "hunter2"}}},
        {"metal": {"bmc": "admin:hunter2"}},
        {"metal": host_edit(2, bmc={"address": "redfish://admin:hunter2@bmc"})},
        {"metal": {"hosts": [{"bmc": {"password": "hunter2"}}]}},
        {"metal": {"ironic": {"url": "https://admin:hunter2@ironic"}}},
        {"machineDefaults": {"image": {"url": "https://admin:hunter2@images/node.raw"}}},
    ],
)
def test_a_password_in_the_spec_is_refused_and_not_echoed(edit):
    assert "hunter2" not in str(problems(merged(RACK, edit)))


@pytest.mark.parametrize(
    ("text", "words"),
    [("{", "is not JSON"), ("[]", "lists of links"), ('{"links": [{"id": "a"}], "networks": [{}]}', "no mtu for a")],
)
def test_a_network_data_file_is_checked(tmp_path, text, words):
    (tmp_path / "net.json").write_text(text)
    found = problems(merged(RACK, {"metal": host_edit(2, networkData="net.json")}), tmp_path)
    assert words in found["metal.hosts.host-02.networkData"]


def changes(edit):
    old = make_plan(parse_spec(RACK), Path())
    existing = Existing(
        machines=old.layout.machines,
        groups=old.layout.membership,
        initialised=True,
        record=Record(old.settings, rotation=old.keys.rotation),
    )
    return make_plan(parse_spec(merged(RACK, edit)), Path(), existing).changes


@pytest.mark.parametrize(
    ("edit", "rebuilt"),
    [
        ({"metal": {"cleaning": "none", "allowHttp": True, "bmc": {"username": "root", "verifyTls": False}}}, []),
        (
            {"metal": host_edit(2, bmc={"address": "ipmi://bmc"}, inspect=False, wipeIfRunning=True, bootMode="UEFI")},
            [],
        ),
        ({"pools": {"general": {"hosts": ["host-03", "host-02"]}}}, []),
        ({"pools": {"general": {"kubelet": {"maxPods": 50}}}}, ["host-02"]),
        ({"pools": {"general": None, "batch": {"hosts": ["host-02"]}}}, ["host-02"]),
        ({"metal": host_edit(2, address="192.0.2.50")}, ["host-02"]),
        ({"metal": host_edit(2, rootDevice={"rotational": False})}, ["host-02"]),
    ],
)
def test_a_host_is_rebuilt_only_for_what_is_on_its_disk(edit, rebuilt):
    assert list(changes(edit).rolled) == rebuilt


def test_a_control_plane_is_not_rebuilt_without_the_api():
    with pytest.raises(SpecError, match=r"network data of host-01: changes, which needs a roll"):
        changes({"metal": {"network": {"mtu": 9000}}})


def test_what_nodes_and_state_hold_is_pinned():
    """A change to a digest would rebuild every user's hosts."""
    assert metal_marks.claim_id("0123456789ab", "52:54:00:c1:00:01") == "73c1961d-d640-58df-8f5b-de65131de155"
    wanted = {"image": {"url": "u"}, "rootDevice": {}, "networkData": json.dumps({}), "settings": "s", "pool": "p"}
    assert Host("id", "a", "mac", deployment=wanted | {"role": ""}).wanted_on_disk["digest"] == "cbd497215f65d843"


def test_root_device_hints_are_given_ironics_names_and_operators():
    given = {"deviceName": "/dev/disk/by-path/pci-0", "model": "PM 883", "wwnWithExtension": "0x5", "rotational": False}
    assert hints_from_ironic(hints_for_ironic(given)) == given
    assert hints_for_ironic(given) == {
        "by_path": "s== /dev/disk/by-path/pci-0",
        "model": "<in> PM 883",
        "wwn_with_extension": "s== 0x5",
        "rotational": False,
    }


def test_the_power_off_rule():
    def then(node, credentials, failures=0, transient=False):
        return at_power_off(
            transient_error=transient, node_in_ironic=node, has_credentials=credentials, failures=failures
        )

    assert then(True, True) is then(True, False) is then(True, True, failures=2) is NextAction.POWER_OFF
    assert then(False, True) is NextAction.REGISTER_AGAIN
    assert then(False, False) is NextAction.FINISH_AND_WARN
    assert then(True, True, failures=3) is NextAction.DELETE_AND_WARN
    assert {then(*row, transient=True) for row in product((True, False), (True, False), (0, 3))} == {NextAction.RETRY}
