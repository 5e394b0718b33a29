"""How an AWS object shows whose it is. Components write these marks, and the provider reads them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from clusterwright.layout.names import controller_name

ID_TAG = "clusterwright/cluster-id"
NAME_TAG = "clusterwright/cluster-name"
SLOT_TAG = "clusterwright/slot"
PAYLOAD_TAG = "clusterwright/payload-for"  # on an instance that was given its boot payload. Its value is its own id
TAG_KEYS_FUNCTION = "getAwsTagKeys"

# Nothing may block the deletion of something else in its own layer: the engine deletes what it has
# recorded before the layer's guard removes what it has not.
LAYERS = ("base", "network", "edge", "machines")


@dataclass(frozen=True)
class Kind:
    name: str
    layer: str
    tagged: bool = True
    # The outputs that identify an object. A link takes no tags, and is known by its two ends.
    # None for what is only a property of its parent: repeating its create is harmless, and it goes with the parent.
    key: tuple[str, ...] | None = ("id",)
    # For what is slow to make, and not needed to begin the next layer: it is made alongside that layer too.
    lingers: bool = False
    # Under `--replace` or a taint. "delete-first" is for what cannot exist twice: making the second would fail, or
    # would do nothing, and then deleting the first would leave none.
    replaced: Literal["create-first", "delete-first", "never"] = "never"

    @property
    def closing_layer(self) -> str:
        """The guard after this layer waits for it, and gives it its receipt."""
        return LAYERS[LAYERS.index(self.layer) + self.lingers]

    def slot(self, name: str) -> str:
        return f"{self.name}/{name}"

    def key_of(self, outputs: Mapping[str, Any]) -> str:
        return link_key(*(outputs[name] for name in self.key or ()))


def link_key(*ends: str) -> str:
    return ":".join(ends)


VPC = Kind("vpc", "base")
INTERNET_GATEWAY = Kind("internet-gateway", "base")
ROLE = Kind("role", "base")
GATEWAY_ATTACHMENT = Kind("gateway-attachment", "network", tagged=False, key=("internetGatewayId", "vpcId"))
SUBNET = Kind("subnet", "network")
ROUTE_TABLE = Kind("route-table", "network")
SECURITY_GROUP = Kind("security-group", "network")
ADDRESS = Kind("address", "network", replaced="create-first")
TARGET_GROUP = Kind("target-group", "network")
INSTANCE_PROFILE = Kind("instance-profile", "network", lingers=True)
ROLE_POLICY = Kind("role-policy", "network", tagged=False, key=None, replaced="delete-first")
ASSOCIATION = Kind("association", "edge", tagged=False, key=("subnetId", "routeTableId"), replaced="delete-first")
ROUTE = Kind("route", "edge", tagged=False, key=("routeTableId", "destinationCidrBlock"), replaced="delete-first")
RULE = Kind("rule", "edge", replaced="delete-first")
NAT_GATEWAY = Kind("nat-gateway", "edge", replaced="delete-first")
BALANCER = Kind("balancer", "edge", lingers=True)
LISTENER = Kind("listener", "edge", lingers=True, replaced="delete-first")
INSTANCE = Kind("instance", "machines", replaced="create-first")
SECRET = Kind("secret", "machines")
TARGET = Kind("target", "machines", tagged=False, key=None, replaced="create-first")

VPC_TYPE = "aws:ec2/vpc:Vpc"
INSTANCE_TYPE = "aws:ec2/instance:Instance"
NAT_GATEWAY_TYPE = "aws:ec2/natGateway:NatGateway"
INGRESS_RULE_TYPE = "aws:vpc/securityGroupIngressRule:SecurityGroupIngressRule"
TARGET_TYPE = "aws:lb/targetGroupAttachment:TargetGroupAttachment"
# A state of format 1 holds each boot payload as these two stock resources, until its first `up` deletes them.
SECRET_TYPE = "aws:secretsmanager/secret:Secret"
SECRET_VERSION_TYPE = "aws:secretsmanager/secretVersion:SecretVersion"

KINDS = {
    VPC_TYPE: VPC,
    "aws:ec2/internetGateway:InternetGateway": INTERNET_GATEWAY,
    "aws:iam/role:Role": ROLE,
    "aws:ec2/internetGatewayAttachment:InternetGatewayAttachment": GATEWAY_ATTACHMENT,
    "aws:ec2/subnet:Subnet": SUBNET,
    "aws:ec2/routeTable:RouteTable": ROUTE_TABLE,
    "aws:ec2/securityGroup:SecurityGroup": SECURITY_GROUP,
    "aws:ec2/eip:Eip": ADDRESS,
    "aws:lb/targetGroup:TargetGroup": TARGET_GROUP,
    "aws:iam/instanceProfile:InstanceProfile": INSTANCE_PROFILE,
    "aws:iam/rolePolicy:RolePolicy": ROLE_POLICY,
    "aws:ec2/routeTableAssociation:RouteTableAssociation": ASSOCIATION,
    "aws:ec2/route:Route": ROUTE,
    INGRESS_RULE_TYPE: RULE,
    "aws:vpc/securityGroupEgressRule:SecurityGroupEgressRule": RULE,
    NAT_GATEWAY_TYPE: NAT_GATEWAY,
    "aws:lb/loadBalancer:LoadBalancer": BALANCER,
    "aws:lb/listener:Listener": LISTENER,
    INSTANCE_TYPE: INSTANCE,
    SECRET_TYPE: SECRET,
    TARGET_TYPE: TARGET,
}


def cluster_tag(cluster_id: str) -> str:
    return f"kubernetes.io/cluster/{controller_name(cluster_id)}"


def iam_path(region: str, cluster_id: str = "") -> str:
    """IAM is global, so the path says which region's cluster a role belongs to."""
    return f"/clusterwright/{region}/" + (f"{cluster_id}/" if cluster_id else "")


def payload_prefix(cluster_id: str) -> str:
    """A payload's name ends in its instance's id, so that no other machine can be handed it."""
    return f"clusterwright/{cluster_id}/"
