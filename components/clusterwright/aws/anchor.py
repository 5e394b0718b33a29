"""Makes the engine refuse `--replace` and a taint for the resources that a running cluster cannot do without."""

import pulumi

from clusterwright.aws.contract import ANCHOR, AnchorValues
from clusterwright.engine.resources import PluginResource, later
from clusterwright.engine.state import RawOutputs, Recorded


class Anchor:
    """Collects the ids of those resources, and declares one plugin resource that depends on them all.

    The plugin's `Anchor` explains how that stops a replacement. It works only for a resource that is declared with
    `delete_before_replace`.
    """

    def __init__(self, name: str, recorded: Recorded) -> None:
        self._name, self._inputs = name, AnchorValues(infrastructure={}, controlPlanes={})
        before = recorded.get(ANCHOR, name)
        self._protected = {*before["infrastructure"].values(), *before["controlPlanes"].values()} if before else set()

    @property
    def exists(self) -> bool:
        return bool(self._protected)

    def protects(self, recorded: RawOutputs | None) -> bool:
        """Says whether the anchor in the state already depends on the resource that has these outputs.

        Set `delete_before_replace` only if it does. Otherwise nothing would stop the engine from deleting the resource.
        """
        return recorded is not None and recorded.get("id") in self._protected

    def add_infrastructure(self, slot: str, resource: pulumi.CustomResource) -> None:
        self._inputs["infrastructure"][slot] = later(resource.id)

    def add_control_plane(self, name: str, instance: pulumi.CustomResource) -> None:
        self._inputs["controlPlanes"][name] = later(instance.id)

    def declare(self, parent: pulumi.Resource) -> PluginResource[AnchorValues]:
        return PluginResource(ANCHOR, self._name, self._inputs, pulumi.ResourceOptions(parent=parent))
