"""Hands the kubelet's settings, the files and the commands of `machineDefaults` down to each group."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from clusterwright.spec.cluster import ClusterSpec, group_field
from clusterwright.spec.node import NodeSettings

_S = TypeVar("_S", bound=ClusterSpec[Any])
_N = TypeVar("_N", bound=NodeSettings)


def with_node_defaults(spec: _S) -> _S:
    """Returns a spec that means the same, in which each group states all of its own settings."""
    if (defaults := spec.node_defaults).model_fields_set.isdisjoint(NodeSettings.model_fields):
        return spec
    return spec.model_copy(
        update={
            "machine_defaults": spec.machine_defaults.model_copy(update=dict(NodeSettings())),
            "control_plane": spec.control_plane and _inheriting(spec.control_plane, defaults),
            "pools": {name: _inheriting(pool, defaults) for name, pool in spec.pools.items()},
        }
    )


def _inheriting(group: _N, defaults: NodeSettings) -> _N:
    own_paths = {file.path for file in group.files}
    return group.model_copy(
        update={
            "kubelet": _merged(defaults.kubelet, group.kubelet),
            "kubelet_args": defaults.kubelet_args | group.kubelet_args,
            "files": (*group.files, *(file for file in defaults.files if file.path not in own_paths)),
            "pre_kubeadm": defaults.pre_kubeadm + group.pre_kubeadm,
            "post_kubeadm": defaults.post_kubeadm + group.post_kubeadm,
        }
    )


def _merged(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    maps = (key for key in top if isinstance(base.get(key), dict) and isinstance(top[key], dict))
    return {**base, **top, **{key: _merged(base[key], top[key]) for key in maps}}


def where_written(spec: ClusterSpec[Any], field: str) -> str:
    """Takes a field of `with_node_defaults(spec)`, and returns the one that the user must edit."""
    found = re.fullmatch(r"(controlPlane|pools\.[^.]+)\.(?:files\[([0-9]+)\](.*)|(kubelet|kubeletArgs)\.(.+))", field)
    if not found:
        return field
    group = next(group for name, group in spec.groups().items() if group_field(name) == found[1])
    defaults = spec.node_defaults
    if found[4]:
        own, shared = (one.kubelet if found[4] == "kubelet" else one.kubelet_args for one in (group, defaults))
        return f"machineDefaults.{found[4]}.{found[5]}" if found[5] in shared.keys() - own.keys() else field
    if (index := int(found[2])) < len(group.files):
        return field
    return f"machineDefaults.files[{defaults.files.index(_inheriting(group, defaults).files[index])}]{found[3]}"
