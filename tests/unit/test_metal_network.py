"""What the real cloud-init makes of a host's network data, and what Ironic's ramdisk is given."""

import configparser
import json
import os
import subprocess
from importlib.resources import files
from typing import get_args

import jsonschema
import pytest
import yaml

from clusterwright.changes.values import digest
from clusterwright.clouds.plan import make_plan
from clusterwright.metal.addresses import reused_addresses
from clusterwright.metal.payload import network_modules
from clusterwright.spec import SpecError, parse_spec
from clusterwright.spec.metal import Bond
from clusterwright_provider.metal.declared import Host
from clusterwright_provider.metal.failures import provisioning_failure
from clusterwright_provider.metal.node_network import network_changes
from clusterwright_provider.metal.nodes import Node
from clusterwright_provider.metal.ramdisk_network import for_ramdisk
from clusterwright_sandbox.metal import rack
from tests.support import checkers
from tests.support.metal_plugin import host_inputs
from tests.support.specs import host_edit, merged, metal_spec

URL, MAC, OTHER_MAC = "http://127.0.0.1:9", rack.mac_of(2), "52:54:00:c1:01:02"
NICS = {"enp129s0f0np0": MAC, "enp129s0f1np1": OTHER_MAC}
PAIR = {"macs": [OTHER_MAC, MAC]}
TAGGED = metal_spec([1], [2], metal={"network": {"vlan": 4094}})
STATIC = {"type": "ipv4", "ip_address": "192.0.2.102", "netmask": "255.255.255.0"}


def nic(link, mac, **more):
    return {"id": link, "type": "phy", "ethernet_mac_address": mac, "mtu": 1500, **more}


def vlan(parent, number, **more):
    tag = {"vlan_link": parent, "vlan_id": number, "vlan_mac_address": MAC}
    return {"id": f"v{number}", "type": "vlan", "mtu": 1500, **tag, **more}


def data_of(*links, **network):
    return {"links": list(links), "networks": [{"id": "n", "link": links[-1]["id"], **STATIC, **network}]}


BOND = {"id": "b", "type": "bond", "bond_links": ["a", "z"], "bond_mode": "802.3ad", "mtu": 1500}
BONDED = data_of(nic("a", MAC), nic("z", OTHER_MAC), BOND, vlan("b", 20))
TWO_NICS = data_of(nic("a", MAC.upper()), nic("z", OTHER_MAC), vlan("a", 10), vlan("z", 20))


def host_with(data=None, **changes):
    inputs = host_inputs(URL, 2, **changes)
    return Host.of(merged(inputs, {"deployment": {"networkData": json.dumps(data)}}) if data else inputs)


def rendered(host, renderer, folder):
    (source := folder / "network_data.json").write_text(json.dumps(host.config_drive("")["network_data"]))
    command = [*checkers.cloud_init(), "devel", "net-convert", "-k", "network_data.json", "-D", "debian"]
    command += [
        "-p",
        str(source),
        "-d",
        str(folder),
        "-O",
        renderer,
        *(f"-m{name},{mac}" for name, mac in NICS.items()),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    if renderer == "netplan":
        return yaml.safe_load(next(folder.rglob("*.yaml")).read_text())["network"]
    profiles = [configparser.ConfigParser() for _ in folder.rglob("*.nmconnection")]
    for profile, path in zip(profiles, folder.rglob("*.nmconnection"), strict=True):
        profile.read(path)
    return {profile["connection"]["id"]: profile for profile in profiles}


def test_netplan_gets_a_vlan_whose_name_linux_allows(tmp_path):
    network = rendered(host_with(network={"vlan": 4094}), "netplan", tmp_path)
    assert network["ethernets"] == {"ensboot": {"match": {"macaddress": MAC}, "mtu": 1500, "set-name": "ensboot"}}
    assert list(network["vlans"]) == ["ensboot.4094"]
    tagged = network["vlans"]["ensboot.4094"]
    assert (tagged["addresses"], tagged["nameservers"]["addresses"]) == (["192.0.2.102/24"], ["192.0.2.2"])


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (TWO_NICS, ["ensboot.10", "enslink0.20"]),
        (BONDED, ["bond0.20"]),
        (data_of(nic("a", MAC, name="uplink"), vlan("a", 20)), ["uplink.20"]),
    ],
)
def test_so_does_each_vlan_in_a_file_of_the_users(data, names, tmp_path):
    profiles = rendered(host_with(data), "network-manager", tmp_path).values()
    assert sorted(p["connection"]["interface-name"] for p in profiles if "vlan" in p) == names
    assert network_modules(data, MAC)["bootcmd"][0][4:] == [name.partition(".")[0] for name in names]


def test_a_nic_without_a_vlan_keeps_its_name_and_network_manager_gets_the_dns_servers(tmp_path):
    (name, profile), *others = rendered(host := host_with(), "network-manager", tmp_path).items()
    assert (name, profile["ipv4"].get("dns"), others) == ("cloud-init enp129s0f0np0", "192.0.2.2;", [])
    assert network_modules(json.loads(host.deployment["networkData"]), MAC) == {}


@pytest.mark.parametrize("mode", get_args(Bond.model_fields["mode"].annotation))
def test_each_mode_of_a_bond_reaches_the_ramdisk_in_ironics_schema(mode):
    schema = json.loads((files("ironic") / "api/controllers/v1/network-data-schema.json").read_text())
    data = host_with(bond=PAIR | {"mode": mode}, network={"vlan": 20}).ramdisk_network()
    jsonschema.validate(data, schema)
    assert [link.get("bond_mode", link["type"]) for link in data["links"]] == ["phy", "phy", mode, "vlan"]


def test_netplan_gets_a_watched_bond_with_the_address_and_members_with_its_mtu(tmp_path):
    network = rendered(host_with(bond=PAIR | {"mode": "802.3ad"}, network={"mtu": 9000}), "netplan", tmp_path)
    assert network["ethernets"] == {
        name: {"match": {"macaddress": mac}, "mtu": 9000, "set-name": name} for name, mac in NICS.items()
    }
    ((name, bond),) = network["bonds"].items()
    assert (name, bond["interfaces"], bond["macaddress"], bond["mtu"]) == ("bond0", list(NICS), MAC, 9000)
    assert bond["parameters"] == {"mode": "802.3ad", "mii-monitor-interval": 100}
    assert (bond["addresses"], bond["nameservers"]["addresses"]) == (["192.0.2.102/24"], ["192.0.2.2"])
    assert [route["via"] for route in bond["routes"]] == ["192.0.2.1"]  # kube-vip goes by the default route.


def test_under_dhcp_only_the_bond_asks_for_a_lease(tmp_path):
    network = rendered(host_with(bond=PAIR, network={"cidr": None, "gateway": None}), "netplan", tmp_path)
    links = network["ethernets"] | network["bonds"]
    assert [(name, link["macaddress"]) for name, link in links.items() if link.get("dhcp4")] == [("bond0", MAC)]


def test_network_manager_gets_a_vlan_on_a_bond(tmp_path):
    host = host_with(bond=PAIR, network={"vlan": 4094, "mtu": 9000})
    profiles = rendered(host, "network-manager", tmp_path)
    bond, tagged = profiles["cloud-init bond0"], profiles["cloud-init bond0.4094"]
    assert dict(bond["bond"]) == {"mode": "active-backup", "miimon": "100"}
    for member in (profiles[f"cloud-init {name}"] for name in NICS):
        assert (member["connection"]["master"], member["ethernet"]["mtu"]) == (bond["connection"]["uuid"], "9000")
    assert (tagged["vlan"]["parent"], tagged["ipv4"]["address1"]) == (bond["connection"]["uuid"], "192.0.2.102/24")
    assert network_modules(json.loads(host.deployment["networkData"]), MAC)["bootcmd"][0][4:] == ["bond0"]


def test_the_order_of_a_bonds_macs_rolls_nothing_and_its_mode_does():
    macs = [MAC, OTHER_MAC, "52:54:00:c1:02:02"]
    first, reordered, lacp = (
        host_with(bond=bond).wanted_on_disk
        for bond in ({"macs": macs}, {"macs": macs[::-1]}, {"macs": macs, "mode": "802.3ad"})
    )
    assert first == reordered != lacp


# Keeps each profile's IPv4 method in a file that is named after the profile.
NMCLI = """#!/bin/sh
case "$*" in
  "-g NAME connection show") ls profiles ;;
  "-g ipv4.method connection show id "*) cat "profiles/$6" ;;
  "connection modify id "*" ipv4.method disabled "*"ipv6.method disabled"*) echo disabled > "profiles/$4" ;;
  "--wait 60 connection up id "*) echo "$6" >> raised ;;
  *) exit 2 ;;
esac
"""


def test_under_network_manager_the_parent_of_a_vlan_takes_no_lease(tmp_path):
    host = host_with(network={"vlan": 20})
    profiles = rendered(host, "network-manager", tmp_path)
    methods = {name: profile.get("ipv4", "method", fallback="auto") for name, profile in profiles.items()}
    assert methods == {"cloud-init ensboot": "auto", "cloud-init ensboot.20": "manual"}
    (tmp_path / "profiles").mkdir()
    for name, method in (methods | {"Wired connection 1": "auto"}).items():
        (tmp_path / "profiles" / name).write_text(method)
    (tmp_path / "nmcli").write_text(NMCLI)
    (tmp_path / "nmcli").chmod(0o755)

    (command,) = network_modules(json.loads(host.deployment["networkData"]), MAC)["bootcmd"]
    for _boot in range(2):
        subprocess.run(command, cwd=tmp_path, env={"PATH": f"{tmp_path}:{os.defpath}"}, check=True, timeout=60)
    assert {path.name: path.read_text().strip() for path in (tmp_path / "profiles").iterdir()} == {
        "cloud-init ensboot": "disabled",
        "cloud-init ensboot.20": "manual",
        "Wired connection 1": "auto",
    }
    assert (tmp_path / "raised").read_text().splitlines() == ["cloud-init ensboot", "cloud-init ensboot.20"]


def test_the_script_passes_shellcheck():
    command = [*checkers.shellcheck(), "--shell=sh", str(files("clusterwright.metal") / "vlan-parent.sh")]
    assert subprocess.run(command, capture_output=True, text=True, timeout=120, check=False).stdout == ""


def test_a_host_on_a_vlan_keeps_the_digests_of_the_last_release_until_it_is_edited(tmp_path):
    def digests(number):
        layout = make_plan(parse_spec(merged(TAGGED, {"metal": {"network": {"vlan": number}}})), tmp_path).layout
        recorded = layout.worked_out_for("host-02")["metal.hosts.host-02.networkData"]
        return {recorded, host_with(network={"vlan": number}).wanted_on_disk["digest"]}

    assert digests(4094) == {"sha256:65f4e4e29bfa7ae2", "9a4d2338f0ac57c3"}
    assert not digests(4094) & digests(21)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (data_of(nic("a", MAC, name="enp129s0f0np0"), vlan("a", 20)), "called enp129s0f0np0.20, but Linux allows 15"),
        (data_of(nic("a", MAC), vlan("b", 20)), "on b, which is not among its links"),
        (data_of(nic("a", MAC), vlan("a", 20, vlan_mac_address=None)), "no vlan_mac_address"),
    ],
)
def test_a_vlan_that_cannot_be_made_is_refused(data, words, tmp_path):
    (tmp_path / "net.json").write_text(json.dumps(data))
    with pytest.raises(SpecError, match=rf"metal\.hosts\.host-02\.networkData.*{words}"):
        make_plan(parse_spec(merged(TAGGED, {"metal": host_edit(2, networkData="net.json")})), tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        json.loads(host_with(network={"vlan": 20}).deployment["networkData"]),
        BONDED,
        TWO_NICS,
        data_of(nic("a", MAC, type="ethernet"), type="static", ip_address="192.0.2.102/24", gateway="192.0.2.1"),
        data_of(nic("a", MAC), routes=[{"network": "198.51.100.1/32", "gateway": "192.0.2.1"}]),
        data_of(nic("a", MAC), nic("z", OTHER_MAC), BOND | {"bond_mode": "4"}),
    ],
)
def test_the_ramdisks_network_data_passes_ironics_schema(data):
    schema = json.loads((files("ironic") / "api/controllers/v1/network-data-schema.json").read_text())
    jsonschema.validate(adapted := for_ramdisk(data), schema)
    assert [network["ip_address"] for network in adapted["networks"]] == ["192.0.2.102"]


@pytest.mark.parametrize(
    "changes",
    [
        {"ramdiskNetwork": "dhcp"},
        {"bmc": rack.bmc_of(URL, 2, "redfish")},
        {"data": data_of(nic("a", MAC)) | {"networks": [{"link": "a", "type": "ipv4_dhcp"}]}},
    ],
)
def test_the_ramdisk_uses_dhcp_if_asked_to_or_without_virtual_media_or_a_static_address(changes):
    assert host_with(**changes).ramdisk_network() == {}


def node_of(host, state, network_data=None, uuid=None, **mark):
    fields = {"uuid": uuid or host.claim_id, "provision_state": state, "network_interface": "noop", "instance_info": {}}
    return Node(fields | {"network_data": network_data, "extra": {"clusterwright": host.mark() | mark}})


def test_only_network_data_that_is_ours_to_set_is_changed():
    host, earlier = host_with(), host_with(address="192.0.2.50").ramdisk_network()

    def sent(*arguments, host=host, **more):
        changes = network_changes(host, node_of(host, *arguments, **more))
        return [change["value"] for change in changes if change["path"] == "/network_data"]

    assert sent("active", earlier, ramdiskNetwork=digest(earlier), written=True) == [host.ramdisk_network()]
    assert sent("active", earlier, ramdiskNetwork=digest(earlier), host=host_with(ramdiskNetwork="dhcp")) == [{}]
    assert sent("clean failed") == sent("deploy failed", written=True) == [host.ramdisk_network()]
    assert sent("active", written=True) == []  # release 0.1.0 deployed it with DHCP
    assert sent("active", earlier, ramdiskNetwork=digest({})) == []  # an operator's
    assert sent("manageable", uuid="someone-elses") == []


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ("clean failed", "Timeout reached while cleaning the node. Please check if the ramdisk is running"),
        ("deploy failed", "Timeout reached while waiting for callback for node 1"),
    ],
)
def test_a_ramdisk_that_never_calls_back_is_not_blamed_on_the_host(state, cause):
    text = str(provisioning_failure("host-02", state, cause))
    assert all(words in text for words in ("DHCP", "Glean", "metal.ramdiskNetwork"))
    assert "repair" not in text


def test_a_leaving_host_keeps_its_address_until_it_is_wiped(tmp_path):
    layout = make_plan(parse_spec(metal_spec([1], [3], metal=host_edit(3, address="192.0.2.102"))), tmp_path).layout
    (problem,) = reused_addresses(layout, [host_inputs(URL, 1), host_inputs(URL, 2)])
    assert (problem.field, "still that of host-02" in problem.message) == ("metal.hosts.host-03.address", True)
    assert list(reused_addresses(layout, [host_inputs(URL, 2, ramdiskNetwork="dhcp")])) == []
