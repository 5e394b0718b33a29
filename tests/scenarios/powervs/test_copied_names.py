"""Foreign objects have the cluster's generated names. None is adopted, tagged or deleted."""

import time

import pytest

from clusterwright_provider.ownership.audit import delete_cluster
from clusterwright_provider.ownership.objects import Owner, Refused
from clusterwright_provider.ownership.strays import removable
from clusterwright_provider.powervs.discovery import find_on_powervs
from tests.support.account import objects
from tests.support.ibm_plugin import EVERY_KIND, Plugin
from tests.support.project import wait_until
from tests.support.specs import powervs_spec


def keys(listed):
    return {item.key for item in listed if item.owner is not Owner.FOREIGN}


def leave_receipts(plugin):
    plugin.leave_receipts()
    return keys(plugin.cloud().marked())


def names_of(plugin):
    return {kind: state["name"] for kind, state in plugin.states.items()}


def copy_everything(account, names, cluster_id):
    """Each name goes to every place in which IBM allows it a second time."""
    group = {"id": account.new_group("research")}
    for where in ({"zone": "wdc07"}, {"group": "research"}, {}):
        account.workspace(names["Workspace"], **where)
    workspace = account.workspace("theirs")
    network = account.dhcp(workspace, names["DhcpServer"])["network"]["id"]
    account.machine(workspace, network, names["Machine"])
    account.image(workspace, names["Image"])
    account.placement_group(workspace, names["PlacementGroup"])

    account.ask("POST", "/vpc/eu-de/v1/vpcs", {"name": names["Vpc"]})
    vpc = account.vpc("theirs", subnet_name=names["Subnet"])
    account.in_vpc("POST", "/security_groups", {"name": names["SecurityGroup"], "vpc": {"id": vpc["id"]}})
    account.balancer(names["Balancer"], vpc["subnetIds"][0])
    account.balancer(f"kube-clusterwright-{cluster_id}-0a1b", vpc["subnetIds"][0])
    account.in_vpc("POST", "/vpcs", {"name": names["TransitGateway"], "resource_group": group})
    account.gateway(names["Vpc"], "eu-de")
    account.connect(account.gateway("theirs"), vpc=vpc["id"], name=names["Connection"])


@pytest.mark.parametrize("command", ["destroy", "audit"])
def test_only_the_originals_are_the_clusters(quick, command):
    (plugin := Plugin(quick)).create(*EVERY_KIND)
    own, whole = leave_receipts(plugin), objects(quick.inventory())
    copy_everything(quick, names_of(plugin), plugin.cluster_id)
    foreign = objects(quick.inventory()) - whole

    plugin.restart()
    if command == "audit":
        (found,), _ = find_on_powervs(plugin.cluster_id)
        assert keys(found.objects) == own
        assert sum("a copy of the name" in item.note for item in found.objects if item.kind == "workspace") == 3
        delete_cluster(found.cloud, plugin.progress, 60, data_too=False)
    else:
        assert keys(plugin.cloud().survey()) == own
        plugin.delete(*reversed(EVERY_KIND))
        assert keys(plugin.cloud().survey()) == set()
        assert any("has a copy of this name. It is kept" in warning for warning in plugin.warnings)
    assert objects(quick.inventory()) == foreign

    plugin.restart()  # as when a destroy is interrupted, and run again
    assert keys(plugin.cloud().survey()) == set()


def test_copies_beside_the_originals_in_a_borrowed_workspace_are_foreign(quick):
    kinds, workspace = ("DhcpServer", "Image", "Machine"), quick.workspace()
    (plugin := Plugin(quick, workspace)).create(*kinds)
    own, names = leave_receipts(plugin), names_of(plugin)
    network = quick.dhcp(workspace, names["DhcpServer"])["network"]["id"]
    quick.image(workspace, names["Image"])
    quick.machine(workspace, network, names["Image"])
    quick.workspace(names["Machine"])

    plugin.restart()
    assert keys(plugin.cloud().survey()) == own
    plugin.restart()
    plugin.delete(*reversed(kinds))
    assert keys(plugin.cloud().survey()) == set()


def test_a_copy_is_not_adopted_in_place_of_a_deleted_original(quick):
    (plugin := Plugin(quick)).create("Workspace", "Vpc", "TransitGateway")
    names, group = names_of(plugin), {"id": quick.new_group("research")}
    plugin.delete("Vpc", "TransitGateway", "Workspace")
    copies = {
        quick.workspace(names["Workspace"]),
        quick.in_vpc("POST", "/vpcs", {"name": names["Vpc"], "resource_group": group})["id"],
        quick.gateway(names["TransitGateway"], "eu-de"),
    }
    plugin.restart()
    plugin.create("Workspace", "Vpc", "TransitGateway")
    assert not copies & {state["key"] for state in plugin.states.values()}
    assert copies < objects(quick.inventory())


def test_a_lost_create_is_still_the_clusters_beside_its_copy(quick):
    lost = (plugin := Plugin(quick)).create("Workspace")
    time.sleep(1)  # IBM gives the time of a create in seconds
    quick.workspace(lost["name"])
    plugin.restart()
    assert keys(plugin.cloud().survey()) == {lost["key"]}
    assert plugin.create("Workspace")["key"] == lost["key"]


def test_a_repeated_create_takes_a_new_name_so_that_its_duplicate_is_no_copy(quick, monkeypatch):
    monkeypatch.setattr("clusterwright_provider.powervs.create_or_adopt.SETTLE_SECONDS", 0.1)
    plugin = Plugin(quick, quick.workspace())
    quick.fault("CreateDhcpServer", "fail-after")
    quick.fault("CreateDhcpServer", "list-late", seconds=5)
    plugin.create("DhcpServer")
    first, second = (call["parameters"]["name"] for call in quick.called("CreateDhcpServer"))
    assert first != second
    wait_until(lambda: set(quick.inventory()["dhcp-server"]) < keys(plugin.cloud().marked()), 20)


def test_a_key_that_only_another_state_has_recorded_is_kept_while_a_machine_may_have_it(quick):
    plugin = Plugin(quick, quick.workspace())
    key = plugin.create("DhcpServer", "SshKey")["key"]
    plugin.create("Machine")
    time.sleep(1)  # names give the time of a create in seconds
    stray = plugin.create("SshKey", label="later")["key"]
    listed = plugin.cloud().survey()
    assert keys(removable([item for item in listed if item.key in (key, stray)], listed)) == {stray}


def test_a_stray_that_another_run_records_meanwhile_is_not_removed(quick):
    plugin = Plugin(quick, quick.workspace())
    image, waiting = plugin.create("Image")["key"], plugin.cloud()
    assert waiting.receipts.read() == set()
    leave_receipts(plugin)
    (target,) = waiting.survey()
    with pytest.raises(Refused, match="another run has recorded it"):
        waiting.remove(target)
    assert quick.inventory()["image"] == [image]


@pytest.mark.slow
def test_up_and_destroy_leave_copies_alone(account, project):
    project.configure(powervs_spec()).up()
    whole = objects(account.inventory())
    made = [resource for resource in project.resources() if "label" in resource.get("outputs", {})]
    names = {resource["type"].rpartition("PowerVs")[2]: resource["outputs"]["name"] for resource in made}
    copy_everything(account, names, project.outputs()["clusterId"])
    foreign, start = objects(account.inventory()) - whole, len(account.calls())
    project.up("--expect-no-changes")
    assert account.writes(start) == []
    project.destroy()
    assert objects(account.inventory()) == foreign
