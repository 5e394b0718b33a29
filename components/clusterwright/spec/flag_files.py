"""Which files a control-plane component needs because a flag names them, and whether a machine will have them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from clusterwright.spec.cluster import ClusterSpec
from clusterwright.spec.flag_rules import is_false
from clusterwright.spec.flags import Flags, as_read, each_flag
from clusterwright.spec.hardening import (
    AUDIT_LOG_FLAG,
    AUDIT_POLICY_FLAG,
    ENCRYPTION_FLAG,
    RELOAD_FLAG,
    Audit,
)
from clusterwright.spec.node import File
from clusterwright.spec.problems import Problem

_NAMES_A_FILE = ("file", "config", "cert-key", "certificate", "client-key", "private-key")
_NAMES_NO_INPUT = ("log-file", "runtime-config")
IN_EVERY_POD = ("/dev", "/proc")
_TRUST_STORES = (
    *("/etc/kubernetes/pki", "/etc/ssl/certs", "/etc/ca-certificates", "/etc/pki/ca-trust", "/etc/pki/tls/certs"),
    *("/usr/share/ca-certificates", "/usr/local/share/ca-certificates"),
)
# What kubeadm itself mounts, by the component's key in its configuration.
MOUNTED = {
    "apiServer": _TRUST_STORES,
    "controllerManager": (*_TRUST_STORES, "/etc/kubernetes/controller-manager.conf"),
    "scheduler": ("/etc/kubernetes/scheduler.conf",),
}


def is_within(path: str, folders: Sequence[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)


def files_to_mount(component: str, flags: Flags, files: Sequence[File]) -> list[str]:
    """Returns the paths that the flags name, and those of the `files` that such a file names in its turn."""
    texts = {file.path: file.content if isinstance(file.content, str) else None for file in files}
    needed = [path for flag, value in each_flag(flags) for path in _paths_in(flag, value, texts)]
    for path in needed:  # The list grows as we go.
        needed += [other for other in texts if other not in needed and _may_name(path, texts.get(path), other)]
    return [path for path in dict.fromkeys(needed) if not is_within(path, (*IN_EVERY_POD, *MOUNTED[component]))]


def _paths_in(flag: str, value: str, written: Mapping[str, object]) -> list[str]:
    """Some flags take several paths, as in `--tls-sni-cert-key=a.crt,a.key:example.com`."""
    parts = [value] if value in written else re.split("[,:]", value)
    is_read = flag.endswith(_NAMES_A_FILE) and flag not in _NAMES_NO_INPUT
    return [part for part in parts if part in written or (is_read and re.match("/[^/]", part))]


def _may_name(path: str, text: str | None, other: str) -> bool:
    """A file can name another by a path relative to its own folder. A secret's text is not known, so it may do that."""
    folder = path.rpartition("/")[0] + "/"
    if text is None:
        return other.startswith(folder) and "/" not in other.removeprefix(folder)
    return other.removeprefix(folder) in text


def flag_problems(spec: ClusterSpec[Any]) -> Iterator[Problem]:
    yield from _contradictions(spec)
    kubernetes, group = spec.kubernetes, spec.control_plane
    log = as_read(kubernetes.api_server_args).get(AUDIT_LOG_FLAG, "")
    if log.rpartition("/")[0] in _TRUST_STORES:
        message = "is in a folder that kubeadm mounts read-only; choose another, such as /var/log/kubernetes/audit"
        yield Problem(f"kubernetes.apiServerArgs.{AUDIT_LOG_FLAG}", message, log)
    if group is None or group.pre_kubeadm:  # A command may write any file.
        return
    written = dict.fromkeys(file.path for file in group.files)
    for component, flags in kubernetes.flags_by_component().items():
        mounts = [mount.path for mount in kubernetes.mounts if mount.component == component]
        present = (*IN_EVERY_POD, *_TRUST_STORES, *MOUNTED[component], *mounts)
        for flag, value in each_flag(flags):
            for path in _paths_in(flag, value, written):
                if path not in written and not is_within(path, present):
                    remedy = "add it to controlPlane.files, or if the image has it, to kubernetes.mounts"
                    yield Problem(
                        f"kubernetes.{component}Args.{flag}", f"names a file that nothing writes; {remedy}", path
                    )


def _contradictions(spec: ClusterSpec[Any]) -> Iterator[Problem]:
    """A flag silently wins over a default, but not over a key that the spec states."""
    kubernetes = spec.kubernetes
    audit = kubernetes.audit if isinstance(kubernetes.audit, Audit) else Audit()
    stated = {
        ENCRYPTION_FLAG: ("encryption", "encryption" in kubernetes.model_fields_set and kubernetes.encryption),
        AUDIT_POLICY_FLAG: ("audit.policy", audit.policy),
        "audit-log-maxsize": ("audit.maxSizeMiB", audit.max_size_mib),
        "audit-log-maxbackup": ("audit.maxFiles", audit.max_files),
    }
    for flag, (key, is_stated) in stated.items():
        if is_stated and flag in as_read(kubernetes.api_server_args):
            yield Problem(f"kubernetes.apiServerArgs.{flag}", f"is also set by kubernetes.{key}; keep one of the two")
    flags = as_read(kubernetes.api_server_args)
    if kubernetes.encryption and ENCRYPTION_FLAG not in flags and is_false(flags.get(RELOAD_FLAG, "")):
        yield Problem(f"kubernetes.apiServerArgs.{RELOAD_FLAG}", "keeps the key from being rotated; remove this flag")
    issuers = [value for flag, value in each_flag(kubernetes.api_server_args) if flag == "service-account-issuer"]
    if len(set(issuers)) < len(issuers):
        yield Problem("kubernetes.apiServerArgs.service-account-issuer", "lists an issuer twice; remove one", issuers)
