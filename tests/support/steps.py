"""Runs the plugin's Step and Gate in this process, against the fake API."""

from clusterwright.boot.pki import admin_kubeconfig
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.resources.steps import Gate, Step
from tests.support.boot import KEYS

KUBECONFIG = admin_kubeconfig(KEYS, "dev", "https://api.invalid:6443")


def machine(name, **more):
    known = {"name": name, "id": f"id-{name}", "node": name, "address": "", "controlPlane": False}
    return known | {"drainSeconds": 5, "ignoresVolumes": False, "volumesRemedy": f"set {name}'s key"} | more


class Plugin:
    def __init__(self, api, monkeypatch):
        api.authority = KEYS["ca.crt"], KEYS["ca.key"]
        for name, value in (api.environment | {"no_proxy": "", "NO_PROXY": ""}).items():
            monkeypatch.setenv(name, value)
        self.statuses, self.warnings = [], []

    def step(self, **work):
        empty = {"departures": [], "expendable": [], "inspected": [], "admitsControlPlane": False}
        return self._apply(Step(), empty | work)

    def gate(self, **work):
        return self._apply(Gate(), {"incumbents": [], "version": "", "addOns": []} | work)

    def _apply(self, resource, work):
        access = {"kubeconfig": KUBECONFIG, "etcd": KEYS, "scope": {"cloud": "metal"}, "balancers": []}
        defaults = {"requireReady": True, "readySeconds": 0.3, "controller": "", "arrivals": []}
        call = Call("urn", Progress(self.statuses.append, lambda _: None, self.warnings.append))
        return resource.apply(call, {}, resource.check(call, {}, {"work": access | defaults | work}))
