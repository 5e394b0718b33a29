"""What `Cluster` needs from each cloud."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pulumi

from clusterwright.boot.cloud_config import ClusterBoot
from clusterwright.changes.existing import Existing
from clusterwright.clouds.plan import Plan
from clusterwright.common.initialisation import Initialisation
from clusterwright.common.ledger import Ledger
from clusterwright.common.steps import Steps


@dataclass(frozen=True)
class Built:
    endpoint: pulumi.Output[str]
    network: dict[str, Any]
    machines: dict[str, dict[str, pulumi.Output[str]]]  # id, address and node, by machine name
    boot: pulumi.Output[ClusterBoot] | None = None  # with a control plane
    has_cloud_controller: bool = False
    balancers: Sequence[
        Mapping[str, pulumi.Input[str]]
    ] = ()  # as the cloud's `MachineOperations` in the plugin names them
    started: Mapping[str, Sequence[pulumi.Output[str]]] = field(default_factory=dict)  # what else a machine needs
    builds: Mapping[str, str] = field(default_factory=dict)  # where a machine that is made again keeps its id


class Builder(Protocol):
    """Wires a cloud's components together. It is not one itself, so it adds nothing to URNs."""

    @property
    def ledger(self) -> Ledger: ...

    def existing(self) -> Existing:
        """What the recorded state holds. Raises SpecError for what that rules out."""

    def build(
        self, plan: Plan, initialisation: Initialisation, secrets: Mapping[str, pulumi.Input[str]], steps: Steps
    ) -> Built: ...
