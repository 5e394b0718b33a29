"""`status`, `kubeconfig` and `logs` on a cluster that is broken in one way after another."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.addons import deployment, write_objects
from tests.support.booted import BOOTS
from tests.support.project import conditions_in, wait_until
from tests.support.specs import merged
from tests.support.volumes import HOSTNAME, claimed_volume, needs

pytestmark = [*BOOTS, pytest.mark.slow, pytest.mark.parametrize("cloud", ["aws"])]


def status(project, *options, fails=None):
    print(text := project.run("clusterwright", "status", *options, fails=fails))
    return text


def await_problem(project, words):
    wait_until(lambda: words in status(project), 240, pause=5)
    return status(project, fails=True)


def await_health(project):
    wait_until(lambda: "is healthy." in status(project), 300, pause=5)


def run_on(cluster, node, *command):
    init = cluster.running()[node].children()[0]
    subprocess.run(["nsenter", f"--target={init.pid}", "--all", *command], check=True)


@contextmanager
def without_vxlan(cluster, node):
    rule = ["INPUT", "--protocol=udp", "--dport=8472", "--jump=DROP"]
    run_on(cluster, node, "iptables", "--insert", *rule)
    yield
    run_on(cluster, node, "iptables", "--delete", *rule)


def test_each_fault_is_named_with_its_remedy(account, project, cluster):
    write_objects(project.folder / "shop.yaml", deployment("web"))
    cluster.edit(controlPlane={"count": 3}, addons={"shop": {"manifest": "shop.yaml"}}).up()
    nodes = cluster.assert_whole()
    await_health(project)
    probe_with_a_volume(project, cluster, nodes["general-0"])
    log = project.json("clusterwright", "logs", "general-0", "--json")
    assert (log["source"], "clusterwright: kubeadm join is done" in log["lines"]) == ("boot log", True)
    try_a_users_kubeconfig(project, cluster)

    with without_vxlan(cluster, nodes["general-0"]):
        assert "is healthy." in status(project, fails=False)
        text = status(project, "--probe", fails=True)
    assert ("6 of 12 paths" in text, "control-plane-0 to general-0" in text) == (True, True)
    assert "clusterwright-probe" not in cluster.kubectl("get", "jobs,pods", "--all-namespaces")

    crash = [{"op": "replace", "path": "/spec/template/spec/containers/0/command", "value": ["sh", "-c", "exit 3"]}]
    assert cluster.kubectl("patch", "deployment/web", "-n=shop", "--type=json", f"--patch={json.dumps(crash)}")
    assert "The add-on shop: pod web-" in await_problem(project, "keeps crashing (exit code 3")
    project.up("--replace", "**Addon::*.shop")
    await_health(project)

    run_on(cluster, nodes["control-plane-1"], "mv", "/etc/kubernetes/manifests/etcd.yaml", "/root")
    assert "2 of 3 members" in await_problem(project, "The member of etcd on control-plane-1 does not answer")
    run_on(cluster, nodes["control-plane-1"], "mv", "/root/etcd.yaml", "/etc/kubernetes/manifests")
    await_health(project)

    cluster.running()[nodes["general-0"]].kill()
    assert "replace: {general-0: 1}" in await_problem(project, "general-0 is NotReady")
    assert "is NotReady" in project.up()
    assert conditions_in(project.outputs())["NodesHealthy"] == ("False", "NodeNotReady")
    assert "The console of general-0" in project.run("clusterwright", "logs", "general-0")

    project.run("clusterwright", "sandbox", "kill", *(name for name in nodes if name != "general-0"))
    wait_until(lambda: not cluster.running(), 60)
    text = status(project, fails=True)
    assert all(
        words in text for words in ("control-plane-2 is gone", "{snapshot: latest, revision: 1}", "the newest is")
    )
    assert "The API does not answer" in project.up()
    assert conditions_in(project.outputs())["ControlPlaneReady"] == ("False", "ApiUnreachable")


def probe_with_a_volume(project, cluster, node):
    """The sandbox has no driver for volumes, so this plays one."""
    default = {"name": "disks", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}
    kind = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    cluster.apply({**kind, "metadata": default, "provisioner": "sandbox.invalid/disks"})
    (folder := Path(project.environment["CLUSTERWRIGHT_MACHINES"], node, "var/disk")).mkdir()
    probing = project.start("clusterwright", "status", "--probe")
    (claim,) = wait_until(lambda: cluster.get("pvc", "-n=kube-system")["items"], 120)
    volume, _ = claimed_volume("disk", {"local": {"path": "/var/disk"}}, needs(HOSTNAME, node))
    named = {key: claim["metadata"][key] for key in ("namespace", "name", "uid")}
    cluster.apply(merged(volume, {"spec": {"claimRef": named, "storageClassName": "disks"}}))
    print((done := probing.finish()).text)
    assert (done.status, "12 of 12 paths" in done.text, (folder / "probe").stat().st_size) == (0, True, 65_536)
    assert cluster.get("pvc", "-n=kube-system")["items"] == []
    assert cluster.kubectl("delete", "storageclass/disks")


def try_a_users_kubeconfig(project, cluster):
    assert cluster.kubectl("create", "clusterrolebinding", "viewers", "--clusterrole=view", "--group=viewers")
    given = project.json("clusterwright", "kubeconfig", "--user=dana", "--group=viewers", "--ttl=30s", "--json")
    cluster.connect(json.dumps(given))
    assert "coredns" in cluster.kubectl("get", "pods", "-n=kube-system")
    assert 'User "dana" cannot list resource "secrets"' in cluster.refusal("get", "secrets")
    assert "logged in" in wait_until(lambda: cluster.refusal("get", "pods"), 60, pause=2)
    cluster.connect()
