"""Service accounts in kube-system, and their rights."""

from collections.abc import Sequence

from clusterwright.addons.documents import Document

SYSTEM, RBAC = "kube-system", "rbac.authorization.k8s.io"
READ = ["get", "list", "watch"]

Grant = tuple[str, list[str], list[str]]  # an API group, its resources and the verbs


def in_system(api_version: str, kind: str, name: str, **fields: object) -> Document:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": SYSTEM}, **fields}


def role(kind: str, name: str, grants: Sequence[Grant]) -> Document:
    rules = [{"apiGroups": [group], "resources": resources, "verbs": verbs} for group, resources, verbs in grants]
    return _rbac(kind, name, rules=rules)


def binding(kind: str, role_name: str, account: str, name: str = "") -> Document:
    subject = {"kind": "ServiceAccount", "name": account, "namespace": SYSTEM}
    return _rbac(
        f"{kind}Binding",
        name or account,
        roleRef={"apiGroup": RBAC, "kind": kind, "name": role_name},
        subjects=[subject],
    )


def account_with(name: str, grants: Sequence[Grant]) -> list[Document]:
    """Returns a service account, with a ClusterRole and a binding of the same name."""
    return [
        in_system("v1", "ServiceAccount", name),
        role("ClusterRole", name, grants),
        binding("ClusterRole", name, name),
    ]


def _rbac(kind: str, name: str, **fields: object) -> Document:
    item = in_system(f"{RBAC}/v1", kind, name, **fields)
    return item | {"metadata": {"name": name}} if kind.startswith("Cluster") else item
