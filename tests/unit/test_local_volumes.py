"""A machine that holds a claimed volume on its own disks does not leave the cluster."""

from types import SimpleNamespace

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.machine_operations import CloudMachineOperations
from clusterwright_provider.kubernetes import membership
from clusterwright_provider.ownership.objects import CloudObject, Owner
from tests.support.fake_api import NODES, VOLUMES
from tests.support.steps import Plugin, machine, retire
from tests.support.volumes import HOSTNAME, LOCAL, claimed_volume, local_volume, needs

HOST_PATH, ZONE = {"hostPath": {"path": "/opt/data"}}, "topology.kubernetes.io/zone"
LABELS = {
    ZONE: "us-west-2a",
    "topology.ebs.csi.aws.com/zone": "us-west-2a",
    "topology.topolvm.io/node": "old",
    "openebs.io/nodeid": "shelf-7",
    "openebs.io/csi-node": "mayastor",
    "example.com/machine": "old",
    "disks": "4",
}


def csi(driver):
    return {"csi": {"driver": driver, "volumeHandle": "1"}}


@pytest.fixture
def plugin(api, monkeypatch):
    api.nodes, api.node_labels = {"old": True, "other": True}, {"old": LABELS}
    return Plugin(api, monkeypatch)


def stops(plugin, **more):
    try:
        plugin.step(retire(machine("old", **more)))
    except Failure as failure:
        return "volume data (claim default/data-claim)" in str(failure) or pytest.fail(str(failure))
    return False


@pytest.mark.parametrize(
    ("source", "requirements", "held"),
    [
        (LOCAL, [needs(HOSTNAME, "old")], True),
        (LOCAL, [needs(HOSTNAME, "other")], False),
        (LOCAL, [needs(HOSTNAME, "old"), needs(ZONE, "us-west-2b")], False),
        (LOCAL, [needs(HOSTNAME, "other", operator="NotIn")], True),
        (LOCAL, [needs("disks", "2", operator="Gt"), needs("gpu", operator="DoesNotExist")], True),
        (LOCAL, [needs("disks", "2", operator="Lt")], False),
        (HOST_PATH, [needs(HOSTNAME, "old")], True),
        (HOST_PATH, [needs(HOSTNAME, operator="Exists")], False),  # local-path's shared file system
        (csi("topolvm.io"), [needs("topology.topolvm.io/node", "old")], True),
        (csi("zfs.csi.openebs.io"), [needs("openebs.io/nodeid", "shelf-7")], True),
        (csi("linstor.csi.linbit.com"), [needs(HOSTNAME, "other", "old")], True),
        (csi("example.com"), [needs("example.com/machine", "old")], True),
        (csi("io.openebs.csi-mayastor"), [needs("openebs.io/csi-node", "mayastor")], False),
        (csi("ebs.csi.aws.com"), [needs("topology.ebs.csi.aws.com/zone", "us-west-2a")], False),
        (csi("efs.csi.aws.com"), [], False),
        ({"nfs": {"server": "files", "path": "/"}}, [needs(HOSTNAME, "old")], False),
    ],
)
def test_only_a_volume_on_the_machines_own_disks_stops_it_before_the_cordon(api, plugin, source, requirements, held):
    api.add_volume(*claimed_volume("data", source, *requirements))
    assert stops(plugin) == held
    assert (api.writes == [], "old" in api.nodes, plugin.warnings) == (held, held, [])


def test_any_term_may_name_the_node_and_by_its_field(api, plugin):
    volume, claim = claimed_volume("data", csi("example.com"), needs(HOSTNAME, "other"))
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"] += [
        {"matchFields": [needs("metadata.name", "old")]}
    ]
    api.add_volume(volume, claim)
    assert stops(plugin)


@pytest.mark.parametrize("node", ["old", "other"])
def test_a_host_path_with_no_affinity_is_on_the_node_of_its_pod(api, plugin, node):
    api.add_volume(*claimed_volume("data", HOST_PATH))
    api.objects["/api/v1/namespaces/default/pods/db"] = {
        "metadata": {"namespace": "default", "name": "db", "uid": "1"},
        "spec": {"nodeName": node, "volumes": [{"persistentVolumeClaim": {"claimName": "data-claim"}}]},
        "status": {},
    }
    assert stops(plugin) == (node == "old")


def test_scratch_space_that_ends_with_its_pod_stops_nothing(api, plugin):
    volume, claim = local_volume("data", "old")
    claim["metadata"]["ownerReferences"] = [{"kind": "Pod", "name": "job", "controller": True}]
    volume["spec"]["persistentVolumeReclaimPolicy"] = "Delete"
    api.add_volume(volume, claim)
    assert (stops(plugin), plugin.warnings) == (False, [])


@pytest.mark.parametrize(("phase", "warned"), [("Available", False), ("Released", True)])
def test_a_volume_with_no_claim_stops_nothing_but_retained_data_is_named(api, plugin, phase, warned):
    api.add_volume(*local_volume("data", "old", phase=phase))
    assert (stops(plugin), "volume data" in "".join(plugin.warnings)) == (False, warned)


def test_a_volume_that_the_spec_gives_up_is_named_as_its_machine_leaves(api, plugin):
    api.add_volume(*local_volume("data", "old"))
    assert not stops(plugin, ignoresVolumes=True)
    (warning,) = plugin.warnings
    assert "volume data (claim default/data-claim)" in warning


def test_the_volume_is_found_on_a_later_page(api, plugin):
    for index in range(600):
        api.add_volume(*local_volume(f"v{index}", "other"))
    api.add_volume(*local_volume("data", "old"))
    assert stops(plugin)


@pytest.mark.parametrize("key", [HOSTNAME, "topology.topolvm.io/node"])
def test_a_machine_whose_node_was_deleted_still_has_its_disks(api, plugin, key):
    api.add_volume(*claimed_volume("data", csi("example.com"), needs(key, "old"), needs(ZONE, "us-west-2a")))
    del api.nodes["old"]
    assert stops(plugin)


def test_a_volume_that_is_claimed_during_the_drain_keeps_the_machine_and_ends_the_cordon(api, plugin):
    def claim_it(method, path):
        if (method, path) == ("PATCH", f"{NODES}/old"):
            api.add_volume(*local_volume("data", "old"))

    api.before_request = claim_it
    assert stops(plugin)
    assert (api.nodes["old"], api.node_specs["old"]) == (True, {"unschedulable": None})


def test_volumes_that_cannot_be_listed_are_never_taken_for_none(api, plugin):
    answer = api.answer
    api.answer = lambda method, url, body: (500, {}) if VOLUMES in url else answer(method, url, body)
    with pytest.raises(Failure, match="Gave up"):
        plugin.step(retire(machine("old")))
    assert api.writes == []


def test_a_step_stops_for_machines_that_leave_later_before_it_retires_any(api, plugin):
    api.add_volume(*local_volume("data", "old"))
    with pytest.raises(Failure, match=r"old holds volume data .* set old's key"):
        plugin.step({"task": "checkVolumes", "machines": [machine("other"), machine("old")]}, retire(machine("other")))
    assert api.writes == []


def test_the_gate_keeps_a_machine_that_the_engine_has_replaced(api, plugin):
    api.add_volume(*local_volume("data", "old"))
    with pytest.raises(Failure, match="holds volume data"):
        plugin.gate([machine("old", node="other", id="new")], kept=[machine("old")])
    assert api.writes == []


def in_the_cloud(monkeypatch, *keys, leaving=()):
    listed = [
        CloudObject("instance", key, Owner.OURS, "instance/old", is_machine=True, leaving=key in leaving)
        for key in keys
    ]
    cloud = SimpleNamespace(marked=lambda: listed, survey=list)
    backend = SimpleNamespace(machine_operations=lambda scope, _, progress: CloudMachineOperations(cloud, [], progress))
    monkeypatch.setattr(membership, "backend_of", lambda _: backend)


@pytest.mark.parametrize(
    ("recorded", "listed", "leaving", "held"),
    [
        ({}, ["id-old"], [], True),
        ({}, ["id-old"], ["id-old"], False),
        ({}, ["id-new"], [], False),
        ({"id": "", "successors": []}, [], [], False),
        ({"id": "", "successors": ["id-new"]}, ["id-new"], [], False),
        ({"id": "", "successors": ["id-new"]}, ["id-old", "id-new"], [], True),  # `--replace` has hidden it
    ],
)
def test_an_unhealthy_machine_is_kept_unless_it_is_gone(api, plugin, monkeypatch, recorded, listed, leaving, held):
    api.add_volume(*local_volume("data", "old"))
    api.nodes["old"] = False
    in_the_cloud(monkeypatch, *listed, leaving=leaving)
    assert stops(plugin, **recorded) == held


def test_a_machine_that_the_cloud_does_not_list_is_not_gone_while_its_node_is_ready(api, plugin, monkeypatch):
    api.add_volume(*local_volume("data", "old"))
    in_the_cloud(monkeypatch)
    with pytest.raises(Failure, match="to stop being Ready"):
        plugin.step(retire(machine("old")))
    assert api.writes == []
