"""A whole cluster on PowerVS."""

from collections.abc import Mapping

import pulumi

from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.changes.record import MachineInstance
from clusterwright.common.builder import Built, BuiltMachine
from clusterwright.common.holds import Holds
from clusterwright.common.initialisation import Initialisation
from clusterwright.contract.record import SETTINGS
from clusterwright.contract.steps import ApiBackends
from clusterwright.engine.state import Recorded
from clusterwright.powervs import marks
from clusterwright.powervs.contract.vpc import SECURITY_GROUP
from clusterwright.powervs.contract.workspace import DHCP_SERVER, MACHINE
from clusterwright.powervs.dns import unreachable_dns_server
from clusterwright.powervs.infrastructure import Infrastructure
from clusterwright.powervs.layout import PowerVsLayout
from clusterwright.powervs.ledger import PowerVsLedger
from clusterwright.powervs.machines import Instance
from clusterwright.powervs.nodes import Nodes
from clusterwright.spec import PowerVsCluster, Problem, SpecError
from clusterwright.spec.groups import CONTROL_PLANE, machine_name
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import OwnedNetwork, deployers_api_key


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
            account_id=powervs.account_id,
            cluster_name=spec.name,
            teardown=spec.teardown,
            protect=spec.protect,
            parent=parent,
        )

    def existing(self) -> Existing:
        name, recorded = self._name, self.ledger.recorded
        cluster_id, network = recorded.cluster_id(name), self._spec.powervs.network
        # A cluster that exists cannot change its DNS server, so only a new one is refused.
        is_new = recorded.get(SETTINGS, name) is None and recorded.get(DHCP_SERVER, name) is None
        if is_new and isinstance(network, OwnedNetwork) and (problem := unreachable_dns_server(network.dhcp)):
            raise SpecError([problem])
        # A machine that IBM failed to build never became a node, so it is left out and made again without a drain.
        machines = {
            resource.removeprefix(f"{name}-"): outputs
            for resource, outputs in recorded.all(MACHINE)
            if outputs["clusterId"] == cluster_id and not outputs.get("failed")
        }
        first_control_plane = machines.get(machine_name(CONTROL_PLANE, 0))
        return Existing(
            machines=dict.fromkeys(machines, self._spec.powervs.zone),
            api_sources=recorded_api_sources(name, recorded),
            initialised=first_control_plane is not None and first_control_plane["ready"],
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
        if (key := self._spec.powervs.controller_api_key) and _is_deployers_key(secrets[key.secret]):
            message = "is the deployer's own key, which would end up in the cluster; make a service ID's key for it"
            raise SpecError([Problem("powervs.controllerApiKey", message)])
        infrastructure = Infrastructure(self._name, self.ledger, layout, self._parent)
        servers = [pulumi.Output.concat("https://", host, f":{port}") for host in infrastructure.hosts]
        instances: dict[str, Instance] = {}
        boot, members = None, list(layout.groups[CONTROL_PLANE].zones) if self._spec.control_plane else []
        if self._spec.control_plane:
            # User data is sent with the create call, so the founder must be chosen before it has an id.
            founder = plan.restoring_founder if plan.existing.initialised else members[0]
            nodes = Nodes(self._name, self.ledger, layout, infrastructure, secrets, self._parent)
            boot = nodes.boot(
                initialisation.pki(servers[-1]), plan.addons.wanted, initialisation.restore, plan.keys.in_use
            )
            instances = nodes.declare(boot, plan, founder, holds)
            ids = [instances[member].id for member in members]
            initialisation.note_first_boot(True if plan.existing.initialised else ids[0].apply(bool))
            names = {member: instances[member].name for member in members}
            initialisation.founder(ids, pulumi.Output.all(*servers).apply(" and ".join), names)
            for balancer in infrastructure.balancers:
                balancer.lead_to([instances[member].address for member in members], holds.after_all())
        machines = {
            name: BuiltMachine(id=machine.id, address=machine.address, node=machine.name)
            for name, machine in instances.items()
        }
        pools = [balancer.pool for balancer in infrastructure.balancers]
        backends = [
            ApiBackends(region=pool["region"], id=pool["poolId"], balancerId=pool["balancerId"]) for pool in pools
        ]
        return Built(
            servers[-1],
            infrastructure.outputs,
            machines,
            boot,
            has_cloud_controller=key is not None,
            backends=backends,
            control_plane_slots=[marks.MACHINE.slot(marks.MACHINE.label(member)) for member in members],
        )


def recorded_api_sources(name: str, recorded: Recorded) -> list[str]:
    """Returns the ranges that the recorded rules let reach the public balancer."""
    group = recorded.get(SECURITY_GROUP, f"{name}-public")
    return [rule["cidr"] for rule in group.get("rules", ()) if rule["direction"] == "inbound"] if group else []


def _is_deployers_key(key: object) -> bool:
    return isinstance(key, str) and key.strip() == deployers_api_key()
