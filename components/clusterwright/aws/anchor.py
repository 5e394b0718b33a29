"""Makes the engine refuse `--replace` and a taint for what a running cluster cannot do without."""

from typing import Literal

import pulumi

from clusterwright.contract.base import type_token
from clusterwright.engine.resources import PluginResource
from clusterwright.engine.state import Outputs, Recorded

Part = Literal["infrastructure", "controlPlanes"]


class Anchor:
    """The plugin's `Anchor` says how that works. It needs each resource to be deleted before it is replaced."""

    def __init__(self, name: str, recorded: Recorded) -> None:
        self._name, self._ids = name, dict[Part, dict[str, pulumi.Output[str]]](infrastructure={}, controlPlanes={})
        outputs = recorded.get(type_token("Anchor"), name) or {}
        self._held = {key for part in self._ids for key in outputs.get(part, {}).values()}

    @property
    def exists(self) -> bool:
        return bool(self._held)

    def holds(self, recorded: Outputs | None) -> bool:
        """Only then may the resource be deleted first. Otherwise nothing would stop the engine from doing it."""
        return recorded is not None and recorded.get("id") in self._held

    def add(self, part: Part, slot: str, resource: pulumi.CustomResource) -> None:
        self._ids[part][slot] = resource.id

    def declare(self, parent: pulumi.Resource) -> PluginResource:
        inputs = {str(part): ids for part, ids in self._ids.items()}
        return PluginResource("Anchor", self._name, inputs, pulumi.ResourceOptions(parent=parent))
