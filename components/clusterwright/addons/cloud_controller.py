"""What the cloud controllers have in common. One gives nodes their addresses, and Services their load balancers."""

from typing import Any

NAMESPACE, _RBAC = "kube-system", "rbac.authorization.k8s.io"
READ = ["get", "list", "watch"]
GRANTS = [
    ("", ["nodes"], [*READ, "patch", "update", "delete"]),
    ("", ["services"], [*READ, "patch", "update"]),
    ("", ["nodes/status", "services/status"], ["patch", "update"]),
    ("", ["events"], ["create", "patch", "update"]),
    ("coordination.k8s.io", ["leases"], [*READ, "create", "update"]),
]

Document = dict[str, Any]


def controller_app(cloud: str) -> str:
    """Returns the name of the controller's DaemonSet, which is also the label of its pods."""
    return f"{cloud}-cloud-controller"


def controller_objects(
    name: str, container: Document, grants: list[tuple[str, list[str], list[str]]], **more: Any
) -> list[Document]:
    """Returns the DaemonSet, with its account and rights. Each grant is an API group, its resources and the verbs."""
    metadata, labels = {"name": name, "namespace": NAMESPACE}, {"app.kubernetes.io/name": name}

    def binding(kind: str, where: Document, role: str) -> Document:
        return {
            "apiVersion": f"{_RBAC}/v1",
            "kind": f"{kind}Binding",
            "metadata": where,
            "roleRef": {"apiGroup": _RBAC, "kind": kind, "name": role},
            "subjects": [{"kind": "ServiceAccount", **metadata}],
        }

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
    return [
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
        {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRole",
            "metadata": {"name": name},
            "rules": [{"apiGroups": [group], "resources": of, "verbs": verbs} for group, of, verbs in grants],
        },
        binding("ClusterRole", {"name": name}, name),
        binding("Role", metadata, "extension-apiserver-authentication-reader"),
        {
            "apiVersion": "apps/v1",
            "kind": "DaemonSet",
            "metadata": metadata,
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        },
    ]
