"""The flags and mounts of the API server, the controller manager and the scheduler, as kubeadm takes them."""

import hashlib
from collections.abc import Mapping
from typing import Any

from clusterwright.boot.hardening import api_server_flags, profiling_flag
from clusterwright.contract.steps import OUR_VOLUMES
from clusterwright.spec import Spec
from clusterwright.spec.flag_files import IN_EVERY_POD, files_to_mount, is_within
from clusterwright.spec.hardening import AUDIT_LOG_FLAG, FOLDER


def static_pods(spec: Spec, manager_flags: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """`manager_flags` are our own flags for the controller manager. The user's come after ours, and so win."""
    kubernetes, profiling = spec.kubernetes, profiling_flag(spec.kubernetes)
    flags = {
        "apiServer": api_server_flags(kubernetes),
        "controllerManager": {**manager_flags, **profiling, **kubernetes.controller_manager_args},
        "scheduler": profiling | kubernetes.scheduler_args,
    }
    return {
        component: {"extraArgs": arguments(own), "extraVolumes": _volumes(spec, component, own)}
        for component, own in flags.items()
    }


def arguments(flags: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"name": name, "value": value} for name, value in flags.items()]


def _volumes(spec: Spec, component: str, flags: Mapping[str, str]) -> list[dict[str, Any]]:
    paths = files_to_mount(component, flags, spec.control_plane.files if spec.control_plane else ())
    # Our own files are mounted as a folder, so that the API server sees one that is replaced while it runs.
    folders = [FOLDER] if any(is_within(path, [FOLDER]) for path in paths) else []
    volumes = [_volume(folder, "Directory") for folder in folders]
    volumes += [_volume(path, "File") for path in paths if not is_within(path, folders)]
    log = flags.get(AUDIT_LOG_FLAG, "")
    # The log is rotated by renaming, so the API server needs its folder. A path of `-` means standard output.
    if log.startswith("/") and not is_within(log, IN_EVERY_POD) and (folder := log.rpartition("/")[0]):
        volumes.append(_volume(folder, "DirectoryOrCreate") | {"readOnly": False})
    # A pod cannot mount one path twice. The log's folder comes last, so it is the one that is kept.
    return list({volume["mountPath"]: volume for volume in volumes}.values())


def _volume(path: str, kind: str) -> dict[str, Any]:
    name = OUR_VOLUMES + hashlib.sha256(path.encode()).hexdigest()[:8]
    return {"name": name, "hostPath": path, "mountPath": path, "pathType": kind, "readOnly": True}
