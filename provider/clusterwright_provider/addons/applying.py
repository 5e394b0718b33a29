"""Applies an add-on's objects, once it is sure that none of them belongs to someone else."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from clusterwright.addons.objects import CRD, NAMESPACE
from clusterwright.contract.addons import Rules
from clusterwright_provider.addons.inventory import (
    BORROWED,
    MANAGER,
    PLANNED,
    Inventory,
    apply,
    inventories,
    managers_of,
)
from clusterwright_provider.addons.session import Session
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.kubernetes.api import Denied, Item

_FIRST = (NAMESPACE, CRD)
# The API answers these with a status that usually means "try again".
_FINAL_WORDS = ("violates PodSecurity", "failed to create typed patch object")


def apply_objects(session: Session, inventory: Inventory, objects: Sequence[Item], rules: Rules) -> dict[str, Item]:
    """Returns the objects by key. A refused one is tried again, as it may need a kind or a webhook of a later one."""
    pending = sorted(objects, key=lambda item: _FIRST.index(item["kind"]) if item["kind"] in _FIRST else len(_FIRST))
    applied: dict[str, Item] = {}

    def attempt() -> None:
        obstacles, places = list[NotYet](), list[tuple[Item, str, str]]()
        others = [other for other in inventories(session.api).values() if other.addon != inventory.addon]
        for item in pending:
            if location := session.discovery.of_object(item, inventory.namespace):
                key = str(location.key)
                inventory.objects[key] = _claim(inventory, others, key, session.api.find(location.path), rules)
                places.append((item, key, location.path))
            else:
                obstacles.append(NotYet(f"the API to have the kind {item['kind']} in {item['apiVersion']}"))
        inventory.save(session.api)
        try:
            for item, key, path in places:
                session.progress.stop_if_cancelled()
                try:
                    live = apply(session.api, path, item, _manager(inventory, item))
                except Denied as denied:
                    if any(words in denied.words for words in _FINAL_WORDS):
                        raise Failure(
                            f"Kubernetes refused {key}: {denied.words}. Correct that, and run again."
                        ) from None
                    obstacles.append(NotYet(f"{key} to be accepted ({denied.words})"))
                    continue
                if inventory.objects[key] == PLANNED:
                    inventory.objects[key] = live["metadata"]["uid"]
                applied[key] = item
                pending.remove(item)
        finally:
            with suppress(NotYet):
                inventory.save(session.api)
        if obstacles:
            raise obstacles[0]

    session.poll(attempt)
    session.poll(partial(inventory.save, session.api))
    return applied


def _manager(inventory: Inventory, item: Item) -> str:
    """Several add-ons may name one namespace. Under one manager, each would remove the labels that the others set."""
    is_shared = item["kind"] == NAMESPACE and inventory.manager == MANAGER
    return f"{MANAGER}/{inventory.addon}" if is_shared else inventory.manager


def _claim(inventory: Inventory, others: Sequence[Inventory], key: str, live: Item | None, rules: Rules) -> str:
    """Returns the object's entry for the inventory."""
    if live is None:
        return PLANNED
    if any(owner.owns(key, live) for owner in (inventory, *others)):  # It may be moving from one add-on to another.
        return str(live["metadata"]["uid"])
    if rules["changesExisting"] or live["kind"] == NAMESPACE or MANAGER in managers_of(live):
        return BORROWED
    raise Failure(
        f"{key} exists already, and was not made by an add-on, so it is left as it is. Delete it, or rename yours. "
        "To let a manifest change it, set changeExisting: true."
    )
