"""Begins the delete of a cluster's NAT gateways while its machines are still shutting down.

Each machine depends on the gateways, because that is what keeps them under `destroy --exclude`. So the engine reaches a
gateway only when the machines are gone. It still has pulumi-aws delete the gateway then, which takes 20 seconds even if
it is gone. `deleted_with` would save those, but the state would forget the gateway's id and its `retain_on_delete`
before the delete had succeeded, and a resumed destroy could only guess.
"""

import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from clusterwright.aws import marks
from clusterwright.contract.base import PACKAGE
from clusterwright_provider.aws import listings, removal
from clusterwright_provider.aws.api import AwsApi
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.ownership.head_start import StateResources
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused

_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 1.0, 10.0


def delete_early(api: AwsApi, cluster_id: str, doomed: StateResources, progress: Progress, deadline: float) -> None:
    """Deletes only by the ids in `doomed`, so only what the engine is about to delete itself."""
    machines = {item["urn"] for item in _owned(doomed, marks.INSTANCE_TYPE, cluster_id)}
    gateways = [
        item
        for item in _owned(doomed, marks.NAT_GATEWAY_TYPE, cluster_id)
        if not (item.get("retainOnDelete") or item.get("deletedWith") or _is_needed_longer(item, doomed, machines))
    ]
    # Without machines there is nothing to overlap with, and an `up` may follow an interrupted destroy.
    if machines and gateways:
        with suppress(Failure, Refused):  # The engine's own delete reports what it meets.
            if _await_leaving_machines(api, cluster_id, progress, deadline):
                for gateway in gateways:
                    removal.remove(api, CloudObject(marks.NAT_GATEWAY.name, gateway["id"], Owner.OURS))


def _owned(resources: StateResources, token: str, cluster_id: str) -> StateResources:
    """An external resource is one that a program only reads, with `get`."""
    managed = (item for item in resources if item["type"] == token and not item.get("external"))
    return [item for item in managed if (item.get("outputs", {}).get("tags") or {}).get(marks.ID_TAG) == cluster_id]


def _is_needed_longer(gateway: Mapping[str, Any], resources: StateResources, machines: set[str]) -> bool:
    """Says whether a resource of the user's own depends on the gateway, and may outlive the cluster's machines."""
    return any(
        gateway["urn"] in (needs := item.get("dependencies") or ())
        and machines.isdisjoint([item["urn"], *needs])
        and item.get("parent") != gateway["parent"]  # These are the cluster's routes.
        and not item["type"].startswith(f"{PACKAGE}:")
        for item in resources
        if item.get("custom")
    )


def _await_leaving_machines(api: AwsApi, cluster_id: str, progress: Progress, deadline: float) -> bool:
    poll = _FIRST_POLL_SECONDS
    while not progress.cancelled.wait(poll) and time.monotonic() < deadline:
        listed = listings.instances(api, f"tag:{marks.ID_TAG}", cluster_id)
        if all(item["State"]["Name"] == "shutting-down" for item, _ in listed):
            return True
        poll = min(poll * 1.5, _LONGEST_POLL_SECONDS)
    return False
