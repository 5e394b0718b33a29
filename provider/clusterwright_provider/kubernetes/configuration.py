"""What a change writes into the cluster: a role binding, kubeadm's configuration, kube-proxy's version, add-ons."""

import hashlib
import http.client
import re
import urllib.request
from collections.abc import Iterator, Mapping
from typing import Any

import yaml

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes, NotYet

_KUBEADM = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
_KUBE_PROXY = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"
_RBAC = "rbac.authorization.k8s.io"
_KUBELET_CLIENT_BINDING = "kubeadm:apiserver-kubelet-client"
_DOWNLOAD_SECONDS = 120


def bind_kubelet_client(api: Kubernetes) -> None:
    """From 1.33.12, 1.34.8, 1.35.5 and 1.36.1 on, kubelets refuse an API server unless this binding exists.

    `kubeadm init` and `kubeadm upgrade` create it, but a roll runs only `kubeadm join`. It does no harm before those.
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


def configure_kubeadm(api: Kubernetes, wanted: Item) -> None:
    """Keys that the spec does not set, such as an operator's extraVolumes, stay."""
    current = yaml.safe_load(api.call("GET", _KUBEADM)["data"]["ClusterConfiguration"])
    changed = {key: (current.get(key) or {}) | new if isinstance(new, dict) else new for key, new in wanted.items()}
    api.patch(_KUBEADM, {"data": {"ClusterConfiguration": yaml.safe_dump(current | changed)}})


def upgrade_kube_proxy(api: Kubernetes, version: str) -> None:
    """Some CNIs do without it, and an image that is not kubeadm's is its operator's."""
    if daemons := api.find(_KUBE_PROXY):
        container = daemons["spec"]["template"]["spec"]["containers"][0]
        image = re.sub(r"(?<=/kube-proxy:v)1\.\d+\.\d+$", version, container["image"])
        if image != container["image"]:
            pod = {"containers": [{"name": container["name"], "image": image}]}
            api.patch(_KUBE_PROXY, {"spec": {"template": {"spec": pod}}})


def objects_in(manifest: str | Mapping[str, str]) -> Iterator[Item]:
    try:
        documents = list(yaml.load_all(manifest if isinstance(manifest, str) else _download(manifest), _Loader))
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise Failure(f"One of kubernetes.manifests is not YAML (line {line}). Correct it, and run again.") from None
    for document in filter(None, documents):
        is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document
        items = document["items"] or [] if is_list else [document]
        if not (isinstance(items, list) and all(map(_is_named, items))):
            raise Failure("An object in kubernetes.manifests lacks apiVersion, kind or metadata.name. Correct it.")
        yield from items


def _is_named(item: object) -> bool:
    if not (isinstance(item, dict) and isinstance(item.get("metadata"), dict)):
        return False
    names = (item.get("apiVersion"), item.get("kind"), item["metadata"].get("name"))
    return all(name and isinstance(name, str) for name in names)


def apply_all(api: Kubernetes, pending: list[Item]) -> None:
    """Takes out of `pending` what it has applied. The rest may need a kind or a namespace that came later."""
    hindrances = []
    for item in list(pending):
        try:
            _apply(api, item)
            pending.remove(item)
        except Denied as denied:
            hindrances.append(NotYet(f"{item['kind']} {item['metadata']['name']} to be accepted ({denied.words})"))
    if hindrances:
        raise hindrances[0]


def _apply(api: Kubernetes, item: Item) -> None:
    """As the first control plane does with kubectl, so that a field which the manifest has dropped goes."""
    group = ("/apis/" if "/" in item["apiVersion"] else "/api/") + item["apiVersion"]
    kinds = (api.find(group) or {}).get("resources", ())
    if not (kind := next((k for k in kinds if k["kind"] == item["kind"] and "/" not in k["name"]), None)):
        raise Denied("", 404, f"{item['apiVersion']} has no such kind")
    place = f"/namespaces/{item['metadata'].get('namespace') or 'default'}" if kind["namespaced"] else ""
    api.call(
        "PATCH",
        f"{group}{place}/{kind['name']}/{item['metadata']['name']}",
        item,
        content_type="application/apply-patch+yaml",
        field_manager="kubectl",
        force_conflicts=True,
    )


class _Loader(yaml.SafeLoader):
    """A date, a lone `=` and `22:22` are text to Kubernetes."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        untyped: Any = super().resolve
        tag = untyped(kind, value, implicit)
        is_text = tag.endswith((":timestamp", ":value")) or (tag.endswith((":int", ":float")) and ":" in value)
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def _download(source: Mapping[str, str]) -> bytes:
    url = source["url"]
    try:
        with urllib.request.urlopen(url, timeout=_DOWNLOAD_SECONDS) as reply:
            content: bytes = reply.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Failure(f"Cannot download {url} ({error}). Check kubernetes.manifests, and run again.") from None
    if (found := hashlib.sha256(content).hexdigest()) != source["sha256"]:
        raise Failure(f"{url} has the checksum {found}, and was not applied. Correct its sha256 if you trust it.")
    return content
