"""What the cloud controllers have in common. One gives nodes their addresses, and Services their load balancers."""

from typing import Any

from clusterwright.addons.documents import Document
from clusterwright.addons.rbac import READ, Grant, account_with, binding, in_system

GRANTS = [
    ("", ["nodes"], [*READ, "patch", "update", "delete"]),
    ("", ["services"], [*READ, "patch", "update"]),
    ("", ["nodes/status", "services/status"], ["patch", "update"]),
    ("", ["events"], ["create", "patch", "update"]),
    ("coordination.k8s.io", ["leases"], [*READ, "create", "update"]),
]


def controller_app(cloud: str) -> str:
    """Returns the name of the controller's DaemonSet, which is also the label of its pods."""
    return f"{cloud}-cloud-controller"


def controller_objects(name: str, container: Document, grants: list[Grant], **more: Any) -> list[Document]:
    """Returns the DaemonSet, with its account and rights."""
    labels = {"app.kubernetes.io/name": name}
    pod = {
        "serviceAccountName": name,
        "priorityClassName": "system-cluster-critical",
        # It must run before the CNI does, and only the host's network reaches the cloud's metadata service.
        "hostNetwork": True,
        "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
        "tolerations": [{"operator": "Exists"}],
        "containers": [{"name": name, **container, "resources": {"requests": {"cpu": "100m"}}}],
        **more,
    }
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return [
        *account_with(name, grants),
        binding("Role", "extension-apiserver-authentication-reader", name),
        in_system("apps/v1", "DaemonSet", name, spec=spec),
    ]
