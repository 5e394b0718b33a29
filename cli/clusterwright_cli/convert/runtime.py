"""The kubelet's settings that are for a container runtime other than ours."""

from clusterwright_cli.convert import lacks
from clusterwright_cli.convert.draft import Group
from clusterwright_cli.convert.entries import Entry

SOCKETS = [f"{scheme}{run}/containerd/containerd.sock" for scheme in ("", "unix://") for run in ("/run", "/var/run")]
WITH_CONTAINERD = "Clusterwright uses containerd, with systemd's cgroups"


def drop_if_for_another_runtime(group: Group, setting: Entry, value: object) -> None:
    """`setting` is a flag, or the field of KubeletConfiguration that does the same."""
    name = setting.name.replace("-", "").lower()
    if name in ("containerruntimeendpoint", "imageserviceendpoint") and value not in SOCKETS:
        setting.drop(WITH_CONTAINERD)
        group.lacks.append(lacks.CRI_O)
    elif name == "cgroupdriver" and value != "systemd":
        setting.drop(WITH_CONTAINERD)
