"""Pod Security, encrypted Secrets and the audit log: the API server's flags for them, and the files that those name.

A flag in `apiServerArgs` wins over ours, so a spec that sets one of these up by hand keeps its own.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import yaml

from clusterwright.addons.documents import to_yaml
from clusterwright.agent.secret_keys import Keys, configuration
from clusterwright.boot.audit import policy_of
from clusterwright.spec.cluster import ClusterSpec, Kubernetes
from clusterwright.spec.flags import Flags, as_read
from clusterwright.spec.hardening import (
    ADMISSION_FILE,
    ADMISSION_FLAG,
    AUDIT_FILE_MIB,
    AUDIT_FILES,
    AUDIT_LOG,
    AUDIT_LOG_FLAG,
    AUDIT_POLICY_FILE,
    AUDIT_POLICY_FLAG,
    ENCRYPTION_FILE,
    ENCRYPTION_FLAG,
    RELOAD_FLAG,
    Audit,
)


def api_server_flags(kubernetes: Kubernetes) -> Flags:
    """Returns our flags together with the user's."""
    flags = profiling_flag(kubernetes)
    if kubernetes.pod_security != "privileged":
        flags[ADMISSION_FLAG] = ADMISSION_FILE
    if kubernetes.encryption:
        flags |= {ENCRYPTION_FLAG: ENCRYPTION_FILE, RELOAD_FLAG: "true"}
    if audit := _audit(kubernetes):
        flags |= {
            AUDIT_POLICY_FLAG: AUDIT_POLICY_FILE,
            AUDIT_LOG_FLAG: AUDIT_LOG,
            "audit-log-maxsize": str(audit.max_size_mib or AUDIT_FILE_MIB),
            "audit-log-maxbackup": str(audit.max_files or AUDIT_FILES),
        }
    theirs = kubernetes.api_server_args
    # The API server reads '_' in a name as '-', so a flag that is spelt that way takes the place of ours too.
    ours = {name: as_read(theirs).get(name, value) for name, value in flags.items()}
    return {**ours, **{name: value for name, value in theirs.items() if name.replace("_", "-") not in ours}}


def profiling_flag(kubernetes: Kubernetes) -> dict[str, str]:
    return {} if kubernetes.profiling else {"profiling": "false"}


def hardening_files(kubernetes: Kubernetes, keys: Keys, users_files: Mapping[str, str]) -> dict[str, str]:
    """Returns a control plane's files by path. One of `users_files` is among them if we must add to it."""
    flags, files = as_read(api_server_flags(kubernetes)), {}
    if kubernetes.pod_security != "privileged":
        path = flags[ADMISSION_FLAG]
        if path == ADMISSION_FILE or path in users_files:
            files[path] = _with_pod_security(users_files.get(path), kubernetes.pod_security)
    if flags.get(ENCRYPTION_FLAG) == ENCRYPTION_FILE:
        files[ENCRYPTION_FILE] = configuration(keys)
    if (audit := _audit(kubernetes)) and flags[AUDIT_POLICY_FLAG] == AUDIT_POLICY_FILE:
        files[AUDIT_POLICY_FILE] = policy_of(audit)
    return files


def hardening_cautions(spec: ClusterSpec[Any]) -> list[str]:
    path, level = as_read(spec.kubernetes.api_server_args).get(ADMISSION_FLAG), spec.kubernetes.pod_security
    if (
        not (spec.control_plane and path)
        or level == "privileged"
        or any(f.path == path for f in spec.control_plane.files)
    ):
        return []
    return [
        f"kubernetes.podSecurity is {level}, but cannot be added to {path}, which controlPlane.files does not write. "
        "Put the file there. Or configure Pod Security in it yourself, and set podSecurity: privileged."
    ]


def _audit(kubernetes: Kubernetes) -> Audit | None:
    return Audit() if kubernetes.audit is True else kubernetes.audit or None


def _with_pod_security(users_text: str | None, level: str) -> str:
    """The API server reads only one admission file, so ours goes into the user's, unless that has Pod Security."""
    plugin = {
        "name": "PodSecurity",
        "configuration": {
            "apiVersion": "pod-security.admission.config.k8s.io/v1",
            "kind": "PodSecurityConfiguration",
            # Only pods are refused. With `warn`, whoever applies a Deployment is told that its pods will be.
            "defaults": {"enforce": level, "warn": level},
            "exemptions": {"namespaces": ["kube-system"]},
        },
    }
    if users_text is None:
        header = {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration"}
        return to_yaml([{**header, "plugins": [plugin]}])
    # The API server reports what is wrong with a file that we cannot read. Our error could show a secret in it.
    with suppress(yaml.YAMLError, AttributeError, TypeError):
        document = yaml.safe_load(users_text)
        plugins = document.get("plugins") or []
        if all(other.get("name") != "PodSecurity" for other in plugins):
            return to_yaml([{**document, "plugins": [*plugins, plugin]}])
    return users_text
