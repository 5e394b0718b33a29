"""Plays what would run on the simulator's machines: kubeadm, the kubelet, and a control plane's static pods.

Nothing happens here in the background. A machine boots by one stage each time that `advance` is called, which the
stack does whenever a roll says that it is waiting. So a roll that fails to wait for something always runs ahead of it,
and the order of events is the same on a fast machine and on a slow one.
"""

import re
import threading
from contextlib import ExitStack
from dataclasses import dataclass

import yaml

from tests.integration.rig import kubeadm
from tests.integration.rig.etcd import Etcd
from tests.integration.rig.kubeadm import NODES, PODS, SYSTEM_PODS
from tests.integration.rig.kubelet import Kubelets
from tests.integration.rig.loopback import ADDRESS, eventually
from tests.support.payloads import files_of

_BOOT_FOLDER = "/etc/clusterwright"
_STATIC_PODS = ("kube-scheduler", "kube-controller-manager", "kube-apiserver")
_READY = {"conditions": [{"type": "Ready", "status": "True"}]}


@dataclass(frozen=True)
class Machine:
    id: str
    node: str  # also its name in the cloud, and in etcd
    address: str
    name: str  # in the spec, such as general-0
    generation: int  # 1 for the first machine that had this name, 2 for its successor
    version: str
    initialises: bool
    user_data: str

    def __str__(self):
        return f"{self.name}#{self.generation}"

    @property
    def is_control_plane(self):
        return self.name.startswith("control-plane-")


class Machines:
    def __init__(self, account, api, folder):
        self._account, self._api, self._folder = account, api, folder
        self._lock, self._servers = threading.Lock(), ExitStack()
        self._booting = {}  # for each machine, the rest of its stages
        self.etcd = self._kubelets = None  # until a machine has initialised the cluster
        self.known = {}  # by id, oldest first, with those that are gone
        self.never_ready = set()  # such as "general-0#2"
        self.crashing = {}  # by such a label, the static pod that never starts

    def __getitem__(self, label):
        return next(machine for machine in self.known.values() if str(machine) == label)

    def running(self):
        found = self._account.wanted().machines
        for machine in found:
            if machine.id not in self.known and (name := re.fullmatch(r"cw-\w+-([\w-]+)-\w+", machine.name)):
                self._meet(machine, name[1])
        return [self.known[machine.id] for machine in found if machine.id in self.known]

    def _meet(self, found, name):
        if not found.user_data:  # a foreign look-alike
            return
        _, _, action, version, *_ = yaml.load(found.user_data, yaml.CSafeLoader)["runcmd"][0]
        generation = 1 + sum(other.name == name for other in self.known.values())
        machine = Machine(
            found.id, found.name, found.address, name, generation, version, action == "init", found.user_data
        )
        self.known[machine.id], self._booting[machine] = machine, self._boot(machine)

    def advance(self):
        """Returns whether every machine has finished booting."""
        with self._lock:
            running = self.running()
            for machine in self.known.values():
                if machine not in running:
                    self._booting.pop(machine, None)
                    self._stop(machine)
            for machine, stages in list(self._booting.items()):
                if next(stages, "booted") == "booted":
                    del self._booting[machine]
            if self.etcd:
                self._end_pods({machine.node for machine in running})
            return not self._booting

    def finish_booting(self):
        eventually(self.advance)

    def _boot(self, machine):
        if machine.initialises:
            self._initialise(machine)
        while not self.etcd:
            yield
        node = self._register(machine)
        if machine.is_control_plane:
            while not (machine.initialises or self.etcd.add_learner(machine.node)):
                yield
            self._kubelets.ports[f"etcd-{machine.node}"] = self.etcd.members[machine.node].tls_port
            for component in ("etcd", *_STATIC_PODS):
                self._mirror_pod(component, node)
        yield
        while str(machine) in self.never_ready:
            yield
        self._api.set_status(f"{NODES}/{machine.node}", **_READY)
        self._pod(PODS, f"web-{machine.node}", machine.node, {"labels": {"app": "web", "machine": machine.name}})
        self._api.set_status(f"{PODS}/web-{machine.node}", phase="Running", **_READY)
        if machine.is_control_plane:
            yield
            while not (machine.initialises or self.etcd.promote(machine.node)):
                yield
            yield
            for component in _STATIC_PODS:
                pod, restarts = f"{SYSTEM_PODS}/{component}-{machine.node}", 0
                while self.crashing.get(str(machine)) == component:
                    restarts += 1
                    container = {
                        "name": "main",
                        "image": "main",
                        "imageID": "",
                        "ready": False,
                        "restartCount": restarts,
                    }
                    self._api.set_status(pod, phase="Running", containerStatuses=[container])
                    yield
                self._api.set_status(pod, phase="Running", **_READY)

    def _initialise(self, machine):
        assert not self.etcd, f"{machine} would initialise a second cluster."
        files = files_of(machine.user_data)
        pki = {path.removeprefix(f"{_BOOT_FOLDER}/pki/"): text for path, text in files.items()}
        self._api.start(pki)
        kubeadm.initialise(self._api, files[f"{_BOOT_FOLDER}/kubeadm.yaml"])
        self._kubelets = Kubelets(self._folder, pki)
        self._servers.callback(self._kubelets.close)
        self.etcd = Etcd(self._folder / "etcd", pki)
        self._servers.callback(self.etcd.close)
        self.etcd.initialise(machine.node)

    def _register(self, machine):
        status = {
            "addresses": [{"type": "InternalIP", "address": ADDRESS}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._kubelets.port}},
            "conditions": [{"type": "Ready", "status": "False"}],
        }
        labels = dict(re.findall(r"(clusterwright/(?:pool|machine))=([\w-]+)", machine.user_data))
        return self._api.create(NODES, machine.node, {"labels": labels}, status=status)["metadata"]

    def _mirror_pod(self, component, node):
        owner = {"apiVersion": "v1", "kind": "Node", "name": node["name"], "uid": node["uid"], "controller": True}
        metadata = {"labels": {"component": component}, "ownerReferences": [owner]}
        self._pod(SYSTEM_PODS, f"{component}-{node['name']}", node["name"], metadata)

    def _pod(self, path, name, node, metadata):
        spec = {"nodeName": node, "containers": [{"name": "main", "image": "registry.invalid/main"}]}
        self._api.create(path, name, metadata, spec=spec)

    def _end_pods(self, running_nodes):
        """A kubelet confirms that an evicted pod has ended, and Kubernetes deletes the pods of a node that is gone."""
        for pod in self._api.get("/api/v1/pods")["items"]:
            if pod["metadata"].get("deletionTimestamp") or pod["spec"]["nodeName"] not in running_nodes:
                self._api.delete("/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"]))

    def _stop(self, machine):
        if self.etcd and machine.node in self.etcd.members:
            self.etcd.members[machine.node].kill()

    def kill_etcd(self, label):
        self._stop(self[label])

    def restart_etcd(self, label):
        self.etcd.members[self[label].node].start()

    def kill_kubelet(self, label):
        """Its member of etcd goes on voting, but the product can no longer reach it."""
        del self._kubelets.ports[f"etcd-{self[label].node}"]

    def close(self):
        with self._lock:
            self._servers.close()
