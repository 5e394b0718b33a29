"""Reads from a cluster's recorded firewall rules who may reach its API."""

from clusterwright.aws import marks as aws_marks
from clusterwright.engine.resources import type_token
from clusterwright.engine.state import Recorded
from clusterwright.layout.firewall import Role
from clusterwright.powervs import marks as powervs_marks

_AWS_RULE = "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule"


def recorded_api_sources(recorded: Recorded, name: str) -> list[str]:
    """The ranges that the API's balancer lets in. On PowerVS, only the public balancer counts."""
    group = recorded.get(type_token(powervs_marks.SECURITY_GROUP.resource), f"{name}-public") or {}
    cluster_id = recorded.cluster_id(name)
    return [rule["cidr"] for rule in group.get("rules", ()) if rule["direction"] == "inbound"] + [
        outputs["cidrIpv4"]
        for token, resource, outputs in recorded
        if token == _AWS_RULE
        and resource.startswith(f"{name}-{Role.API}-from-")
        and (outputs.get("tags") or {}).get(aws_marks.ID_TAG) == cluster_id
        and outputs.get("cidrIpv4")
    ]
