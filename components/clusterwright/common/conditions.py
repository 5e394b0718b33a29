"""The stack's `conditions` output. Something that the cluster waits for is a status there, and not an error."""

import pulumi

from clusterwright.changes.plan import Plan
from clusterwright.common.builder import Built
from clusterwright.common.ledger import Ledger
from clusterwright.common.step_work import arrivals
from clusterwright.contract.backups import Condition
from clusterwright.contract.health import NODE_HEALTH, NodeHealthInputs, NodeHealthWork
from clusterwright.engine.private import is_preview
from clusterwright.engine.resources import PluginResource, hidden, later
from clusterwright.spec import Spec

NO_CONTROL_PLANE = Condition(
    type="ControlPlaneReady",
    status="False",
    reason="WaitingForControlPlane",
    message="The endpoint exists. Add controlPlane to serve it.",
)
_BY_API = {
    "answered": ("True", "NodesJoined", "The API answered, and every machine had joined."),
    "silent": ("False", "ApiUnreachable", "The API did not answer. See `clusterwright status`."),
    "unasked": ("Unknown", "NotChecked", "The machines are launched, and the API was not asked."),
}


def infrastructure_ready(spec: Spec) -> Condition:
    provisioned = "The hosts are claimed." if spec.cloud == "metal" else "The network and the API's endpoint exist."
    return Condition(type="InfrastructureReady", status="True", reason="Provisioned", message=provisioned)


def machine_conditions(
    name: str,
    plan: Plan,
    ledger: Ledger,
    built: Built,
    kubeconfig: pulumi.Output[str],
    after: pulumi.Resource,
    parent: pulumi.Resource,
) -> list[pulumi.Output[Condition]]:
    """Returns `ControlPlaneReady` and `NodesHealthy`. The gate cannot tell them, as it runs only after a change."""
    kubernetes, work = plan.layout.spec.kubernetes, None
    if not is_preview():
        work = NodeHealthWork(
            scope=later(ledger.scope),
            machines=arrivals(plan, built, built.machines),
            kept=sorted(plan.existing.machines.keys() - plan.changes.rolled.keys()),
            requireReady=kubernetes.cni != "none",
        )
        if kubernetes.wait_for_ready:
            work["kubeconfig"] = later(kubeconfig)
    inputs = NodeHealthInputs(asksApi=kubernetes.wait_for_ready)
    opts = pulumi.ResourceOptions(parent=parent, protect=False, depends_on=[after])
    health = PluginResource(NODE_HEALTH, name, inputs, opts, work=work and hidden(work))
    ready = health.output(lambda out: out["api"]).apply(lambda api: _control_plane_ready(*_BY_API[api]))
    return [ready, health.output(lambda out: out["condition"])]


def _control_plane_ready(status: str, reason: str, message: str) -> Condition:
    return Condition(type="ControlPlaneReady", status=status, reason=reason, message=message)
