"""The DHCP server neither leaks nor blocks a destroy."""

import pytest

from tests.support.account import objects
from tests.support.specs import powervs_spec

PARTS = ("dhcp-server", "dhcp-vm", "network")


@pytest.fixture(params=["owned", "borrowed"])
def workspace(request, account):
    """The spec's `powervs` block. A borrowed workspace has a DHCP network of its own, called as the cluster is."""
    if request.param == "owned":
        return {}
    account.dhcp(key := account.workspace(), name="dev")
    return {"workspace": {"id": key}}


only_borrowed = pytest.mark.parametrize("workspace", ["borrowed"], indirect=True)
owned_is_slow = pytest.mark.parametrize(
    "workspace", ["borrowed", pytest.param("owned", marks=pytest.mark.slow)], indirect=True
)


def new_parts(account, before):
    now = account.inventory()
    return {kind: sorted(set(now.get(kind, ())) - set(before.get(kind, ()))) for kind in PARTS}


@only_borrowed
@pytest.mark.parametrize(
    ("mode", "creates"),
    [("fail-before", 2), ("fail-midway", 2), ("fail-after", 1)],
    ids=["nothing", "the network alone", "network and server"],
)
def test_one_up_recovers_from_a_500_whatever_it_left(account, project, workspace, mode, creates):
    before, start = account.inventory(), len(account.called("CreateDhcpServer"))
    account.fault("CreateDhcpServer", mode)
    project.configure(powervs_spec(0, powervs=workspace)).up()

    network = project.outputs()["network"]
    server = network["dhcpServerId"]
    assert account.met(mode) == ["CreateDhcpServer"]
    assert len(account.called("CreateDhcpServer")) - start == creates
    assert new_parts(account, before) == {
        "dhcp-server": [server],
        "dhcp-vm": [server],
        "network": [network["networkId"]],
    }
    assert account.power("GET", network["workspaceId"], f"~/services/dhcp/{server}")["status"] == "ACTIVE"
    project.destroy()
    assert account.inventory() == before


@only_borrowed
@pytest.mark.slow
def test_a_create_that_keeps_failing_shows_ibms_words_and_leaves_no_network(account, project, workspace):
    before = account.inventory()
    account.fault("CreateDhcpServer", "fail-midway", times=99)
    diagnostics = project.configure(powervs_spec(0, powervs=workspace)).up(fails=True).partition("Diagnostics:")[2]
    assert "PowerVsDhcpServer (cluster)" in diagnostics
    assert "(500: create dhcp server could not retrieve image). Nothing is lost: run the command again" in diagnostics
    assert len(account.met("fail-midway")) == 3
    assert new_parts(account, before) == {kind: [] for kind in PARTS}
    project.destroy()
    assert account.inventory() == before


@owned_is_slow
def test_destroy_waits_for_our_machines_ports(account, project, workspace):
    before = account.inventory()
    project.configure(powervs_spec(powervs=workspace)).up()
    account.fault("DeleteMachine", "slow", seconds=45)
    text = project.destroy()
    assert "error" not in text
    assert [call["status"] for call in account.called("DeleteDhcpServer")] == [202]
    assert account.called("DetachNetwork") == []
    assert account.inventory() == before


@owned_is_slow
def test_destroy_detaches_the_servers_own_vm_only_after_retries(account, project, workspace):
    before = account.inventory()
    project.configure(powervs_spec(0, powervs=workspace)).up()
    server = project.outputs()["network"]["dhcpServerId"]
    account.fault("DeleteDhcpServer", "refuse")
    assert "still attached to pvm-instances" in project.destroy()

    steps = [(c["operation"], c["status"]) for c in account.writes() if c["parameters"].get("key") == server]
    refusals = [("DeleteDhcpServer", 400)] * 9
    assert steps == [*refusals, ("DetachNetwork", 200), ("DeleteDhcpServer", 202), ("DeleteMachine", 200)]
    assert len(account.called("DeleteNetwork")) <= 1
    assert account.inventory() == before


@owned_is_slow
def test_destroy_stops_at_a_foreign_vm_and_a_rerun_finishes(account, project, workspace):
    before = account.inventory()
    project.configure(powervs_spec(powervs=workspace)).up()
    network = project.outputs()["network"]
    foreign = account.machine(network["workspaceId"], network["networkId"], "payroll")

    diagnostics = project.destroy(fails=True).partition("Diagnostics:")[2]
    assert f"machine {foreign} (payroll) is using" in diagnostics
    assert account.called("DetachNetwork") == []
    left = account.inventory()
    assert left["machine"] == [foreign]
    assert not {"balancer", "transit-gateway", "image"} & left.keys()
    assert account.power("GET", network["workspaceId"], f"~/pvm-instances/{foreign}")["networks"]

    account.delete_machine(network["workspaceId"], foreign)
    project.destroy()
    assert account.inventory() == before


@only_borrowed
@pytest.mark.parametrize(("mode", "deletes"), [("slow", {0, 1}), ("end-in-error", {1})], ids=["late", "never"])
@pytest.mark.slow
def test_destroy_sees_the_network_out_after_the_server_has_left_the_list(account, project, workspace, mode, deletes):
    before = account.inventory()
    project.configure(powervs_spec(0, powervs=workspace)).up()
    account.fault("DeleteDhcpServer", mode, seconds=20)
    project.destroy()
    assert len(account.called("DeleteNetwork")) in deletes
    assert account.inventory() == before


@only_borrowed
@pytest.mark.parametrize("then", ["destroy", pytest.param("up", marks=pytest.mark.slow)])
@pytest.mark.slow
def test_a_server_in_error_goes_by_its_recorded_id_and_one_like_it_stays(account, project, workspace, then):
    account.fault("CreateDhcpServer", "end-in-error", times=2)
    theirs = account.dhcp(workspace["workspace"]["id"], "theirs", "172.29.0.0/24")
    before = account.inventory()
    assert "network" not in theirs

    text = project.configure(powervs_spec(0, powervs=workspace)).up(fails=True)
    assert "No valid host was found for the DHCP server" in text
    (ours,) = new_parts(account, before)["dhcp-server"]

    text = getattr(project, then)()
    assert f"DHCP server {theirs['id']} in this workspace is in ERROR" in text
    assert ours not in objects(account.inventory())
    if then == "up":
        assert [len(keys) for keys in new_parts(account, before).values()] == [1, 1, 1]
        project.destroy()
    assert account.inventory() == before
