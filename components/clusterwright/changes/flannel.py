"""Warns when an edit gives a running flannel its first NoExecute taint.

The CNI is applied only once, and a flannel that was applied as its makers publish it does not tolerate such a taint.
The state does not show how it was applied.
"""

from collections.abc import Iterator
from typing import Any

from clusterwright.changes.existing import Existing
from clusterwright.changes.review import Review
from clusterwright.layout.cluster import Layout
from clusterwright.spec.cluster import group_field
from clusterwright.spec.groups import Pool

_EFFECT = ":NoExecute"
_PATCH = """'{"spec":{"template":{"spec":{"tolerations":[{"operator":"Exists"}]}}}}'"""


def flannel_warnings(existing: Existing, layout: Layout[Any], changes: Review) -> Iterator[str]:
    if layout.spec.kubernetes.cni_name != "flannel" or not existing.initialised:
        return
    recorded = existing.record.settings.groups
    if any(
        _EFFECT in str(values.get(f"{group_field(name)}.taints")) and existing.members(name)
        for name, values in recorded.items()
    ):
        return
    for name, group in layout.groups.items():
        gets_machines = not group.zones.keys().isdisjoint([*changes.added, *changes.rolled])
        is_edited = any(edit.key == f"{group_field(name)}.taints" for edit in changes.relabelled)
        taints = group.settings.taints if isinstance(group.settings, Pool) and (gets_machines or is_edited) else ()
        if taint := next((taint for taint in taints if taint.endswith(_EFFECT)), None):
            yield (
                f"{group_field(name)}.taints has {taint}. If release 0.1.0 made this cluster, its flannel stays off "
                f"such nodes until you run: kubectl -n kube-flannel patch daemonset kube-flannel-ds -p {_PATCH}"
            )
