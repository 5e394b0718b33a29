"""The stack's `conditions` output. Something that the cluster waits for is a status there, and not an error."""

from clusterwright.contract.backups import Condition
from clusterwright.spec import Spec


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
