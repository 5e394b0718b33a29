"""Declares a whole cluster on bare metal."""

from collections.abc import Mapping
from typing import Any

import pulumi

from clusterwright.addons.addon import Facts
from clusterwright.boot.cloud_config import SLOW_JOIN_LIFE, ClusterBoot
from clusterwright.boot.pki import Pki
from clusterwright.boot.restore import RestoreBoot
from clusterwright.changes.digests import machine_digest
from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.common.builder import Built, BuiltMachine
from clusterwright.common.holds import Hold, Holds
from clusterwright.common.initialisation import Initialisation
from clusterwright.engine.private import detached
from clusterwright.layout.cluster import Group
from clusterwright.metal import payload as metal_payload
from clusterwright.metal.contract import Role
from clusterwright.metal.existing import ExistingHosts, is_replace_requested
from clusterwright.metal.host import Deployment, Host
from clusterwright.metal.layout import MetalLayout
from clusterwright.metal.ledger import MetalLedger
from clusterwright.spec import MetalCluster, Problem, SpecError
from clusterwright.spec.groups import CONTROL_PLANE
from clusterwright.spec.metal import MetalMachine


class MetalBuilder:
    def __init__(self, name: str, spec: MetalCluster, parent: pulumi.Resource) -> None:
        self._name, self._spec, self._parent = name, spec, parent
        self.ledger = MetalLedger(
            name,
            ironic=spec.metal.ironic.url,
            allow_http=spec.metal.allow_http,
            cluster_name=spec.name,
            teardown=spec.teardown,
            protect=spec.protect,
            parent=parent,
        )
        self._existing_hosts = ExistingHosts(name, spec, self.ledger, parent)

    def existing(self) -> Existing:
        return self._existing_hosts.existing()

    def build(
        self, plan: Plan, initialisation: Initialisation, secrets: Mapping[str, pulumi.Input[str]], holds: Holds
    ) -> Built:
        spec, layout = self._spec, plan.layout
        assert isinstance(layout, MetalLayout)
        self._existing_hosts.refuse_unsafe_rebuilds(plan)
        self._existing_hosts.refuse_reused_addresses(layout)
        endpoint = pulumi.Output.from_input(f"https://{spec.api.endpoint_host}:{spec.api.port}")
        deployments: dict[str, Deployment] = {}
        founder, cluster, builds = self._founder(plan), None, self._builds(plan)
        if spec.control_plane:
            cluster = self._cluster_boot(initialisation.pki(endpoint), plan, secrets, initialisation.restore)
            deployments = {
                host: _deployment(
                    cluster, plan, group, host, builds[host], holds.before(host), is_founder=host == founder
                )
                for group in layout.groups.values()
                for host in group.zones
            }
        hosts = self._hosts(deployments, secrets, plan, holds)
        if spec.control_plane:
            initialisation.note_first_boot(hosts[founder].node_id.apply(bool) if founder else True)
        machines = {
            host: BuiltMachine(
                id=hosts[host].node_id,
                address=pulumi.Output.from_input(str(spec.metal.hosts[host].address or "")),
                node=pulumi.Output.from_input(host),
            )
            for host in deployments
        }
        network = {"cidr": str(spec.metal.network.cidr or ""), "spares": [h for h in hosts if h not in deployments]}
        return Built(endpoint, network, machines, cluster, builds=builds)

    def _builds(self, plan: Plan) -> dict[str, str]:
        """Returns the `settings` text of each host's deployment. A host is deployed again when its text changes.

        The text ends in the number of the change, which tells two deployments with the same settings apart.
        """
        kept = {
            host: disk["settings"]
            for host, disk in self._existing_hosts.on_disk.items()
            if host not in plan.changes.rolled
        }
        return {
            host: kept.get(host) or f"{machine_digest(plan.settings, group, host)}/{plan.roll.change.number}"
            for host, group in plan.layout.membership.items()
        }

    def _founder(self, plan: Plan) -> str | None:
        """Returns the host that will run `kubeadm init`, or None if the cluster needs no such host.

        If a killed run has already chosen one, we keep it. Otherwise it is the first control plane that we deploy.
        """
        if plan.existing.initialised or not self._spec.control_plane:
            return None
        hosts, deploying = self._spec.control_plane.hosts, {*plan.changes.added, *plan.changes.rolled}
        chosen = [host for host in hosts if self._existing_hosts.on_disk.get(host, {}).get("role") == "founder"]
        if founder := next(iter([*chosen, *(host for host in hosts if host in deploying)]), None):
            return founder
        message = (
            "each of these hosts was deployed to join a cluster that no host has initialised; "
            "add another host, or run `pulumi destroy`"
        )
        raise SpecError([Problem("controlPlane.hosts", message)])

    def _cluster_boot(
        self, pki: pulumi.Output[Pki], plan: Plan, secrets: Mapping[str, pulumi.Input[str]], restore: RestoreBoot | None
    ) -> pulumi.Output[ClusterBoot]:
        spec = plan.layout.spec
        assert isinstance(spec, MetalCluster)

        def boot(known: Mapping[str, Any]) -> ClusterBoot:
            return ClusterBoot(
                spec,
                known["pki"],
                [spec.api.endpoint_host],
                Facts(known["id"]),
                plan.addons.wanted,
                known["secrets"],
                join_life=SLOW_JOIN_LIFE,
                holds_vip=spec.api.vip is not None,
                restore=restore,
                key_revisions=plan.keys.in_use,
            )

        return detached(pulumi.Output.all(id=self.ledger.cluster_id, pki=pki, secrets=dict(secrets)).apply(boot))

    def _hosts(
        self,
        deployments: Mapping[str, Deployment],
        secrets: Mapping[str, pulumi.Input[str]],
        plan: Plan,
        holds: Holds,
    ) -> dict[str, Host]:
        metal, added = self._spec.metal, plan.changes.added
        # If the roll has no steps, dependencies order the rebuilds. The first waits until every missing host has been
        # deployed, and each of the others waits for the rebuild before it.
        serial_rebuilds = [] if plan.roll.steps else list(plan.changes.rolled)
        hosts: dict[str, Host] = {}
        for name in dict.fromkeys([*added, *serial_rebuilds, *metal.hosts]):
            host, after = metal.hosts[name], holds.before(name)
            if name in serial_rebuilds:
                declared = [earlier.resource for earlier in hosts.values()]
                after = declared if name == serial_rebuilds[0] else declared[-1:]
            bmc = metal.bmc_of(host)
            hosts[name] = Host(
                f"{self._name}-{name}",
                self.ledger,
                host=host.model_copy(update={"bmc": bmc}),
                password=secrets[bmc.password.secret] if bmc and bmc.password else "",
                deployment=deployments.get(name),
                cleaning=metal.cleaning,
                ramdisk_network=metal.ramdisk_network,
                host_name=name,
                opts=pulumi.ResourceOptions(parent=self._parent),
                after=after,
            )
        return hosts


def _deployment(
    cluster: pulumi.Output[ClusterBoot],
    plan: Plan,
    group: Group[MetalMachine],
    host: str,
    build: str,
    hold: Hold,
    *,
    is_founder: bool,
) -> Deployment:
    assert group.machine.image
    assert isinstance(plan.layout, MetalLayout)
    network = plan.layout.network_data[host]
    role: Role = "control-plane" if group.name == CONTROL_PLANE else ""
    runs_init = is_founder or host == plan.restoring_founder
    return Deployment(
        image=group.machine.image,
        # The user data holds a join credential that expires, so it is rendered only when the roll reaches this host.
        user_data=pulumi.Output.all(cluster, hold).apply(
            lambda known: metal_payload.user_data(known[0], group, host, founder=runs_init, network=network)
        ),
        network_data=network,
        settings=build,
        pool=group.name,
        role="founder" if is_founder else role,
        may_change_disk=is_replace_requested(plan, host),
        restores=plan.restoring_founder is not None,
    )
