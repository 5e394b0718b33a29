"""What a preview tells the user about the machines that an edit replaces or removes."""

from collections.abc import Iterator
from typing import Any

from clusterwright.changes.labels import describe_relabelling
from clusterwright.changes.review import RESTORED, Review
from clusterwright.changes.secret_digests import CONTROLLER_KEY
from clusterwright.layout.cluster import Layout
from clusterwright.layout.names import listed


def drain_notices(layout: Layout[Any], changes: Review) -> Iterator[str]:
    by_reason: dict[str, list[str]] = {}
    for machine, reasons in changes.rolled.items():
        if reasons != [RESTORED]:  # The restore has a warning of its own, and drains nothing.
            by_reason.setdefault(", and ".join(reasons), []).append(machine)
    verb = "rebuilds" if layout.rebuilds_in_place else "replaces"
    yield from (f"`up` drains and {verb} {listed(machines)}, because {why}." for why, machines in by_reason.items())
    for edit in changes.relabelled:
        yield f"`up` changes the nodes in place, because {edit.key} {describe_relabelling(edit)}."
    for name in {str(edit.was) for edits in changes.edits.values() for edit in edits if edit.key == "api.dns.name"}:
        if name and name not in layout.spec.api.own_names:
            yield f"Kubeconfigs that use {name} stop working. To keep them working, list it in api.extraNames."
    if changes.removed:
        yield f"`up` drains and removes {listed(sorted(changes.removed))}."
    if any(edit.key == CONTROLLER_KEY for edit in changes.reapplied):
        yield f"`up` restarts the cloud controller, because {CONTROLLER_KEY} changes."


def undrained_warnings(layout: Layout[Any], changes: Review) -> Iterator[str]:
    """Says what the user must do by hand, because `up` will not call the cluster's API."""
    if leaving := sorted([*changes.removed, *(() if layout.rebuilds_in_place else changes.rolled)]):
        yield (
            f"{'Removing' if layout.rebuilds_in_place else 'Terminating'} without a drain: {', '.join(leaving)}. "
            "Nothing checks them for local volumes. Run `kubectl drain` first, and `kubectl delete node` afterwards."
        )
    if changes.rolled and layout.rebuilds_in_place:
        yield (
            f"Rebuilding one at a time, without a drain: {', '.join(changes.rolled)}. "
            "Run `kubectl drain` and `kubectl delete node` first."
        )
    if changes.leaving_etcd:
        yield (
            f"Remove {', '.join(changes.leaving_etcd)} from etcd with `etcdctl member remove`. "
            "No control plane can join while a dead member is listed."
        )
