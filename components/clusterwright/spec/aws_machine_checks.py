"""Checks of an AWS machine's disks and policies, which may come from its group or from `machineDefaults`."""

from collections.abc import Iterator
from math import ceil
from pathlib import PurePosixPath

from clusterwright.spec.aws import BASE_IOPS, AwsMachine, Disk
from clusterwright.spec.checks import Problems
from clusterwright.spec.cluster import AwsCluster
from clusterwright.spec.groups import ControlPlane, Pool
from clusterwright.spec.problems import Problem

_Group = ControlPlane[AwsMachine] | Pool[AwsMachine]

_IOPS_PER_GIB, _IOPS_PER_MIB = 500, 4
# Services that start before the disks are mounted have files open in these, or systemd needs them before fstab.
_SYSTEM_TREES = (
    *("/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/proc", "/run", "/sbin", "/sys", "/usr"),
    *("/var/run", "/var/lock", "/var/lib/cloud", "/var/lib/systemd", "/var/log/journal"),
)
_SYSTEM_FOLDERS = ("/tmp", "/var", "/var/lib", "/var/log", "/var/tmp")
_MOUNTED_ONLY_WHOLE = {
    "/var/lib/etcd": "kubeadm needs empty",
    "/var/lib/kubelet": "kubeadm clears of mounts when it tries a join again",
}


def field_of(key: str, field: str, group: _Group) -> str:
    """Returns where the user wrote the key that the group's machines get."""
    fields = type(group.machine).model_fields
    is_own = any(fields[name].alias == key for name in group.machine.model_fields_set)
    return f"{field}.machine.{key}" if is_own else f"machineDefaults.{key}"


def disk_speeds(spec: AwsCluster, field: str, group: _Group) -> Problems:
    machine = group.machine.over(spec.machine_defaults)
    for key, message, value in _too_fast(machine.root_disk):
        is_own = key in group.machine.root_disk.model_fields_set or _too_fast_only_here(spec, key, message)
        yield Problem(f"{f'{field}.machine' if is_own else 'machineDefaults'}.rootDisk.{key}", message, value)
    for index, disk in enumerate(machine.data_disks):
        for key, message, value in _too_fast(disk):
            yield Problem(f"{field_of('dataDisks', field, group)}[{index}].{key}", message, value)


def _too_fast_only_here(spec: AwsCluster, key: str, message: str) -> bool:
    return (key, message) not in [found[:2] for found in _too_fast(spec.machine_defaults.root_disk)]


def _too_fast(disk: Disk) -> Iterator[tuple[str, str, int]]:
    iops = disk.iops
    if iops > (most := max(BASE_IOPS, disk.size_gib * _IOPS_PER_GIB)):
        remedy = f"lower it, or raise sizeGiB to {ceil(iops / _IOPS_PER_GIB)}"
        yield "iops", f"gp3 allows at most {most} on {disk.size_gib} GiB; {remedy}", iops
    if disk.throughput > (most := iops // _IOPS_PER_MIB):
        remedy = f"lower it, or raise iops to {disk.throughput * _IOPS_PER_MIB}"
        yield "throughput", f"gp3 allows at most {most} with {iops} iops; {remedy}", disk.throughput


def mounts(spec: AwsCluster, field: str, group: _Group) -> Problems:
    folders = [disk.mount for disk in group.machine.over(spec.machine_defaults).data_disks]
    for index, folder in enumerate(folders):
        fault = "has another disk already; give each disk a folder of its own" if folder in folders[:index] else ""
        if fault := fault or _fault_of(PurePosixPath(folder)):
            yield Problem(f"{field_of('dataDisks', field, group)}[{index}].mount", fault, folder)


def _fault_of(folder: PurePosixPath) -> str:
    if str(folder) in _SYSTEM_FOLDERS or any(map(folder.is_relative_to, _SYSTEM_TREES)):
        return "is in use before the disk is mounted; choose a folder such as /var/lib/containerd, or enlarge rootDisk"
    for whole, reason in _MOUNTED_ONLY_WHOLE.items():
        if PurePosixPath(whole) in folder.parents:
            return f"is inside {whole}, which {reason}; mount the disk at {whole} itself"
    if folder.is_relative_to("/var/lib/clusterwright-restore"):
        return "is deleted by a restore; choose another folder"
    return ""


def policies_need_own_role(spec: AwsCluster, field: str, group: _Group) -> Problems:
    machine = group.machine.over(spec.machine_defaults)
    if machine.policy_arns and machine.instance_profile:
        where = field_of("policyArns", field, group)
        undo = "remove this key" if where.startswith(field) else f"set {field}.machine.policyArns to []"
        yield Problem(
            where,
            f"{field} borrows the instance profile {machine.instance_profile.name}, whose role is never changed; "
            f"attach the policies to that role yourself, and {undo}",
        )
