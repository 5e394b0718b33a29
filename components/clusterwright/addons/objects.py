"""Reads Kubernetes objects out of manifests, and gives each the key by which previews and inventories know it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

from clusterwright.addons.documents import Document
from clusterwright.contract.addons import Digests, Summary
from clusterwright.spec import Problem, SpecError
from clusterwright.spec.yaml_text import load_objects

CRD, NAMESPACE = "CustomResourceDefinition", "Namespace"
# Deleting one of these deletes data with it, so no edit does.
NEVER_DELETED = (NAMESPACE, CRD, "PersistentVolumeClaim", "PersistentVolume")
MOST_OBJECTS = 4000  # An add-on's inventory must fit in a ConfigMap.
NOTHING = Summary(objects={}, apis=[], unread=[])
# A preview cannot ask the API which kinds have no namespace. These are the usual ones not named Cluster….
_WITHOUT_NAMESPACE = {
    *(NAMESPACE, CRD, "Node", "PersistentVolume", "APIService", "PriorityClass", "RuntimeClass", "IngressClass"),
    *("StorageClass", "CSIDriver", "VolumeAttributesClass", "VolumeSnapshotClass", "GatewayClass", "DeviceClass"),
    *("FlowSchema", "PriorityLevelConfiguration", "ServiceCIDR"),
    *(f"{verb}{kind}" for verb in ("Mutating", "Validating") for kind in ("WebhookConfiguration", "AdmissionPolicy")),
    *(f"{verb}AdmissionPolicyBinding" for verb in ("Mutating", "Validating")),
}


class Key(NamedTuple):
    """Identifies an object. It has no version, so an object stays the same one when its apiVersion changes."""

    kind: str
    group: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{'.'.join(filter(None, self[:2]))} {'/'.join(filter(None, self[2:]))}"

    @classmethod
    def parse(cls, text: str) -> Self:
        kind, _, place = text.partition(" ")
        return cls(*kind.partition(".")[::2], *place.rpartition("/")[::2])

    @classmethod
    def of(cls, item: Document, namespace: str) -> Self:
        """`namespace` is for an object that names none. Give an empty one for a kind that has none."""
        own = item["metadata"].get("namespace") or namespace
        return cls(item["kind"], item["apiVersion"].rpartition("/")[0], namespace and own, item["metadata"]["name"])


def objects_in(text: str, where: str) -> list[Document]:
    """Raises SpecError if the text is not a manifest. The error never shows a value, as that may be a secret."""
    objects = []
    for number, item in enumerate(items_in(text, where), 1):
        if not is_named(item):
            message = f"its object number {number} lacks apiVersion, kind or metadata.name, as text; correct that"
            raise SpecError([Problem(where, message)])
        objects.append(item)
    return objects


def items_in(text: str, where: str) -> Iterator[Any]:
    for document in filter(None, load_objects(text, where)):
        is_list = isinstance(document, dict) and str(document.get("kind")).endswith("List") and "items" in document
        items = document["items"] or [] if is_list else [document]
        try:
            # Kubernetes takes JSON, in which every key is text.
            yield from json.loads(json.dumps(items if isinstance(items, list) else [items]))
        except TypeError:
            raise SpecError([Problem(where, "holds a value that JSON cannot represent; remove its !!tag")]) from None


def is_named(item: object) -> bool:
    if not (isinstance(item, dict) and isinstance(metadata := item.get("metadata"), dict)):
        return False
    names = (item.get("apiVersion"), item.get("kind"), metadata.get("name"), metadata.get("namespace") or "default")
    return all(name and isinstance(name, str) for name in names)


def keyed(objects: Sequence[Document], namespace: str) -> list[tuple[Key, Document]]:
    """Works out the keys without the API. Only the scope of a custom kind whose CRD is elsewhere is a guess."""
    scopes = {str(_field(crd, "names", "kind")): _field(crd, "scope") for crd in objects if crd["kind"] == CRD}

    def has_namespace(kind: str, metadata: Document) -> bool:
        if kind in scopes:
            return bool(scopes[kind] != "Cluster")
        if kind == "Cluster":  # such as a database
            return True
        is_named_so = kind.startswith("ClusterRole") or (kind.startswith("Cluster") and "namespace" not in metadata)
        return not (kind in _WITHOUT_NAMESPACE or is_named_so)

    return [(Key.of(item, namespace * has_namespace(item["kind"], item["metadata"])), item) for item in objects]


def summary_of(objects: Sequence[Document], namespace: str) -> Summary:
    contents: dict[str, list[Document]] = {}
    for key, item in keyed(objects, namespace):
        contents.setdefault(str(key), []).append(item)
    digests = {
        key: hashlib.sha256(json.dumps(items, sort_keys=True).encode()).hexdigest()[:12]
        for key, items in contents.items()
    }
    return Summary(objects=digests, apis=sorted({api for item in objects for api in _apis(item)}), unread=[])


def repeats_in(field: str, objects: Sequence[Document], namespace: str) -> Iterator[Problem]:
    if len(objects) > MOST_OBJECTS:
        yield Problem(field, f"has {len(objects)} objects, and the limit is {MOST_OBJECTS}; split it in two")
    first: dict[Key, Document] = {}
    for key, item in keyed(objects, namespace):
        if first.setdefault(key, item) != item:
            yield Problem(field, f"has two different objects called {key}; keep one")


def shared_objects(objects: Mapping[str, Digests]) -> Iterator[Problem]:
    """`objects` is by add-on. Several may name one namespace, as it is never deleted."""
    owners: dict[str, str] = {}
    for addon, keys in objects.items():
        for key in (key for key in keys if not key.startswith(f"{NAMESPACE} ")):
            if (owner := owners.setdefault(key, addon)) != addon:
                yield Problem(addon, f"has {key}, and so has {owner}; keep it in one of them")


def _apis(item: Document) -> Iterable[str]:
    versions = _field(item, "versions") if item["kind"] == CRD else None
    for version in versions if isinstance(versions, list) else ():
        if isinstance(version, dict):
            yield (api := f"{_field(item, 'group')}/{version.get('name')}")
            yield f"{api}/{_field(item, 'names', 'kind')}"


def _field(item: Any, *path: str) -> Any:
    """Reads a field of an object's spec, which the API has not checked yet, and which may so have any shape."""
    for step in ("spec", *path):
        item = item.get(step) if isinstance(item, dict) else None
    return item if isinstance(item, str | list) else None
