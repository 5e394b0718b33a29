"""The placement group that keeps control planes on separate hosts. The plugin runs in this process."""

from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call
from clusterwright_provider.ownership import sweep
from clusterwright_provider.ownership.audit import delete_cluster
from clusterwright_provider.powervs import create_or_adopt
from clusterwright_provider.powervs.discovery import find_on_powervs
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.machine import Machine
from clusterwright_provider.powervs.kinds.placement import Placement
from clusterwright_provider.powervs.memory import RunMemory
from tests.support.ibm_account import IbmError
from tests.support.ibm_plugin import Plugin

pytestmark = pytest.mark.usefixtures("brisk")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(sweep, "GRACE_SECONDS", 0.2)
    monkeypatch.setattr(create_or_adopt, "SETTLE_SECONDS", 0.2)


class Spread(Plugin):
    """A cluster with a placement group, in a borrowed workspace."""

    def __init__(self, account):
        super().__init__(account, workspace := account.workspace())
        self.workspace, self.network = workspace, account.network(workspace)
        self.group = self.create("PlacementGroup")["key"]

    def machine(self, label, state=None, group=None):
        resource, call = self.call("Machine", label)
        call = Call(call.urn, call.progress, work=call.work | {"spreadField": "controlPlane"})
        own = {"label": label, "networkId": self.network, "placementGroupId": self.group if group is None else group}
        return resource.apply(call, state, self.inputs("Machine") | own)

    def hosts(self):
        return self.account.placed(self.workspace, self.group)


@pytest.fixture
def cluster(quick):
    return Spread(quick)


def test_machines_take_turns_and_the_queue_does_not_use_up_their_deadlines(quick, cluster, monkeypatch):
    monkeypatch.setattr(Machine, "create_seconds", 5)
    quick.set_hosts(delay=1)
    with ThreadPoolExecutor(6) as pool:
        made = list(pool.map(cluster.machine, "abcdef"))
    hosts = cluster.hosts()
    assert len({hosts[machine["key"]] for machine in made}) == 6
    assert [call["status"] for call in quick.called("CreateMachine")] == [201] * 6
    assert any("takes one machine at a time" in status for status in cluster.shown)


def test_a_member_that_never_finishes_building_ends_the_wait_but_is_itself_adopted(quick, cluster, monkeypatch):
    monkeypatch.setattr(Machine, "create_seconds", 0.3)
    quick.set_hosts(delay=600)
    for _run in range(2):
        with pytest.raises(Failure, match=r"Gave up .* waiting for machine cw-\w+-a-\w+ \(BUILD\)\."):
            cluster.machine("a")
        cluster.restart()
    with pytest.raises(Failure, match=r"Gave up .* machine cw-\w+-a-.* takes one machine at a time"):
        cluster.machine("b")
    assert len(quick.called("CreateMachine")) == 1
    with pytest.raises(IbmError, match=r"409.*build state"):
        quick.machine(cluster.workspace, cluster.network, placementGroup=cluster.group)


@pytest.mark.parametrize("refusal", ["409", "no-capacity", "end-in-error"])
def test_without_a_free_host_the_error_gives_both_remedies(quick, cluster, refusal):
    cluster.machine("a")
    quick.set_hosts(count=1) if refusal == "409" else quick.fault("CreateMachine", refusal)
    with pytest.raises(Failure, match=r"`controlPlane\.rollout\.surge: 0`.*`controlPlane\.spread: false`"):
        cluster.machine("b")


@pytest.mark.parametrize("command", ["destroy", "guard", pytest.param("audit", marks=pytest.mark.slow)])
def test_a_group_that_holds_a_strangers_machine_is_kept(quick, cluster, command):
    look_alike = quick.placement_group(cluster.workspace, "cw-0123456789ab-plac-0000000aa")
    theirs = quick.machine(cluster.workspace, cluster.network, placementGroup=cluster.group)

    def remove():
        cluster.restart()
        if command == "destroy":
            cluster.delete("PlacementGroup")
        elif command == "audit":
            (found,), _ = find_on_powervs(cluster.cluster_id)
            delete_cluster(found.cloud, cluster.progress, 60, data_too=False)
        else:  # to which it is a stray
            guard, call, values = cluster.guard(0)
            guard.apply(call, None, guard.check(call, None, values))

    if command == "guard":
        remove()
        assert "it is kept, as something uses it" in cluster.warnings[0]
    else:
        with pytest.raises(Failure, match=f"{theirs}.*payroll.* is using .*{cluster.group}"):
            remove()
    assert list(cluster.hosts()) == [theirs]

    quick.delete_machine(cluster.workspace, theirs)
    remove()
    assert quick.inventory()["placement-group"] == [look_alike]


def test_machines_return_to_a_group_that_is_made_again_and_can_leave_it(quick, cluster):
    states = {label: cluster.machine(label) for label in "ab"}
    hosts = cluster.hosts()
    quick.power("DELETE", cluster.workspace, f"~/placement-groups/{cluster.group}")
    cluster.restart()
    with pytest.raises(Failure, match=r"placement group .* is gone\. Run `pulumi up --refresh`"):
        cluster.machine("c")

    assert cluster.read("PlacementGroup") is None
    cluster.group = cluster.create("PlacementGroup")["key"]
    states = {label: cluster.machine(label, state) for label, state in states.items()}
    assert cluster.hosts() == hosts

    cluster.machine("b", states["b"], group="")
    assert list(cluster.hosts()) == [states["a"]["key"]]


def test_a_machine_joins_no_group_that_has_its_host_and_leaves_none_of_a_strangers(quick, cluster):
    cluster.machine("a")
    beside_it = cluster.machine("b", group="")
    theirs = quick.placement_group(cluster.workspace)
    with pytest.raises(Failure, match=r"may share its host.*Replace it, with controlPlane\.replace"):
        cluster.machine("b", beside_it)
    quick.power("POST", cluster.workspace, f"~/placement-groups/{theirs}/members", {"id": beside_it["key"]})
    cluster.machine("b", beside_it, group="")
    assert list(quick.placed(cluster.workspace, theirs)) == [beside_it["key"]]


def test_preview_warns_of_the_limit_on_groups_and_the_refusal_names_the_key(quick):
    plugin = Plugin(quick, workspace := quick.workspace())
    resource, call = plugin.call("PlacementGroup")
    call, inputs = Call(call.urn, call.progress, work={"spreadField": "controlPlane"}), plugin.inputs("PlacementGroup")
    for number in range(25):
        if number == 24:
            resource.preview(call, None, inputs)
            assert plugin.warnings == []
        quick.placement_group(workspace, f"theirs-{number}")
    resource.preview(call, None, inputs)
    (warning,) = plugin.warnings
    assert all(words in warning for words in ("25 are in use", "`controlPlane.spread: false`"))
    with pytest.raises(Failure, match=r"A quota is reached.*`controlPlane\.spread: false`"):
        resource.apply(call, None, inputs)


def test_a_machine_that_ibm_does_not_show_yet_keeps_the_next_one_waiting():
    machines = Mock(get=lambda place, key: None, api=Mock(power=lambda *_: {"members": []}, memory=RunMemory()))
    first, second = (
        Placement(machines, {"place": "p", "placementGroupId": "g", "clusterId": "c", "label": label}, 0)
        for label in "ab"
    )
    first.note_created(IbmObject(kind="machine", place="p", key="k", name="a"))
    with pytest.raises(Failure, match="not shown yet"), second.turn(Mock()):
        pass
