"""What waits for a workspace's Power Edge Router, and what does not. The plugin runs in this process."""

from dataclasses import replace
from unittest.mock import Mock

import pulumi
import pytest

from clusterwright.powervs import marks
from clusterwright.powervs.workspace import Workspace, _disposable_contents
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import HalfMade, Replacement
from clusterwright_provider.powervs import router
from clusterwright_provider.powervs.pace import Pace
from tests.support.ibm_plugin import WORK, Plugin
from tests.support.project import wait_until

pytestmark = pytest.mark.usefixtures("brisk")
GAVE_UP = r"Gave up .* waiting for the Power Edge Router of workspace .* \(configuring\)"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(router, "_SECONDS", 0.2)


@pytest.fixture
def as_a_cluster(monkeypatch):
    monkeypatch.setitem(WORK, "Workspace", {"waitForRouter": False})


@pytest.mark.usefixtures("as_a_cluster")
def test_only_the_network_and_the_workspaces_connection_wait_also_in_a_later_run(quick):
    quick.fault("CreateWorkspace", "slow", seconds=600)
    plugin = Plugin(quick)
    plugin.create("Workspace", "Image", "SshKey", "PlacementGroup", "Vpc", "TransitGateway", "Connection")
    assert all(state["ready"] for state in plugin.states.values())
    to_workspace = {"networkType": "power_virtual_server", "networkCrn": plugin.states["Workspace"]["crn"]}
    before = len(quick.calls())
    for _run in range(2):
        with pytest.raises(Failure, match=GAVE_UP):
            plugin.create("DhcpServer")
        with pytest.raises(Failure, match=GAVE_UP):
            plugin.create("Connection", label="work", **to_workspace)
        plugin.restart()
    assert quick.writes(before) == []


def test_a_workspace_that_waits_for_its_router_is_recorded_as_unready(quick):
    quick.fault("CreateWorkspace", "slow", seconds=600)
    with pytest.raises(HalfMade, match=GAVE_UP) as half:
        Plugin(quick).create("Workspace")
    assert [half.value.outputs["key"]] == quick.inventory()["workspace"]
    assert not half.value.outputs["ready"]


def test_a_router_that_has_not_begun_to_start_is_waited_for(monkeypatch):
    monkeypatch.setattr(router, "router_state", states := Mock(side_effect=["inactive", "configuring", "active"]))
    router.await_router(Mock(), "wdc06", "mine", Mock())
    assert states.call_count == 3


@pytest.mark.usefixtures("as_a_cluster")
def test_a_workspace_is_replaced_only_if_its_router_has_failed_and_it_holds_nothing_of_value(quick):
    def replacement(plugin, **work):
        resource, call = plugin.call("Workspace")
        return resource.replacement(replace(call, work=work), plugin.states["Workspace"], plugin.inputs("Workspace"))

    (healthy := Plugin(quick)).create("Workspace")
    assert replacement(healthy, disposable=[]) is None

    quick.fault("CreateWorkspace", "end-in-error")
    quick.fault("CreateWorkspace", "slow", seconds=3)
    image = (plugin := Plugin(quick)).create("Workspace", "Image")["key"]
    wait_until(lambda: replacement(plugin, disposable=[image]))
    assert replacement(plugin, disposable=[image]) == Replacement(["ready"], delete_first=True)
    assert replacement(plugin) is None  # The state has a network or a machine, which IBM may merely fail to list.
    assert replacement(plugin, disposable=[]) is None  # Another copy of the state may have the image.
    quick.image(plugin.states["Workspace"]["key"], f"{plugin.states['Image']['name']}-copy")
    assert replacement(plugin, disposable=[image]) is None


@pytest.mark.parametrize("kind", [marks.DHCP_SERVER, marks.MACHINE], ids=lambda kind: kind.name)
@pytest.mark.parametrize(("place", "work"), [("wdc06/mine", {}), ("wdc06/other", {"disposable": ["image"]})])
def test_the_program_gives_up_no_workspace_in_which_the_state_has_a_network_or_machine(kind, place, work):
    state = {
        marks.IMAGE.contract: [("a", {"key": "image", "place": "wdc06/mine"})],
        kind.contract: [("b", {"key": "live", "place": place})],
    }
    recorded = Mock(get=lambda *_: {"key": "mine"}, all=lambda contract: state.get(contract, []))
    assert _disposable_contents("cluster", Mock(zone="wdc06", recorded=recorded)) == work


@pytest.mark.parametrize("waits", [True, False])
def test_the_program_gives_up_no_workspace_whose_router_has_worked(monkeypatch, waits):
    for method in ("__init__", "register_outputs"):
        monkeypatch.setattr(pulumi.ComponentResource, method, lambda *_: None)
    recorded = Mock(get=lambda *_: {"key": "mine"}, all=lambda _: [])
    Workspace("mine", ledger := Mock(recorded=recorded, common_inputs=lambda *_: {}), wait_for_router=waits)
    assert ("disposable" in ledger.own.call_args.kwargs["work"]) != waits


def test_polls_slow_down_with_the_number_of_waits_and_speed_up_as_those_end():
    def longest_pause(waits):
        for wait in waits:
            pace.pause(wait, "IBM")
        return waits[-1].longest

    class Wait:
        def pause(self, _awaited, longest):
            self.longest = longest

    pace = Pace()
    assert [longest_pause([Wait() for _ in range(count)]) for count in (1, 10, 200, 2)] == [5, 10, 15, 5]
