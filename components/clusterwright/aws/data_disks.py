"""A machine's data disks: the device that each is attached as, and the script that mounts them."""

import shlex
from dataclasses import replace

from clusterwright.boot.kubeadm import BOOT_FOLDER
from clusterwright.boot.script_text import script_text
from clusterwright.layout.cluster import Group
from clusterwright.spec.aws import DATA_DEVICES, AwsMachine, DataDisk
from clusterwright.spec.node import File

_SCRIPT = "mount_disks.py"


def by_device(machine: AwsMachine) -> dict[str, DataDisk]:
    return dict(zip(DATA_DEVICES, machine.data_disks, strict=False))


def with_data_disks(group: Group[AwsMachine]) -> Group[AwsMachine]:
    """Returns the group with the script as its first command. Like `with_ecr`, it is only for writing a payload."""
    if not (disks := by_device(group.machine)):
        return group
    # `File` would refuse this folder, which is closed to users.
    script = File.model_construct(path=f"{BOOT_FOLDER}/{_SCRIPT}", content=script_text(_SCRIPT, "clusterwright.aws"))
    arguments = [f"{device}:{disk.size_gib}:{disk.mount}" for device, disk in disks.items()]
    changes = {
        "files": (script, *group.settings.files),
        "pre_kubeadm": (shlex.join(["python3", script.path, *arguments]), *group.settings.pre_kubeadm),
    }
    return replace(group, settings=group.settings.model_copy(update=changes))
