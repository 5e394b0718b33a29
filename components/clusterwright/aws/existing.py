"""Reads from the recorded state what an AWS cluster already has."""

from collections.abc import Collection, Iterator

import pulumi

from clusterwright.aws import marks
from clusterwright.aws.network import gateway_name
from clusterwright.changes.existing import Existing
from clusterwright.changes.record import MachineInstance
from clusterwright.engine.state import Outputs, Recorded
from clusterwright.layout.firewall import Role
from clusterwright.spec import AwsCluster, Problem
from clusterwright.spec.aws import OwnedNetwork
from clusterwright.spec.cluster import group_field
from clusterwright.spec.values import shown


def existing_cluster(name: str, recorded: Recorded, ids: Collection[str]) -> Existing:
    """`ids` are those of this cluster's objects, as the stack may hold others."""

    def ours(wanted: str, prefix: str) -> dict[str, Outputs]:
        return {
            resource.removeprefix(prefix): outputs
            for token, resource, outputs in recorded
            if token == wanted and outputs.get("id") in ids
        }

    instances = ours(marks.INSTANCE_TYPE, f"{name}-")
    # The provider would update such an instance without a look, and a dead one could become the founder.
    if failed := [f"{machine} ({out['id']})" for machine, out in instances.items() if not out.get("availabilityZone")]:
        raise pulumi.RunError(
            f"The launch of {', '.join(failed)} did not finish. Nothing was changed. "
            "Run `pulumi refresh`, then `pulumi up`."
        )
    return Existing(
        machines={machine: outputs["availabilityZone"] for machine, outputs in instances.items()},
        nat_zones=list(ours(marks.NAT_GATEWAY_TYPE, gateway_name(name, ""))),
        api_sources=_api_sources(name, recorded),
        instances={
            machine: MachineInstance(
                machine,
                machine.rpartition("-")[0],
                out["id"],
                out.get("privateDns") or out["id"],
                out.get("privateIp", ""),
            )
            for machine, out in instances.items()
        },
    )


def _api_sources(name: str, recorded: Recorded) -> list[str]:
    """Returns the ranges that the recorded rules let reach the API's balancer."""
    cluster_id = recorded.cluster_id(name)
    return [
        outputs["cidrIpv4"]
        for token, resource, outputs in recorded
        if token == marks.INGRESS_RULE_TYPE
        and resource.startswith(f"{name}-{Role.API}-from-")
        and (outputs.get("tags") or {}).get(marks.ID_TAG) == cluster_id
        and outputs.get("cidrIpv4")
    ]


def groups_outside_new_vpc(name: str, spec: AwsCluster, recorded: Recorded) -> Iterator[Problem]:
    """No look-up can compare a group with a VPC that does not exist yet, but the answer is known."""
    if isinstance(spec.aws.network, OwnedNetwork) and not recorded.get(marks.VPC_TYPE, name):
        for group_name, group in spec.groups().items():
            for group_id in group.machine.over(spec.machine_defaults).security_group_ids:
                yield Problem(
                    f"{group_field(group_name)}.machine.securityGroupIds",
                    f"cannot be in the VPC that this cluster is about to create ({spec.aws.network.cidr}); "
                    "remove it, or borrow that group's VPC with aws.network.vpcId",
                    shown(group_id),
                )
