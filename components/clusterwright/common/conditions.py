"""The `conditions` output. Waiting is a status, not an error."""

import pulumi

from clusterwright.clouds.plan import Plan
from clusterwright.common.builder import Built
from clusterwright.engine.resources import PluginResource, detached
from clusterwright.spec import Spec
from clusterwright.spec.groups import CONTROL_PLANE


def conditions(spec: Spec) -> list[dict[str, str]]:
    """What holds once every resource of the cluster is up."""
    if spec.control_plane is None:
        control_plane = (
            "False",
            "WaitingForControlPlane",
            "The endpoint exists. Add controlPlane to serve it.",
        )
    elif spec.kubernetes.wait_for_ready:
        control_plane = ("True", "NodesJoined", "The API answered, and every machine had joined.")
    else:
        control_plane = ("Unknown", "NotChecked", "The machines are launched, and waitForReady is false.")
    rows = [
        (
            "InfrastructureReady",
            "True",
            "Provisioned",
            "The hosts are claimed." if spec.cloud == "metal" else "The network and the API's endpoint exist.",
        ),
        ("ControlPlaneReady", *control_plane),
    ]
    return [dict(zip(("type", "status", "reason", "message"), row, strict=True)) for row in rows]


def certificates_condition(
    name: str, plan: Plan, built: Built, opts: pulumi.ResourceOptions
) -> pulumi.Output[dict[str, str]]:
    assert built.boot is not None
    control_planes = {
        machine: detached(pulumi.Output.concat(built.machines[machine]["id"], built.builds.get(machine, "")))
        for machine in plan.layout.groups[CONTROL_PLANE].zones
    }
    work = {
        "authority": pulumi.Output.unsecret(detached(built.boot).apply(lambda boot: boot.pki["ca.crt"])),
        "old": [
            machine
            for machine in plan.existing.machines
            if machine in control_planes and machine not in plan.changes.rolled
        ],
    }
    inputs = {"controlPlanes": control_planes, "work": work}
    return PluginResource("Certificates", name, inputs, opts, outputs=["condition"]).output("condition")
