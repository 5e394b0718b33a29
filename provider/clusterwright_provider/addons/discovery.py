"""Finds the path of an object in the API."""

from typing import NamedTuple
from urllib.parse import quote

from clusterwright.addons.objects import Key
from clusterwright_provider.kubernetes.api import Item, Kubernetes


class Location(NamedTuple):
    key: Key  # with a namespace exactly if its kind has one
    path: str


class Discovery:
    """It remembers only the kinds that it has found, because an add-on may be about to define another."""

    def __init__(self, api: Kubernetes) -> None:
        self._api, self._kinds = api, dict[tuple[str, str], Item]()
        self._versions: dict[tuple[str, str], str] = {}  # one that serves each group and kind

    def of_object(self, item: Item, namespace: str) -> Location | None:
        """Returns None if the API does not have the object's kind in that version."""
        return self._locate(item["apiVersion"], Key.of(item, namespace))

    def of_key(self, key: Key) -> Location | None:
        """Returns None if the API does not have the kind in any version, in which case no such object exists."""
        if known := self._versions.get((key.group, key.kind)):
            return self._locate(known, key)
        group = self._api.find(f"/apis/{key.group}") if key.group else {"versions": [{"groupVersion": "v1"}]}
        versions = (version["groupVersion"] for version in (group or {}).get("versions", ()))
        return next(filter(None, (self._locate(version, key) for version in versions)), None)

    def _locate(self, api_version: str, key: Key) -> Location | None:
        root = f"/apis/{quote(api_version)}" if "/" in api_version else f"/api/{quote(api_version)}"
        if (api_version, key.kind) not in self._kinds:
            for kind in (self._api.find(root) or {}).get("resources", ()):
                if "/" not in kind["name"]:  # The others are parts of an object, such as its status.
                    self._kinds[api_version, kind["kind"]] = kind
                    self._versions[key.group, kind["kind"]] = api_version
        if not (kind := self._kinds.get((api_version, key.kind))):
            return None
        key = key._replace(namespace=(key.namespace or "default") if kind["namespaced"] else "")
        place = f"/namespaces/{quote(key.namespace, safe='')}" if key.namespace else ""
        return Location(key, f"{root}{place}/{kind['name']}/{quote(key.name, safe=':')}")
