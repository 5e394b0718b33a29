"""The files that the sandbox lays over Debian's image: settings needed to run in a namespace, and stand-ins."""

import json
import subprocess
from pathlib import Path

import yaml

from clusterwright_sandbox.boot import AWS_ENDPOINTS, GATEWAY, MIRRORS
from clusterwright_sandbox.boot.image import command_in, own_file

_SHIMS = "usr/lib/sandbox/shims"
_UNITS = "etc/systemd/system"
_CONTAINERD = "/usr/bin/containerd --config /etc/containerd/sandbox.toml"
# These units are masked because they would touch the host's kernel or hardware, or would only slow the boot.
_MASKED = (
    *("etcd", "systemd-udevd", "systemd-sysctl", "systemd-modules-load", "systemd-binfmt", "systemd-networkd"),
    *("systemd-timesyncd", "systemd-pstore", "systemd-random-seed", "console-getty", "getty@", "ldconfig"),
    "nftables",
)
_MASKED_OTHERS = ("apt-daily.timer", "apt-daily-upgrade.timer", "fstrim.timer", "proc-sys-fs-binfmt_misc.automount")
_CLOUD_INIT = {
    "datasource_list": ["NoCloud", "None"],
    "network": {"config": "disabled"},
    "growpart": {"mode": "off"},
    "resize_rootfs": False,
    "ssh_genkeytypes": [],
    "locale": False,
    "apt": {"preserve_sources_list": True},
}


def trust_files(repository: Path, certificate: str) -> dict[str, str]:
    """Returns the files with which Debian uses the sandbox's mirror, and trusts its S3."""
    return {
        "etc/apt/sources.list": f"deb {MIRRORS['packages']}/debian /\n",
        "etc/apt/trusted.gpg.d/sandbox.asc": (repository / "debian" / "Release.key").read_text(),
        "etc/ssl/certs/ca-certificates.crt": certificate,
    }


def write_overlay(folder: Path, image: Path, programs: dict[str, Path], trust: dict[str, str]) -> None:
    for name in programs:
        (folder / "usr/lib/sandbox" / name).mkdir(parents=True)
    containerds_defaults = [*command_in(image, "bin/containerd"), "config", "default"]
    texts = {
        "etc/machine-id": "",
        "etc/resolv.conf": f"nameserver {GATEWAY}\n",
        "etc/cloud/cloud.cfg.d/90-sandbox.cfg": yaml.safe_dump(_CLOUD_INIT, default_flow_style=None),
        **trust,
        "etc/containerd/sandbox.toml": own_file("containerd.toml"),
        "etc/containerd/config.toml": subprocess.check_output(containerds_defaults, text=True, timeout=60),
        f"{_UNITS}/containerd.service.d/sandbox.conf": f"[Service]\nExecStart=\nExecStart={_CONTAINERD}\n",
        "etc/containerd/base.json": _base_runtime_spec(image),
        "etc/systemd/system.conf.d/sandbox.conf": f"[Manager]\nDefaultEnvironment={' '.join(AWS_ENDPOINTS)}\n",
    }
    shims = {f"{_SHIMS}/{name}": own_file(f"{name}.sh") for name in ("etcd", "coredns", "cloud-controller", "cni")}
    shims["usr/local/bin/kube-proxy"] = own_file("kube-proxy.sh")
    shims |= dict.fromkeys(("usr/local/sbin/modprobe", "usr/local/sbin/swapoff"), own_file("host-kernel.sh"))
    iptables = [f"ip{family}tables{part}" for family in ("", "6") for part in ("", "-save", "-restore")]
    links = {
        **{f"{_UNITS}/{unit}": "/dev/null" for unit in (*(f"{name}.service" for name in _MASKED), *_MASKED_OTHERS)},
        **{f"{_SHIMS}/{name}": "/usr/sbin/xtables-nft-multi" for name in iptables},
    }
    for name in (*texts, *shims, *links):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in (texts | shims).items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755 if name in shims else 0o644)
    for name, destination in links.items():
        (folder / name).symlink_to(destination)


def _base_runtime_spec(image: Path) -> str:
    spec = json.loads(subprocess.check_output([*command_in(image, "bin/ctr"), "oci", "spec"], timeout=60))
    spec["mounts"].append({"destination": "/usr", "type": "bind", "source": "/usr", "options": ["rbind", "ro"]})
    spec["process"].pop("rlimits", None)
    return json.dumps(spec)
