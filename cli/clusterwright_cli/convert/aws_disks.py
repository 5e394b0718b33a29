"""Converts EBS volumes. In Cluster API the machine template attaches one, and cloud-init formats and mounts it."""

import re

from clusterwright.spec.cluster import group_field
from clusterwright.spec.flag_files import is_within
from clusterwright_cli.convert import lacks
from clusterwright_cli.convert.draft import Draft, Group
from clusterwright_cli.convert.entries import Block
from clusterwright_cli.convert.fields import Fields
from clusterwright_cli.convert.kubeadm import ETCDS_FOLDER

_DEVICE = re.compile(r"(?:/dev/)?(?:(?:sd|xvd)([a-z]+)(?:\.?[0-9]+)?|(nvme[0-9]+n1)(?:[p.][0-9]+)?)")
# These types have no disks of their own, which would be among the NVMe devices too.
_ONLY_EBS = re.compile(r"[cmrt][0-9][^d.]*\.")
_OUR_WAY = "Clusterwright formats the whole disk, and mounts it, in its own way"


def size_and_key(volume: Fields) -> Block:
    volume.at("type").take_if("gp3")
    volume.at("encrypted").take_if("true")
    stated = {"sizeGiB": volume.at("size").take_number(), "kmsKeyId": volume.at("encryptionKey").take()}
    return {key: value for key, value in stated.items() if value not in (None, "")}


def offer_speed(draft: Draft, disk: Block, volume: Fields) -> None:
    """Each is an entry of its own, so that a disk stays even if gp3 cannot be that fast."""
    for key in ("iops", "throughput"):
        if stated := volume.at(key):
            draft.offer(disk, key, "", stated.take_number(), stated)


def offer_data_disks(draft: Draft, name: str, group: Group) -> None:
    volumes, setup = group.machine.at("nonRootVolumes").each(), group.kubeadm.at("diskSetup")
    # Linux numbers NVMe devices as they answer, so such a name is certain only if there is one disk beside the root.
    is_alone = len(volumes) == 1 and _ONLY_EBS.match(group.machine.at("instanceType").peek())
    for volume in volumes:
        devices = {_disk_of(volume.at("deviceName").peek()), "nvme1n1" if is_alone else ""} - {""}
        systems = [one for one in setup.at("filesystems").each() if _disk_of(one.at("device").peek()) in devices]
        labels = {f"LABEL={one.at('label').peek()}" for one in systems}
        mounts = [
            mount
            for mount in group.kubeadm.at("mounts").each()
            if mount.each()[1:] and ((first := mount.each()[0].peek()) in labels or _disk_of(first) in devices)
        ]
        if len(systems) != 1 or len(mounts) != 1:
            field = group_field(name)
            volume.drop(f"diskSetup and mounts of {field} do not show one folder for it; add it to dataDisks")
            continue
        device, folder, *options = mounts[0].each()
        disk = size_and_key(volume) | {"mount": folder.take().rstrip("/")}
        data = group.kubeadm.at("clusterConfiguration.etcd.local.dataDir").peek()
        if is_within(data, [disk["mount"]]) and not is_within(ETCDS_FOLDER, [disk["mount"]]):
            why = f"the disk at {disk['mount']} held etcd's data, so it is mounted at {ETCDS_FOLDER}"
            draft.assume(f"{group_field(name)}.machine.dataDisks", why)
            disk["mount"] = ETCDS_FOLDER
        group.lacks.append(lacks.LOST_AND_FOUND)
        entry = draft.offer(group.block["machine"], "dataDisks", disk["mount"], disk, volume)
        entry.more_sources = [systems[0], mounts[0]]
        offer_speed(draft, disk, volume)
        device.take()
        for named in (volume.at("deviceName"), systems[0].at("device")):
            named.drop("Clusterwright chooses the device")
        systems[0].at("label").take_if(device.peek().removeprefix("LABEL="))
        tables = [one for one in setup.at("partitions").each() if _disk_of(one.at("device").peek()) in devices]
        for detail in (*tables, *options, *(systems[0].at(key) for key in ("filesystem", "partition", "extraOpts"))):
            detail.drop(_OUR_WAY)


def _disk_of(device: str) -> str:
    """Returns the same text for a disk and its partitions, and for /dev/sdb and /dev/xvdb, which are one disk."""
    return (found[1] or found[2]) if (found := _DEVICE.fullmatch(device)) else ""
