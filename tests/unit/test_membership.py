"""What a step waits for, and what it says when that never comes."""

import pytest

from clusterwright.aws.cloud_controller import aws_image
from clusterwright.spec.values import OLDEST_MINOR, Version
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.resources.steps import Step
from tests.support.steps import Plugin, await_ready, machine, retire

BINDINGS = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
PODS = "/api/v1/namespaces/kube-system/pods"
TAINTED = {"taints": [{"key": "node.cloudprovider.kubernetes.io/uninitialized", "effect": "NoSchedule"}]}
CONTROLLER = "aws-cloud-controller"


@pytest.fixture
def plugin(api, monkeypatch):
    api.nodes = {"old": True, "new": True}
    return Plugin(api, monkeypatch)


def test_a_change_first_lets_api_servers_reach_kubelets_and_leaves_a_binding_that_exists(api, plugin):
    plugin.step({"task": "checkApi", "controlPlanes": []})
    binding = api.objects[f"{BINDINGS}/kubeadm:apiserver-kubelet-client"]
    assert (binding["roleRef"]["kind"], binding["roleRef"]["name"]) == ("ClusterRole", "system:kubelet-api-admin")
    assert [(who["kind"], who["name"]) for who in binding["subjects"]] == [("User", "kube-apiserver-kubelet-client")]
    plugin.step({"task": "checkApi", "controlPlanes": []})
    assert api.writes == [("POST", BINDINGS)]


@pytest.mark.parametrize("status", [403, 502])
def test_a_forbidden_tunnel_is_not_taken_for_an_unhealthy_member_of_etcd(api, plugin, status):
    api.objects[f"{PODS}/etcd-old"] = {"metadata": {"labels": {"component": "etcd"}}, "spec": {"nodeName": "old"}}
    api.tunnel_status = status
    with pytest.raises(Failure) as caught:
        plugin.step({"task": "requireHealthyEtcd", "expendable": []})
    text = str(caught.value)
    assert all(words in text for words in ("403", "etcd-old", "kubeadm:apiserver-kubelet-client")) == (status == 403)
    assert ("controlPlane.replace" in text) == (status != 403)


@pytest.mark.parametrize("require_ready", [True, False])
def test_no_machine_is_drained_for_a_node_that_the_cloud_controller_has_not_initialised(api, plugin, require_ready):
    api.node_specs["new"] = TAINTED
    api.objects[f"{PODS}/{CONTROLLER}-x7k2p"] = {
        "metadata": {"name": f"{CONTROLLER}-x7k2p", "labels": {"app.kubernetes.io/name": CONTROLLER}},
        "spec": {"nodeName": "first"},
        "status": {
            "phase": "Pending",
            "containerStatuses": [{"image": "controller:v1.36.0", "state": {"waiting": {"reason": "ErrImagePull"}}}],
        },
    }
    tasks = [await_ready(machine("new")), retire(machine("old"))]
    with pytest.raises(Failure) as caught:
        plugin.step(*tasks, controller=CONTROLLER, requireReady=require_ready)
    for words in ("to initialise new", f"kube-system/{CONTROLLER}-x7k2p", "ErrImagePull", "controller:v1.36.0"):
        assert words in str(caught.value)
    assert (api.writes, "`replace`" in str(caught.value)) == ([], False)

    del api.node_specs["new"]
    plugin.step(*tasks, controller=CONTROLLER, requireReady=require_ready)
    assert list(api.nodes) == ["new"]


def test_the_gate_says_so_when_the_cloud_controller_has_no_pod(api, plugin):
    api.node_specs["new"] = TAINTED
    with pytest.raises(Failure, match=f"DaemonSet kube-system/{CONTROLLER} has no pod"):
        plugin.gate([machine("new")], controller=CONTROLLER)
    plugin.gate([machine("new")])


def test_a_step_whose_work_pulumi_has_dropped_does_not_pass():
    """Pulumi drops the work if a machine in it failed to be made. Passing would let the engine delete the old one."""
    with pytest.raises(Failure, match="was not made"):
        Step().apply(Call("urn", Progress(print, print, print)), None, {"change": 1, "does": "wait for new"})


def test_each_minor_gets_a_controller_image_that_was_published():
    """The registry has no v1.36.0, and v1.33.0 to v1.35.0 crash on a node whose instance is going."""
    tags = [aws_image(Version(1, minor, 0)).rpartition(":v")[2] for minor in range(OLDEST_MINOR, 40)]
    assert tags == ["1.31.9", "1.32.8", "1.33.4", "1.34.3", "1.35.2", "1.36.1", "1.37.0", "1.37.0", "1.37.0"]
