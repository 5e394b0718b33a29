"""What preview refuses, because the deployment would fail only after the wipe. The plugin runs in this process."""

import pytest

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import parse_spec
from clusterwright_provider.base.progress import Failure
from clusterwright_sandbox.metal import rack
from tests.support.metal_plugin import Plugin, logged_in_site
from tests.support.site import DEPLOYED
from tests.support.specs import merged, metal_spec

BORROWED = {"bmc": "", "username": "", "password": ""}


@pytest.fixture(scope="module")
def module_site(request):
    with logged_in_site(request) as site:
        yield site


@pytest.fixture
def site(module_site):
    yield module_site
    module_site.fault("Ironic", "off")


@pytest.fixture
def plugin(site):
    return Plugin(site.metal_url)


@pytest.mark.parametrize(
    ("number", "fields", "changes", "words"),
    [
        (1, {"network_interface": "flat"}, {}, "flat needs a Neutron port.*node set --network-interface noop"),
        (2, {"deploy_interface": "ramdisk"}, {}, "ramdisk writes no disk image.*node set --deploy-interface direct"),
        (
            3,
            {"properties": {"capabilities": "cpu_vt:true,boot_mode:bios"}},
            {},
            "bootMode is uefi. Set bootMode: legacy",
        ),
        (4, {"properties": {"capabilities": "boot_mode:uefi"}}, {"bootMode": "legacy"}, "Set bootMode: uefi"),
    ],
)
def test_a_borrowed_node_that_cannot_be_deployed_is_refused_but_may_be_a_spare(
    site, plugin, number, fields, changes, words
):
    site.enrol(number, "manage", **fields)
    with pytest.raises(Failure, match=words):
        plugin.preview(plugin.inputs(number, **BORROWED, **changes))
    assert plugin.preview(plugin.inputs(number, **BORROWED, **changes, deployment={}))


def test_a_borrowed_node_with_the_same_boot_mode_is_accepted(site, plugin):
    site.enrol(5, "manage", properties={"capabilities": "boot_mode:bios"})
    assert plugin.preview(plugin.inputs(5, **BORROWED, bootMode="legacy"))


@pytest.mark.parametrize(
    ("name", "disk_format", "words"),
    [
        ("node.vmdk", "vmdk", "has the format vmdk"),
        ("node.img", "vdi", "has the format vdi"),
        ("node.vhdx", "raw", "has the format vhdx"),
        ("node.raw.xz", "raw", "is packed as .xz"),
    ],
)
def test_an_image_that_ironic_would_not_write_is_refused(plugin, name, disk_format, words, tmp_path):
    inputs = merged(plugin.inputs(6, image=name), {"deployment": {"image": {"format": disk_format}}})
    with pytest.raises(Failure, match=words):
        plugin.preview(inputs)
    spec = metal_spec(machineDefaults={"image": inputs["deployment"]["image"]})
    (warning,) = make_plan(parse_spec(spec), tmp_path).warnings
    assert words in warning


@pytest.mark.slow
def test_an_ironic_that_shows_no_inventory_is_refused_unless_none_is_needed(site, plugin):
    site.fault("Ironic", "old-release")
    with pytest.raises(Failure, match=r"older than 22\.1 \(its API is 1\.82\).*inspect: false"):
        plugin.preview(plugin.inputs(7))
    assert plugin.preview(plugin.inputs(7, inspect=False))


@pytest.mark.slow
def test_an_ironic_without_noop_is_refused(request):
    with logged_in_site(request) as site:
        site.fault("Ironic", "flat-only")
        plugin = Plugin(site.metal_url)
        with pytest.raises(Failure, match="Add noop to enabled_network_interfaces"):
            plugin.preview(plugin.inputs(8))


@pytest.mark.slow
def test_our_nodes_get_noop_where_flat_is_the_default(site, plugin):
    site.fault("Ironic", "flat-by-default")
    spare = plugin.up(plugin.inputs(9, deployment={}))
    assert site.node(9)["network_interface"] == "noop"
    site.patch(9, network_interface="flat")  # as release 0.1.0 would have left it
    plugin.up(plugin.inputs(9), spare)
    assert (site.node(9)["network_interface"], site.events(9)) == ("noop", DEPLOYED)
    assert site.host(9)["disk"]["image"] == rack.image_of(site.metal_url)["url"]


def test_a_bond_with_an_interface_that_the_host_lacks_is_refused_before_any_wipe(site, plugin):
    wrong = {"macs": [rack.mac_of(23), "52:54:00:c1:09:23"]}
    words = f'host-23.bond.macs = "52:54:00:c1:09:23": is not among .*{rack.macs_of(23)[1]}'
    for run in (plugin.up, plugin.preview):  # The first has the host inspected, so that the second can know.
        with pytest.raises(Failure, match=words):
            run(plugin.inputs(23, bond=wrong))
    assert site.events(23) == []
    assert plugin.preview(plugin.inputs(23, bond=wrong, inspect=False))
    assert plugin.preview(plugin.inputs(23, bond={"macs": rack.macs_of(23)}))
    with pytest.raises(Failure, match=f"host-24.bond.macs has {rack.mac_of(23)}, which is a port of"):
        plugin.preview(plugin.inputs(24, bond={"macs": [rack.mac_of(24), rack.mac_of(23)]}))
