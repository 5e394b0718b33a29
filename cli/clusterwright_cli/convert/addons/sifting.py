"""Takes the objects out of the resource sets that Clusterwright, or kubeadm, installs anyway."""

import re
from collections import Counter

from clusterwright.addons.objects import Key
from clusterwright_cli.convert.addons import products
from clusterwright_cli.convert.addons.candidate import SYSTEM
from clusterwright_cli.convert.addons.objects import has_pods, images_of, used_by
from clusterwright_cli.convert.addons.products import Product
from clusterwright_cli.convert.addons.resource_sets import Resource, ResourceSet

# Only these kinds count as a product's own because of their names. So a policy called calico-deny stays.
_SUPPORTING = (
    *("Namespace", "ServiceAccount", "Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding", "ConfigMap", "Secret"),
    *("Service", "PodDisruptionBudget", "PodSecurityPolicy", "CustomResourceDefinition", "APIService", "CSIDriver"),
)
_CALICOS_OPERATOR = "operator.tigera.io"
_BUILT_IN_CLASS = Key("StorageClass", "storage.k8s.io", "", "gp3")
_FROM_KUBEADM = ("coredns", "kube-dns", "kube-proxy", "kubeadm-config", "kubelet-config")


def products_in(resources: list[Resource]) -> list[Product]:
    return products.of_images(image for resource in resources for image in images_of(resource.item))


def remove_product(sets: list[ResourceSet], product: Product) -> None:
    """Looks in every set, because a controller's settings may be in another one than the controller."""
    everything = [resource for found in sets for resource in found.resources]
    own = {resource for resource in everything if _is_part_of(product, resource)}
    others = [resource for resource in everything if resource not in own]
    used = _used(list(own)) - _used(others)
    own |= {other for other in others if (other.key.namespace, other.key.kind, other.key.name) in used}
    inhabited = {resource.key.namespace for resource in everything if resource not in own}
    own -= {resource for resource in own if resource.key.kind == "Namespace" and resource.key.name in inhabited}
    gone = [resource for resource in everything if resource in own]
    counts = Counter(id(resource.source) for resource in gone)
    for source in {id(resource.source): resource.source for resource in gone}.values():
        count = counts[id(source)]
        source.drop_part(f"{count} object{'s' * (count > 1)} of {product.title}, which Clusterwright has itself")
    for found in sets:
        found.resources = [resource for resource in found.resources if resource not in own]


def _is_part_of(product: Product, resource: Resource) -> bool:
    key, is_named = resource.key, bool(re.search(product.objects, resource.key.name))
    if has_pods(resource.item):
        # Calico has several more images than those by which it is recognised.
        is_calicos = product.key == "calico" and is_named and any("calico" in i for i in images_of(resource.item))
        return is_calicos or product in products_in([resource])
    return (key.kind in _SUPPORTING and is_named) or (product.key, key.group) == ("calico", _CALICOS_OPERATOR)


def _used(resources: list[Resource]) -> set[tuple[str, str, str]]:
    return {(resource.key.namespace, *used) for resource in resources for used in used_by(resource.item)}


def remove_repeats(sets: list[ResourceSet], *, has_built_in_class: bool) -> None:
    """Leaves one of each object, because two add-ons cannot share one."""
    first: dict[Key, tuple[ResourceSet, Resource]] = {}

    def remove(found: ResourceSet, resource: Resource, reason: str) -> None:
        found.resources.remove(resource)
        resource.source.drop_part(f"{resource.key}: {reason}")

    for found in sets:
        for resource in list(found.resources):
            key = resource.key
            if has_built_in_class and key == _BUILT_IN_CLASS:
                remove(found, resource, "addons.ebs-csi has a class of this name; rename yours to keep it")
            elif key.namespace == SYSTEM and key.name in _FROM_KUBEADM and _is_kubeadms(key) and not found.reconciles:
                remove(found, resource, "kubeadm makes it, and ApplyOnce changes nothing that exists")
            elif key not in first:
                first[key] = found, resource
            elif found.reconciles:
                remove(*first[key], f"{resource.source} has it too, and Reconcile lets that one win")
                first[key] = found, resource
            else:
                remove(found, resource, f"{first[key][1].source} has it already")


def _is_kubeadms(key: Key) -> bool:
    return key.kind in ("ConfigMap", "Deployment", "DaemonSet", "ServiceAccount") or key[::3] == ("Service", "kube-dns")
