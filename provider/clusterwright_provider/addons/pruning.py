"""Deletes the objects that have left an add-on."""

from collections.abc import Callable, Collection, Iterable
from functools import partial

from clusterwright.addons.objects import NEVER_DELETED, Key
from clusterwright.layout.names import listed
from clusterwright_provider.addons.discovery import Location
from clusterwright_provider.addons.keep import KEEP
from clusterwright_provider.addons.session import Session
from clusterwright_provider.base.progress import NotYet
from clusterwright_provider.kubernetes.api import Item

_MOST_NAMED = 20
# Those of Kubernetes' own groups that have a dot, and whose objects a controller may depend on.
_OWN_GROUPS = {
    f"{name}.k8s.io"
    for name in (
        "rbac.authorization",
        "admissionregistration",
        "apiregistration",
        "networking",
        "scheduling",
        "storage",
    )
}


def prune(session: Session, keys: Iterable[str], is_ours: Callable[[str, Item], bool]) -> None:
    """Deletes those that `is_ours` accepts, and names the others, and those that hold data, as left."""
    doomed, left = list[tuple[Location, str]](), list[str]()
    for key in keys:
        location = session.poll(partial(session.discovery.of_key, Key.parse(key)))
        if location and (live := session.poll(partial(session.api.find, location.path))):
            is_kept = location.key.kind in NEVER_DELETED or KEEP in live["metadata"].get("annotations", {}).items()
            if is_kept or not is_ours(key, live):
                left.append(str(location.key))
            else:
                doomed.append((location, live["metadata"]["uid"]))
    # A custom object goes first, because its finalizer needs the controller that may be among the others.
    for are_custom in (True, False):
        batch = [entry for entry in reversed(doomed) if _is_custom(entry[0].key) == are_custom]
        session.poll(partial(_delete, session, batch))
    if left:
        session.progress.note(f"left in the cluster: {listed(sorted(left), _MOST_NAMED)}")


def in_no_other_addon(keys: Iterable[str], elsewhere: Collection[str]) -> list[str]:
    """A preview may have taken an object's kind for one with a namespace, so that is ignored where the API has none."""
    others = {Key.parse(key) for key in elsewhere}
    others |= {key._replace(namespace="") for key in others}
    return [key for key in keys if Key.parse(key) not in others]


def _is_custom(key: Key) -> bool:
    return "." in key.group and key.group not in _OWN_GROUPS


def _delete(session: Session, batch: list[tuple[Location, str]]) -> None:
    """Takes each object off the list once it is gone."""
    for location, uid in list(batch):
        live = session.api.find(location.path)
        if live and live["metadata"]["uid"] == uid and not live["metadata"].get("deletionTimestamp"):
            options = {"propagationPolicy": "Background", "preconditions": {"uid": uid}}
            session.api.find(location.path, "DELETE", options)
            live = session.api.find(location.path)
        if not live or live["metadata"]["uid"] != uid:
            batch.remove((location, uid))
    if batch:
        raise NotYet(
            f"{listed([str(location.key) for location, _ in batch], 3)} to be deleted, which a finalizer may hold up"
        )
