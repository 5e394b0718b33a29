"""What an upgrade writes into the cluster in kubeadm's place: a role binding, and its configuration."""

from collections.abc import Mapping
from typing import Any

import yaml

from clusterwright.contract.steps import OUR_VOLUMES
from clusterwright_provider.kubernetes.api import Item, Kubernetes

_KUBEADM = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
_RBAC = "rbac.authorization.k8s.io"
_KUBELET_CLIENT_BINDING = "kubeadm:apiserver-kubelet-client"


def bind_kubelet_client(api: Kubernetes) -> None:
    """From 1.33.12, 1.34.8, 1.35.5 and 1.36.1 on, kubelets refuse an API server unless this binding exists.

    `kubeadm init` and `kubeadm upgrade` create it, but a roll runs only `kubeadm join`. Older versions ignore it.
    """
    bindings = f"/apis/{_RBAC}/v1/clusterrolebindings"
    if api.find(f"{bindings}/{_KUBELET_CLIENT_BINDING}") is None:
        binding = {
            "apiVersion": f"{_RBAC}/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": _KUBELET_CLIENT_BINDING},
            "roleRef": {"apiGroup": _RBAC, "kind": "ClusterRole", "name": "system:kubelet-api-admin"},
            "subjects": [{"apiGroup": _RBAC, "kind": "User", "name": "kube-apiserver-kubelet-client"}],
        }
        api.call("POST", bindings, binding)


def configure_kubeadm(api: Kubernetes, wanted: Mapping[str, Any]) -> None:
    """Keeps the keys that the spec does not set, and the volumes that an operator has added."""
    current = yaml.safe_load(api.call("GET", _KUBEADM)["data"]["ClusterConfiguration"])
    changed = {
        key: _merged(current.get(key) or {}, new) if isinstance(new, dict) else new for key, new in wanted.items()
    }
    api.patch(_KUBEADM, {"data": {"ClusterConfiguration": yaml.safe_dump(current | changed)}})


def _merged(component: Item, wanted: Item) -> Item:
    """A pod cannot mount one path twice, so we leave out any of our volumes whose path an operator's has."""
    theirs = [volume for volume in component.get("extraVolumes") or () if not volume["name"].startswith(OUR_VOLUMES)]
    taken = {volume["mountPath"].rstrip("/") for volume in theirs}
    ours = [volume for volume in wanted["extraVolumes"] if volume["mountPath"] not in taken]
    return component | wanted | {"extraVolumes": theirs + ours}
