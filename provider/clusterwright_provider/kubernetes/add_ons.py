"""Applies manifests to a running cluster."""

import hashlib
import http.client
import urllib.request
from collections.abc import Iterator
from typing import Any

import yaml

from clusterwright.contract.steps import Download
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes

_DOWNLOAD_SECONDS = 120


def objects_in(manifest: str | Download) -> Iterator[Item]:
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
    """Applies each object, and removes it from `pending`.

    An object that is refused stays there for the next attempt, as it may need a CRD or a namespace that comes after it.
    """
    obstacles = []
    for item in list(pending):
        try:
            _apply(api, item)
            pending.remove(item)
        except Denied as denied:
            obstacles.append(NotYet(f"{item['kind']} {item['metadata']['name']} to be accepted ({denied.words})"))
    if obstacles:
        raise obstacles[0]


def _apply(api: Kubernetes, item: Item) -> None:
    """Uses kubectl's field manager, as the first control plane did, so a field that left the manifest is removed."""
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
    """Reads a date, a lone `=` and `22:22` as text, as Kubernetes does."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        untyped: Any = super().resolve
        tag = untyped(kind, value, implicit)
        is_text = tag.endswith((":timestamp", ":value")) or (tag.endswith((":int", ":float")) and ":" in value)
        return self.DEFAULT_SCALAR_TAG if is_text else tag


def _download(source: Download) -> bytes:
    url = source["url"]
    try:
        with urllib.request.urlopen(url, timeout=_DOWNLOAD_SECONDS) as reply:
            content: bytes = reply.read()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Failure(f"Cannot download {url} ({error}). Check kubernetes.manifests, and run again.") from None
    if (found := hashlib.sha256(content).hexdigest()) != source["sha256"]:
        raise Failure(f"{url} has the checksum {found}, and was not applied. Correct its sha256 if you trust it.")
    return content
