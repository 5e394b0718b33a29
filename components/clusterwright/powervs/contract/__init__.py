"""The types of the plugin's resources for PowerVS. `clusterwright.contract` gives the rules for changing them."""

from typing import Any

from clusterwright.contract.base import ResourceType
from clusterwright.powervs.contract import lookups, vpc, workspace

RESOURCE_TYPES: tuple[ResourceType[Any, Any, Any], ...] = (
    workspace.WORKSPACE,
    workspace.SSH_KEY,
    workspace.DHCP_SERVER,
    workspace.IMAGE,
    workspace.PLACEMENT_GROUP,
    workspace.MACHINE,
    vpc.VPC,
    vpc.SUBNET,
    vpc.SECURITY_GROUP,
    vpc.SERVICE_RULES,
    vpc.BALANCER,
    vpc.BALANCER_MEMBERS,
    vpc.GATEWAY,
    vpc.CONNECTION,
    lookups.SITE,
    lookups.RANGE_CHECK,
    lookups.VPC_LOOKUP,
    lookups.GATEWAY_LOOKUP,
    lookups.LAUNCH_LOOKUP,
    lookups.KEY_CHECK,
)
