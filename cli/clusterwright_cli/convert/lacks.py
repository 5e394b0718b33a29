"""What a machine had under Cluster API and will not have here, and how to tell that a command or a file needs it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from clusterwright_cli.convert.shell import COMMAND_START

_UNITS = (".service", ".timer", ".socket", ".mount", ".path", ".target")
_ARGUMENTS = r"[^;&|\n]{0,400}"  # The bound keeps a search of a very long line quick.
_END = r"(?![\w-]|\.\w)"


@dataclass(frozen=True)
class Lack:
    what: str  # completes "it needs …"
    pattern: str
    supplied_by: str = ""  # Nothing is lacking if one of the group's commands or scripts matches this pattern.
    only_before_kubeadm: bool = False
    in_any_file: bool = False  # By default only commands, scripts and systemd's units are searched.

    def is_needed_by(self, text: str) -> bool:
        return bool(re.search(self.pattern, text))


def word(text: str) -> str:
    return rf"(?<![\w.-]){re.escape(text)}{_END}"


def _started(unit: str) -> str:
    return rf"\b(?:systemctl|service)[ \t]{_ARGUMENTS}(?<![\w./-]){re.escape(unit)}(?:\.service)?{_END}"


def program(name: str, why: str, *, only_before_kubeadm: bool = False) -> Lack:
    run = rf"{COMMAND_START}(?:/usr(?:/local)?)?(?:/s?bin/)?{name}(?![\w=./-])"
    installed = rf"\b(?:install|tar|unzip|curl|wget)\b{_ARGUMENTS}(?<![\w.-]){name}(?:-?cli)?(?!\w)"
    return Lack(f"{name}, {why}", f"{run}|{_started(name)}", installed, only_before_kubeadm)


def user(name: str) -> Lack:
    pattern = rf"(?:(?<![\w./-])|(?<=/home/)){re.escape(name)}{_END}"
    return Lack(f"the user {name}, who is not created", pattern, rf"\b(?:useradd|adduser)\b{_ARGUMENTS}{pattern}")


def variable(name: str) -> Lack:
    return Lack(f"the variable {name}, which a dropped command sets", rf"\$\{{?{name}\b")


def file(path: str) -> Iterator[Lack]:
    """A file is needed by its path, by its bare name, or as the service or connection that it defines."""
    what, parts = f"{path}, which is not written", PurePosixPath(path)
    yield Lack(what, word(path), in_any_file=True)
    if parts.suffix or parts.parent.name in ("bin", "sbin"):
        yield Lack(what, rf"(?<![\w./-])(?:\./)?{re.escape(parts.name)}{_END}")
    if parts.suffix in _UNITS or parts.stem == parts.parent.name:
        yield Lack(what, _started(parts.stem))
    if parts.suffix == ".nmconnection":
        yield Lack(what, rf"(?:\bnmcli[ \t]{_ARGUMENTS}|\b(?:master|controller)=){word(parts.stem)}", in_any_file=True)


CLUSTER_APIS_FILES = Lack(
    "a file that only Cluster API writes", r"/(?:run/kubeadm|tmp)/kubeadm(?:-join-config)?\.yaml|/run/cluster-api/"
)
KUBE_VIP = Lack("a kube-vip of its own; Clusterwright runs kube-vip itself, for api.vip", "kube-vip")
KEEPALIVED = Lack(
    "keepalived, whose address api.vip takes over", rf"{_started('keepalived')}|/etc/keepalived\b", in_any_file=True
)
CRI_O = Lack("CRI-O, and Clusterwright uses containerd", _started("crio"))
METADATA_WITHOUT_A_TOKEN = Lack(
    "instance metadata without a token, and the machines require IMDSv2",
    r"(?im)^(?!.*x-aws-ec2-metadata-token|.*\\$)(?=.*\b(?:curl|wget)\b).*169\.254\.169\.254",
)
LOST_AND_FOUND = Lack("lost+found, which Clusterwright removes from each of dataDisks", r"lost\+found")
EXTRA_DISKS = Lack(
    "the device of a disk from nonRootVolumes; dataDisks are formatted and mounted for you",
    r"/dev/(?:nvme[1-9]|(?:xvd|sd)[b-z])",
)

_LATER = "which Ubuntu's image gets only after preKubeadm; use postKubeadm"
_CONTAINERD = program("containerd", _LATER, only_before_kubeadm=True)
CONTAINERDS_FILE = "/etc/containerd/config.toml"
CONTAINERDS_SETTINGS = replace(_CONTAINERD, pattern=rf"\b(?:sed|grep)\b.{{0,400}}{word(CONTAINERDS_FILE)}")
# Cluster API's own AMIs have these programs.
NOT_IN_UBUNTUS_IMAGE = [
    *(program(name, _LATER, only_before_kubeadm=True) for name in ("kubeadm", "kubectl", "kubelet", "crictl")),
    _CONTAINERD,
    replace(_CONTAINERD, pattern=program("ctr", "").pattern),
    *(program(name, "which Ubuntu's image lacks") for name in ("aws", "yum", "dnf", "rpm")),
]
