"""The stack's `conditions` output. Something that the cluster waits for is a status there, and not an error."""

import pulumi

from clusterwright.changes.plan import Plan
from clusterwright.common.builder import Built
from clusterwright.contract.control_plane import CERTIFICATES, CertificatesInputs, CertificatesWork, Condition
from clusterwright.engine.private import detached
from clusterwright.engine.resources import PluginResource, later
from clusterwright.spec import Spec
from clusterwright.spec.groups import CONTROL_PLANE


def conditions(spec: Spec) -> list[Condition]:
    """Returns the conditions that hold once every resource of the cluster is up."""
    if spec.control_plane is None:
        status, reason = "False", "WaitingForControlPlane"
        message = "The endpoint exists. Add controlPlane to serve it."
    elif spec.kubernetes.wait_for_ready:
        status, reason, message = "True", "NodesJoined", "The API answered, and every machine had joined."
    else:
        status, reason, message = "Unknown", "NotChecked", "The machines are launched, and waitForReady is false."
    provisioned = "The hosts are claimed." if spec.cloud == "metal" else "The network and the API's endpoint exist."
    return [
        Condition(type="InfrastructureReady", status="True", reason="Provisioned", message=provisioned),
        Condition(type="ControlPlaneReady", status=status, reason=reason, message=message),
    ]


def certificates_condition(
    name: str, plan: Plan, built: Built, opts: pulumi.ResourceOptions
) -> pulumi.Output[Condition]:
    assert built.boot is not None
    control_planes = {
        machine: later(detached(pulumi.Output.concat(built.machines[machine]["id"], built.builds.get(machine, ""))))
        for machine in plan.layout.groups[CONTROL_PLANE].zones
    }
    authority: pulumi.Output[str] = pulumi.Output.unsecret(detached(built.boot).apply(lambda boot: boot.pki["ca.crt"]))
    kept = [name for name in plan.existing.machines if name in control_planes and name not in plan.changes.rolled]
    inputs, work = (
        CertificatesInputs(controlPlanes=control_planes),
        CertificatesWork(authority=later(authority), old=kept),
    )
    return PluginResource(CERTIFICATES, name, inputs, opts, work=work).output(lambda out: out["condition"])
