"""Converts what a node registers with: its kubelet's flags, its labels and its taints."""

import re

from clusterwright_cli.convert import lacks
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.flags import SET_BY_CLUSTERWRIGHT, TEMPLATED, Flag, flags_in, is_template

_SOCKETS = [f"{scheme}{run}/containerd/containerd.sock" for scheme in ("", "unix://") for run in ("/run", "/var/run")]
_LABELS, _TAINTS = "node-labels", "register-with-taints"
_ITEM = re.compile(r"(?:\{\{.*?\}\}|[^,])+")  # A comma inside a template does not end an item.
# Cluster API copies a Machine's labels in these domains to its node.
_REACHES_THE_NODE = re.compile(
    r"node-role\.kubernetes\.io/|([^/]+\.)?node(-restriction\.kubernetes|\.cluster\.x-k8s)\.io/"
)
_NEVER_REMOVED = ("node.cluster.x-k8s.io/", "node.cloudprovider.kubernetes.io/uninitialized", "node.cilium.io/")
_CONTROL_PLANES_TAINT = "node-role.kubernetes.io/control-plane:NoSchedule"
_ONLY_POOLS = "only a pool has {key}; once the cluster runs, use `kubectl {verb} node`"
_WITH_CONTAINERD = "Clusterwright uses containerd, with systemd's cgroups"


class Registration:
    def __init__(self, draft: Draft, group: Group, *, is_pool: bool) -> None:
        self._draft, self._group, self._is_pool = draft, group, is_pool

    def read(self, machine_template: Fields) -> None:
        """All control planes share their settings, so where the two configurations differ, joinConfiguration wins."""
        seen: dict[str, str] = {}
        for stage in ("join",) if self._is_pool else ("join", "init"):
            registration = self._group.kubeadm.at(f"{stage}Configuration.nodeRegistration")
            registration.at("name").drop(SET_BY_CLUSTERWRIGHT)
            self._runtime(registration.at("criSocket"))
            for flag in flags_in(registration.at("kubeletExtraArgs"), repeatable=(_LABELS, _TAINTS)):
                if flag.name in (_LABELS, _TAINTS):
                    self._labels_or_taints(flag)
                elif flag.name not in seen:
                    seen[flag.name] = flag.value
                    self._kubelet_flag(flag)
                elif seen[flag.name] != flag.value:
                    flag.source.drop(f"{flag.name}: joinConfiguration has another value")
                else:
                    self._kubelet_flag(flag)  # It is offered twice, so that both places are reported if it is dropped.
            if not self._is_pool and registration.at("taints").value == []:
                registration.at("taints").drop("a control plane keeps its taint, so workloads need a pool")
            self._taints(registration.at("taints"))
        self._taints(machine_template.at("spec.taints", "taints"))
        for key, label in machine_template.at("metadata.labels").entries().items():
            if _REACHES_THE_NODE.match(key):
                self._label(key, label.take(), label)

    def _runtime(self, socket: Fields) -> None:
        socket.take_if(*_SOCKETS)
        if socket and socket.peek() not in _SOCKETS:
            socket.drop(_WITH_CONTAINERD)
            self._group.lacks.append(lacks.CRI_O)

    def _kubelet_flag(self, flag: Flag) -> None:
        entry = self._draft.offer(self._group.block, "kubeletArgs", flag.name, flag.value, flag.source)
        if flag.name in ("provider-id", "hostname-override", "node-ip"):
            entry.drop(SET_BY_CLUSTERWRIGHT)
        elif is_template(flag.value):
            entry.drop(TEMPLATED)
        elif flag.name in ("container-runtime-endpoint", "image-service-endpoint") and flag.value not in _SOCKETS:
            entry.drop(_WITH_CONTAINERD)
            self._group.lacks.append(lacks.CRI_O)
        elif flag.name == "cgroup-driver" and flag.value != "systemd":
            entry.drop(_WITH_CONTAINERD)

    def _labels_or_taints(self, flag: Flag) -> None:
        if "{%" in flag.value:  # A condition or a loop can span several items.
            flag.source.drop(f"{flag.name}: {TEMPLATED}")
            return
        for item in filter(None, map(str.strip, _ITEM.findall(flag.value))):
            if flag.name == _LABELS:
                key, _, value = item.partition("=")
                self._label(key, value, flag.source, is_part=True)
            else:
                self._taint(item, flag.source, is_part=True)

    def _label(self, key: str, value: str, source: Fields, *, is_part: bool = False) -> None:
        earlier = [entry for entry in self._draft.offered(self._group.block, "labels") if entry.name == key]
        entry = self._draft.offer(self._group.block, "labels", key, value, source, is_part=is_part)
        if is_template(key + value):
            entry.drop(TEMPLATED)
        elif not self._is_pool:
            entry.drop(_ONLY_POOLS.format(key="labels", verb="label"))
        else:
            for other in (other for other in earlier if other.value != value):
                other.drop("it is given again, with another value")

    def _taints(self, taints: Fields) -> None:
        for taint in taints.each():
            key, value, effect = (taint.at(part).take() for part in ("key", "value", "effect"))
            taint.at("propagation").take_if("OnInitialization", "Always")
            if self._is_pool and taint.at("propagation").peek() == "Always":
                self._draft.assume("taints", "a node gets them when it joins; one that you remove is not put back")
            self._taint(f"{key}={value}:{effect}" if value else f"{key}:{effect}", taint)

    def _taint(self, taint: str, source: Fields, *, is_part: bool = False) -> None:
        taint = taint.replace("=:", ":")
        if not self._is_pool and taint == _CONTROL_PLANES_TAINT:
            return
        key = re.split("[=:]", taint)[0]
        entry = self._draft.offer(self._group.block, "taints", key, taint, source, is_part=is_part)
        if is_template(taint):
            entry.drop(TEMPLATED)
        elif key.startswith(_NEVER_REMOVED):
            entry.drop("it waits for a controller that may not run here, and would keep pods off the node")
        elif not self._is_pool:
            entry.drop(_ONLY_POOLS.format(key="taints", verb="taint"))
