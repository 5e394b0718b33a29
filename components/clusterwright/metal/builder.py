"""A whole cluster on bare metal."""

from collections.abc import Mapping
from typing import Any, Literal

import pulumi

from clusterwright.boot.cloud_config import SLOW_JOIN_LIFE, ClusterBoot
from clusterwright.changes.digests import machine_digest
from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.common.builder import Built
from clusterwright.common.holds import Hold, Holds
from clusterwright.common.initialisation import Initialisation
from clusterwright.engine.private import detached
from clusterwright.layout.cluster import Group
from clusterwright.layout.names import controller_name
from clusterwright.metal import payload as metal_payload
from clusterwright.metal.existing import ExistingHosts, is_named_under_replace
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
        self._hosts_now = ExistingHosts(name, spec, self.ledger, parent)

    def existing(self) -> Existing:
        return self._hosts_now.existing()

    def build(
        self, plan: Plan, initialisation: Initialisation, secrets: Mapping[str, pulumi.Input[str]], holds: Holds
    ) -> Built:
        spec, layout = self._spec, plan.layout
        assert isinstance(layout, MetalLayout)
        self._hosts_now.refuse_unsafe_rebuilds(plan)
        endpoint = pulumi.Output.from_input(f"https://{spec.api.endpoint_host}:{spec.api.port}")
        deployments: dict[str, Deployment] = {}
        founder, cluster, builds = self._founder(plan), None, self._builds(plan)
        if spec.control_plane:
            cluster = self._cluster(initialisation.pki(endpoint), plan, secrets)
            deployments = {
                host: _deployment(cluster, plan, group, host, builds[host], holds.before(host), founds=host == founder)
                for group in layout.groups.values()
                for host in group.zones
            }
        hosts = self._hosts(deployments, secrets, plan, holds)
        if spec.control_plane:
            initialisation.note_first_boot(hosts[founder].node_id.apply(bool) if founder else True)
        machines = {
            host: {
                "id": hosts[host].node_id,
                "address": pulumi.Output.from_input(str(spec.metal.hosts[host].address or "")),
                "node": pulumi.Output.from_input(host),
            }
            for host in deployments
        }
        network = {"cidr": str(spec.metal.network.cidr or ""), "spares": [h for h in hosts if h not in deployments]}
        return Built(endpoint, network, machines, cluster, builds=builds)

    def _builds(self, plan: Plan) -> dict[str, str]:
        """Another text makes a host deploy again. The change's number tells two deployments of like settings apart."""
        kept = {
            host: disk["settings"] for host, disk in self._hosts_now.on_disk.items() if host not in plan.changes.rolled
        }
        return {
            host: kept.get(host) or f"{machine_digest(plan.settings, group, host)}/{plan.roll.change.number}"
            for host, group in plan.layout.membership.items()
        }

    def _founder(self, plan: Plan) -> str | None:
        """Unless the cluster exists: the host that a killed run chose, or the first that this run gives a payload."""
        if plan.existing.initialised or not self._spec.control_plane:
            return None
        hosts, fresh = self._spec.control_plane.hosts, {*plan.changes.added, *plan.changes.rolled}
        begun = [host for host in hosts if self._hosts_now.on_disk.get(host, {}).get("role") == "founder"]
        if founder := next(iter([*begun, *(host for host in hosts if host in fresh)]), None):
            return founder
        message = "each of these was deployed to join a cluster that no host has founded; add a host, or destroy"
        raise SpecError([Problem("controlPlane.hosts", message)])

    def _cluster(
        self, pki: pulumi.Output[Any], plan: Plan, secrets: Mapping[str, pulumi.Input[str]]
    ) -> pulumi.Output[ClusterBoot]:
        spec = self._spec

        def shared(known: Mapping[str, Any]) -> ClusterBoot:
            return ClusterBoot(
                spec,
                known["pki"],
                [spec.api.endpoint_host],
                controller_name(known["id"]),
                {"manifests": plan.manifests},
                known["secrets"],
                join_life=SLOW_JOIN_LIFE,
                holds_vip=spec.api.vip is not None,
            )

        return detached(pulumi.Output.all(id=self.ledger.cluster_id, pki=pki, secrets=dict(secrets)).apply(shared))

    def _hosts(
        self,
        deployments: Mapping[str, Deployment],
        secrets: Mapping[str, pulumi.Input[str]],
        plan: Plan,
        holds: Holds,
    ) -> dict[str, Host]:
        metal, added = self._spec.metal, plan.changes.added
        # With no steps to order them, rebuilds go one at a time, and only once every missing host is back.
        in_turn = [] if plan.roll.steps else list(plan.changes.rolled)
        hosts: dict[str, Host] = {}
        for name in dict.fromkeys([*added, *in_turn, *metal.hosts]):
            host, after = metal.hosts[name], holds.before(name)
            if name in in_turn:
                after = [earlier.resource for earlier in hosts.values()][0 if name == in_turn[0] else -1 :]
            bmc = metal.bmc_of(host)
            hosts[name] = Host(
                f"{self._name}-{name}",
                self.ledger,
                host=host.model_copy(update={"bmc": bmc}),
                password=secrets[bmc.password.secret] if bmc and bmc.password else "",
                deployment=deployments.get(name),
                cleaning=metal.cleaning,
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
    founds: bool,
) -> Deployment:
    assert group.machine.image
    assert isinstance(plan.layout, MetalLayout)
    role: Literal["", "founder", "control-plane"] = "control-plane" if group.name == CONTROL_PLANE else ""
    return Deployment(
        image=group.machine.image,
        # The join credential is made when the host's turn has come.
        user_data=pulumi.Output.all(cluster, hold).apply(
            lambda known: metal_payload.user_data(known[0], group, host, founder=founds)
        ),
        network_data=plan.layout.network_data[host],
        settings=build,
        pool=group.name,
        role="founder" if founds else role,
        may_change_disk=is_named_under_replace(plan, host),
    )
