"""When the control planes' certificates expire, and which machines must roll because they cannot renew their own."""

from datetime import UTC, date, datetime, timedelta
from typing import Any, cast

import pulumi

from clusterwright.boot.pki import KUBEADM_LIFE, ROLL_BEFORE_EXPIRY, admin_kubeconfig, validity
from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.common.builder import Built
from clusterwright.contract.backups import Condition
from clusterwright.contract.control_plane import (
    CERTIFICATES,
    KUBECONFIG,
    PKI,
    READ_CERTIFICATES,
    ApiServers,
    CertificatesInputs,
    CertificatesWork,
    EarlierKubeconfig,
)
from clusterwright.engine.private import detached, is_preview
from clusterwright.engine.resources import PluginResource, call_plugin, hidden, later
from clusterwright.engine.state import Recorded
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.spec.cluster import ClusterSpec
from clusterwright.spec.findings import has_vip
from clusterwright.spec.groups import CONTROL_PLANE


def expiring_control_planes(name: str, spec: ClusterSpec[Any], old: Existing, state: Recorded) -> dict[str, str]:
    """Returns the day of expiry by machine. It asks the API only about machines whose age says that they may be due.

    Someone may have renewed their certificates by hand, so a machine that cannot be asked is left out.
    """
    keys, recorded, today = state.get(PKI, name), state.get(CERTIFICATES, name), datetime.now(UTC).date()
    if not (keys and (machines := _without_renewal(old)) and spec.kubernetes.wait_for_ready):
        return {}
    made, earliest = recorded["made"] if recorded else {}, validity(keys["files"]["ca.crt"])[0].date().isoformat()

    def is_due(day: str, life: timedelta = timedelta()) -> bool:
        return date.fromisoformat(day[:10]) + life - today < ROLL_BEFORE_EXPIRY

    nodes = {m: old.current(m).node for m in machines if is_due(made.get(m, earliest), KUBEADM_LIFE)}
    server = (state.get(KUBECONFIG, name) or cast(EarlierKubeconfig, keys)).get("server")
    if not (nodes and server):
        return {}
    servers = ApiServers(
        kubeconfig=admin_kubeconfig(keys["files"], spec.name, server), nodes=nodes, port=api_server_port(spec)
    )
    served = call_plugin(READ_CERTIFICATES, servers)["expire"]
    return {machine: moment[:10] for machine, moment in served.items() if is_due(moment)}


def certificates_condition(
    name: str, plan: Plan, built: Built, kubeconfig: pulumi.Output[str] | None, opts: pulumi.ResourceOptions
) -> pulumi.Output[Condition]:
    """`kubeconfig` must resolve only once the cluster serves. It is None if `up` has no route to the API."""
    assert built.boot is not None
    spec, members = plan.layout.spec, plan.layout.groups[CONTROL_PLANE].zones
    kept = [machine for machine in plan.existing.machines if machine in members and machine not in plan.changes.rolled]
    inputs = CertificatesInputs(
        controlPlanes={
            machine: later(detached(pulumi.Output.concat(built.machines[machine]["id"], built.builds.get(machine, ""))))
            for machine in members
        },
        withoutRenewal=[machine for machine in _without_renewal(plan.existing) if machine in kept],
        lifetimeSeconds=spec.kubernetes.certificate_lifetime,
    )
    authority: pulumi.Output[str] = pulumi.Output.unsecret(detached(built.boot).apply(lambda boot: boot.pki["ca.crt"]))
    work = CertificatesWork(authority=later(authority), old=kept)
    if kubeconfig is not None and not is_preview():
        nodes = {machine: later(built.machines[machine]["node"]) for machine in members}
        work["servers"] = hidden(ApiServers(kubeconfig=later(kubeconfig), nodes=nodes, port=api_server_port(spec)))
    return PluginResource(CERTIFICATES, name, inputs, opts, work=work).output(lambda out: out["condition"])


def _without_renewal(old: Existing) -> list[str]:
    ids = old.record.without_renewal or ()
    return sorted(machine for machine in old.members(CONTROL_PLANE) if old.current(machine).id in ids)


def api_server_port(spec: ClusterSpec[Any]) -> int:
    return spec.api.port if has_vip(spec) else API_SERVER_PORT
