"""Checks the API, etcd, the control planes' own pods and their certificates."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import product

from clusterwright.boot.pki import validity
from clusterwright.contract.control_plane import CERTIFICATES, ApiServers
from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.layout.names import listed
from clusterwright_cli.stack_cluster import Access, StackCluster
from clusterwright_cli.status.findings import Check, Problem, count
from clusterwright_cli.status.machines import (
    has_lost_quorum,
    replacement,
    restore_remedy,
    start_or_restore,
    too_few_run,
)
from clusterwright_cli.status.pods import pod_problem
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.interface.machine_operations import MachineOperations
from clusterwright_provider.kubernetes.api import Denied, Item, Kubernetes
from clusterwright_provider.kubernetes.etcd import Etcd
from clusterwright_provider.kubernetes.node_health import MachineHealth
from clusterwright_provider.kubernetes.served_certificates import served_expiries
from clusterwright_provider.resources.certificates import condition_at_present

_STATIC_PODS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")
_ENDPOINT = "kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"


def explain_silence(
    cluster: StackCluster,
    api: Kubernetes,
    cause: NotYet,
    cloud: MachineOperations | None,
    health: Sequence[MachineHealth],
) -> Check:
    """Works out from the cloud whether the fault is the cluster's, or lies on the way from here."""
    control_planes = [item for item in health if item.machine.control_plane]
    serving = []
    with suppress(Failure):
        serving = (
            cloud.passing_health_checks([item.machine for item in control_planes if not item.is_down]) if cloud else []
        )
    first = control_planes[0].machine.name if control_planes else "MACHINE"
    if has_lost_quorum(health):
        why, remedy = "Too many control planes are gone for etcd to have quorum.", restore_remedy(cluster)
    elif too_few_run(health):
        why, remedy = "Too few control planes run for etcd to have quorum.", start_or_restore(cluster)
    elif isinstance(cause, Denied) and cause.status in (401, 403):
        why = "It refuses an administrator's certificate."
        remedy = "Check this computer's clock, and the ClusterRoleBinding kubeadm:cluster-admins."
    elif _has_no_etcd(api):
        why = "An API server runs, but etcd does not answer it."
        remedy = "See etcd's logs in /var/log/pods on the control planes, and then docs/disaster-recovery.md."
    elif serving:
        why = f"The balancer sees {listed([machine.name for machine in serving])} serve."
        remedy = "Check the route from here, and that api.allowedCidrs has this address."
    else:
        why = ""
        remedy = f"Check the route from here, and api.allowedCidrs. Then see `clusterwright logs {first}`."
    return Check("API", "does not answer", [Problem(f"Cannot read {cause}. {why}".strip(), remedy)])


def _has_no_etcd(api: Kubernetes) -> bool:
    try:
        api.text("/readyz/etcd")
    except NotYet as silence:
        return isinstance(silence, Denied) and silence.status == 500
    return False


def check_etcd(cluster: StackCluster, api: Kubernetes, access: Access) -> Check:
    control_planes = [machine for machine in cluster.machines if machine.control_plane]
    members, problems = Etcd(api, access.pki, current_operation().progress).members(), []
    healthy = [member for member in members if member.healthy and member.votes]
    leaving = {left.node for left in cluster.existing.change.leaving}
    for machine in control_planes:
        mend = f"If it does not recover, {replacement(cluster, machine)}."
        if not (own := [member for member in members if member.is_on([machine])]):
            problems.append(Problem(f"{machine.name} is not a member of etcd.", mend))
        elif own[0] not in healthy:
            fault = "does not answer" if own[0].votes else "is still a learner"
            look = f"See `kubectl -n kube-system logs etcd-{machine.node}`."
            problems.append(Problem(f"The member of etcd on {machine.name} {fault}.", f"{look} {mend}"))
    for member in members:
        if not member.is_on(control_planes) and member not in healthy:
            remedy = "Run `pulumi up`." if member.name in leaving else "Remove it with `etcdctl member remove`."
            problems.append(Problem(f"etcd has the dead member {member}, on no machine of this stack.", remedy))
    voters = sum(member.votes for member in members)
    at_edge = ", and one more failure would stop the cluster" if voters > len(healthy) == voters // 2 + 1 else ""
    return Check("etcd", count(len(healthy), len(members), f"members are healthy{at_edge}"), problems)


def check_static_pods(cluster: StackCluster, health: Sequence[MachineHealth], system_pods: Sequence[Item]) -> Check:
    """A broken machine is reported once, and not again for each of its pods."""
    has_vip = bool(cluster.existing.record.settings.cluster.get("api.vip"))
    components = (*_STATIC_PODS, *(["kube-vip"] if has_vip else []))
    machines = [item.machine for item in health if item.machine.control_plane and not item.is_down]
    pods, problems = {pod["metadata"]["name"]: pod for pod in system_pods}, list[Problem]()
    for machine, component in product(machines, components):
        if (pod := pods.get(f"{component}-{machine.node}")) is None:
            remedy = f"See /etc/kubernetes/manifests on it, and `clusterwright logs {machine.name}`."
            problems.append(Problem(f"{component} on {machine.name} has no pod.", remedy))
        # After a manifest is rewritten, as the founder's kube-vip is, the pod's copy in the API may have no status.
        elif pod["status"].get("containerStatuses"):
            problems += filter(None, [pod_problem(f"{component} on {machine.name}", pod)])
    total = len(machines) * len(components)
    return Check("Control plane", count(total - len(problems), total, "static pods are ready"), problems)


def check_certificates(
    cluster: StackCluster, access: Access, health: Sequence[MachineHealth], system_pods: Sequence[Item]
) -> Check:
    nodes = {item.machine.name: item.machine.node for item in health if item.machine.control_plane and not item.is_down}
    endpoints = (pod["metadata"].get("annotations", {}).get(_ENDPOINT) for pod in system_pods)
    port = int(next(filter(None, endpoints), f":{API_SERVER_PORT}").rpartition(":")[2])
    served = served_expiries(ApiServers(kubeconfig=access.for_own_calls(), nodes=nodes, port=port))
    recorded = cluster.recorded.get(CERTIFICATES, cluster.name)
    condition = condition_at_present(recorded, served, validity(access.pki["ca.crt"])[1].date().isoformat())
    if condition["reason"] != "Valid":
        what, _, remedy = condition["message"].partition(". ")
        return Check("Certificates", "need attention", [Problem(f"{what}.", remedy)])
    if not served:
        return Check.skipped("Certificates", "no API server could be asked for its own")
    return Check("Certificates", f"the API servers' are valid until {min(served.values())[:10]}")
