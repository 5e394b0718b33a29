"""IBM holds on to what we delete, or gives an answer other than "not found" for what is gone."""

import pytest

from clusterwright.powervs.marks import fingerprint
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.ownership import sweep
from clusterwright_provider.powervs import attempts, removal
from clusterwright_provider.powervs.absence import is_out_of_service
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_provider.powervs.discovery import find_on_powervs
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.session import running
from tests.support.ibm_account import ZONE, IbmAccount
from tests.support.ibm_plugin import Plugin, logged_in
from tests.support.ibm_proxy import Proxy

pytestmark = pytest.mark.usefixtures("brisk")

with_403 = pytest.mark.parametrize("switches", [[Switch.GONE_IS_403]], ids=["403"])


def after_a_balancer(account, seconds):
    (plugin := Plugin(account)).create("Vpc", "Subnet", "SecurityGroup", "Balancer")
    account.fault("DeleteBalancer", "list-late", seconds=seconds)
    plugin.delete("Balancer")
    return plugin


@pytest.mark.parametrize("kind", ["Subnet", "SecurityGroup"])
def test_a_delete_is_repeated_for_as_long_as_a_balancers_interfaces_linger(quick, monkeypatch, kind):
    monkeypatch.setattr(removal, "MOST_REFUSALS", 1)
    after_a_balancer(quick, 4).delete(kind)
    statuses = [call["status"] for call in quick.called(f"Delete{kind}")]
    assert (statuses[0], statuses[-1]) == (409, 204)


def test_a_delete_that_stays_refused_ends_with_ibms_reason(quick, monkeypatch):
    plugin = after_a_balancer(quick, 600)
    monkeypatch.setattr(removal, "IN_USE_SECONDS", 1)
    monkeypatch.setattr(sweep, "GRACE_SECONDS", 0.5)
    with pytest.raises(Failure, match=r"in use by network interfaces \(for 1s\)"):
        plugin.delete("Subnet")


def test_a_detach_is_never_sent_without_its_network(quick):
    proxy = Proxy(quick)
    with logged_in(quick.environment | proxy.endpoints):
        network = (plugin := Plugin(quick, quick.workspace())).create("DhcpServer")["networkKey"]
        quick.fault("DeleteDhcpServer", "refuse")
        quick.fault("DetachNetwork", "slow", seconds=3)
        plugin.delete("DhcpServer")
    proxy.close()
    detaches = [line for line in proxy.seen if "/pvm-instances/" in line and "/networks" in line]
    assert [line.rpartition("/")[2] for line in detaches] == [network]
    assert quick.inventory().keys() == {"workspace"}
    with pytest.raises(Failure, match="is empty, so IBM was not called"):
        ibm_api().power("DELETE", plugin.states["DhcpServer"]["place"], "~/pvm-instances/{}/networks/{}", "a", "")


@pytest.mark.parametrize("switches", [[], [Switch.GONE_IS_403], [Switch.WORKSPACE_PENDING_REMOVAL]], ids="".join)
def test_nothing_is_listed_inside_a_workspace_that_is_leaving(quick):
    key = (plugin := Plugin(quick)).create("Workspace")["key"]
    quick.fault("DeleteWorkspace", "slow", seconds=600)
    quick.ask("DELETE", f"/resource/v2/resource_instances/{key}")
    plugin.restart()
    start = len(quick.calls())
    assert [item for item in plugin.cloud().survey() if not item.leaving] == []
    assert find_on_powervs(plugin.cluster_id)[1] == {}
    assert [call for call in quick.calls()[start:] if call["service"] == "power"] == []


@with_403
def test_a_403_for_what_is_gone_stops_neither_refresh_nor_destroy(quick):
    (plugin := Plugin(quick)).create("Workspace", "DhcpServer", "Image", "Machine")
    quick.delete_machine(plugin.states["Workspace"]["key"], plugin.states["Machine"]["key"])
    assert plugin.read("Machine") is None
    plugin.create("Machine")
    for operation in ("DeleteMachine", "DeleteDhcpServer"):
        quick.fault(operation, "list-late", seconds=1)
    plugin.delete("Machine", "Image", "DhcpServer", "Workspace")
    assert plugin.cloud().survey() == []
    plugin.restart()
    assert [plugin.read(kind) for kind in plugin.states] == [None] * 4
    assert quick.inventory() == {}


@pytest.mark.parametrize("fault", ["deny", "fail-before"])
def test_an_error_about_a_live_machine_or_workspace_never_means_gone(quick, monkeypatch, fault):
    monkeypatch.setattr(attempts, "_ATTEMPTS", 1)
    (plugin := Plugin(quick)).create("Workspace", "DhcpServer", "Machine")
    quick.fault("GetMachine", fault, times=9999)
    with pytest.raises(Failure, match="IBM refused to GET /pvm-instances/"):
        plugin.read("Machine")
    quick.fault("ListMachines", fault, times=9999)
    with pytest.raises(Failure, match="IBM refused to GET /pvm-instances "):
        plugin.delete("Workspace")
    assert quick.called("DeleteWorkspace") == []


def test_a_500_for_what_we_have_deleted_means_gone(quick, monkeypatch):
    monkeypatch.setattr(attempts, "_ATTEMPTS", 1)
    (plugin := Plugin(quick)).create("Workspace", "DhcpServer", "Machine")
    quick.fault("GetMachine", "fail-before", times=9999, skip=1)
    plugin.delete("Machine")
    assert "machine" not in quick.inventory()

    quick.ask("DELETE", f"/resource/v2/resource_instances/{plugin.states['Workspace']['key']}")
    quick.fault("ListMachines", "fail-before", times=9999)
    borrower = Plugin(quick, plugin.states["Workspace"]["key"])
    assert borrower.cloud().survey() == []


@with_403
def test_a_403_from_a_workspace_that_is_still_being_made_stops_no_guard(switches):
    with running(["powervs"], switches, time_scale=10) as sandbox, logged_in(sandbox.environment):
        plugin = Plugin(account := IbmAccount(sandbox.environment))
        name = f"cw-{plugin.cluster_id}-dev-000000{fingerprint([account.group()])}"
        wanted = {"name": name, "target": ZONE, "resource_group": account.group()}
        wanted["resource_plan_id"] = "f165dd34-3a40-423b-9d95-e90a23f724dd"
        key = account.ask("POST", "/resource/v2/resource_instances", wanted)["guid"]
        assert [item.key for item in plugin.cloud().survey()] == [key]
        assert 403 in [call["status"] for call in account.called("ListMachines")]


@pytest.mark.parametrize(
    ("state", "last", "is_out"),
    [
        ("failed", {"type": "create", "state": "failed"}, True),
        ("inactive", {"type": "create", "state": "in progress"}, True),
        ("inactive", {"type": "delete", "state": "in progress"}, True),
        ("inactive", {"type": "create", "state": "succeeded"}, False),
        ("failed", {"type": "update", "state": "failed"}, False),
        ("active", {"type": "delete", "state": "failed"}, False),
    ],
)
def test_a_workspace_that_may_still_hold_machines_is_never_taken_for_empty(state, last, is_out):
    assert is_out_of_service({"state": state, "last_operation": last}) == is_out
