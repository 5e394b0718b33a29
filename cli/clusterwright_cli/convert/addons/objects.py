"""Looks into the objects that an add-on would apply. The API has not checked them, so they may have any shape."""

import re
from collections.abc import Iterator
from typing import Any

from clusterwright.addons.documents import Document

_WORKLOADS = ("Pod", "Deployment", "DaemonSet", "StatefulSet", "ReplicaSet", "Job", "CronJob")
_BASELINE_CAPABILITIES = (
    *("AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP"),
    *("SETGID", "SETPCAP", "SETUID", "SYS_CHROOT"),
)
_HOST_ACCESS = ("hostNetwork", "hostPID", "hostIPC", "hostPath", "hostPort", "privileged")
# Maps each field of a pod that refers to another object to that object's kind, and the key that holds its name.
_REFERENCES = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), ("ConfigMap", "name")),
    **dict.fromkeys(("secretRef", "secretKeyRef"), ("Secret", "name")),
    "secret": ("Secret", "secretName"),
}
_SECRET_KIND = re.compile(r"""\bkind["']?\s*:\s*["']?Secret\b""", re.IGNORECASE)
_CONTENT_KEY = re.compile(r"""\b(data|stringData)["']?\s*:""", re.IGNORECASE)


def nested(value: Any) -> Iterator[Any]:
    """Yields the value and everything in it."""
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nested(item)


def has_pods(item: Document) -> bool:
    return item["kind"] in _WORKLOADS


def _pod_fields(item: Document) -> Iterator[tuple[str, Any]]:
    for part in nested(item.get("spec")) if has_pods(item) else ():
        yield from part.items() if isinstance(part, dict) else ()


def images_of(item: Document) -> list[str]:
    return [value for key, value in _pod_fields(item) if key == "image" and isinstance(value, str)]


def used_by(item: Document) -> Iterator[tuple[str, str]]:
    """Yields the kind and name of each ConfigMap and Secret that its pods read."""
    for key, value in _pod_fields(item):
        if key in _REFERENCES and isinstance(value, dict):
            kind, name_key = _REFERENCES[key]
            yield kind, str(value.get(name_key))


def breaks_baseline(item: Document) -> bool:
    return any(
        (key in _HOST_ACCESS and value)
        or (key == "add" and isinstance(value, list) and any(added not in _BASELINE_CAPABILITIES for added in value))
        or (key == "type" and value in ("Unconfined", "spc_t"))
        for key, value in _pod_fields(item)
    )


def writes_cni_settings(item: Document) -> bool:
    return any(key == "path" and str(value).startswith("/etc/cni") for key, value in _pod_fields(item))


def is_text_of_a_secret(value: object) -> bool:
    return isinstance(value, str) and bool(_SECRET_KIND.search(value) and _CONTENT_KEY.search(value))


def secret_keys(value: object) -> list[str]:
    """Returns the keys that hold its content, if it is a Secret. One that is misspelt is no less secret."""
    if not (isinstance(value, dict) and str(value.get("kind")).lower() == "secret"):
        return []
    return [key for key, content in value.items() if content and key.lower().endswith("data") and key != "metadata"]


def holds_a_secret(item: Document) -> bool:
    """Whether it is a Secret with content, or wraps one, as an annotation of kubectl's or another ConfigMap may."""
    return any(is_text_of_a_secret(part) or secret_keys(part) for part in nested(item))


def field_of(item: Document, *path: str) -> Any:
    value: Any = item
    for step in path:
        value = value.get(step) if isinstance(value, dict) else None
    return value
