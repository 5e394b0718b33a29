"""A wait ends as soon as the cloud shows that it is in vain, and never because the cloud cannot be asked."""

import threading
import time
from collections import Counter
from unittest.mock import Mock

import pytest

from clusterwright_provider.aws.api import AwsError
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.interface.machine_operations import MachineOperations
from clusterwright_provider.kubernetes import boot_watch, post_kubeadm
from clusterwright_provider.kubernetes.membership import Membership
from clusterwright_provider.resources import founder
from tests.support.steps import KUBECONFIG, SCOPE, Plugin, await_ready, machine

FIRST, WORKER = machine("control-plane-0", controlPlane=True), machine("general-0")
NO_PAYLOAD = "clusterwright: waiting for the boot payload (HTTP Error 403)\n"
LONG = {"readySeconds": 60}


def failed(name, action="join", step="preKubeadm"):
    return (
        f"clusterwright: step {step}\nno such package\nclusterwright: id-{name} failed to boot: {action} {step} 100\n"
    )


class Cloud(MachineOperations):
    has_consoles = True

    def __init__(self):
        self.consoles, self.states, self.reads = {}, {}, []
        self.before_round = lambda: None

    def console(self, machine):
        self.reads.append(machine.name)
        found = self.consoles.get(machine.name, "")
        return found() if callable(found) else found

    def halted(self, machines):
        self.reads.append("round")
        self.before_round()
        return {machine: self.states[machine.name] for machine in machines if machine.name in self.states}


@pytest.fixture
def cloud(monkeypatch):
    monkeypatch.setattr(boot_watch, "FIRST_ROUND_SECONDS", 0.01)
    monkeypatch.setattr(boot_watch, "ROUND_SECONDS", 0.01)
    monkeypatch.setattr(Membership, "cloud", cloud := Cloud())
    return cloud


@pytest.fixture
def plugin(api, monkeypatch):
    return Plugin(api, monkeypatch)


def error_of(run, *arguments, **access):
    with pytest.raises(Failure) as caught:
        run(*arguments, **LONG | access)
    return str(caught.value)


def ready_after(api, cloud, rounds):
    api.nodes = {"general-0": False}
    cloud.before_round = lambda: api.nodes.update({"general-0": cloud.reads.count("round") >= rounds})


@pytest.mark.parametrize(
    ("task", "remedy"),
    [
        ({"task": "awaitEveryNode", "machines": [WORKER, FIRST], "kept": []}, "`pulumi destroy` and then `pulumi up`"),
        ({"task": "finishRestore", "founder": FIRST, "workers": []}, "raise backup.restore.revision"),
    ],
)
def test_a_failed_founder_ends_each_wait_although_there_is_no_api(api, cloud, plugin, task, remedy):
    api.authority, cloud.consoles = (
        None,
        {"general-0": failed("general-0"), FIRST["name"]: failed(FIRST["name"], "init")},
    )
    text = error_of(plugin.step, task)
    assert text.startswith("control-plane-0 failed to boot: preKubeadm ended with status 100.")
    assert ("\n  | no such package\n" in text, remedy in text, "`replace`" in text) == (True, True, False)


def test_a_step_ends_for_a_failed_worker_and_does_not_advise_a_destroy(cloud, plugin):
    cloud.consoles["general-0"] = failed("general-0", step="install")
    text = error_of(plugin.step, await_ready(WORKER))
    assert ("installing packages ended" in text, "`replace`" in text, "destroy" in text) == (True, True, False)


def test_no_destroy_is_advised_for_a_founder_whose_cluster_serves(api, cloud, plugin):
    api.nodes, cloud.consoles = {FIRST["name"]: False}, {FIRST["name"]: failed(FIRST["name"], "init", "add-ons")}
    text = error_of(plugin.step, await_ready(FIRST))
    assert ("failed to boot" in text, "destroy" in text) == (True, False)


def test_a_first_gate_does_not_take_a_cluster_that_serves_for_one_that_never_started(api, cloud, plugin):
    """With `waitForReady: false` until now, it may be months old."""
    api.nodes, cloud.consoles = {FIRST["name"]: False}, {FIRST["name"]: failed(FIRST["name"], "init", "add-ons")}
    text = error_of(plugin.gate, [FIRST])
    assert ("nothing to join" in text, "If it holds nothing yet" in text) == (False, True)


def test_an_old_failure_on_the_founders_console_does_not_end_the_wait_for_the_api(api, cloud, plugin):
    authority, api.authority, cloud.consoles = api.authority, None, {FIRST["name"]: failed(FIRST["name"], "init")}
    cloud.before_round = lambda: cloud.reads.count("round") > 60 and setattr(api, "authority", authority)
    assert plugin.step({"task": "checkApi", "controlPlanes": [FIRST]}, **LONG)["change"] == 1


@pytest.mark.parametrize(
    ("step", "serves", "is_refused"), [("kubeadm", False, True), ("kubeadm", True, False), ("add-ons", False, False)]
)
def test_an_up_is_refused_only_if_the_founder_has_started_no_cluster(
    api, cloud, plugin, monkeypatch, step, serves, is_refused
):
    monkeypatch.setattr(founder, "backend_of", lambda _: Mock(machine_operations=lambda *_: cloud))
    api.authority, cloud.consoles = api.authority if serves else None, {"first": failed("first", "init", step)}
    reply = founder._founder_failure({"scope": SCOPE, "machine": "first", "id": "id-first", "kubeconfig": KUBECONFIG})
    assert ("`pulumi destroy`" in reply["message"], bool(reply["message"])) == (is_refused, is_refused)


def test_one_stopped_control_plane_of_two_does_not_end_the_wait_for_the_api(api, cloud, plugin):
    api.authority, cloud.states = None, {"control-plane-0": "is stopped in EC2"}
    task = {"task": "checkApi", "controlPlanes": [FIRST, machine("control-plane-1", controlPlane=True)]}
    assert error_of(plugin.step, task, readySeconds=1).startswith("Gave up")
    cloud.states["control-plane-1"] = "is terminated in EC2"
    assert error_of(plugin.step, task).startswith(
        "control-plane-0 is stopped in EC2.\nThese have failed too: control-plane-1."
    )


def test_a_machine_that_is_off_for_one_round_is_waited_for(api, cloud, plugin):
    def flicker():
        rounds = cloud.reads.count("round")
        cloud.states, api.nodes = {"general-0": "is off"} if rounds % 2 else {}, {"general-0": rounds > 60}

    cloud.before_round = flicker
    assert plugin.gate([WORKER], **LONG)["podRanges"] == {"general-0": ""}


@pytest.mark.parametrize("code", ["UnauthorizedOperation", "RequestLimitExceeded", "bug", "hang"])
def test_a_console_that_cannot_be_read_fails_nothing(api, cloud, plugin, code):
    def console():
        if code == "hang":
            api.nodes = {"general-0": True}
            ended.wait()
        raise KeyError if code == "bug" else AwsError("ec2:GetConsoleOutput", code, "no")

    ended, cloud.consoles["general-0"], is_denied = threading.Event(), console, code == "UnauthorizedOperation"
    ready_after(api, cloud, 5)
    assert plugin.gate([WORKER], **LONG)["podRanges"] == {"general-0": ""}
    ended.set()
    assert len(plugin.warnings) == is_denied
    assert not is_denied or cloud.reads.count("general-0") == 1


def test_the_console_of_a_machine_that_has_been_a_node_is_not_judged(api, cloud, plugin):
    cloud.consoles["general-0"] = failed("general-0")
    ready_after(api, cloud, 60)
    plugin.olds = {"nodes": {"general-0": "general-0"}}
    assert plugin.gate([WORKER], **LONG)["podRanges"] == {"general-0": ""}


def test_two_hundred_late_machines_take_turns_and_few_are_named(cloud, plugin):
    cloud.consoles["general-199"] = failed("general-199")
    text = error_of(plugin.gate, [FIRST, *(machine(f"general-{n}") for n in range(200))])
    assert text.startswith("general-199 failed to boot")
    rounds = [Counter(names.split()) for names in " ".join(cloud.reads).split("round") if names.strip()][:4]
    assert [(found.total(), found["control-plane-0"]) for found in rounds] == [(boot_watch.CONSOLES_A_ROUND, 1)] * 4
    assert len(sum(rounds, Counter())) == 201
    assert plugin.statuses[0].startswith("waiting for control-plane-0, general-0, general-1 and 198 more to be Ready (")


def test_a_payload_that_does_not_come_ends_the_wait_unless_the_console_is_an_old_copy(cloud, plugin, monkeypatch):
    monkeypatch.setattr(boot_watch, "PAYLOAD_SECONDS", 0.1)
    cloud.consoles["general-0"] = NO_PAYLOAD
    assert error_of(plugin.gate, [WORKER], readySeconds=1).startswith("Gave up")
    cloud.consoles["general-0"] = lambda: NO_PAYLOAD * len(cloud.reads)
    assert "to fetch its boot payload (HTTP Error 403).\nCheck its route" in error_of(plugin.gate, [WORKER])


@pytest.mark.parametrize("has_consoles", [True, False])
def test_commands_that_fail_on_a_ready_node_end_the_run_until_that_is_accepted(api, cloud, plugin, has_consoles):
    states = iter([*[f"running since {time.time():.0f}"] * 2, "failed with status 100"])

    def annotate(_, path):
        if path.endswith("/nodes"):
            api.node_annotations["general-0"] = (
                {post_kubeadm.POST_KUBEADM: state} if (state := next(states, "")) else {}
            )

    api.nodes, api.before_request, cloud.has_consoles = {"general-0": True}, annotate, has_consoles
    cloud.consoles["general-0"] = failed("general-0", step="postKubeadm")
    text = error_of(plugin.gate, [WORKER])
    assert ("status 100" in text, "| no such package" in text) == (True, has_consoles)
    assert "`kubectl annotate node general-0 clusterwright/post-kubeadm-`" in text
    ready_after(api, cloud, cloud.reads.count("round") + 60)
    assert plugin.gate([WORKER], **LONG)["podRanges"] == {"general-0": ""}


def test_commands_that_never_end_are_only_warned_of(api, cloud, plugin):
    api.nodes = {"general-0": True}
    api.node_annotations["general-0"] = {post_kubeadm.POST_KUBEADM: f"running since {time.time() - 301:.0f}"}
    plugin.gate([WORKER], **LONG)
    assert (plugin.statuses, len(plugin.warnings)) == ([], 1)


def test_a_founders_scheduler_that_keeps_crashing_is_reported_through_the_api(api, cloud, plugin):
    pod, status = "/api/v1/namespaces/kube-system/pods/kube-scheduler-control-plane-0", {"restartCount": 0}
    api.objects = {pod: {"status": {"containerStatuses": [status]}}, f"{pod}/log": "unknown flag: --typo"}
    api.before_request = lambda _, path: status.update(restartCount=status["restartCount"] + (path == pod))
    text = error_of(plugin.gate, [FIRST])
    assert ("the scheduler keeps crashing" in text, "--typo" in text, "pulumi destroy" in text) == (True, True, True)
    assert status["restartCount"] == 4
