"""Converts what a node registers with: its kubelet's flags, its labels and its taints."""

import re

from clusterwright_cli.convert import lacks
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import kept
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.flags import SET_BY_CLUSTERWRIGHT, TEMPLATED, Flag, flags_in, is_template
from clusterwright_cli.convert.runtime import SOCKETS, WITH_CONTAINERD, drop_if_for_another_runtime

_LABELS, _TAINTS = "node-labels", "register-with-taints"
_ITEM = re.compile(r"(?:\{\{.*?\}\}|[^,])+")  # A comma inside a template does not end an item.
# Cluster API copies a Machine's labels in these domains to its node.
_REACHES_THE_NODE = re.compile(
    r"node-role\.kubernetes\.io/|([^/]+\.)?node(-restriction\.kubernetes|\.cluster\.x-k8s)\.io/"
)
_NEVER_REMOVED = ("node.cluster.x-k8s.io/", "node.cloudprovider.kubernetes.io/uninitialized", "node.cilium.io/")
_CONTROL_PLANES_TAINT = "node-role.kubernetes.io/control-plane:NoSchedule"


class Registration:
    def __init__(self, draft: Draft, group: Group, *, is_pool: bool) -> None:
        self._draft, self._group, self._is_pool = draft, group, is_pool
        self._joined_with: dict[str, str] = {}  # the labels that those of initConfiguration must give way to

    def read(self, machine_template: Fields) -> None:
        """All control planes share their settings, so where the two configurations differ, joinConfiguration wins."""
        seen: dict[str, list[str]] = {}
        for stage in ("join",) if self._is_pool else ("join", "init"):
            registration = self._group.kubeadm.at(f"{stage}Configuration.nodeRegistration")
            registration.at("name").drop(SET_BY_CLUSTERWRIGHT)
            self._runtime(registration.at("criSocket"))
            for flag in flags_in(registration.at("kubeletExtraArgs")):
                if flag.name in (_LABELS, _TAINTS):
                    for value, source in zip(flag.values, flag.sources, strict=True):
                        self._labels_or_taints(flag.name, value, source)
                elif seen.setdefault(flag.name, flag.values) == flag.values:
                    self._kubelet_flag(flag)  # If both stages have it, both places are reported when it is dropped.
                else:
                    for source in flag.sources:
                        source.drop(f"{flag.name}: joinConfiguration has another value")
            labels = kept(self._draft.offered(self._group.block, "labels"))
            self._joined_with = {label.name: label.value for label in labels} if stage == "join" else {}
            if not self._is_pool and registration.at("taints").value == []:
                registration.at("taints").drop("a control plane keeps its taint, so workloads need a pool")
            self._taints(registration.at("taints"))
        self._taints(machine_template.at("spec.taints", "taints"))
        for key, label in machine_template.at("metadata.labels").entries().items():
            if _REACHES_THE_NODE.match(key):
                self._label(key, label.take(), label)

    def _runtime(self, socket: Fields) -> None:
        socket.take_if(*SOCKETS)
        if socket and socket.peek() not in SOCKETS:
            socket.drop(WITH_CONTAINERD)
            self._group.lacks.append(lacks.CRI_O)

    def _kubelet_flag(self, flag: Flag) -> None:
        entry = flag.offer(self._draft, self._group.block, "kubeletArgs")
        if flag.name in ("provider-id", "hostname-override", "node-ip"):
            entry.drop(SET_BY_CLUSTERWRIGHT)
        elif any(map(is_template, flag.values)):
            entry.drop(TEMPLATED)
        else:
            drop_if_for_another_runtime(self._group, entry, flag.values[-1])

    def _labels_or_taints(self, flag: str, items: str, source: Fields) -> None:
        if "{%" in items:  # A condition or a loop can span several items.
            source.drop(f"{flag}: {TEMPLATED}")
            return
        for item in filter(None, map(str.strip, _ITEM.findall(items))):
            if flag == _LABELS:
                key, _, value = item.partition("=")
                self._label(key, value, source, is_part=True)
            else:
                self._taint(item, source, is_part=True)

    def _label(self, key: str, value: str, source: Fields, *, is_part: bool = False) -> None:
        earlier = [entry for entry in self._draft.offered(self._group.block, "labels") if entry.name == key]
        entry = self._draft.offer(self._group.block, "labels", key, value, source, is_part=is_part)
        if is_template(key + value):
            entry.drop(TEMPLATED)
        elif is_part and self._joined_with.get(key, value) != value:
            entry.drop("joinConfiguration has another value")
        else:
            for other in (other for other in earlier if other.value != value):
                other.drop("it is given again, with another value")

    def _taints(self, taints: Fields) -> None:
        for taint in taints.each():
            key, value, effect = (taint.at(part).take() for part in ("key", "value", "effect"))
            taint.at("propagation").take_if("OnInitialization", "Always")
            if self._is_pool and taint.at("propagation").peek() == "Always":
                self._draft.assume(
                    "taints", "no controller watches them, so one that you remove does not return by itself"
                )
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
            entry.drop("only a pool has taints; once the cluster runs, use `kubectl taint node`")
