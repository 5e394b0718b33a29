"""Which hosts a wait gives up on. The plugin runs in this process."""

import pytest

from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.metal.machine_operations import MetalMachineOperations
from tests.support.metal_plugin import Plugin, logged_in_site


@pytest.mark.slow
def test_a_host_that_is_off_or_undeployed_is_halted_and_one_that_ironic_has_lost_is_not(request):
    with logged_in_site(request) as site:
        plugin = Plugin(site.metal_url)
        plugin.up(plugin.inputs(1))
        operations = MetalMachineOperations({"ironic": plugin.url, "clusterId": plugin.cluster_id}, plugin.progress)
        host, lost = (Machine(name, name, name, "", False) for name in ("host-01", "host-02"))
        assert operations.halted([host, lost]) == {}
        site.move(1, "power off")
        assert operations.halted([host, lost]) == {host: "is powered off, says Ironic"}
        site.move(1, "deleted")
        assert operations.halted([host, lost]) == {host: "is in Ironic's state `available`"}
