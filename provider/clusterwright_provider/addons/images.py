"""Upgrades kube-proxy and CoreDNS, whose manifests are kubeadm's."""

import re

from clusterwright.addons.objects import Key
from clusterwright.contract.addons import Image
from clusterwright_provider.kubernetes.api import Item, Kubernetes


def set_version(api: Kubernetes, image: Image) -> dict[str, Item]:
    """Returns the workload by its key, if it is to be waited for.

    It does nothing if the workload is gone, as when the CNI has replaced kube-proxy, or if an operator has chosen
    another image than kubeadm's.
    """
    key = Key(image["kind"], "apps", "kube-system", image["name"])
    path = f"/apis/apps/v1/namespaces/{key.namespace}/{key.kind.lower()}s/{key.name}"
    if not (live := api.find(path)):
        return {}
    container = live["spec"]["template"]["spec"]["containers"][0]
    if not (found := re.fullmatch(rf"(.*/{key.name}:v)(\d+\.\d+\.\d+)", container["image"])):
        return {}
    if found[2] != image["version"] and (image["mayGoDown"] or _parts(found[2]) < _parts(image["version"])):
        pod = {"containers": [{"name": container["name"], "image": found[1] + image["version"]}]}
        api.patch(path, {"spec": {"template": {"spec": pod}}})
    return {str(key): live}


def _parts(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
