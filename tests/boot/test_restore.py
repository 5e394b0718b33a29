"""A cluster is lost, and comes back from its backups. `test_first_boot.py` restores a cluster that still serves."""

import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.boot.test_aws_controller import added, address_of, page_at, service
from tests.support.addons import deployment, pod_of
from tests.support.backups import (
    PASSPHRASE,
    assert_orders_are_there,
    back_up,
    backup_condition,
    borrow_bucket,
    revision,
    snapshots,
    without_objects,
    write_orders,
)
from tests.support.booted import BOOTS, Booted, as_first_release
from tests.support.project import wait_until
from tests.support.secret_keys import keys_on_machines, stored_forms
from tests.support.site import Site
from tests.support.specs import merged
from tests.support.volumes import claimed_volume

pytestmark = BOOTS
slow = pytest.mark.slow
# What `up` prints in each phase of a restore.
PHASES = (
    "checking the snapshot",
    "Step cluster-step-2 (creating|updating)",
    r"(Instance|Machine|Host) \S+ (creating|updating)",
    r"waiting for .* to (be Ready|join)|waiting for the API",
    "Gate cluster updating",
    "kubernetes.agent updating",
)

# It would keep kubeadm from writing what a joining machine reads.
DEAD_WEBHOOK = {
    "apiVersion": "admissionregistration.k8s.io/v1",
    "kind": "ValidatingWebhookConfiguration",
    "metadata": {"name": "policy"},
    "webhooks": [
        {
            "name": "policy.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {"service": {"namespace": "default", "name": "missing"}},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "kube-public"}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"], "resources": ["configmaps"]}],
        }
    ],
}


def run_a_pod(cluster, name, node):
    """Returns a function that tells whether the pod's first process still runs, by asking its kubelet."""
    script = "cat /proc/sys/kernel/random/uuid; exec sleep infinity"
    cluster.apply(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": pod_of(script, nodeName=node)}
    )
    assert cluster.kubectl("wait", f"pod/{name}", "--for=condition=Ready", "--timeout=3m")
    printed = cluster.kubectl("logs", name)
    return lambda: (
        bool(cluster.kubectl("exec", name, "--", "echo", "alive")) and cluster.kubectl("logs", name) == printed
    )


def kill_in_each_phase(project):
    for phase in PHASES:
        running = project.begin("up")
        wait_until(lambda running=running, phase=phase: running.ended or re.search(phase, running.text))
        assert not running.ended, f"{phase}:\n{running.text}"
        project.kill(running)
    project.up()


def do_without_the_store(account, project, cluster):
    machines = cluster.running()
    account.fault("CreateMultipartUpload", "deny")
    assert "AccessDenied" in project.run("clusterwright", "backup", "now", fails=True)
    assert "without a snapshot" in cluster.edit(controlPlane={"revision": 1}).up(fails=True)
    assert "warning: Backups fail" in cluster.edit(controlPlane={"revision": None}).up()
    assert (backup_condition(project), cluster.running()) == (("False", "Failing"), machines)
    account.fault("CreateMultipartUpload", "off")


def assert_restores_once(project, cluster):
    assert cluster.kubectl("create", "configmap", "newer")
    project.up("--expect-no-changes")
    assert cluster.kubectl("delete", "configmap", "newer")


@slow
@pytest.mark.parametrize("cloud", ["aws"])
def test_three_lost_control_planes_come_back_by_default_and_the_worker_stays(account, project, cluster):
    assert "warning" not in cluster.edit(backup=None, controlPlane={"count": 3}).up()
    before = project.outputs()["machines"]
    write_orders(cluster)  # From here on, kubectl uses the old kubeconfig.
    pod_still_runs = run_a_pod(cluster, "steady", before["general-0"]["node"])
    do_without_the_store(account, project, cluster)
    back_up(project)
    assert cluster.kubectl("create", "configmap", "too-late")
    seen = revision(cluster)

    account.ec2.terminate_instances(InstanceIds=[m["id"] for m in before.values() if m["pool"] == "control-plane"])
    wait_until(lambda: len(cluster.running()) == 1, 60)
    text = cluster.edit(backup={"restore": {"snapshot": "latest"}}).preview_and_up()
    assert re.search(r"which is \d+ \w+ old. Everything that was written to the cluster after it is lost", text)
    assert_orders_are_there(cluster)
    assert "NotFound" in cluster.refusal("get", "configmap/too-late")
    assert (project.outputs()["machines"]["general-0"], pod_still_runs()) == (before["general-0"], True)
    assert revision(cluster) > seen
    cluster.assert_whole()
    assert_restores_once(project, cluster)

    seen = revision(cluster)
    assert cluster.kubectl("delete", "secret/card", "--namespace=orders")
    kill_in_each_phase(cluster.edit(backup={"restore": {"revision": 2}}))
    assert_orders_are_there(cluster)
    assert (len(cluster.assert_whole()), len(account.instances()), pod_still_runs()) == (4, 4, True)
    assert revision(cluster) > seen
    assert_restores_once(project, cluster)
    project.destroy()
    assert account.inventory() == {}


@slow
@pytest.mark.parametrize("cloud", ["powervs", "metal"])
def test_a_killed_restore_converges_and_takes_in_a_worker_that_came_later(account, project, cluster, cloud):
    cluster.edit().up()
    write_orders(cluster)
    wanted = back_up(project)
    # One worker is then only in the snapshot, and the other only in the stack.
    later = {"hosts": ["host-03"]} if cloud == "metal" else {"count": 1}
    cluster.edit(pools={"general": None, "later": later | {"labels": {"pool": "later"}}}).up()
    assert cluster.kubectl("delete", "secret/card", "--namespace=orders")
    (worker,) = (machine for machine in project.outputs()["machines"].values() if machine["pool"] == "later")
    pod_range = cluster.get(f"node/{worker['node']}")["spec"]["podCIDR"]

    kill_in_each_phase(cluster.edit(backup={"restore": {"snapshot": wanted}}))
    assert_orders_are_there(cluster)
    cluster.assert_whole()
    node = cluster.get(f"node/{worker['node']}")
    assert (node["spec"]["podCIDR"], node["metadata"]["labels"]["pool"]) == (pod_range, "later")
    assert worker in project.outputs()["machines"].values()
    assert run_a_pod(cluster, "new", worker["node"])()
    assert_restores_once(project, cluster)
    project.destroy()
    assert account.inventory() == {}


@slow
@pytest.mark.parametrize("cloud", ["metal"])
def test_a_host_whose_bmc_is_dead_stops_a_restore_until_it_is_fenced_by_hand(account, project, cluster):
    cluster.edit().up()
    write_orders(cluster)
    back_up(project)
    account.fault("Bmc/host-01", "down")
    cluster.edit(backup={"restore": {"snapshot": "latest"}})
    assert "A restore must know that it is off" in project.up(fails=True)
    assert_orders_are_there(cluster)

    site = Site(account.environment)
    node = f"nodes/{site.node(1)['uuid']}"
    cluster.running()["host-01"].kill()
    site.ask("PUT", f"{node}/maintenance", {"reason": "fenced"})
    text = cluster.edit(controlPlane={"hosts": ["host-03"]}, metal={"hosts": {"host-01": None}}).up(fails=True)
    assert "maintenance" in text
    assert_orders_are_there(cluster)
    site.ask("PATCH", node, [{"op": "remove", "path": "/extra/clusterwright"}])
    project.up()
    assert sorted(cluster.assert_whole()) == ["host-02", "host-03"]


@pytest.mark.upstream
@pytest.mark.parametrize("cloud", ["aws"])
def test_a_new_stack_takes_the_data_of_a_lost_one_and_leaves_its_objects_alone(account, project, cluster, new_project):
    backup = borrow_bucket(account, project)
    cluster.edit(backup=backup).up()
    empty = account.inventory()
    write_orders(cluster)
    web = deployment("echo", script="mkdir www; echo served >www/index.html; exec busybox httpd -f -p 8080 -h www")
    volume, claim = claimed_volume("data", {"csi": {"driver": "ebs.csi.aws.com", "volumeHandle": "vol-1"}})
    cluster.apply(web, service("echo"), claim, merged(volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}}))
    old_host, source = address_of(cluster, "echo"), project.outputs()["clusterId"]
    assert cluster.kubectl("create", "quota", "full", "--hard=services.loadbalancers=1")
    cluster.apply(DEAD_WEBHOOK)
    (old_balancer,) = added(empty, account, "classic-balancer")
    cluster.edit(kubernetes={"encryption": {"revision": 2}}).up()  # The new stack's spec does not say so.
    assert (list(stored_forms(cluster)), keys_on_machines(project)) == (["key2"], [[2]])
    back_up(project)
    stored = snapshots(project)

    heir = Booted(new_project("heir"), "aws")
    heir.project.run("pulumi", "config", "set", "--secret", "backupPassphrase", typed=PASSPHRASE)
    heir.edit(backup=merged(backup, {"every": "1m", "keep": "1m", "restore": {"snapshot": "latest", "from": source}}))
    assert f"cluster {source} still has instance" in heir.project.up(fails=True)

    account.ec2.terminate_instances(InstanceIds=list(account.instances()))
    project.pulumi("stack", "rm", "--force", "--yes")
    wait_until(lambda: not cluster.running(), 60)
    left = without_objects(account)
    heir.project.preview_and_up()
    first = snapshots(heir.project)[0]
    assert_orders_are_there(heir)
    heir.assert_whole()
    assert "failed calling webhook" in heir.refusal("create", "configmap", "any", "--namespace=kube-public")
    assert heir.get("pv/data")["spec"]["persistentVolumeReclaimPolicy"] == "Retain"
    ask = pod_of("until curl -sf -m 3 http://echo:8000; do sleep 1; done", restartPolicy="Never")
    heir.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ask"}, "spec": ask})
    assert heir.kubectl("wait", "pod/ask", "--for=jsonpath={.status.phase}=Succeeded", "--timeout=3m")
    host = address_of(heir, "echo")
    assert host != old_host
    wait_until(lambda: page_at(host) == "served\n", 180)

    assert heir.kubectl("delete", "service/echo", "--timeout=3m")
    assert account.inventory()["classic-balancer"] == [old_balancer]
    assert backup_condition(heir.project) == ("True", "Current")
    wait_until(lambda: first not in snapshots(heir.project), 180, pause=5)  # The source's snapshots are older still.
    heir.project.destroy()
    assert without_objects(account) == left
    assert snapshots(heir.project, f"--id={source}") == stored


def age_the_control_plane(project, machine):
    """Makes it look 345 days old, both in the state and in what it serves. Returns the day on which that expires."""
    state, today = project.state(), datetime.now(UTC).date()
    (record,) = (r for r in state["deployment"]["resources"] if r["type"].endswith(":Certificates"))
    record["outputs"]["made"]["control-plane-0"] = str(today - timedelta(days=345))
    project.import_state(state)
    lifetime = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: ClusterConfiguration\ncertificateValidityPeriod: 480h"
    renew = ["kubeadm", "certs", "renew", "apiserver", "--config=/dev/stdin"]
    (init,) = machine.children()
    subprocess.run(["nsenter", f"--target={init.pid}", "--all", *renew], input=lifetime, text=True, check=True)
    return today + timedelta(days=20)


@slow
@pytest.mark.parametrize("cloud", ["aws"])
def test_an_older_cluster_gets_backups_rolls_before_expiry_and_is_restored(account, project, cloud, tmp_path):
    cluster = Booted(project, cloud, as_flannel=False)
    with as_first_release(project, tmp_path):
        cluster.edit(backup=None).up()
    project.up()
    machines, running = project.outputs()["machines"], cluster.running()
    assert backup_condition(project) == ("False", "NotSetUp")

    write_orders(cluster)
    cluster.edit(backup=True).up()
    assert (project.outputs()["machines"], cluster.running()) == (machines, running)
    assert backup_condition(project) == ("True", "Current")
    assert "is whole" in project.run("clusterwright", "backup", "verify")
    project.expect_no_changes()

    day = age_the_control_plane(project, running[machines["control-plane-0"]["node"]])
    wait_until(lambda: f"control-plane-0, because its certificates expire on {day}" in project.preview(), 120)
    project.up()
    assert cluster.assert_whole()["control-plane-0"] != machines["control-plane-0"]["node"]
    assert snapshots(project)[-1].endswith("before-roll")
    project.expect_no_changes()

    assert cluster.kubectl("delete", "secret/card", "--namespace=orders")
    cluster.edit(backup={"restore": {"snapshot": "latest"}}).up()
    assert_orders_are_there(cluster)
    cluster.assert_whole()
    project.destroy()
    assert account.inventory() == {}
