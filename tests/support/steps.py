"""Runs the plugin's Step and Gate in this process, against the fake API."""

from clusterwright.boot.pki import admin_kubeconfig
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.resources.steps import Gate, Step
from tests.support.boot import KEYS

KUBECONFIG = admin_kubeconfig(KEYS, "dev", "https://api.invalid:6443")
SCOPE = {"cloud": "metal", "ironic": "http://127.0.0.1:9", "clusterId": "0123456789ab"}


def machine(name, **more):
    known = {"name": name, "id": f"id-{name}", "node": name, "address": "", "controlPlane": False, "successors": []}
    return known | {"drainSeconds": 5, "ignoresVolumes": False, "volumesRemedy": f"set {name}'s key"} | more


def await_ready(*machines):
    return {"task": "awaitReady", "machines": list(machines), "replaced": [], "started": []}


def retire(*machines):
    return {"task": "retire", "machines": list(machines), "expendable": []}


class Plugin:
    def __init__(self, api, monkeypatch):
        api.authority = KEYS["ca.crt"], KEYS["ca.key"]
        for name, value in (api.environment | {"no_proxy": "", "NO_PROXY": ""}).items():
            monkeypatch.setenv(name, value)
        self.statuses, self.warnings = [], []
        self.olds = None  # the outputs of an earlier run

    def step(self, *tasks, **access):
        return self._apply(Step(), tasks, access)

    def gate(self, machines, kept=(), **access):
        return self._apply(Gate(), [{"task": "awaitEveryNode", "machines": machines, "kept": kept}], access)

    def _apply(self, resource, tasks, access):
        defaults = {"kubeconfig": KUBECONFIG, "etcd": KEYS, "scope": SCOPE, "backends": []}
        defaults |= {"requireReady": True, "readySeconds": 0.3, "controller": ""}
        progress = Progress(self.statuses.append, lambda _: None, self.warnings.append)
        call = Call("urn", progress, work={"tasks": tasks, "access": defaults | access})
        return resource.apply(call, self.olds, {"change": 1, "does": ""})
