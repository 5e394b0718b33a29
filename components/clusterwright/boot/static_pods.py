"""The flags and mounts of the API server, the controller manager and the scheduler, as kubeadm takes them."""

import hashlib
from collections.abc import Mapping
from typing import Any

from clusterwright.boot.hardening import api_server_flags, profiling_flag
from clusterwright.contract.steps import OUR_VOLUMES
from clusterwright.spec import Spec
from clusterwright.spec.flag_files import IN_EVERY_POD, files_to_mount, is_within
from clusterwright.spec.flags import Flags, as_read, values_of
from clusterwright.spec.hardening import AUDIT_LOG_FLAG, FOLDER


def flags_by_component(spec: Spec, manager_flags: Flags) -> dict[str, Flags]:
    """`manager_flags` are our own flags for the controller manager. The user's come after ours, and so win."""
    kubernetes, profiling = spec.kubernetes, profiling_flag(spec.kubernetes)
    return {
        "apiServer": api_server_flags(kubernetes),
        "controllerManager": {**manager_flags, **profiling, **kubernetes.controller_manager_args},
        "scheduler": {**profiling, **kubernetes.scheduler_args},
    }


def static_pods(spec: Spec, manager_flags: Flags) -> dict[str, dict[str, Any]]:
    """A repeated flag has only its first value here. `patches.py` adds the others."""
    return {
        component: {
            "extraArgs": arguments({name: values_of(value)[0] for name, value in flags.items()}),
            "extraVolumes": _volumes(spec, component, flags),
        }
        for component, flags in flags_by_component(spec, manager_flags).items()
    }


def arguments(flags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in flags.items()]


def _volumes(spec: Spec, component: str, flags: Flags) -> list[dict[str, Any]]:
    paths = files_to_mount(component, flags, spec.control_plane.files if spec.control_plane else ())
    # Our own files are mounted as a folder, so that the API server sees one that is replaced while it runs.
    folders = [FOLDER] if any(is_within(path, [FOLDER]) for path in paths) else []
    volumes = [_volume(folder, "Directory") for folder in folders]
    for mount in (mount for mount in spec.kubernetes.mounts if mount.component == component):
        # With no type, the path may be a folder, a file or a socket.
        volumes.append(_volume(mount.path, "") | {"hostPath": mount.source, "readOnly": mount.read_only})
    mounted = [volume["mountPath"] for volume in volumes]
    writable = [volume["mountPath"] for volume in volumes if not volume["readOnly"]]
    volumes += [_volume(path, "File") for path in paths if not is_within(path, mounted)]
    log = as_read(flags).get(AUDIT_LOG_FLAG, "")
    # The log is rotated by renaming, so the API server needs its folder. A path of `-` means standard output.
    if log.startswith("/") and not is_within(log, [*IN_EVERY_POD, *writable]) and (folder := log.rpartition("/")[0]):
        volumes.append(_volume(folder, "DirectoryOrCreate") | {"readOnly": False})
    # A pod cannot mount one path twice. The log's folder comes last, so it is the one that is kept.
    return list({volume["mountPath"]: volume for volume in volumes}.values())


def _volume(path: str, kind: str) -> dict[str, Any]:
    name = OUR_VOLUMES + hashlib.sha256(path.encode()).hexdigest()[:8]
    return {"name": name, "hostPath": path, "mountPath": path, "pathType": kind, "readOnly": True}
