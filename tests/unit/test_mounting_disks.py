"""The script that mounts data disks. It runs on loop devices in a mount namespace of its own, with a stub systemctl."""

import ctypes
import os
import struct
import subprocess
import sys

import pytest

from clusterwright.aws.scripts import mount_disks

EBS, INSTANCE_STORE = "Amazon Elastic Block Store", "Amazon EC2 NVMe Instance Storage"
_DRIVER = """
import runpy, sys
from pathlib import Path
main = runpy.run_path(sys.argv[1])["main"]
main.__globals__.update(BLOCKS=Path("sys"), DEVICES=Path("dev").absolute(), FSTAB=Path("fstab"), WAIT_SECONDS=0)
sys.exit(main(sys.argv[2:]))
"""
_SYSTEMCTL = """#!/bin/sh
if [ "$1" != is-active ]; then echo "$*" >>systemctl.log
elif [ "$2" = containerd.service ]; then echo active; else exit 3; fi
"""


def describe(root, block, gib=1, model=""):
    (root / "sys" / block / "device").mkdir(parents=True)
    (root / "sys" / block / "size").write_text(f"{gib << 21}\n")
    (root / "sys" / block / "device/model").write_text(f"{model:40}\n")
    (root / "dev").mkdir(exist_ok=True)


class Machine:
    def __init__(self, root):
        self.root, self.loops = root, {}
        (root / "fstab").write_text("# the image's")
        (root / "driver.py").write_text(_DRIVER)
        (root / "bin").mkdir()
        (root / "bin/systemctl").write_text(_SYSTEMCTL)
        (root / "bin/systemctl").chmod(0o755)

    def attach(self, block):
        with (image := self.root / f"{block}.img").open("wb") as file:
            file.truncate(1 << 30)
        made = subprocess.run(["losetup", "--find", "--show", image], capture_output=True, text=True, check=False)
        if made.returncode and "CI" not in os.environ:
            pytest.skip(f"there are no loop devices here: {made.stderr}")
        assert not made.returncode, made.stderr
        self.loops[block] = made.stdout.strip()
        describe(self.root, block)
        (self.root / "dev" / block).symlink_to(self.loops[block])

    def boot(self, commands):
        """Every mount ends with the commands, as in a reboot. `disks` runs the script."""
        script = f'disks() {{ {sys.executable} driver.py {mount_disks.__file__} "$@"; }}\n{commands}'
        environment = {"PATH": f"{self.root}/bin:/usr/sbin:/usr/bin:/sbin:/bin", "TMPDIR": str(self.root)}
        command = ["unshare", "--mount", "--propagation", "private", "bash", "-ec", script]
        return subprocess.run(
            command, cwd=self.root, env=environment, capture_output=True, text=True, timeout=120, check=False
        )

    def signature(self, block):
        return subprocess.run(["blkid", "-p", self.loops[block]], capture_output=True, text=True, check=False).stdout


@pytest.fixture
def machine(tmp_path):
    if "CI" not in os.environ and subprocess.run(["unshare", "--mount", "true"], check=False).returncode:
        pytest.skip("mounting needs root")
    yield (made := Machine(tmp_path))
    for loop in made.loops.values():
        subprocess.run(["losetup", "--detach", loop], check=True)


def test_disks_get_what_was_in_their_folders_and_come_back_after_a_reboot(machine):
    for block in ("xvda", "xvdb", "xvdi", "xvdj", "xvdk"):
        machine.attach(block)
    first = machine.boot(
        """
        mkdir -m 711 containerd; echo image >containerd/.layer; chown 7:8 containerd/.layer
        disks /dev/sdk:1:$PWD/containerd/inner /dev/sdi:1:$PWD/containerd /dev/sdj:1:$PWD/lib/etcd >&2
        ls -A lib/etcd; stat -c %a lib/etcd containerd; echo member >lib/etcd/member; echo deep >containerd/inner/x
        """
    )
    assert (first.returncode, first.stdout.split()) == (0, ["700", "711"]), first.stderr
    assert not (machine.root / "lib/etcd/member").exists()
    calls = (machine.root / "systemctl.log").read_text().splitlines()
    assert calls == ["stop containerd.service", "daemon-reload", "start --quiet containerd.service"]
    assert (machine.signature("xvda"), machine.signature("xvdb")) == ("", "")

    table, shown = (machine.root / "fstab").read_text(), "cat lib/etcd/member containerd/.layer containerd/inner/x"
    second = machine.boot(
        f"""
        rm containerd/.layer; mount --all --fstab fstab; {shown}; stat -c %u:%g containerd/.layer
        disks /dev/sdj:1:$PWD/lib/etcd >&2; {shown}
        """
    )
    assert second.stdout.split() == ["member", "image", "deep", "7:8", "member", "image", "deep"], second.stderr
    assert (machine.root / "fstab").read_text() == table


@pytest.mark.parametrize(
    ("commands", "disk", "words"),
    [
        ("mkfs.ext4 -q -L theirs dev/xvdi", "sdi:1", "is not empty"),
        ("mkdir -p data/x; mount -t tmpfs none data/x", "sdi:1", "the image mounts something at"),
        ("", "sdi:2", "does not have 2 GiB"),
        ("", "sdj:1", "no disk was attached as sdj"),
    ],
)
def test_a_disk_in_doubt_is_not_formatted_and_the_boot_stops(machine, commands, disk, words):
    machine.attach("xvdi")
    done = machine.boot(f"{commands}\ndisks /dev/{disk}:$PWD/data")
    assert (done.returncode, words in done.stdout, done.stderr) == (1, True, "")
    assert "cw-" not in machine.signature("xvdi")
    assert (machine.root / "fstab").read_text() == "# the image's"


def test_on_nitro_a_disk_is_found_by_the_name_in_its_controller(tmp_path, monkeypatch):
    def identify(device, number, request):
        """Reads the request as the kernel's `nvme_passthru_cmd` lays it out."""
        (address,), (length, selector) = struct.unpack_from("Q", request, 24), struct.unpack_from("II", request, 36)
        assert (number, len(request), request[0], length, selector) == (0xC0484E41, 72, 6, 4096, 1)
        ctypes.memmove(address + 3072, device.read().ljust(32), 32)

    attached = [(INSTANCE_STORE, "sdi"), (EBS, "/dev/sdj"), (EBS, "sda1"), (EBS, "sdi"), (EBS, "/dev/xvdaa")]
    for number, (model, name) in enumerate(attached):
        describe(tmp_path, f"nvme{number}n1", model=model)
        (tmp_path / f"dev/nvme{number}n1").write_text(name)
    monkeypatch.setattr(mount_disks, "BLOCKS", tmp_path / "sys")
    monkeypatch.setattr(mount_disks, "DEVICES", tmp_path / "dev")
    monkeypatch.setattr(mount_disks.fcntl, "ioctl", identify)
    assert [mount_disks.find(name, 1).name for name in ("sdi", "sdj")] == ["nvme3n1", "nvme1n1"]
