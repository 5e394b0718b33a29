"""Makes an add-on of the objects that are left in a `ClusterResourceSet`."""

from clusterwright_cli.convert.addons import objects, products
from clusterwright_cli.convert.addons.candidate import SYSTEM, Candidate
from clusterwright_cli.convert.addons.resource_sets import Resource, ResourceSet
from clusterwright_cli.convert.addons.sifting import products_in
from clusterwright_cli.convert.draft import Draft
from clusterwright_cli.convert.manifests import name_of
from clusterwright_cli.convert.yaml_output import as_yaml

_ENFORCE = "pod-security.kubernetes.io/enforce"


def manifest_addon(draft: Draft, found: ResourceSet) -> Candidate | None:
    secrets = [resource for resource in found.resources if objects.holds_a_secret(resource.item)]
    resources = [resource for resource in found.resources if resource not in secrets]
    _report_secrets(draft, found, secrets)
    if not resources:
        return None
    texts = [as_yaml(resource.item) for resource in resources]
    for resource, text in zip(resources, texts, strict=True):
        resource.variables.refuse_unexpanded(within=text)
    addon = Candidate(
        name_of(found.document),
        list({id(resource.source): resource.source for resource in resources}.values()),
        {"manifest": None, "namespace": "default", "changeExisting": found.reconciles or None},
        {"manifest": "---\n".join(texts)},
        is_cni=any(product.is_cni for product in products_in(resources)),
        has_pods=any(objects.has_pods(resource.item) for resource in resources),
    )
    _pod_security(addon, resources)
    if (secrets or found.secrets) and addon.has_pods:
        addon.block["wait"] = False
        addon.assumptions.append(".wait: false, as its pods may need a Secret that you can make only after `up`")
    if not addon.is_cni and any(objects.writes_cni_settings(resource.item) for resource in resources):
        addon.tasks += [products.MAY_BE_A_CNI] if draft.spec["kubernetes"].get("cni") != "none" else []
    images = (image for resource in resources for image in objects.images_of(resource.item))
    if draft.cloud == "aws" and any(products.CALLS_AWS.search(image.partition("/")[2]) for image in images):
        addon.tasks.append(products.NEEDS_CREDENTIALS)
    return addon


def _report_secrets(draft: Draft, found: ResourceSet, inside: list[Resource]) -> None:
    for secret in inside:
        secret.source.drop_part(f"{secret.key}: a Secret is never copied")
        draft.tasks.append(f"after `up`, make {secret.key} yourself, as in {secret.source}")
    for name in found.secrets:
        draft.tasks.append(
            f"Secret/{name} of {found.document} was not read. After `up`, apply what it holds, except for the cloud "
            "controller and its key. If it holds the CNI, set kubernetes.cni before `up`"
        )


def _pod_security(addon: Candidate, resources: list[Resource]) -> None:
    labelled = {
        resource.key.name
        for resource in resources
        if resource.key.kind == "Namespace" and objects.field_of(resource.item, "metadata", "labels", _ENFORCE)
    }
    needy = dict.fromkeys(resource.key.namespace for resource in resources if objects.breaks_baseline(resource.item))
    for index, namespace in enumerate(name for name in needy if name not in (SYSTEM, *labelled)):
        if index == 0:
            addon.allow_privileged_pods(namespace)
        else:  # An add-on labels only its own namespace.
            addon.tasks.append(f": in its manifest, give the Namespace {namespace} the label {_ENFORCE}: privileged")
