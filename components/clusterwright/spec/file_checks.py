"""Checks that a group's `files` collide neither with each other, nor with what the machine needs for itself."""

from collections.abc import Container
from pathlib import PurePosixPath

from clusterwright.spec import reserved_paths as reserved
from clusterwright.spec.cluster import AwsCluster
from clusterwright.spec.findings import AnyGroup, AnySpec, Doubt, Findings, has_vip
from clusterwright.spec.groups import ControlPlane
from clusterwright.spec.problems import Problem

_ELSEWHERE = "choose another path"


def files_in_files(spec: AnySpec, field: str, group: AnyGroup) -> Findings:
    paths = {file.path for file in group.files}
    for index, file in enumerate(group.files):
        if outer := _first_folder_among(file.path, paths):
            message = f"needs {outer} to be a folder, but that is also one of these files; rename one of the two"
            yield Problem(f"{field}.files[{index}].path", message, file.path)


def files_in_our_way(spec: AnySpec, field: str, group: AnyGroup) -> Findings:
    if not group.files:
        return
    is_control_plane, mirrors = isinstance(group, ControlPlane), _mirrors_by_path(spec)
    closed = reserved.CLOSED_FOLDERS if is_control_plane else ()
    absent = {
        *reserved.MUST_BE_ABSENT,
        *(reserved.ABSENT_ON_CONTROL_PLANES if is_control_plane else reserved.ABSENT_ON_WORKERS),
    }
    doubts = _doubts_by_path(spec, group)
    taken = reserved.API_SERVER_FILES if is_control_plane else ()
    our_files = {*taken, *absent, *doubts, *mirrors, "/etc/containerd/config.toml"}
    our_folders = {*reserved.FOLDERS, *closed, *(reserved.CONTROL_PLANE_FOLDERS if is_control_plane else ())}
    if isinstance(spec, AwsCluster):
        our_folders.add(reserved.ECR_FOLDER)
    our_folders |= {str(parent) for path in our_files | our_folders for parent in PurePosixPath(path).parents}

    for index, file in enumerate(group.files):
        at, path = f"{field}.files[{index}].path", file.path
        if path in our_folders:
            yield Problem(at, f"is a folder that the machine needs; name a file, such as {path}/site.conf", path)
        elif outer := _first_folder_among(path, our_files):
            yield Problem(at, f"needs {outer} to be a folder, but the machine needs it as a file; {_ELSEWHERE}", path)
        elif outer := _first_folder_among(path, closed):
            yield Problem(at, f"is in {outer}, which is only for the control plane's own files; {_ELSEWHERE}", path)
        elif path in taken:
            yield Problem(at, f"is a file that Clusterwright writes for the API server; {_ELSEWHERE}", path)
        elif path in absent:
            yield Problem(at, f"kubeadm writes this file, and stops if it is there already; {_ELSEWHERE}", path)
        elif path in doubts:
            yield Doubt(at, doubts[path], path)
        # A file that names the mirror is the documented way to give it a login. A secret's text cannot be seen here.
        elif path in mirrors and isinstance(file.content, str) and mirrors[path] not in file.content:
            yield Doubt(at, f"replaces the file for kubernetes.mirrors.images; name {mirrors[path]} in it", path)


def _doubts_by_path(spec: AnySpec, group: AnyGroup) -> dict[str, str]:
    doubts = dict.fromkeys(reserved.OVERWRITTEN, f"is overwritten at boot, so it has no effect; {_ELSEWHERE}")
    if not any("kubeadm" in command for command in group.pre_kubeadm):
        message = "is overwritten if the image lacks kubeadm; use kubernetes.mirrors.packages instead"
        doubts |= dict.fromkeys(reserved.REPOSITORY_FILES, message)
    if isinstance(group, ControlPlane):
        doubts |= dict.fromkeys(
            reserved.AUTHORITIES, "is overwritten with the cluster's own, which is kept in state; remove it"
        )
        doubts |= dict.fromkeys(reserved.CERTIFICATES, "stops kubeadm unless the cluster's CA has signed it; remove it")
        if has_vip(spec):
            doubts[reserved.KUBE_VIP] = "is overwritten with the kube-vip that holds api.vip; remove it"
    return doubts


def _mirrors_by_path(spec: AnySpec) -> dict[str, str]:
    images = spec.kubernetes.mirrors.images
    return {f"{reserved.MIRRORS}/{'_default' if name == '*' else name}/hosts.toml": url for name, url in images.items()}


def _first_folder_among(path: str, others: Container[str]) -> str | None:
    return next((folder for folder in map(str, PurePosixPath(path).parents) if folder in others), None)
