"""What `status` makes of pods, add-ons, storage classes and large clusters, and what the commands refuse."""

from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from unittest import mock

import pytest

from clusterwright.changes.existing import Existing
from clusterwright.changes.record import Record
from clusterwright.changes.settings import Settings
from clusterwright.contract.addons import ADDON
from clusterwright.engine.state import Recorded
from clusterwright_cli.errors import UsageError
from clusterwright_cli.kubeconfig import kubeconfig_for, wanted_credential
from clusterwright_cli.stack_cluster import StackCluster
from clusterwright_cli.status import pods
from clusterwright_cli.status.addons import check_addons
from clusterwright_cli.status.control_plane import check_static_pods
from clusterwright_cli.status.findings import Check, Problem
from clusterwright_cli.status.pods import is_crashing
from clusterwright_cli.status.probe import MOST_NODES, class_to_try, sample
from clusterwright_cli.status.report import Status, as_screen
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.node_health import GONE, POST_KUBEADM, health_of
from clusterwright_provider.resources import node_health
from tests.support.specs import merged
from tests.support.steps import KUBECONFIG

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    """Pods are built when the tests are collected, which can be many minutes before they run."""
    monkeypatch.setattr(pods, "datetime", mock.Mock(wraps=datetime, now=lambda _: NOW))


def ago(seconds):
    return (NOW - timedelta(seconds=seconds)).isoformat()


def container(restarts, *, ran=0, running=None, **state):
    before = {"terminated": {"exitCode": 3, "startedAt": ago((running or 0) + ran), "finishedAt": ago(running or 0)}}
    state |= {} if running is None else {"running": {"startedAt": ago(running)}}
    return {
        "name": "main",
        "image": "web",
        "restartCount": restarts,
        "state": state,
        "lastState": before if restarts else {},
    }


@pytest.mark.parametrize(
    ("restarts", "given", "expected"),
    [
        (0, {"running": 5}, False),
        (1, {"waiting": {"reason": "CrashLoopBackOff"}}, True),
        (2, {"terminated": {"exitCode": 3}}, True),
        (2, {"terminated": {"exitCode": 0}}, False),
        (2, {"ran": 1, "running": 2}, False),  # as while a cluster starts
        (5, {"ran": 60, "running": 30}, True),  # between two crashes
        (5, {"ran": 1, "running": 60}, False),
        (5, {"ran": 86_400, "running": 30}, False),  # after one more reboot
    ],
)
def test_a_container_is_crashing_until_it_outlasts_its_crashes(restarts, given, expected):
    assert is_crashing(container(restarts, **given)) == expected


class Lists:
    def __init__(self, **items):
        self._items = items

    def list_all(self, path, **_):
        return self._items.get(path.rpartition("/")[2], [])


def workload(name, priority="", **spec):
    template = {"spec": {"priorityClassName": priority}}
    spec |= {"selector": {"matchLabels": {"app": name}}, "template": template}
    return {"metadata": {"name": name, "namespace": "shop"}, "spec": spec, "status": {"desiredNumberScheduled": 2}}


def pod(node, owner="ReplicaSet", *, ready=True, age=600, **status):
    metadata = {"name": f"web-{node}", "namespace": "shop", "ownerReferences": [{"kind": owner}]}
    metadata["creationTimestamp"] = ago(age)
    status["conditions"] = [{"type": "Ready", "status": str(ready)}]
    return {"metadata": metadata, "spec": {"nodeName": node}, "status": status}


WEB, CNI = workload("web", replicas=1), workload("cni", "system-node-critical")
NO_IMAGE = [container(0, waiting={"reason": "ErrImagePull"})]
CRASHED = [container(4, waiting={"reason": "CrashLoopBackOff"})]


@pytest.mark.parametrize(
    ("live", "expected"),
    [
        ({"deployments": [WEB], "pods": [pod("a")]}, None),
        ({"deployments": [WEB, workload("theirs", replicas=5)], "pods": [pod("a")]}, None),
        ({"deployments": [WEB], "pods": [pod("a"), pod("b", "Job", ready=False)]}, None),
        ({"deployments": [WEB], "pods": [pod("a"), pod("b", ready=False, phase="Failed")]}, None),
        ({"deployments": [WEB], "pods": [pod("a"), pod("dead", ready=False)]}, None),
        ({"deployments": [WEB], "pods": [pod("dead")]}, "shop: Deployment shop/web has no pod on a healthy machine"),
        ({"deployments": [WEB], "pods": [pod("a", containerStatuses=CRASHED)]}, "shop: pod web-a keeps crashing"),
        ({"deployments": [WEB], "pods": [pod("a", ready=False, age=20)]}, None),
        ({"deployments": [WEB], "pods": [pod("a", ready=False, age=20, containerStatuses=NO_IMAGE)]}, "ErrImagePull"),
        ({"deployments": [WEB]}, "shop: Deployment shop/web has 0 of its 1 pods"),
        ({}, "shop: Deployment shop/web is missing"),
        ({"deployments": [WEB], "daemonsets": [CNI], "pods": [pod("a"), pod("a", "DaemonSet")]}, None),
        (
            {"deployments": [WEB], "daemonsets": [CNI], "pods": [pod("a"), pod("b", "DaemonSet", ready=False)]},
            "cni: pod web-b is not ready",
        ),
    ],
)
def test_an_add_on_is_blamed_only_for_its_own_pods(live, expected):
    shop = {"addon": "addons.shop", "summary": {"objects": {"Deployment.apps shop/web": ""}}}
    cluster = SimpleNamespace(name="cluster", recorded=Recorded({(ADDON.token, "cluster-addons.shop"): [shop]}))
    problems = check_addons(cluster, Lists(**live), {"dead"}).problems
    assert len(problems) == (1 if expected else 0), problems
    assert all(expected in problem.what for problem in problems)


@pytest.mark.parametrize(
    ("fields", "volume", "expected"),
    [
        ({}, {"storageClassName": "fast", "claimRef": {}}, "fast"),
        ({}, {"storageClassName": "other"}, "fast"),
        ({}, {"storageClassName": "fast"}, ""),
        ({"reclaimPolicy": "Retain"}, {}, ""),
        ({"provisioner": "kubernetes.io/no-provisioner"}, {}, ""),
        ({"metadata": {"name": "fast"}}, {}, ""),
    ],
)
def test_the_probe_claims_no_volume_that_would_stay_or_that_is_somebody_elses(fields, volume, expected):
    annotations = {"storageclass.kubernetes.io/is-default-class": "true"}
    metadata = {"name": "fast", "annotations": annotations, "creationTimestamp": ago(5)}
    default = {"metadata": metadata, "reclaimPolicy": "Delete", "provisioner": "ebs.csi.aws.com"} | fields
    name, why_not = class_to_try(Lists(storageclasses=[default], persistentvolumes=[{"spec": volume}]))
    assert (name, bool(why_not)) == (expected, not expected)


def node(pool="general", **conditions):
    status = {
        "conditions": [{"type": kind, "status": value} for kind, value in ({"Ready": "True"} | conditions).items()]
    }
    return {"metadata": {"labels": {"clusterwright/pool": pool}}, "spec": {}, "status": status}


def machines(*names):
    return [Machine(name, f"i-{name}", name, "", control_plane=False) for name in names]


@pytest.mark.parametrize(
    ("stopped", "nodes", "has_cni", "reason"),
    [
        ({}, {"a": node()}, True, ""),
        ({"a": GONE}, {"a": node()}, True, "MachineGone"),
        ({"a": "stopped"}, None, True, "MachineStopped"),
        (None, {}, True, "NodeMissing"),
        (None, None, True, ""),
        ({}, {"a": node(Ready="False")}, True, "NodeNotReady"),
        ({}, {"a": node(Ready="False")}, False, ""),
        ({}, {"a": node(Ready="False"), "b": node()}, False, "NodeNotReady"),
        ({}, {"a": node(Ready="False", DiskPressure="True")}, False, "NodeUnderPressure"),
        ({}, {"a": node(Ready="Unknown")}, False, "NodeNotReady"),
        ({}, {"a": node(DiskPressure="True")}, True, "NodeUnderPressure"),
        ({}, {"a": node() | {"metadata": {"annotations": {POST_KUBEADM: "failed with status 3"}}}}, True, "BootFailed"),
    ],
)
def test_what_counts_as_a_broken_machine(stopped, nodes, has_cni, reason):
    assert [item.reason for item in health_of(machines("a"), stopped, nodes, require_ready=has_cni)] == [reason]


@pytest.mark.parametrize(("statuses", "faults"), [([], 0), (CRASHED, 1), (None, 1)])
def test_a_static_pod_fails_if_it_is_missing_or_shows_a_fault(statuses, faults):
    def static(component, **status):
        return merged(pod("a", **status), {"metadata": {"name": f"{component}-a"}})

    pods = [static(f"kube-{name}") for name in ("apiserver", "controller-manager", "scheduler")]
    pods += [] if statuses is None else [static("kube-vip", ready=False, containerStatuses=statuses)]
    cluster = SimpleNamespace(existing=Existing(record=Record(Settings(cluster={"api.vip": {"address": "10.0.0.9"}}))))
    health = health_of([Machine("a", "i-a", "a", "", control_plane=True)], {}, {"a": node()}, require_ready=True)
    assert len(check_static_pods(cluster, health, pods).problems) == faults


def test_a_call_that_times_out_is_not_yet_an_outage(monkeypatch):
    replies = iter([NotYet("the API (it timed out)"), {"a": node()}])
    monkeypatch.setattr(node_health, "_API_SECONDS", 0)
    monkeypatch.setattr(node_health, "nodes_by_name", mock.Mock(side_effect=replies))
    assert node_health._nodes(KUBECONFIG, current_operation().progress) == {"a": node()}


def test_a_large_cluster_fits_one_screen_and_its_probe_reaches_every_pool():
    nodes = {f"general-{index}": node() for index in range(500)} | {"batch-0": node("batch")}
    health = health_of(machines(*nodes), {"general-499": GONE}, nodes, require_ready=True)
    problems = [Problem(f"Fault {index}.", f"Remedy {index}.") for index in range(100)]
    screen = as_screen(Status("prod", {"clusterId": "0" * 12}, health, [Check("Machines", "", problems)], []))
    assert (len(screen.splitlines()) <= 40, "general-499  gone" in screen, "--json" in screen) == (True, True, True)
    assert (len(chosen := sample(health)), "batch-0" in chosen, "general-499" in chosen) == (MOST_NODES, True, False)


@pytest.mark.parametrize(
    ("user", "groups", "ttl", "words"),
    [
        (None, [], "8", "--ttl '8': give a duration"),
        (None, [], "0s", "--ttl"),
        (None, [], "366d", "from 1s to 365d"),
        (None, ["ops"], "8h", "--group needs --user"),
        ("", [], "8h", "--user ''"),
        ("é" * 33, [], "8h", "1 to 64 bytes"),
        ("dana\n", [], "8h", "--user"),
        ("dana", ["ops,dev"], "8h", "repeat --group"),
    ],
)
def test_a_credential_that_would_not_be_what_was_asked_for_is_refused(user, groups, ttl, words):
    with pytest.raises(UsageError, match=words):
        wanted_credential(user, groups, ttl)


def test_a_stack_without_a_cluster_or_an_api_says_so():
    with pytest.raises(UsageError, match="has no cluster"):
        StackCluster.among([])
    with pytest.raises(UsageError, match="no control plane"):
        kubeconfig_for(SimpleNamespace(access=None), wanted_credential(None, [], "1h"))
