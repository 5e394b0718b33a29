"""The one place where an IBM resource is given its label and slot, and put between its guards."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

import pulumi

from clusterwright.common.ledger import Ledger
from clusterwright.contract.base import Inputs, Outputs, ResourceType
from clusterwright.contract.ownership import IdentityInputs, Where
from clusterwright.engine.private import stack_config
from clusterwright.engine.resources import PluginResource, later
from clusterwright.powervs import marks
from clusterwright.powervs.contract.lookups import SITE, LookupWork, SiteInputs
from clusterwright.powervs.contract.objects import (
    KindInputs,
    KindOutputs,
    KindWork,
    ObjectInputs,
    ObjectOutputs,
    ObjectWork,
    RecordedObject,
)
from clusterwright.powervs.contract.vpc import SecurityGroupDetails
from clusterwright.powervs.contract.workspace import DHCP_SERVER, DhcpServerDetails, DhcpServerOutputs
from clusterwright.powervs.login import disagreement
from clusterwright.powervs.references import id_or_name
from clusterwright.spec.cluster import SlowTeardown, Teardown
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs_zones import NEAREST_VPC_REGION, region_of

# An import reads these inputs from the cloud. The state gets the others only with the object's first update.
_IMPORTED_INPUTS = {*ObjectInputs.__annotations__, *SecurityGroupDetails.__annotations__}


class PowerVsLedger(Ledger):
    """Owns a set of IBM resources under one random id.

    Give it any borrowed workspace or network, because its guards must know where to look.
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
        account_id: pulumi.Input[str] | None = None,
        cluster_name: str | None = None,
        teardown: Teardown | None = None,
        protect: bool = False,
        parent: pulumi.Resource | None = None,
    ) -> None:
        """`vpc_region` defaults to the region nearest the zone. Give an empty one if no VPC or gateway is used."""
        if error := disagreement(stack_config()[0], account_is_stated=account_id is not None):
            raise pulumi.RunError(error)
        self.zone, self.cluster_name = zone, cluster_name or name
        self.borrows_workspace = workspace is not None or network is not None
        self.vpc_region = (NEAREST_VPC_REGION.get(region_of(zone)) or "") if vpc_region is None else vpc_region
        site = SiteInputs(
            zone=zone,
            resourceGroup=later(resource_group),
            needsRouter=bool(self.vpc_region),
            workspace=id_or_name(workspace),
            network=id_or_name(network),
        )
        # The site checks the account, because in a wrong one its look-ups would fail before the identity is reached.
        work = LookupWork() if account_id is None else LookupWork(expectedAccount=later(account_id))
        self.site = PluginResource(SITE, name, site, pulumi.ResourceOptions(parent=parent), work=work)
        self.resource_group_id: pulumi.Output[str] = self.site.output(lambda out: out["resourceGroupId"])
        where = Where(vpcRegion=self.vpc_region, workspace=later(self.site.output(lambda out: out["workspaceId"])))
        super().__init__(
            name,
            IdentityInputs(cloud="powervs", region=zone, expectedAccount="", where=where),
            marks.LAYERS,
            tags={},
            teardown=teardown or SlowTeardown(),
            opts=pulumi.ResourceOptions(parent=parent, protect=protect),
        )

    def common_inputs(self, kind: marks.Kind[Any, Any, Any], name: str, place: pulumi.Input[str]) -> ObjectInputs:
        """Returns the inputs that every object has. `place` is the zone, workspace, region or gateway that it is in."""
        label = kind.label(self.cluster_name if name == self._name else name.removeprefix(f"{self._name}-"))
        return ObjectInputs(clusterId=later(self.cluster_id), label=label, place=later(place))

    def own(
        self,
        kind: marks.Kind[KindInputs, KindOutputs, KindWork],
        name: str,
        parent: pulumi.Resource,
        inputs: KindInputs,
        *,
        work: KindWork | None = None,
        after: pulumi.Input[Sequence[pulumi.Resource]] | None = None,
        peers: Mapping[str, str] | None = None,
    ) -> PluginResource[KindOutputs]:
        """Declares an object in its kind's layer. Give `peers` for a control plane, as `RecordedObject` describes."""
        label = inputs["label"]
        if kind.slot(label) in self._slots:
            raise pulumi.RunError(f"Two of {self._name}'s resources would be the {kind.name} {label}; rename {name}.")
        recorded = self.recorded.get(kind.contract, name)
        work = cast(KindWork, {**(work or {}), **_describe_recorded(recorded, inputs, peers)})
        opts = pulumi.ResourceOptions(parent=parent, depends_on=[self.guard_before(kind.layer)])
        opts = opts.merge(pulumi.ResourceOptions(depends_on=after))
        resource = PluginResource(kind.contract, name, inputs, opts, work=work)
        key = resource.output(lambda out: out["key"])
        self.enter(kind.layer, resource, kind.slot(label), key, recorded=recorded is not None)
        if kind.name == marks.DHCP_SERVER.name:  # Its network is a cloud object too, with a slot of its own.
            network = cast(PluginResource[DhcpServerOutputs], resource).output(lambda out: out["networkKey"])
            self.enter(kind.layer, resource, marks.NETWORK.slot(label), network, recorded=recorded is not None)
        return resource

    def look_up(
        self,
        contract: ResourceType[Inputs, Outputs, LookupWork],
        name: str,
        parent: pulumi.Resource,
        inputs: Inputs,
        *,
        work: LookupWork | None = None,
        layer: str = "",
    ) -> PluginResource[Outputs]:
        """Declares a look-up. No cloud object is created until it has passed.

        A look-up that needs one of the ledger's own objects must give a `layer`. It then holds up only the later ones.
        """
        opts = pulumi.ResourceOptions(parent=parent, depends_on=[self.guard_before(layer) if layer else self.identity])
        recorded: pulumi.Output[dict[str, object]] = pulumi.Output.secret(dict(self.recorded.get(contract, name) or {}))
        state = LookupWork(recorded=later(recorded), recordedClusterId=self.recorded.cluster_id(self._name) or "")
        lookup = PluginResource(contract, name, inputs, opts, work=state | (work or LookupWork()))
        if layer:
            self.enter(layer, lookup)
        else:
            self.require(lookup)
        return lookup

    def inside(self, workspace_id: pulumi.Input[str]) -> pulumi.Output[str]:
        """Returns the `place` of the objects in a workspace."""
        return pulumi.Output.concat(self.zone, "/", workspace_id)

    def recorded_keys(self) -> Iterator[str]:
        objects: list[ObjectOutputs] = [out for kind in marks.KINDS for _, out in self.recorded.all(kind.contract)]
        yield from filter(None, (outputs["key"] for outputs in objects))
        yield from filter(None, (server.get("networkKey") for _, server in self.recorded.all(DHCP_SERVER)))


def _describe_recorded(
    recorded: ObjectOutputs | None, inputs: ObjectInputs, peers: Mapping[str, str] | None
) -> ObjectWork:
    """Tells the plugin what the state has, because the engine does not when it forces a replacement."""
    work = ObjectWork(recordedName=recorded["name"] if recorded else "")
    if recorded and _is_owned(recorded):
        work["recorded"] = RecordedObject(
            place=recorded["place"],
            name=recorded["name"],
            key=recorded["key"],
            network=cast(DhcpServerDetails, recorded).get("networkKey", ""),
            imported=not recorded.keys() & (inputs.keys() - _IMPORTED_INPUTS),
        )
        if peers is not None and not recorded.get("failed"):
            work["recorded"]["peers"] = dict(peers)
    return work


def _is_owned(recorded: ObjectOutputs) -> bool:
    """Only a borrowed connection is not owned. Replacing its resource does no more than find it again."""
    mark = marks.read_mark(recorded["name"])
    return mark is not None and mark.cluster_id == recorded["clusterId"]
