"""What a restore may end, power off or remove, and the look-alikes that it must leave."""

import time
from types import SimpleNamespace

import pytest

from clusterwright.aws import backups
from clusterwright.metal.marks import MARK
from clusterwright.spec import parse_spec
from clusterwright_provider.base.progress import Progress, Wait, poll_until
from clusterwright_provider.interface.machine_operations import CloudMachineOperations, Machine
from clusterwright_provider.kubernetes.restoring import Restoring
from clusterwright_provider.metal import machine_operations, survey
from clusterwright_provider.metal.nodes import OFF, Node
from clusterwright_provider.ownership.objects import CloudObject, Owner
from tests.support.specs import spec

QUIET = Progress(*[lambda text: None] * 3)
SLOT = "instance/cluster-control-plane-0"
THEN, RESTORED_AT, SINCE = "2027-01-01T00:00:00Z", "2027-01-02T00:00:00Z", "2027-01-02T00:00:09Z"


def control_plane(key):
    return Machine("control-plane-0", key, key, "10.0.0.4", control_plane=True)


def test_a_fence_ends_only_our_machines_whatever_slot_or_id_another_has():
    objects = [
        CloudObject("instance", "recorded", Owner.OURS, is_machine=True),
        CloudObject("instance", "unrecorded", Owner.OURS, SLOT, is_machine=True),
        CloudObject("instance", "worker", Owner.OURS, "instance/cluster-worker-0", is_machine=True),
        CloudObject("instance", "same-slot", Owner.FOREIGN, SLOT, is_machine=True),
        CloudObject("instance", "same-id", Owner.FOREIGN, is_machine=True),
    ]
    cloud = SimpleNamespace(survey=lambda: list(objects), remove=objects.remove)
    CloudMachineOperations(cloud, [], QUIET).fence([control_plane("recorded"), control_plane("same-id")], [SLOT])
    assert [item.key for item in objects] == ["worker", "same-slot", "same-id"]


def host(name, cluster_id, role, instance=None):
    mark = {"clusterId": cluster_id, "bootMac": "52:54:00:00:00:01", "host": "host-0"}
    info = {MARK: {"role": role}, "configdrive": "******"}
    return Node(
        {"uuid": name, "provision_state": "active", "instance_uuid": instance, "power_state": "power on"}
        | {"extra": {MARK: mark}, "instance_info": info}
        | dict.fromkeys(["reservation", "target_power_state", "maintenance", "last_error"])
    )


def test_a_fence_powers_off_only_the_control_planes_that_are_still_ours(monkeypatch):
    hosts = [
        host("ours", "abc", "founder"),
        host("worker", "abc", ""),
        host("another-cluster", "xyz", "founder"),
        host("taken-over", "abc", "founder", instance="someone-else"),
    ]
    nodes = {node.id: node for node in hosts}
    ironic = SimpleNamespace(
        call=lambda method, path, body: nodes[path.split("/")[2]].fields.update(power_state=body["target"]),
        poll_briefly=lambda attempt: attempt(),
        poll_until=lambda attempt, progress, seconds: poll_until(attempt, Wait(progress, 5)),
    )
    monkeypatch.setattr(survey, "survey_of", lambda *_, **__: survey.Survey(nodes, {}, {}, {}, None, time.monotonic()))
    monkeypatch.setattr(machine_operations, "ironic_at", lambda _: ironic)
    monkeypatch.setattr(machine_operations, "read_node", lambda _, key: nodes[key])
    machine_operations.MetalMachineOperations({"ironic": {}, "clusterId": "abc"}, QUIET).fence([], [])
    assert [node.id for node in hosts if node["power_state"] == OFF] == ["ours"]


def test_only_a_silent_node_from_the_snapshot_that_the_stack_lacks_is_removed():
    created = {"founder": RESTORED_AT, "joining": SINCE, "dead": THEN, "silent-worker": THEN, "joined-by-hand": THEN}
    renewed = {"dead": THEN, "silent-worker": THEN, "joined-by-hand": SINCE}
    lists = {
        "nodes": [{"metadata": {"name": name, "creationTimestamp": at}} for name, at in created.items()],
        "leases": [{"metadata": {"name": name}, "spec": {"renewTime": at}} for name, at in renewed.items()],
        "persistentvolumes": [],
    }
    calls = []
    cluster = SimpleNamespace(
        api=SimpleNamespace(list_all=lambda path: lists[path.split("/")[-1]], find=lambda *call: calls.append(call)),
        cloud=SimpleNamespace(add_to_balancers=lambda machines: None),
        await_joined=lambda machines, of_restore: {},
        poll=lambda attempt: attempt(),
    )
    Restoring(cluster, {"readySeconds": 0}, QUIET).finish(control_plane("founder"), ["silent-worker"])
    assert calls == [("/api/v1/nodes/dead", "DELETE")]


@pytest.mark.parametrize("backup", [False, {"bucket": "s3://acme"}])
@pytest.mark.parametrize("was_made", [True, False])
def test_the_clusters_own_bucket_stays_declared_once_it_was_made(monkeypatch, backup, was_made):
    """The engine would delete a bucket that is no longer declared, with every snapshot in it."""
    declared = []
    monkeypatch.setattr(backups, "own_bucket", lambda name, *_, **__: declared.append(name))
    ledger = SimpleNamespace(recorded=SimpleNamespace(get=lambda kind, name: {"name": name} if was_made else {}))
    backups.declare_backup_bucket("cluster", ledger, SimpleNamespace(spec=parse_spec(spec(backup=backup))), None)
    assert declared == ["cluster-backups"] * was_made
