"""Each cloud's controller manager, which gives nodes their addresses and Services their load balancers."""

import json
from collections.abc import Mapping
from typing import Any

from clusterwright.addons.documents import to_yaml
from clusterwright.spec.values import Version

# By minor. Some releases have a git tag and no image, so take each from those that kubernetes/k8s.io has promoted.
_AWS_TAGS = {31: "v1.31.9", 32: "v1.32.8", 33: "v1.33.4", 34: "v1.34.3", 35: "v1.35.2", 36: "v1.36.1", 37: "v1.37.0"}
POWERVS_IMAGE = "registry.k8s.io/capi-ibmcloud/powervs-cloud-controller-manager:ef83f3f"
_POWERVS_FOLDER = "/etc/cloud"
_NAMESPACE, _RBAC = "kube-system", "rbac.authorization.k8s.io"
_READ = ["get", "list", "watch"]
_GRANTS = [
    ("", ["nodes"], [*_READ, "patch", "update", "delete"]),
    ("", ["services"], [*_READ, "patch", "update"]),
    ("", ["nodes/status", "services/status"], ["patch", "update"]),
    ("", ["events"], ["create", "patch", "update"]),
    ("coordination.k8s.io", ["leases"], [*_READ, "create", "update"]),
]

Document = dict[str, Any]


def controller_app(cloud: str) -> str:
    """The name of the controller's DaemonSet, and the label of its pods."""
    return f"{cloud}-cloud-controller"


def aws_image(version: Version) -> str:
    return f"registry.k8s.io/provider-aws/cloud-controller-manager:{_AWS_TAGS[min(version.minor, max(_AWS_TAGS))]}"


def aws_cloud_controller(version: Version, controller_name: str) -> str:
    container = {
        "image": aws_image(version),
        "args": ["--cloud-provider=aws", f"--cluster-name={controller_name}", "--configure-cloud-routes=false"],
    }
    return to_yaml(_controller(controller_app("aws"), container, _GRANTS))


def powervs_cloud_controller(settings: Mapping[str, str], api_key: str) -> str:
    """`settings` are the keys of its configuration's `provider` section."""
    name = controller_app("powervs")
    provider = {"cluster-default-provider": "g2", "g2Credentials": f"{_POWERVS_FOLDER}/api-key", **settings}
    lines = ["[global]", "version = 1.1.0", "[kubernetes]", 'config-file = ""', "[provider]"]
    lines += [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in provider.items()]
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": _NAMESPACE},
        "stringData": {"cloud.conf": "".join(f"{line}\n" for line in lines), "api-key": api_key.strip()},
    }
    container = {
        "image": POWERVS_IMAGE,
        "args": ["--cloud-provider=ibm", f"--cloud-config={_POWERVS_FOLDER}/cloud.conf"],
        "env": [{"name": "ENABLE_VPC_PUBLIC_ENDPOINT", "value": "true"}],
        "volumeMounts": [{"name": "config", "mountPath": _POWERVS_FOLDER, "readOnly": True}],
    }
    volumes = [{"name": "config", "secret": {"secretName": name}}]
    grants = [*_GRANTS, ("", ["configmaps", "endpoints"], _READ)]
    return to_yaml([secret, *_controller(name, container, grants, volumes=volumes)])


def _controller(
    name: str, container: Document, grants: list[tuple[str, list[str], list[str]]], **more: Any
) -> list[Document]:
    metadata, labels = {"name": name, "namespace": _NAMESPACE}, {"app.kubernetes.io/name": name}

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
        "hostNetwork": True,  # it runs before the CNI does, and only the host reaches a metadata service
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
