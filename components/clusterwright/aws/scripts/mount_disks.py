"""Runs on the machine before preKubeadm, and formats and mounts its data disks: mount_disks.py DEVICE:GIB:FOLDER..."""

from __future__ import annotations

import ctypes
import fcntl
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

BLOCKS, DEVICES, FSTAB = Path("/sys/block"), Path("/dev"), Path("/etc/fstab")
WAIT_SECONDS, COMMAND_SECONDS = 300, 3600
# An image may have started these. They are listed in the order in which to stop them.
SERVICES = ("kubelet.service", "docker.socket", "docker.service", "containerd.service")
NVME_ADMIN_COMMAND, IDENTIFY, CONTROLLER = 0xC0484E41, 6, 1


class Stop(Exception):
    pass


def say(text: str) -> None:
    print(f"clusterwright: {text}", flush=True)


def run(*command: str | Path, allowed: tuple[int, ...] = (0,)) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=COMMAND_SECONDS, check=False)
    if done.returncode not in allowed:
        raise Stop(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


def attached_as(block: Path) -> str:
    """Returns the device name that an EBS volume has in EC2, such as sdi. Any other disk has none.

    Xen keeps the name's letter. Nitro numbers its disks in any order, and puts the name in the vendor's part of
    the controller's description.
    """
    if block.name.startswith("xvd"):
        return f"sd{block.name[3:]}"
    if not block.name.startswith("nvme") or "Elastic Block Store" not in (block / "device/model").read_text():
        return ""
    reply = ctypes.create_string_buffer(4096)
    request = struct.pack("=B23xQ4xII28x", IDENTIFY, ctypes.addressof(reply), len(reply), CONTROLLER)
    with (DEVICES / block.name).open("rb") as device:
        fcntl.ioctl(device, NVME_ADMIN_COMMAND, bytearray(request))
    return Path(reply.raw[3072:3104].decode(errors="replace").strip(" \0")).name


def find(name: str, gib: int) -> Path:
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        for block in sorted(BLOCKS.iterdir()):
            with suppress(OSError):  # The disk is still being attached.
                if attached_as(block) == name and (DEVICES / block.name).exists():
                    if int((block / "size").read_text()) * 512 != gib << 30:
                        raise Stop(f"{block.name} is attached as {name}, but does not have {gib} GiB")
                    return DEVICES / block.name
        if time.monotonic() >= deadline:
            raise Stop(f"no disk was attached as {name} within {WAIT_SECONDS} seconds")
        say(f"waiting for the disk {name}")
        time.sleep(5)


def probe(device: Path) -> dict[str, str]:
    """Returns nothing for a disk that has no file system, partition table or other signature."""
    lines = run("blkid", "--probe", "--output", "export", device, allowed=(0, 2)).splitlines()
    return {key: value for key, _, value in (line.partition("=") for line in lines)}


def fill(device: Path, folder: Path) -> None:
    """Copies what the image and the spec's files have put in the folder, with the folder's own owner and mode."""
    if not folder.exists():
        folder.mkdir(0o700 if folder.name == "etcd" else 0o755, parents=True)
        if shutil.which("restorecon"):
            run("restorecon", folder)
    staging = Path(tempfile.mkdtemp())
    run("mount", device, staging)
    try:
        with suppress(FileNotFoundError):
            (staging / "lost+found").rmdir()  # kubeadm refuses a folder for etcd that is not empty.
        run("cp", "--archive", f"{folder}/.", staging)
    finally:
        run("umount", staging)
        staging.rmdir()


def mount(name: str, gib: int, folder: Path) -> None:
    device, label = find(name, gib), f"cw-{name}"
    found = probe(device)
    if found and found.get("LABEL") != label:
        raise Stop(f"{device} is not empty, so it is left as it is")
    # The mount is not `nofail`: a machine that lacks its disk must not start etcd or containerd on an empty folder.
    entry = "UUID={} " + f"{folder} ext4 defaults 0 2\n"
    mounted = [Path(line) for line in run("findmnt", "--raw", "--noheadings", "--output", "TARGET").splitlines()]
    if not found or entry.format(found["UUID"]) not in FSTAB.read_text():
        if taken := [path for path in mounted if folder in (path, *path.parents)]:
            raise Stop(f"the image mounts something at {taken[0]}; choose another folder, or another image")
        if not found:
            run("mkfs.ext4", "-q", "-L", label, "-E", "nodiscard", device)
        fill(device, folder)
        with FSTAB.open("a") as table:
            table.write("\n" + entry.format(probe(device)["UUID"]))
    if folder not in mounted:
        run("mount", device, folder)
    say(f"{device} is mounted at {folder}")


def main(arguments: list[str]) -> int:
    disks = [argument.split(":") for argument in arguments]
    try:
        states = {unit: run("systemctl", "is-active", unit, allowed=(0, 3, 4)) for unit in SERVICES}
        running = [unit for unit, state in states.items() if state in ("active", "activating")]
        for unit in running:
            run("systemctl", "stop", unit)
        # A folder sorts before those inside it.
        for folder, device, gib in sorted((Path(folder).resolve(), device, gib) for device, gib, folder in disks):
            mount(Path(device).name, int(gib), folder)
        run("systemctl", "daemon-reload")
        for unit in reversed(running):
            run("systemctl", "start", "--no-block" if unit == SERVICES[0] else "--quiet", unit)
    except (Stop, OSError, subprocess.TimeoutExpired) as error:
        say(f"dataDisks cannot be mounted: {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
