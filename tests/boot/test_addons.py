"""Add-ons through the real engine, on a cluster whose controllers and kubelets are real too."""

import urllib.request
from base64 import b64decode

import pytest
import yaml

from tests.support.addons import config_map, deployment, serving, write_chart, write_objects
from tests.support.booted import BOOTS
from tests.support.project import wait_until

pytestmark = [*BOOTS, pytest.mark.slow, pytest.mark.parametrize("cloud", ["powervs"])]
PASSWORD = "correct-horse-battery"


def test_add_ons_are_installed_upgraded_and_removed_and_never_hold_up_a_destroy(account, project, cluster, tmp_path):
    """Booting is slow, so the cases share one cluster."""
    fail_in_the_first_run(project, cluster)
    take_a_chart_through_its_life(project, cluster)
    take_a_large_folder_through_its_life(project, cluster)
    upgrade_the_cni(project, cluster, tmp_path)
    apply_again_and_then_do_without_the_api(project, cluster)
    kill_runs_during_helm(project, cluster)
    assert PASSWORD not in project.stored_text()

    cluster.running()[cluster.node_names()["control-plane-0"]].kill()
    wait_until(lambda: cluster.refusal("get", "nodes", "--request-timeout=2s"), 60)
    project.destroy()
    assert account.inventory() == {}


def names(cluster, kind, namespace):
    return {item["metadata"]["name"] for item in cluster.get(kind, f"--namespace={namespace}")["items"]}


def fail_in_the_first_run(project, cluster):
    write_objects(project.folder / "broken.yaml", deployment("broken", script="exit 1"))
    text = cluster.edit(addons={"broken": {"manifest": "broken.yaml", "timeout": "40s"}}).up(fails=True)
    assert all(words in text for words in ("The add-on addons.broken failed", "Pod broken/broken-", "kubectl logs"))
    cluster.assert_whole()  # with the kubeconfig among the stack's outputs


def take_a_chart_through_its_life(project, cluster):
    write_chart(project.folder / "shop")
    project.run("pulumi", "config", "set", "--secret", "shopPassword", typed=PASSWORD)
    values = {"password": {"secret": "shopPassword"}, "web": True, "extra": True, "migration": "echo first"}
    text = cluster.edit(addons={"broken": None, "shop": {"chart": "shop", "values": values}}).preview_and_up()
    assert ("Uninstalls addons.broken" in text, "Shelf.shop.example.com shop/first" in text) == (True, True)
    assert (names(cluster, "deployments", "broken"), names(cluster, "shelfs", "shop")) == (set(), {"first"})
    assert cluster.get("deployment/web", "--namespace=shop")["status"]["availableReplicas"] == 1
    assert cluster.kubectl("logs", "job/migrate", "--namespace=shop") == "first\n"
    keys = cluster.get("secret/keys", "--namespace=shop")["data"]
    assert b64decode(keys["password"]).decode() == PASSWORD
    project.up("--expect-no-changes")
    assert cluster.get("secret/keys", "--namespace=shop")["data"] == keys

    write_chart(project.folder / "shop", "1.1.0")
    cluster.edit(addons={"shop": {"values": {"extra": None, "migration": "echo second"}}}).up()
    assert cluster.kubectl("logs", "job/migrate", "--namespace=shop") == "second\n"
    assert "As of 1.1.0" in cluster.kubectl("get", "crd/shelfs.shop.example.com", "--output=yaml")
    assert "extra" not in names(cluster, "configmaps", "shop")

    cluster.edit(addons=None).up()
    assert names(cluster, "deployments,jobs,secrets,shelfs,configmaps", "shop") == {"kube-root-ca.crt"}


def take_a_large_folder_through_its_life(project, cluster):
    def write(number, word):
        write_objects(project.folder / "pages" / f"{number}.yaml", config_map(f"page-{number}", text=word * 100_000))

    for number in range(4):
        write(number, "old ")
    cluster.edit(addons={"pages": {"manifest": "pages"}}).up()
    cluster.apply(config_map("look-alike", "pages"))
    foreign = {"kube-root-ca.crt", "look-alike"}
    assert names(cluster, "configmaps", "pages") == foreign | {f"page-{number}" for number in range(4)}

    write(0, "new ")
    (project.folder / "pages" / "3.yaml").unlink()
    text = project.preview_and_up()
    assert ("It changes ConfigMap pages/page-0." in text, "It removes ConfigMap pages/page-3." in text) == (True, True)
    assert names(cluster, "configmaps", "pages") == foreign | {f"page-{number}" for number in range(3)}
    assert cluster.get("configmap/page-0", "--namespace=pages")["data"]["text"] == "new " * 100_000

    cluster.edit(addons=None).up()
    assert names(cluster, "configmaps", "pages") == foreign


def upgrade_the_cni(project, cluster, folder):
    with urllib.request.urlopen(cluster.spec["kubernetes"]["cni"]["url"], timeout=30) as reply:
        objects = list(yaml.safe_load_all(reply))
    (daemons,) = (item for item in objects if item["kind"] == "DaemonSet")
    daemons["spec"]["template"]["metadata"]["labels"]["release"] = "next"
    machines = project.outputs()["machines"]
    with serving(folder / "served") as server:
        cluster.edit(kubernetes={"cni": server.download("cni.yaml", *objects)}).up()
    pods = cluster.get("pods", "--all-namespaces", "--selector=release=next")["items"]
    assert ([pod["status"]["phase"] for pod in pods], project.outputs()["machines"]) == (["Running"] * 2, machines)


def apply_again_and_then_do_without_the_api(project, cluster):
    write_objects(project.folder / "own.yaml", config_map("own", text="ours"))
    cluster.edit(kubernetes={"manifests": ["own.yaml"]}).up()
    assert cluster.kubectl("patch", "configmap/own", '--patch={"data": {"text": "by hand"}}')
    project.up("--replace", "**Addon::cluster-kubernetes.manifests")
    assert cluster.get("configmap/own")["data"] == {"text": "ours"}
    assert "warning" not in cluster.edit(kubernetes={"waitForReady": False}).up()
    project.expect_no_changes()
    cluster.edit(kubernetes={"waitForReady": True, "manifests": None}).up()
    assert "own" not in names(cluster, "configmaps", "default")


def kill_runs_during_helm(project, cluster):
    def releases(status):
        return cluster.kubectl("get", "secrets", "--namespace=shop", f"--selector=status={status}", "--output=name")

    for status in ("pending-install", "pending-upgrade"):
        values = {"greeting": status, "migration": f"sleep 6; echo {status}"}
        running = cluster.edit(addons={"shop": {"chart": "shop", "values": values}}).begin("up")
        wait_until(lambda status=status: releases(status), 180)
        project.kill(running)
        assert releases(status)
        project.up()
        assert (releases(status), len(releases("deployed").split())) == ("", 1)
        assert cluster.get("configmap/settings", "--namespace=shop")["data"]["greeting"] == status
        assert cluster.kubectl("logs", "job/migrate", "--namespace=shop") == f"{status}\n"
    project.expect_no_changes()
