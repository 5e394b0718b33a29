"""The settings of a production cluster, on machines that really boot."""

import json
import re

import pytest
import yaml

from tests.support import proxy
from tests.support.backups import assert_orders_are_there, back_up, backup_condition, write_orders
from tests.support.booted import BOOTS, Booted, as_first_release
from tests.support.project import wait_until
from tests.support.secret_keys import busy_with_secrets, control_planes, keys_on_machines, stored_forms

pytestmark = [*BOOTS, pytest.mark.slow]
NAME, ISSUERS = "api.prod.example.test", ["https://z.example.test", "https://kubernetes.default.svc.cluster.local"]
SETTINGS = {
    "api": {"dns": {"name": NAME}},
    "kubernetes": {
        "proxy": {"https": proxy.URL},
        "apiServerArgs": {"service-account-issuer": ISSUERS},
        "etcdArgs": {"quota-backend-bytes": "4294967296", "listen-metrics-urls": "http://0.0.0.0:2381"},
        "mounts": [{"path": "/etc/site"}],
    },
    "machineDefaults": {
        "kubelet": {"maxPods": 60, "systemReserved": {"memory": "100Mi"}},
        "files": [{"path": "/etc/site/owner", "content": "platform"}],
    },
    "controlPlane": {"count": 3, "labels": {"node-role.kubernetes.io/etcd": ""}},
    "pools": {"general": {"kubelet": {"maxPods": 50}, "kubeletArgs": {"image-gc-low-threshold": ["70", "60"]}}},
}


def connect_by_name(project, cluster):
    """The sandbox has no DNS, so the name is only checked against the certificate."""
    outputs = project.outputs()
    config = yaml.safe_load(outputs["kubeconfig"])
    target = config["clusters"][0]["cluster"]
    assert target["server"] == outputs["endpoint"] == f"https://{NAME}:6443"
    target |= {"server": f"https://{outputs['network']['apiHost']}:6443", "tls-server-name": NAME}
    cluster.connect(yaml.safe_dump(config))


def assert_settings_hold(project, cluster):
    names = cluster.assert_whole()
    for machine, name in names.items():
        node, is_worker = cluster.get(f"node/{name}"), machine.startswith("general")
        labels = node["metadata"]["labels"]
        assert (labels["clusterwright/machine"], labels["clusterwright/pool"]) == (machine, machine.rpartition("-")[0])
        assert ("node-role.kubernetes.io/etcd" in labels) != is_worker
        running = json.loads(cluster.kubectl("get", f"--raw=/api/v1/nodes/{name}/proxy/configz"))["kubeletconfig"]
        assert (running["maxPods"], running["imageGCLowThresholdPercent"]) == ((50, 60) if is_worker else (60, 80))
        assert running["systemReserved"] == {"memory": "100Mi"}
        if not is_worker:
            server = cluster.get(f"pod/kube-apiserver-{name}", "--namespace=kube-system")["spec"]["containers"][0]
            assert [flag.partition("=")[2] for flag in server["command"] if "account-issuer" in flag] == ISSUERS
            assert "/etc/site" in [mount["mountPath"] for mount in server["volumeMounts"]]
            assert "etcd_server_quota_backend_bytes 4.294967296e+09" in cluster.call_etcd(name, "/metrics")
    discovery = json.loads(cluster.kubectl("get", "--raw=/.well-known/openid-configuration"))
    assert discovery["issuer"] == ISSUERS[0]
    assert backup_condition(project) == ("True", "Current")


def rotate_under_load(project, cluster):
    """The engine is killed once in each of its two stages."""
    machines = cluster.running()
    servers = [(machine["address"], 6443) for machine in control_planes(project)]
    assert "key 2" in cluster.edit(kubernetes={"encryption": {"revision": 2}}).preview()
    with busy_with_secrets(project, servers, inside=cluster) as seen:
        for stage in ("key-added", "key-rotated"):
            running = project.begin("up")
            wait_until(lambda r=running, stage=stage: r.ended or re.search(f"{stage}.*its API server", r.text))
            assert not running.ended, running.text
            project.kill(running)
        project.up()
    assert (list(seen), seen["ok"] > 100) == (["ok"], True)
    assert (list(stored_forms(cluster)), keys_on_machines(project)) == (["key2"], [[2]] * 3)
    assert cluster.running() == machines
    project.expect_no_changes()


@pytest.mark.parametrize("cloud", ["aws"])
def test_behind_a_proxy_a_cluster_boots_rotates_its_key_and_restores_an_older_snapshot(account, project, cluster):
    with proxy.only_way_out() as way_out:
        assert "warning" not in cluster.edit(**SETTINGS).up()
        connect_by_name(project, cluster)
        assert_settings_hold(project, cluster)
        write_orders(cluster)
        before = back_up(project)
        rotate_under_load(project, cluster)

        assert cluster.kubectl("delete", "namespace/orders")
        cluster.edit(backup={"restore": {"snapshot": before}}, controlPlane={"count": 1}).up()
        assert_orders_are_there(cluster)
        assert (list(stored_forms(cluster)), keys_on_machines(project)) == (["key2"], [[2]])
        assert_settings_hold(project, cluster)
        project.expect_no_changes()
    for part in ("/aws", "/packages/core", "/v2/", "/packages/debian", "CONNECT s3."):
        assert any(part in line for line in way_out.asked), part
    assert way_out.strays == []
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.parametrize("cloud", ["powervs"])
def test_encryption_is_switched_on_and_labels_change_in_a_cluster_of_the_first_release(
    account, project, cloud, tmp_path
):
    cluster = Booted(project, cloud)
    with as_first_release(project, tmp_path):
        cluster.edit(backup=None, pools={"general": {"labels": {"old": "1"}, "taints": ["old:PreferNoSchedule"]}}).up()
    write_orders(cluster)
    before = cluster.node_names()
    assert list(stored_forms(cluster)) == ["plain"]

    pool = {"labels": {"old": None, "new": "1"}, "taints": []}
    text = cluster.edit(kubernetes={"encryption": True}, pools={"general": pool}).preview_and_up()
    assert "* control-plane-0, because kubernetes.encryption changes from false to true" in text
    after = cluster.assert_whole()
    assert [machine for machine in after if after[machine] != before[machine]] == ["control-plane-0"]
    assert (list(stored_forms(cluster)), keys_on_machines(project)) == (["key1"], [[1]])
    assert_orders_are_there(cluster)
    node = cluster.get(f"node/{after['general-0']}")
    labels = node["metadata"]["labels"]
    assert ("old" in labels, labels["new"], labels["clusterwright/pool"]) == (False, "1", "general")
    assert "taints" not in node["spec"]
    project.expect_no_changes()

    project.pulumi("state", "delete", "--yes", "--target-dependents", project.urn("Gate", "cluster"))
    for stage in ("rotated", "added"):  # They must have outlived the gate.
        project.pulumi("state", "delete", "--yes", project.urn("KeyRotation", f"cluster-key-{stage}"))
    assert "is switched off" in cluster.edit(kubernetes={"encryption": False}).preview(fails=True)
    cluster.edit(kubernetes={"encryption": True}).up()
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {}
