"""A whole cluster on PowerVS."""

from collections.abc import Mapping

import pulumi

from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.changes.record import MachineInstance
from clusterwright.common.builder import Built
from clusterwright.common.holds import Holds
from clusterwright.common.initialisation import Initialisation
from clusterwright.contract.base import type_token
from clusterwright.engine.resources import PluginResource
from clusterwright.powervs.infrastructure import Infrastructure
from clusterwright.powervs.layout import PowerVsLayout
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.powervs.marks import MACHINE, SECURITY_GROUP
from clusterwright.powervs.nodes import Nodes
from clusterwright.spec import PowerVsCluster, Problem, SpecError
from clusterwright.spec.groups import CONTROL_PLANE, machine_name
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import deployers_api_key

_MACHINE_TYPE = type_token(MACHINE.resource)


class PowerVsBuilder:
    def __init__(self, name: str, spec: PowerVsCluster, parent: pulumi.Resource) -> None:
        self._name, self._spec, self._parent = name, spec, parent
        powervs = spec.powervs
        self.ledger = PowerVsLedger(
            name,
            zone=powervs.zone,
            resource_group=powervs.resource_group,
            vpc_region="" if spec.api.vip else powervs.vpc_region,
            workspace=powervs.workspace,
            network=powervs.network if isinstance(powervs.network, Reference) else None,
            cluster_name=spec.name,
            teardown=spec.teardown,
            protect=spec.protect,
            parent=parent,
        )

    def existing(self) -> Existing:
        name, recorded = self._name, self.ledger.recorded
        cluster_id = recorded.cluster_id(name)
        # One that IBM failed to build is no node, so it is made again without a drain.
        machines = {
            resource.removeprefix(f"{name}-"): outputs
            for token, resource, outputs in recorded
            if token == _MACHINE_TYPE and outputs["clusterId"] == cluster_id and not outputs.get("failed")
        }
        public_group = recorded.get_raw(type_token(SECURITY_GROUP.resource), f"{name}-public") or {}
        return Existing(
            machines=dict.fromkeys(machines, self._spec.powervs.zone),
            api_sources=[rule["cidr"] for rule in public_group.get("rules", ()) if rule["direction"] == "inbound"],
            initialised=bool(machines.get(machine_name(CONTROL_PLANE, 0), {}).get("ready")),
            instances={
                machine: MachineInstance(
                    machine, machine.rpartition("-")[0], out["key"], out["name"], out.get("address", "")
                )
                for machine, out in machines.items()
            },
        )

    def build(
        self, plan: Plan, initialisation: Initialisation, secrets: Mapping[str, pulumi.Input[str]], holds: Holds
    ) -> Built:
        layout, port = plan.layout, self._spec.api.port
        assert isinstance(layout, PowerVsLayout)
        if (key := self._spec.powervs.controller_api_key) and _is_deployers(secrets[key.secret]):
            message = "is the deployer's own key, which would end up in the cluster; make a service ID's key for it"
            raise SpecError([Problem("powervs.controllerApiKey", message)])
        infrastructure = Infrastructure(self._name, self.ledger, self._spec, self._parent)
        servers = [pulumi.Output.concat("https://", host, f":{port}") for host in infrastructure.hosts]
        instances: dict[str, PluginResource] = {}
        boot = None
        if self._spec.control_plane:
            members = list(layout.groups[CONTROL_PLANE].zones)
            # User data is part of the create, so the founder is chosen before it has an id.
            founder = None if plan.existing.initialised else members[0]
            nodes = Nodes(self._name, self.ledger, layout, infrastructure, secrets, self._parent)
            boot = nodes.boot(initialisation.pki(servers[-1]), plan.manifests)
            instances = nodes.declare(boot, plan, founder, holds)
            keys = [instances[member].output("key") for member in members]
            initialisation.note_first_boot(True if plan.existing.initialised else keys[0].apply(bool))
            names = {member: instances[member].output("name") for member in members}
            initialisation.founder(keys, pulumi.Output.all(*servers).apply(" and ".join), names)
            for balancer in infrastructure.balancers:
                balancer.lead_to([instances[member].output("address") for member in members], holds.after_all())
        machines = {
            name: {"id": machine.output("key"), "address": machine.output("address"), "node": machine.output("name")}
            for name, machine in instances.items()
        }
        pools = [balancer.pool for balancer in infrastructure.balancers]
        return Built(servers[-1], infrastructure.outputs, machines, boot, key is not None, pools)


def _is_deployers(key: object) -> bool:
    return isinstance(key, str) and key.strip() == deployers_api_key()
