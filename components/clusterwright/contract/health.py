"""The resource that looks at a cluster's machines and nodes at the end of each `up`."""

from collections.abc import Sequence
from typing import Literal, NotRequired, TypedDict

from clusterwright.contract.backups import Condition
from clusterwright.contract.base import ResourceType
from clusterwright.contract.ownership import Scope
from clusterwright.contract.steps import Arrival

ApiState = Literal["answered", "silent", "unasked"]


class NodeHealthInputs(TypedDict):
    asksApi: bool  # false with `waitForReady: false`, which leaves only the cloud to ask


class NodeHealthOutputs(NodeHealthInputs):
    condition: Condition
    api: ApiState


class NodeHealthWork(TypedDict):
    """A preview sends none, so that it calls neither the API nor the cloud."""

    scope: Scope
    machines: Sequence[Arrival]
    kept: Sequence[str]  # the machines that this run has neither made nor replaced
    requireReady: bool
    kubeconfig: NotRequired[str]


NODE_HEALTH = ResourceType("NodeHealth", NodeHealthInputs, NodeHealthOutputs, NodeHealthWork)
