"""kubeadm's patches, for what its configuration cannot say or shares among all machines."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from clusterwright.boot.static_pods import flags_by_component
from clusterwright.layout.cluster import Group
from clusterwright.spec import Spec
from clusterwright.spec.flags import each_flag, values_of

_PROGRAMS = {
    "apiServer": "kube-apiserver",
    "controllerManager": "kube-controller-manager",
    "scheduler": "kube-scheduler",
}
_HARD_EVICTION = {
    "memory.available": "100Mi",
    "nodefs.available": "10%",
    "nodefs.inodesFree": "5%",
    "imagefs.available": "15%",
    "imagefs.inodesFree": "5%",
}
# A kubelet can hold a shutdown only as long as logind lets it, and Ubuntu's own file allows 30 seconds.
_LOGIND = "/etc/systemd/logind.conf.d/zz-clusterwright.conf", "[Login]\nInhibitDelayMaxSec=1h\n"


def patches_of(spec: Spec, group: Group[Any]) -> dict[str, str]:
    """Returns each patch by file name."""
    patches = _flag_patches(spec) if group.is_control_plane else {}
    if settings := group.settings.kubelet:
        patches["kubeletconfiguration+merge.json"] = json.dumps(_with_thresholds(settings))
    return patches


def kubelet_files(settings: Mapping[str, Any]) -> dict[str, str]:
    return dict([_LOGIND] if any(name.startswith("shutdownGracePeriod") for name in settings) else [])


def _flag_patches(spec: Spec) -> dict[str, str]:
    """kubeadm sorts the values of a repeated flag, so it is given only the first, and a patch appends the others.

    All of etcd's flags are appended, which leaves alone any that an operator has put in kubeadm's ConfigMap.
    """
    appended: dict[str, Iterable[tuple[str, str]]] = {
        _PROGRAMS[component]: [(name, one) for name, value in flags.items() for one in values_of(value)[1:]]
        for component, flags in flags_by_component(spec, {}).items()
    }
    appended["etcd"] = list(each_flag(spec.kubernetes.etcd_args))
    return {
        f"{program}-flags+json.json": json.dumps(
            [{"op": "add", "path": "/spec/containers/0/command/-", "value": f"--{name}={one}"} for name, one in flags]
        )
        for program, flags in appended.items()
        if flags
    }


def _with_thresholds(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    """A kubelet that is given one hard threshold turns the others off, and its disk could then fill up."""
    if not settings.get("evictionHard") or "mergeDefaultEvictionSettings" in settings:
        return settings
    return {**settings, "evictionHard": _HARD_EVICTION | settings["evictionHard"]}
