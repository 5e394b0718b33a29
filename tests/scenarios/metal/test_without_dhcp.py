"""A site on a VLAN with no DHCP server, and a host that Pulumi is told to retain."""

import pytest
import yaml

from tests.support.metal_plugin import Plugin, logged_in_site
from tests.support.site import DEPLOYED, REBUILT, REMOVED
from tests.support.specs import host_edit, merged

RETAINING = """
import pulumi

def retain(args):
    if args.type_.endswith(":MetalHost") and args.name.endswith("host-02"):
        opts = args.opts.merge(pulumi.ResourceOptions(retain_on_delete=True))
        return pulumi.ResourceTransformResult(args.props, opts)

pulumi.runtime.register_resource_transform(retain)
"""


@pytest.fixture
def logged_in(request):
    with logged_in_site(request) as site:
        yield site


@pytest.mark.slow
def test_the_ramdisk_has_the_hosts_address_from_the_first_wipe_to_the_last(logged_in):
    site, plugin = logged_in, Plugin(logged_in.metal_url)
    site.fault("Dhcp", "down")
    plugin.progress.status = lambda _: "ramdisk has no address" in site.events(1) and plugin.progress.cancelled.set()

    state = plugin.up(plugin.inputs(1, deployment={}))
    state = plugin.up(plugin.inputs(1), state)
    state = plugin.up(plugin.inputs(1, address="192.0.2.50"), state)
    assert site.node(1)["network_data"]["networks"][0]["ip_address"] == "192.0.2.50"
    site.fault("Ironic", "lose-database")
    plugin.up(plugin.inputs(1, deployment={}), state)
    assert site.events(1) == DEPLOYED + REBUILT + REMOVED


@pytest.mark.slow
def test_a_cluster_is_built_and_a_retained_host_is_not_said_to_be_wiped(site, project):
    site.fault("Dhcp", "down")
    program = project.folder / "__main__.py"
    program.write_text(RETAINING + program.read_text())
    tagged = {"metal": {"network": {"vlan": 20}}}
    project.configure(site.spec([1], [2, 3], **tagged)).up()
    disk = site.host(2)["disk"]
    assert disk["networkData"]["links"][0]["name"] == yaml.safe_load(disk["userData"])["bootcmd"][0][-1] == "ensboot"

    reusing = merged(site.spec([1], [2, 4], **tagged), {"metal": host_edit(4, address="192.0.2.103")})
    assert "is still that of host-03" in project.configure(reusing).preview(fails=True)

    text = project.configure(site.spec([1], **tagged)).preview_and_up()
    assert "Wipes every disk of host-03, on leaving" in text
    assert "wipes every disk of host-02" not in text.lower()
    assert "host-02 has retain_on_delete" in text
    assert [site.events(number) for number in (2, 3)] == [DEPLOYED, DEPLOYED + REMOVED]
