"""Declares the resource that keeps the nodes' labels and taints as the spec has them."""

import pulumi

from clusterwright.changes.labels import marks_of
from clusterwright.changes.plan import Plan
from clusterwright.changes.tasks import LabelNodes
from clusterwright.changes.values import digest
from clusterwright.common.builder import Built
from clusterwright.common.step_work import StepWork
from clusterwright.contract.steps import NODE_LABELS, NodeLabelsValues
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource, later


def declare_labels(
    name: str, plan: Plan, built: Built, work: StepWork, gate: pulumi.Resource, parent: pulumi.Resource
) -> pulumi.CustomResource:
    """It is not part of the gate, so that a node which is not Ready holds up no change of a label."""
    nodes = pulumi.Output.all(**{machine: facts["node"] for machine, facts in built.machines.items()})
    values = NodeLabelsValues(
        groups={group.name: marks_of(group) for group in plan.layout.groups.values()},
        nodes=later(detached(nodes.apply(digest))),
        edit=plan.relabellings,
        change=plan.roll.change.number,
    )
    opts = pulumi.ResourceOptions(parent=parent, protect=False, depends_on=[gate])
    return PluginResource(NODE_LABELS, name, values, opts, work=work.of([LabelNodes(list(built.machines))]))
