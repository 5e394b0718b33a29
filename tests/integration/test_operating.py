"""`status`, `kubeconfig` and the conditions, against a real API server and etcd."""

import json
from datetime import timedelta

import pytest

from clusterwright.contract.health import NODE_HEALTH
from clusterwright.contract.steps import GATE
from clusterwright_cli.kubeconfig import Credential, kubeconfig_for
from clusterwright_cli.stack_cluster import StackCluster
from clusterwright_cli.status import probe_objects, report
from clusterwright_cli.status.command import status_of
from clusterwright_cli.status.machines import HALF_MADE
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.kubernetes.api import Denied, Kubernetes
from tests.integration.rig.engine import AFTER, Killed
from tests.integration.rig.kubeadm import NODES
from tests.integration.rig.loopback import eventually
from tests.integration.rig.stack import replacing
from tests.integration.test_etcd import kill_one_member

RBAC, JOBS = "/apis/rbac.authorization.k8s.io/v1", "/apis/batch/v1/namespaces/kube-system/jobs"


def cluster_of(stack):
    return StackCluster.among({"urn": r.urn, "inputs": r.inputs, "outputs": r.outputs} for r in stack.state)


def problems_of(stack):
    """By check. The rig runs no controller, so no add-on has pods."""
    found = status_of(cluster_of(stack), current_operation().progress, probes=False)
    checks = json.loads(report.as_json(found))["checks"]
    assert (len(report.as_screen(found).splitlines()) <= 40, found.notes) == (True, [])
    return {c["name"]: c["problems"] for c in checks if c["problems"] and c["name"] != "Add-ons"}


def nodes_healthy(stack):
    (condition,) = (r.outputs["condition"] for r in stack.state if f"{NODE_HEALTH.token}::" in r.urn)
    return condition["status"], condition["reason"]


def test_up_and_status_name_a_broken_node_a_lost_machine_and_a_dead_member(stack, capsys):
    assert (problems_of(stack), nodes_healthy(stack)) == ({}, ("True", "Healthy"))

    node = f"{NODES}/{stack.machines['general-1#1'].node}"
    stack.api.set_status(node, conditions=[{"type": "Ready", "status": "Unknown"}])
    stack.up()
    assert nodes_healthy(stack) == ("False", "NodeNotReady")
    assert "is NotReady, as its kubelet has stopped reporting" in capsys.readouterr().out
    (problem,) = problems_of(stack)["Machines"]
    assert problem["what"].startswith("general-1 is NotReady")
    assert "`replace: {general-1: 1}` under pools.general" in problem["remedy"]

    stack.api.set_status(node, conditions=[{"type": "Ready", "status": "True"}])
    stack.up()
    assert (nodes_healthy(stack), stack.up()) == (("True", "Healthy"), [])

    # Its node is still Ready, so only the cloud can tell.
    (workspace,) = (r.outputs["key"] for r in stack.state if ":PowerVsWorkspace::" in r.urn)
    stack.account.delete_machine(workspace, stack.machines["general-0#1"].id)
    kill_one_member(stack, "control-plane-2#1")
    stack.up()
    assert nodes_healthy(stack) == ("False", "MachineGone")
    assert {name: [p["what"] for p in found] for name, found in problems_of(stack).items()} == {
        "Machines": ["general-0 is gone."],
        "etcd": ["The member of etcd on control-plane-2 does not answer."],
    }

    # A refresh drops the machine from the state, and a cloud controller deletes its node.
    stack.state = [resource for resource in stack.state if not resource.urn.endswith("Machine::cluster-general-0")]
    stack.api.delete(f"{NODES}/{stack.machines['general-0#1'].node}")
    assert problems_of(stack)["Machines"] == [
        {"what": "general-0 is gone.", "remedy": "Run `pulumi up`, which makes it again."}
    ]


def test_a_cluster_that_has_never_passed_its_gate_is_not_healthy(stack):
    """This is the state after a second try at the first `up` has failed too."""
    stack.state = [resource for resource in stack.state if f"{GATE.token}::" not in resource.urn]
    assert [found["what"] for found in problems_of(stack)["Machines"]] == [HALF_MADE.what]
    stack.up()
    assert problems_of(stack) == {}


def test_a_roll_that_was_killed_is_noted(stack):
    with pytest.raises(Killed):
        stack.up(replacing("general-0"), kill_if=lambda moment, kind: (moment, kind) == (AFTER, "Step"))
    (note,) = status_of(cluster_of(stack), current_operation().progress, probes=False).notes
    assert note.startswith("A change is unfinished")


def test_a_kubeconfig_has_only_its_groups_rights_and_only_for_its_time(stack):
    def status_of_call(api, path):
        try:
            return api.call("GET", path) and 200
        except Denied as denied:
            return denied.status

    rules = [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]
    stack.api.create(f"{RBAC}/clusterroles", "node-lister", rules=rules)
    role, group = {"kind": "ClusterRole", "name": "node-lister"}, {"kind": "Group", "name": "watchers"}
    stack.api.create(f"{RBAC}/clusterrolebindings", "watchers", roleRef=role, subjects=[group])
    cluster, hour = cluster_of(stack), timedelta(hours=1)
    wanted = [Credential(None, [], hour), Credential("dana", ["other", "watchers"], hour), Credential("dana", [], hour)]
    admin, watcher, nobody = (Kubernetes(kubeconfig_for(cluster, credential)) for credential in wanted)

    eventually(lambda: status_of_call(watcher, NODES) == 200)
    rights = [[status_of_call(api, path) for path in (NODES, "/api/v1/secrets")] for api in (admin, watcher, nobody)]
    assert rights == [[200, 200], [200, 403], [403, 403]]

    brief = Kubernetes(kubeconfig_for(cluster, Credential("dana", ["watchers"], timedelta(seconds=4))))
    assert status_of_call(brief, NODES) == 200
    eventually(lambda: status_of_call(brief, NODES) == 401)


@pytest.mark.parametrize("is_swapped", [False, True])
def test_the_probe_deletes_its_own_job_and_no_other_of_that_name(stack, monkeypatch, is_swapped):
    monkeypatch.setattr(probe_objects, "_REMOVAL_SECONDS", 0)  # No garbage collector runs, so the Job never goes.
    api = Kubernetes(cluster_of(stack).access.for_own_calls())
    objects = probe_objects.ProbeObjects(api, current_operation().progress)
    with objects.kept():
        job = stack.api.get(path := f"{JOBS}/{objects.name}")
        pod = objects.start_pod("serve-0", ["serve"], nodeName=stack.machines["general-0#1"].node)
        assert [owner["uid"] for owner in objects.pods()[pod]["metadata"]["ownerReferences"]] == [
            job["metadata"]["uid"]
        ]
        if is_swapped:
            api.call("DELETE", path, {"propagationPolicy": "Background"})
            template = {"spec": job["spec"]["template"]["spec"]}
            stack.api.create(JOBS, objects.name, {"labels": job["metadata"]["labels"]}, spec={"template": template})
    assert ("deletionTimestamp" in stack.api.get(path)["metadata"]) != is_swapped
