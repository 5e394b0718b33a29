"""Which machines a wait gives up on. The plugin runs in this process."""

import pytest

from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.interface.machine_operations import Machine
from tests.support.ibm_plugin import Plugin
from tests.support.project import wait_until

pytestmark = pytest.mark.usefixtures("brisk")


@pytest.mark.parametrize("borrows", [True, False])
def test_a_machine_that_is_gone_or_in_error_is_halted(quick, borrows):
    quick.workspace("theirs")
    plugin = Plugin(quick, workspace := quick.workspace() if borrows else "")
    workspace = workspace or plugin.create("Workspace")["key"]
    network = plugin.create("DhcpServer")["networkKey"]
    running, gone = (plugin.create("Machine", label=label)["key"] for label in "ab")
    quick.delete_machine(workspace, gone)
    quick.fault("CreateMachine", "end-in-error")
    broken = quick.machine(workspace, network)
    operations = backend_of("powervs").machine_operations(plugin.scope, [], plugin.progress)
    machines = [Machine("general-0", key, "", "", False) for key in (running, gone, broken)]
    wait_until(lambda: len(operations.halted(machines)) > 1, 30)
    halted = {machine.id: state for machine, state in operations.halted(machines).items()}
    assert (halted.keys(), halted[gone]) == ({gone, broken}, "is gone from PowerVS")
    assert halted[broken].startswith("has the status ERROR: ")
