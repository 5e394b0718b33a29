"""The list of an add-on's objects, which is kept in the cluster.

An object is listed before it is applied. So whatever happens to a run, the next one knows what there may be to prune.
"""

import json
from dataclasses import asdict, dataclass, field

from clusterwright_provider.kubernetes.api import Item, Kubernetes

_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"
_LABEL = "clusterwright/inventory"
MANAGER, KUBECTL = "clusterwright", "kubectl"  # the field managers under which add-ons are applied
# An object is listed with its uid, or else with one of these.
PLANNED = ""  # it did not exist when it was listed
BORROWED = "borrowed"  # someone else made it
# These fill in fields of objects that others have made.
_BYSTANDERS = {"kube-controller-manager", "kube-apiserver", "kube-scheduler", "clusterrole-aggregation-controller"}


@dataclass
class Inventory:
    addon: str
    namespace: str = ""
    release: str = ""  # set for a chart
    manager: str = MANAGER
    after: list[str] = field(default_factory=list)
    seconds: int = 600
    objects: dict[str, str] = field(default_factory=dict)  # by key
    # The keys of what Helm may have made. Helm prunes these itself, except after a run that did not finish.
    released: list[str] = field(default_factory=list)

    @property
    def _path(self) -> str:
        return f"{_CONFIG_MAPS}/clusterwright.{self.addon.lower()}"

    def save(self, api: Kubernetes) -> None:
        metadata = {"name": self._path.rpartition("/")[2], "labels": {_LABEL: "true"}}
        apply(
            api,
            self._path,
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": metadata,
                "data": {"inventory": json.dumps(asdict(self))},
            },
        )

    def delete(self, api: Kubernetes) -> None:
        api.find(self._path, "DELETE")

    def owns(self, key: str, live: Item) -> bool:
        """A uid proves it. If the run that made the object did not live to note that, its field managers must."""
        listed = self.objects.get(key)
        return listed == live["metadata"]["uid"] or (
            listed == PLANNED and managers_of(live) - _BYSTANDERS == {self.manager}
        )


def inventories(api: Kubernetes) -> dict[str, Inventory]:
    """A ConfigMap that only has our label, such as a copy that someone has made, is not one of ours."""
    found = {}
    for item in api.list_all(_CONFIG_MAPS, label_selector=_LABEL):
        if MANAGER in managers_of(item):
            inventory = Inventory(**json.loads(item["data"]["inventory"]))
            found[inventory.addon] = inventory
    return found


def managers_of(live: Item) -> set[str]:
    return {entry["manager"] for entry in live["metadata"].get("managedFields", ()) if not entry.get("subresource")}


def apply(api: Kubernetes, path: str, item: Item, manager: str = MANAGER) -> Item:
    """Applies an object on the server, which removes the fields that this manager set earlier and has now left out."""
    options = {"content_type": "application/apply-patch+yaml", "field_manager": manager, "force_conflicts": True}
    return api.call("PATCH", path, item, **options)
