"""A machine that has been drained stays until its volumes have left it."""

import pytest

from clusterwright_provider.base.progress import Failure
from tests.support.steps import Plugin, machine, retire
from tests.support.volumes import claimed_volume

ATTACHMENT = "/apis/storage.k8s.io/v1/volumeattachments/csi-1"


@pytest.fixture
def plugin(api, monkeypatch):
    api.nodes, api.node_statuses = {"old": True}, {"old": {"volumesAttached": [{"name": "vol-1"}]}}
    api.add_volume(*claimed_volume("data", {"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}}))
    api.objects[ATTACHMENT] = {"metadata": {}, "spec": {"nodeName": "old", "source": {"persistentVolumeName": "data"}}}
    return Plugin(api, monkeypatch)


def test_a_machine_is_kept_while_a_volume_is_attached(api, plugin):
    with pytest.raises(Failure, match=r"(?s)volume data to detach from .*old.*The machine is kept"):
        plugin.step(retire(machine("old", drainSeconds=0.3)))
    assert (list(api.nodes), api.node_specs["old"]["unschedulable"]) == (["old"], None)
    del api.objects[ATTACHMENT]
    plugin.step(retire(machine("old")))
    assert api.nodes == {}


@pytest.mark.parametrize("reason", ["a dead kubelet", "a DaemonSet"])
def test_a_volume_that_will_never_detach_is_not_waited_for(api, plugin, reason):
    if reason == "a dead kubelet":
        api.nodes["old"] = False
    else:
        api.objects["/api/v1/namespaces/default/pods/logs"] = {
            "metadata": {
                "namespace": "default",
                "name": "logs",
                "uid": "1",
                "ownerReferences": [{"kind": "DaemonSet", "controller": True}],
            },
            "spec": {
                "nodeName": "old",
                "volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "data-claim"}}],
            },
            "status": {},
        }
    plugin.step(retire(machine("old", drainSeconds=0.3)))
    assert api.nodes == {}
