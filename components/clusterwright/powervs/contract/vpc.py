"""The VPC, the load balancers in it, and the transit gateway that joins it to the workspace."""

from typing import Literal, TypedDict

from clusterwright.contract.base import NoWork, ResourceType
from clusterwright.powervs.contract.objects import ObjectInputs, ObjectOutputs, ObjectWork


class VpcInputs(ObjectInputs):
    resourceGroupId: str


class VpcOutputs(ObjectOutputs, total=False):
    resourceGroupId: str


VPC = ResourceType("PowerVsVpc", VpcInputs, VpcOutputs, ObjectWork, importable=True)


class SubnetInputs(ObjectInputs):
    resourceGroupId: str
    vpcId: str
    zone: str
    cidr: str


class SubnetOutputs(ObjectOutputs, total=False):
    resourceGroupId: str
    vpcId: str
    zone: str
    cidr: str


SUBNET = ResourceType("PowerVsSubnet", SubnetInputs, SubnetOutputs, ObjectWork, importable=True)


class Rule(TypedDict):
    """Allows TCP traffic to one port."""

    direction: Literal["inbound", "outbound"]
    port: int
    cidr: str


class SecurityGroupInputs(ObjectInputs):
    resourceGroupId: str
    vpcId: str
    rules: list[Rule]


class SecurityGroupDetails(TypedDict, total=False):
    rules: list[Rule]  # our own rules as IBM shows them, so that a refresh notices an edit


class SecurityGroupOutputs(ObjectOutputs, SecurityGroupDetails, total=False):
    resourceGroupId: str
    vpcId: str


SECURITY_GROUP = ResourceType(
    "PowerVsSecurityGroup", SecurityGroupInputs, SecurityGroupOutputs, ObjectWork, importable=True
)


class ServiceRulesInputs(TypedDict):
    region: str
    vpcId: str  # a VPC that the cluster owns. The rules go in its default security group
    rules: list[Rule]  # sorted by range, then by port


class ServiceRulesOutputs(ServiceRulesInputs):
    account: str


SERVICE_RULES = ResourceType("PowerVsServiceRules", ServiceRulesInputs, ServiceRulesOutputs, NoWork)


class BalancerInputs(ObjectInputs):
    resourceGroupId: str
    subnetIds: list[str]  # sorted
    securityGroupId: str
    public: bool
    port: int


class BalancerDetails(TypedDict, total=False):
    hostname: str
    poolId: str


class BalancerOutputs(ObjectOutputs, BalancerDetails, total=False):
    resourceGroupId: str
    subnetIds: list[str]
    securityGroupId: str
    public: bool
    port: int


BALANCER = ResourceType("PowerVsBalancer", BalancerInputs, BalancerOutputs, ObjectWork, importable=True)


class Pool(TypedDict):
    """Identifies a balancer's list of members."""

    region: str
    balancerId: str
    poolId: str


class BalancerMembersInputs(Pool):
    addresses: list[str]  # sorted


class BalancerMembersOutputs(BalancerMembersInputs):
    account: str


BALANCER_MEMBERS = ResourceType(
    "PowerVsBalancerMembers", BalancerMembersInputs, BalancerMembersOutputs, NoWork, importable=True
)

# A gateway routes within the region `location`, and between regions if it is `global`. That key is a keyword in Python,
# so these two types cannot be written as classes.
Routing = TypedDict("Routing", {"location": str, "global": bool})
_OptionalRouting = TypedDict("_OptionalRouting", {"location": str, "global": bool}, total=False)


class GatewayInputs(ObjectInputs, Routing):
    resourceGroupId: str


class GatewayOutputs(ObjectOutputs, _OptionalRouting, total=False):
    resourceGroupId: str


GATEWAY = ResourceType("PowerVsTransitGateway", GatewayInputs, GatewayOutputs, ObjectWork, importable=True)

NetworkType = Literal["vpc", "power_virtual_server"]


class ConnectionInputs(ObjectInputs):
    networkType: NetworkType
    networkCrn: str  # the CRN of the VPC or the workspace


class ConnectionOutputs(ObjectOutputs, total=False):
    networkType: NetworkType
    networkCrn: str


CONNECTION = ResourceType("PowerVsConnection", ConnectionInputs, ConnectionOutputs, ObjectWork, importable=True)
