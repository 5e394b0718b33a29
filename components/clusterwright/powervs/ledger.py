"""The one place where an IBM resource is given its label and slot, and put between its guards."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pulumi

from clusterwright.common.ledger import Ledger
from clusterwright.contract.base import type_token
from clusterwright.engine.resources import PluginResource
from clusterwright.powervs import marks
from clusterwright.spec.cluster import SlowTeardown, Teardown
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs_zones import NEAREST_VPC_REGION, region_of

_TOKENS = {type_token(kind.resource) for kind in marks.KINDS}
_READ_BACK = {"rules"}  # the only inputs that an import finds in the cloud


class PowerVsLedger(Ledger):
    """Owns a set of IBM resources under one random id.

    It is told of a borrowed workspace or network, as its guards must know where to look.
    """

    def __init__(
        self,
        name: str,
        *,
        zone: str,
        resource_group: pulumi.Input[str],
        vpc_region: str | None = None,
        workspace: Reference | None = None,
        network: Reference | None = None,
        cluster_name: str | None = None,
        teardown: Teardown | None = None,
        protect: bool = False,
        parent: pulumi.Resource | None = None,
    ) -> None:
        """`vpc_region` is the zone's own unless given. An empty one says that no VPC or gateway is used."""
        self.zone, self.cluster_name = zone, cluster_name or name
        self.vpc_region = (NEAREST_VPC_REGION.get(region_of(zone)) or "") if vpc_region is None else vpc_region
        wanted = {
            "zone": zone,
            "resourceGroup": resource_group,
            "needsRouter": bool(self.vpc_region),
            "workspace": workspace.as_input() if workspace else {},
            "network": network.as_input() if network else {},
        }
        found = ["resourceGroupId", "resourceGroupName", "workspaceId", "workspaceCrn", "networkId", "cidr"]
        self.site = PluginResource("PowerVsSite", name, wanted, pulumi.ResourceOptions(parent=parent), outputs=found)
        self.resource_group_id: pulumi.Output[str] = self.site.output("resourceGroupId")
        where = {"vpcRegion": self.vpc_region, "workspace": self.site.output("workspaceId")}
        super().__init__(
            name,
            {"cloud": "powervs", "region": zone, "expectedAccount": "", "where": where},
            marks.LAYERS,
            tags={},
            teardown=teardown or SlowTeardown(),
            opts=pulumi.ResourceOptions(parent=parent, protect=protect),
        )

    def own(
        self,
        kind: marks.Kind,
        name: str,
        parent: pulumi.Resource,
        place: pulumi.Input[str],
        inputs: Mapping[str, Any],
        outputs: Sequence[str] = (),
        after: pulumi.Input[Sequence[pulumi.Resource]] | None = None,
        peers: Mapping[str, str] | None = None,
    ) -> PluginResource:
        """`place` is the zone, workspace, region or gateway that the object is made in.

        A control plane has `peers`: by name, the id of each other one, or none if this run makes or replaces it.
        """
        label = kind.label(self.cluster_name if name == self._name else name.removeprefix(f"{self._name}-"))
        if kind.slot(label) in self._slots:
            raise pulumi.RunError(f"Two of {self._name}'s resources would be the {kind.name} {label}; rename {name}.")
        recorded = self.recorded.get(type_token(kind.resource), name)
        common = {"clusterId": self.cluster_id, "label": label, "place": place}
        # The engine tells the plugin nothing of an object whose replacement is forced, so the program does.
        notes: dict[str, Any] = {"recordedName": recorded["name"] if recorded else ""}
        if recorded and _is_owned(recorded):
            notes["recorded"] = {
                **{key: recorded[key] for key in ("place", "name", "key")},
                "network": recorded.get("networkKey", ""),
                "imported": not recorded.keys() & (inputs.keys() - _READ_BACK),
                **({} if peers is None or recorded.get("failed") else {"peers": dict(peers)}),
            }
        resource = PluginResource(
            kind.resource,
            name,
            {**inputs, **common, **notes},
            pulumi.ResourceOptions(parent=parent, depends_on=[self.guard_before(kind.layer)]).merge(
                pulumi.ResourceOptions(depends_on=after)
            ),
            outputs=["key", "name", "crn", *outputs],
        )
        self.enter(kind.layer, resource, kind.slot(label), resource.output("key"), recorded=recorded is not None)
        if kind is marks.DHCP_SERVER:
            network = resource.output("networkKey")
            self.enter(kind.layer, resource, marks.NETWORK.slot(label), network, recorded=recorded is not None)
        return resource

    def look_up(
        self, kind: str, name: str, parent: pulumi.Resource, inputs: Mapping[str, Any], outputs: Sequence[str]
    ) -> PluginResource:
        """Nothing is created until it has passed."""
        opts = pulumi.ResourceOptions(parent=parent, depends_on=[self.identity])
        notes = {
            "recorded": pulumi.Output.secret(dict(self.recorded.get(type_token(kind), name) or {})),
            "recordedClusterId": self.recorded.cluster_id(self._name) or "",
        }
        self.require(lookup := PluginResource(kind, name, {**inputs, **notes}, opts, outputs))
        return lookup

    def inside(self, workspace_id: pulumi.Input[str]) -> pulumi.Output[str]:
        return pulumi.Output.concat(self.zone, "/", workspace_id)

    def recorded_keys(self) -> Iterator[str]:
        for token, _, outputs in self.recorded:
            if token in _TOKENS:
                yield from filter(None, (outputs["key"], outputs.get("networkKey")))


def _is_owned(recorded: Mapping[str, Any]) -> bool:
    """A borrowed connection is not. Its replacement only finds it again."""
    mark = marks.read_mark(recorded["name"])
    return mark is not None and mark.cluster_id == recorded["clusterId"]
