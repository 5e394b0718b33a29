"""The `NodesHealthy` condition. A broken machine is a warning, so that it never stops the `up` that would mend it."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from clusterwright.contract.backups import Condition
from clusterwright.contract.health import NODE_HEALTH, ApiState, NodeHealthInputs, NodeHealthOutputs, NodeHealthWork
from clusterwright_provider.base.progress import Failure, NotYet, Progress, Wait, poll_until
from clusterwright_provider.base.resource import Call, Resource, changed_keys
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.node_health import has_cni, health_of, nodes_by_name, not_running

_API_SECONDS = 5  # An API that is down must not hold up the run, but one lost call is no outage.
_MOST_NAMED = 5
_SEE_STATUS = "`clusterwright status` says what to do."


class NodeHealth(Resource[NodeHealthInputs, NodeHealthOutputs, NodeHealthWork]):
    """A healthy cluster's condition names no machine, so that only a change of health shows as a change."""

    contract = NODE_HEALTH

    def __init__(self) -> None:
        self._seen: dict[str, NodeHealthOutputs] = {}  # by URN, what `diff` has found, for the same run's `apply`

    def diff(self, call: Call[NodeHealthWork], olds: NodeHealthOutputs, news: NodeHealthInputs) -> list[str]:
        if _can_look(call.work):
            self._seen[call.urn] = _look(call, news)
            return changed_keys(olds, self._seen[call.urn])
        if _is_bad(olds):
            call.progress.warn(f"At the last `up`: {olds['condition']['message']}")
        return changed_keys(olds, news)

    def preview(
        self, call: Call[NodeHealthWork], olds: NodeHealthOutputs | None, news: NodeHealthInputs
    ) -> Mapping[str, object]:
        return news

    def apply(
        self, call: Call[NodeHealthWork], olds: NodeHealthOutputs | None, news: NodeHealthInputs
    ) -> NodeHealthOutputs:
        if not _can_look(call.work):
            skipped = _condition("Unknown", "NotChecked", "The last `up` skipped a machine.")
            return {**news, "condition": skipped, "api": "unasked"}
        return self._seen.get(call.urn) or _look(call, news)


def _can_look(work: NodeHealthWork) -> bool:
    """Pulumi drops a value that comes from a resource which failed or was not targeted."""
    machines = work.get("machines")
    return bool(machines and work.get("scope") and all(machine.get("id") for machine in machines) and is_known(work))


def _look(call: Call[NodeHealthWork], inputs: NodeHealthInputs) -> NodeHealthOutputs:
    work, stopped = call.work, None
    machines = [Machine.arriving(machine) for machine in work["machines"]]
    # A cloud may be slow to list a machine that this run has made, which would then pass for gone.
    if kept := [machine for machine in machines if machine.name in work["kept"]]:
        with suppress(Failure, NotYet):  # The nodes still tell most of it.
            cloud = backend_of(work["scope"]["cloud"]).machine_operations(work["scope"], (), call.progress)
            stopped = not_running(cloud, kept)
    nodes = _nodes(work["kubeconfig"], call.progress) if "kubeconfig" in work else None
    api: ApiState = "unasked" if "kubeconfig" not in work else "silent" if nodes is None else "answered"
    broken = [item for item in health_of(machines, stopped, nodes, require_ready=work["requireReady"]) if item.reason]
    said = [f"{item.machine} {item.fault}." for item in broken[:_MOST_NAMED]]
    said += [f"{len(broken) - _MOST_NAMED} more machines are unhealthy."] if len(broken) > _MOST_NAMED else []
    said += ["The API does not answer."] if api == "silent" else []
    if said:
        status, reason = ("False", broken[0].reason) if broken else ("Unknown", "ApiUnreachable")
        condition = _condition(status, reason, " ".join([*said, _SEE_STATUS]))
    elif nodes is None:
        condition = _condition("Unknown", "NotChecked", "No node was looked at, because waitForReady is false.")
    else:
        words = "a node that is Ready" if work["requireReady"] or has_cni(nodes) else "a node, which awaits a CNI"
        condition = _condition("True", "Healthy", f"Every machine has {words}.")
    outputs: NodeHealthOutputs = {**inputs, "condition": condition, "api": api}
    if _is_bad(outputs):
        call.progress.warn(condition["message"])
    return outputs


def _nodes(kubeconfig: str, progress: Progress) -> Mapping[str, Any] | None:
    from clusterwright_provider.kubernetes.api import Kubernetes  # It is slow to import.

    read = partial(nodes_by_name, Kubernetes(kubeconfig))
    with suppress(Failure, NotYet):  # A call that times out would use up the whole wait.
        return read()
    try:
        return poll_until(read, Wait(progress, _API_SECONDS))
    except Failure:
        progress.stop_if_cancelled()
        return None


def _is_bad(outputs: NodeHealthOutputs) -> bool:
    return outputs["condition"]["status"] == "False" or outputs["api"] == "silent"


def _condition(status: str, reason: str, message: str) -> Condition:
    return Condition(type="NodesHealthy", status=status, reason=reason, message=message)
