"""One cluster from preview to destroy, beside a foreign running host. The tests of this file run in order."""

import base64
import json
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from clusterwright.addons.addon import Facts
from clusterwright.boot.cloud_config import ClusterBoot
from clusterwright.boot.kubeadm import BOOT_FOLDER, JOIN_KUBECONFIG
from clusterwright.clouds.plan import make_plan
from clusterwright.metal import payload as metal_payload
from clusterwright.spec import parse_spec
from clusterwright_sandbox.metal import rack
from tests.support.boot import HOSTILE, SSH_KEY
from tests.support.payloads import action_of, files_of
from tests.support.project import conditions_in, pinned_urns
from tests.support.site import DEPLOYED, ERASED, REBUILT, REMOVED
from tests.support.specs import host_edit, merged

pytestmark = pytest.mark.xdist_group("metal-lifecycle")

FOUNDER, WORKER, BONDED, SPARE, FOREIGN = 1, 2, 3, 4, 9
BOND = {
    "links": [{"id": "bond0", "type": "bond", "bond_links": [], "bond_mode": "802.3ad", "mtu": 9000}],
    "networks": [{"id": "all", "type": "ipv4_dhcp", "link": "bond0"}],
}


@dataclass
class Created:
    spec: dict
    before: dict
    urns: list
    preview_text: str
    preview_writes: list
    up_text: str
    outputs: dict


@pytest.fixture(scope="module")
def created(shared):
    site, project = shared
    other_mark = {"clusterId": "000000000000", "clusterName": "dev", "host": "host-01", "bootMac": rack.mac_of(9)}
    site.run_foreign_image(FOREIGN, name="cw-000000000000-host-01", extra={"clusterwright": other_mark})
    before, start = site.inventory(), len(site.calls())
    (project.folder / "bond.json").write_text(json.dumps(BOND))
    hosts = {
        "host-01": {
            "rootDevice": {"serialNumber": "S5A1", "minSizeGigabytes": 100},
            "bootMode": "UEFISecureBoot",
            "networkData": "bond.json",
        },
        "host-02": {"bmc": {"address": rack.bmc_of(site.metal_url, WORKER, "redfish")}, "bootMode": "legacy"},
        "host-03": {"bond": {"macs": rack.macs_of(BONDED), "mode": "802.3ad"}, "bootMac": rack.mac_of(BONDED).upper()},
    }
    spec = site.spec(
        [FOUNDER],
        [WORKER, BONDED],
        [SPARE],
        metal={"hosts": hosts, "network": {"vlan": 20}},
        machineDefaults={"sshKeys": [SSH_KEY]},
        pools={"general": {"files": [{"path": "/etc/site.conf", "content": HOSTILE}]}},
    )
    urns = project.configure(spec).previewed_urns()
    preview_text = project.preview("--diff")
    preview_writes = site.writes(start)
    up_text = project.up("--diff")
    return Created(spec, before, urns, preview_text, preview_writes, up_text, project.outputs())


def test_the_urns_are_pinned(created):
    assert created.urns == pinned_urns("metal")


def test_preview_changes_nothing_and_names_what_is_wiped(created):
    assert created.preview_writes == []
    assert "host-01: `up` wipes every disk, and writes" in created.preview_text
    assert "over the disk with minSizeGigabytes 100, serialNumber S5A1" in created.preview_text
    assert "Wipes every disk of host-01, host-02, host-03, on entering" in created.preview_text
    assert "host-04: `up`" not in created.preview_text
    assert "warning" not in created.up_text


def test_each_machine_is_wiped_then_written_once_and_a_spare_is_not_touched(shared, created):
    site, _ = shared
    assert [site.events(number) for number in (FOUNDER, WORKER, BONDED, SPARE)] == [DEPLOYED] * 3 + [[]]
    assert site.node(SPARE)["provision_state"] == "manageable"
    assert site.host(FOUNDER)["disk"]["rootDevice"] == {"serial": "s== S5A1", "size": ">= 100"}
    assert [site.node(number)["boot_interface"] for number in (FOUNDER, WORKER)] == ["redfish-virtual-media", "ipxe"]
    assert {site.node(number)["deploy_interface"] for number in (FOUNDER, WORKER)} == {"direct"}
    assert (site.node(FOUNDER)["secure_boot"], site.node(WORKER)["boot_mode"]) == (True, "bios")


def test_the_outputs_describe_the_hosts(shared, created):
    site, _ = shared
    assert created.outputs["endpoint"] == "https://192.0.2.10:6443"
    assert created.outputs["network"]["spares"] == ["host-04"]
    worker = {
        "id": site.node(WORKER)["uuid"],
        "address": "192.0.2.102",
        "node": "host-02",
        "pool": "general",
        "zone": "",
    }
    assert created.outputs["machines"]["host-02"] == worker
    assert conditions_in(created.outputs)["ControlPlaneReady"] == ("Unknown", "NotChecked")


def test_the_user_data_on_each_disk_is_what_was_rendered_for_it(shared, created):
    site, project = shared
    (pki,) = [r for r in project.state("--show-secrets")["deployment"]["resources"] if r["type"].endswith(":Pki")]
    keys = json.loads(pki["outputs"]["files"]["plaintext"])
    plan = make_plan(parse_spec(created.spec), project.folder)
    facts = Facts(created.outputs["clusterId"])
    cluster = ClusterBoot(plan.layout.spec, keys, ["192.0.2.10"], facts, plan.addons.wanted, {}, holds_vip=True)
    control_plane, general = plan.layout.groups.values()

    assert site.host(FOUNDER)["disk"]["userData"] == metal_payload.user_data(
        cluster, control_plane, "host-01", founder=True, network=BOND
    )
    found = site.host(WORKER)["disk"]["userData"]
    rendered = files_of(metal_payload.user_data(cluster, general, "host-02", founder=False))
    assert files_of(found) | {JOIN_KUBECONFIG: ""} == rendered | {JOIN_KUBECONFIG: ""}  # each has a new key
    assert (action_of(found), files_of(found)["/etc/site.conf"]) == ("join", HOSTILE)
    assert "PRIVATE KEY" not in found
    authority = yaml.safe_load(created.outputs["kubeconfig"])["clusters"][0]["cluster"]["certificate-authority-data"]
    founder_files = files_of(site.host(FOUNDER)["disk"]["userData"])
    assert founder_files[f"{BOOT_FOLDER}/pki/ca.crt"] == base64.b64decode(authority).decode()
    assert "192.0.2.10" in founder_files[f"{BOOT_FOLDER}/kube-vip.yaml"]


def test_the_network_data_gives_the_static_address_or_is_the_users_file(shared, created):
    site, _ = shared
    data = site.host(WORKER)["disk"]["networkData"]
    assert [(link["type"], link.get("vlan_id")) for link in data["links"]] == [("phy", None), ("vlan", 20)]
    assert (data["networks"][0]["ip_address"], data["networks"][0]["link"]) == ("192.0.2.102", "vlan")
    assert site.host(FOUNDER)["disk"]["networkData"] == BOND


def test_a_bond_carries_the_vlan_in_the_image_and_in_the_ramdisk(shared, created):
    site, _ = shared
    disk = site.host(BONDED)["disk"]
    for data in (disk["networkData"], site.node(BONDED)["network_data"]):
        *members, bond, vlan = data["links"]
        assert [member["ethernet_mac_address"] for member in members] == rack.macs_of(BONDED)
        assert (bond["bond_links"], bond["bond_mode"]) == ([member["id"] for member in members], "802.3ad")
        assert (vlan["vlan_link"], data["networks"][0]["link"]) == (bond["id"], vlan["id"])
    assert yaml.safe_load(disk["userData"])["bootcmd"][0][-1] == "bond0"


def test_a_second_up_is_empty(shared, created):
    site, project = shared
    start = len(site.calls())
    project.expect_no_changes()
    assert site.writes(start) == []


def test_audit_lists_each_cluster_by_its_claims(shared, created):
    _, project = shared
    clusters = {c["id"]: c["objects"] for c in project.json("clusterwright", "audit", "--json")["clusters"]}
    assert [item["id"] for item in clusters[created.outputs["clusterId"]]] == [rack.mac_of(n) for n in (1, 2, 3, 4)]
    assert len(clusters["000000000000"]) == 1


def test_another_stack_that_declares_a_running_host_fails_and_its_destroy_touches_nothing(shared, created, tmp_path):
    site, project = shared
    before, inventory = site.hosts(), site.inventory()
    other = type(project)(Path(tmp_path, "other"), project.environment)
    same_bmc = {"bmc": {"address": rack.bmc_of(site.metal_url, WORKER)}}
    same_mac = {"bootMac": rack.mac_of(BONDED)}
    text = other.configure(site.spec([11], [12], metal={"hosts": {"host-11": same_bmc, "host-12": same_mac}})).up(
        "--continue-on-error", fails=True
    )
    assert "which has no port 52:54:00:c1:00:11" in text or "belongs to the cluster dev" in text

    # Under another name for the same BMC, only inspection can tell.
    alias = {"bmc": {"address": rack.bmc_of(site.metal_url.replace("127.0.0.1", "localhost"), WORKER)}}
    text = other.configure(site.spec([11], metal={"hosts": {"host-11": alias}})).up(fails=True)
    assert "is powered on, and this cluster did not power it on" in text
    alias["wipeIfRunning"] = True
    text = other.configure(site.spec([11], metal={"hosts": {"host-11": alias}})).up(fails=True)
    assert f"belongs to a machine with {rack.mac_of(WORKER)}, and not host-11's" in text
    assert "host-11 is left as it is" in other.destroy()
    assert (site.hosts(), site.inventory()) == (before, inventory)


def test_hosts_come_back_by_adoption_when_ironic_loses_its_database(shared, created):
    site, project = shared
    before, inventory = site.hosts(), site.inventory()
    site.fault("Ironic", "lose-database")
    project.refresh()
    text = project.preview_and_up()
    assert "host-02: `up` adopts it as it runs" in text
    assert "wipes" not in text.lower()
    assert site.hosts() == before
    assert [site.node(n)["provision_state"] for n in (1, 2, 3, 4)] == ["active"] * 3 + ["manageable"]
    assert (
        len(site.inventory()["port"]) == len(inventory["port"]) - 1
    )  # only its owner can enrol the foreign host again
    project.expect_no_changes()
    site.enrol(FOREIGN, "manage", "adopt", name="cw-000000000000-host-01")


def test_a_roll_keeps_the_second_disk_although_the_names_have_swapped(shared, created):
    """The worker has no rootDevice, and Ironic has lost its own record of how it was deployed."""
    site, project = shared
    site.fault("Disks", "swap-names")
    text = project.configure(merged(created.spec, {"metal": host_edit(WORKER, bootMode="uefi")})).preview_and_up()
    assert site.holdings(WORKER) == ["node.raw", "data written in boot 1"]
    assert (site.events(WORKER), site.node(WORKER)["boot_mode"]) == (DEPLOYED + REBUILT, "uefi")
    assert "over the disk with serialNumber S5A2, and keeps any other disk" in text
    assert "wipes" not in text.lower()
    created.spec = merged(created.spec, {"metal": host_edit(WORKER, bootMode="uefi")})


def test_pulumis_own_replace_is_refused(shared, created):
    site, project = shared
    start = len(site.calls())
    text = project.up("--replace", project.urn("MetalHost", "cluster-host-02"), fails=True)
    assert "raise its number in pools.general.replace, as in {host-02: 1}" in text
    assert "`pulumi state untaint`" in text
    assert site.writes(start) == []


@pytest.mark.slow
def test_edits_that_would_lose_the_cluster_are_refused(shared, created):
    site, project = shared
    start = len(site.calls())
    for edit, words in [
        ({"machineDefaults": {"image": rack.image_of(site.metal_url, "node-2.raw")}}, "which needs a roll"),
        ({"controlPlane": {"hosts": ["host-04"]}}, "loses quorum"),
        ({"metal": {"hosts": {"host-02": {"bootMac": rack.mac_of(20)}}}}, "cannot change from 52:54:00:c1:00:02"),
        ({"metal": host_edit(WORKER, rootDevice={"serialNumber": "S5B2"})}, "does not fit the disk that holds"),
        (
            {"metal": host_edit(WORKER, bond={"macs": [rack.mac_of(WORKER), "52:54:00:c1:01:02"]})},
            "is not among the interfaces that Ironic's inspection found",
        ),
        ({"metal": {"ironic": {"url": "http://127.0.0.1:9"}}}, "URL of Ironic"),
    ]:
        assert words in project.configure(merged(created.spec, edit)).preview(fails=True)
    assert site.writes(start) == []
    project.configure(created.spec)


def test_destroy_wipes_and_powers_off_our_hosts_and_no_password_was_ever_shown(shared, created):
    site, project = shared
    assert "warning" not in project.destroy("--diff")
    assert site.inventory() == created.before
    assert site.readable(FOUNDER) == set()
    assert "data written in boot 1" in site.readable(BONDED)  # a worker gets only the quick wipe
    assert [site.events(n) for n in (FOUNDER, BONDED, SPARE, FOREIGN)] == [
        DEPLOYED + ERASED,
        DEPLOYED + REMOVED,
        [],
        DEPLOYED,
    ]
    stored = project.stored_text()
    for secret in (rack.BMC_PASSWORD, rack.IRONIC_PASSWORD, "PRIVATE KEY", "#cloud-config"):
        assert secret not in stored
