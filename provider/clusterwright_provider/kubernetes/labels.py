"""Changes the labels and taints of nodes. An annotation on each node notes which of them the spec has set.

Only what differs between that note and the spec is touched. So whatever someone else has put on a node stays, and a
taint that a controller takes off once the node is prepared is not put back.
"""

import json
from contextlib import suppress
from functools import partial

from clusterwright.contract.steps import LabelledNode, LabelNodes, NodeMarks
from clusterwright.layout.cluster import own_labels
from clusterwright.spec.node import taint_of
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes

APPLIED = "clusterwright/applied"
_NODES = "/api/v1/nodes"
_TRIES = 5


def label_nodes(api: Kubernetes, task: LabelNodes) -> None:
    """A machine that has no node is left out."""
    nodes = {node["metadata"]["name"]: node for node in api.list_all(_NODES)}

    def label(machine: LabelledNode) -> list[None]:
        path, node = f"{_NODES}/{machine['node']}", nodes.get(machine["node"])
        for left in reversed(range(_TRIES)):
            try:
                if node and (changes := changes_for(node, machine, task["groups"][machine["group"]])):
                    api.find(path, "PATCH", changes, content_type="application/merge-patch+json")
                break
            except Denied as denied:
                if denied.status != 409 or not left:
                    raise
                node = api.find(path)
        return []

    side_by_side(partial(label, machine) for machine in task["nodes"])


def changes_for(node: Item, machine: LabelledNode, wanted: NodeMarks) -> Item | None:
    """Returns a merge patch, or None if the node needs none."""
    before, present = _applied(node) or machine["registered"], node["metadata"].get("labels", {})
    own = own_labels(machine["group"], machine["machine"])
    if _text(before) == _text(wanted) and own.items() <= present.items():
        return None
    # A label or a taint whose value someone has changed is theirs now.
    labels: Item = {key: None for key, _ in before["labels"].items() & present.items() if key not in wanted["labels"]}
    labels |= {key: value for key, value in wanted["labels"].items() if before["labels"].get(key) != value} | own
    was, now = ([*map(taint_of, marks["taints"])] for marks in (before, wanted))
    removed, added = [taint for taint in was if taint not in now], [taint for taint in now if taint not in was]

    def stays(taint: Item) -> bool:
        plain = {"key": taint["key"], "value": taint.get("value", ""), "effect": taint["effect"]}
        return plain not in removed and all({**new, "value": ""} != {**plain, "value": ""} for new in added)

    patch: Item = {"metadata": {"labels": labels, "annotations": {APPLIED: _text(wanted)}}}
    if removed or added:
        # Taints can only be written as a whole list. The version keeps us from dropping one that was just added.
        patch["metadata"]["resourceVersion"] = node["metadata"]["resourceVersion"]
        patch["spec"] = {"taints": [*filter(stays, node["spec"].get("taints") or ()), *added]}
    return patch


def _applied(node: Item) -> NodeMarks | None:
    with suppress(LookupError, TypeError, ValueError):
        noted = json.loads(node["metadata"]["annotations"][APPLIED])
        return NodeMarks(labels=dict(noted["labels"]), taints=[*map(str, noted["taints"])])
    return None


def _text(marks: NodeMarks) -> str:
    return json.dumps({"labels": marks["labels"], "taints": sorted(marks["taints"])}, sort_keys=True)
