"""Lists the objects that a cluster's controllers made, and the foreign objects that would block a destroy."""

from collections.abc import Iterable, Iterator
from typing import Any

from clusterwright.aws import marks
from clusterwright.layout.names import controller_name
from clusterwright_provider.aws import listings
from clusterwright_provider.aws.api import AwsApi, Item, tags_of
from clusterwright_provider.aws.denials import CLASSIC_BALANCER, VOLUME, Denials
from clusterwright_provider.aws.marked import Objects, rule_parent
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.ownership.objects import CloudObject, Owner

INTERFACE = "interface"
LOAD_BALANCER_CONTROLLER_TAG = "elbv2.k8s.aws/cluster"
_GUARDDUTY_TAG = "GuardDutyManaged"

# The kinds of object that keep a VPC from being deleted. Each row has the kind, the call that lists it, the key of the
# list in the reply, the key of an object's id, and the filter that selects a VPC.
_IN_A_VPC = (
    (marks.SUBNET.name, "describe_subnets", "Subnets", "SubnetId", "vpc-id"),
    (marks.ROUTE_TABLE.name, "describe_route_tables", "RouteTables", "RouteTableId", "vpc-id"),
    (marks.SECURITY_GROUP.name, "describe_security_groups", "SecurityGroups", "GroupId", "vpc-id"),
    ("network-acl", "describe_network_acls", "NetworkAcls", "NetworkAclId", "vpc-id"),
    ("endpoint", "describe_vpc_endpoints", "VpcEndpoints", "VpcEndpointId", "vpc-id"),
    (
        marks.INTERNET_GATEWAY.name,
        "describe_internet_gateways",
        "InternetGateways",
        "InternetGatewayId",
        "attachment.vpc-id",
    ),
    ("vpn-gateway", "describe_vpn_gateways", "VpnGateways", "VpnGatewayId", "attachment.vpc-id"),
)


class Surroundings:
    def __init__(self, api: AwsApi, cluster_id: str, ours: list[CloudObject], denials: Denials) -> None:
        self._api, self._ours, self._denials = api, ours, denials
        # The cloud controller and the load balancer controller each have a tag of their own.
        self._controller_tags = {
            marks.cluster_tag(cluster_id): "owned",
            LOAD_BALANCER_CONTROLLER_TAG: controller_name(cluster_id),
        }
        # The key of every balancer in the region, by the description that AWS gives to its network interfaces.
        self._balancer_labels: dict[str, str] = {}

    def find(self) -> list[CloudObject]:
        tolerate = self._denials.tolerate
        made = side_by_side(
            [
                *(tolerate(listing, "network") for listing in (self._classic_balancers, self._balancers, self._groups)),
                *(tolerate(listing, None) for listing in (self._target_groups, self._volumes)),
            ]
        )
        cluster = {item.key: item for item in [*self._ours, *made]}
        groups = [item for item in cluster.values() if item.kind == marks.SECURITY_GROUP.name]
        owned_vpcs = [item.key for item in self._ours if item.kind == marks.VPC.name]
        vpcs = {*owned_vpcs, *(vpc for group in groups for vpc in group.uses)}
        others = side_by_side(
            [
                tolerate(lambda: self._interfaces(vpcs, cluster), "network"),
                tolerate(lambda: self._rules({group.key for group in groups}), "network"),
                tolerate(lambda: (item for vpc in owned_vpcs for item in self._contents(vpc)), "network"),
            ]
        )
        return made + [item for item in others if item.key not in cluster]

    def _made_by_controller(self, tags: dict[str, str]) -> bool:
        """Our own subnets and one security group have the controllers' tag too, but they also have the cluster's id.

        The tag's value must match as well, because the value `shared` means that the object is someone else's.
        """
        return marks.ID_TAG not in tags and any(tags.get(key) == value for key, value in self._controller_tags.items())

    def _classic_balancers(self) -> Objects:
        for item, tags in listings.classic_balancers(self._api):
            self._balancer_labels[f"ELB {item['LoadBalancerName']}"] = name = item["LoadBalancerName"]
            if self._made_by_controller(tags):
                yield _controller_object(CLASSIC_BALANCER, name, tags, listings.subnets_and_groups(item))

    def _balancers(self) -> Objects:
        for item, tags in listings.balancers(self._api):
            arn = item["LoadBalancerArn"]
            self._balancer_labels[f"ELB {arn.partition(':loadbalancer/')[2]}"] = arn
            if self._made_by_controller(tags):
                yield _controller_object(marks.BALANCER.name, arn, tags, listings.subnets_and_groups(item))

    def _target_groups(self) -> Objects:
        for item, tags in listings.target_groups(self._api):
            if self._made_by_controller(tags):
                yield _controller_object(marks.TARGET_GROUP.name, item["TargetGroupArn"], tags)

    def _groups(self) -> Objects:
        for item, tags in self._tagged("describe_security_groups", "SecurityGroups", "GroupId"):
            yield _controller_object(marks.SECURITY_GROUP.name, item["GroupId"], tags, [item["VpcId"]])

    def _volumes(self) -> Objects:
        for item, tags in self._tagged("describe_volumes", "Volumes", "VolumeId"):
            if item["State"] != "deleted":
                yield _controller_object(
                    VOLUME, item["VolumeId"], tags, is_data=True, leaving=item["State"] == "deleting"
                )

    def _tagged(self, operation: str, key: str, id_key: str) -> Iterator[tuple[Item, dict[str, str]]]:
        found = {
            item[id_key]: item
            for tag, value in self._controller_tags.items()
            for item in self._api.ec2(operation, key, f"tag:{tag}", [value])
        }
        return ((item, tags_of(item)) for item in found.values() if self._made_by_controller(tags_of(item)))

    def _interfaces(self, vpcs: set[str], cluster: dict[str, CloudObject]) -> Objects:
        attachments = {
            item.key.partition(":")[2]: item.key for item in self._ours if item.kind == marks.GATEWAY_ATTACHMENT.name
        }
        for item in self._api.ec2("describe_network_interfaces", "NetworkInterfaces", "vpc-id", vpcs):
            key, tags, association = (
                item["NetworkInterfaceId"],
                tags_of(item, "TagSet"),
                item.get("Association", {}),
            )
            uses = {item["SubnetId"], *(group["GroupId"] for group in item.get("Groups", ()))}
            if association.get("PublicIp"):
                uses |= {association.get("AllocationId"), attachments.get(item["VpcId"])}
            owner, gone = self._owner_of(item)
            if owner in cluster or not uses & cluster.keys():
                continue
            if item["Status"] == "available" and self._made_by_controller(tags):
                yield _controller_object(INTERFACE, key, tags, uses)
            else:
                described = owner or item.get("Description") or tags.get("Name") or f"account {item['OwnerId']}"
                yield _foreign_object(INTERFACE, key, f"belongs to {described}", uses, leaving=gone)

    def _owner_of(self, interface: Item) -> tuple[str, bool]:
        """Returns the interface's owner, and whether the owner is gone. If it is, AWS will remove the interface."""
        description: str = interface.get("Description", "")
        if interface.get("RequesterManaged") and description.startswith("ELB "):
            return self._balancer_labels.get(description, description), description not in self._balancer_labels
        if interface.get("InterfaceType") in ("nat_gateway", "natGateway"):
            gateway = description.rpartition(" ")[2]
            listed = self._api.ec2("describe_nat_gateways", "NatGateways", "nat-gateway-id", [gateway])
            return gateway, all(item["State"] not in ("pending", "available") for item in listed)
        return interface.get("Attachment", {}).get("InstanceId", ""), interface["Status"] == "detaching"

    def _rules(self, groups: set[str]) -> Objects:
        """Lists the rules that refer to one of the cluster's groups. We may revoke only those inside its own groups."""
        referring = {
            item["GroupId"]: item["GroupName"]
            for direction in ("ip-permission.group-id", "egress.ip-permission.group-id")
            for item in self._api.ec2("describe_security_groups", "SecurityGroups", direction, groups)
        }
        for item in self._api.ec2("describe_security_group_rules", "SecurityGroupRules", "group-id", referring):
            key, group = item["SecurityGroupRuleId"], item["GroupId"]
            referred = item.get("ReferencedGroupInfo", {}).get("GroupId")
            if referred in groups and group in groups:
                yield _controller_object(marks.RULE.name, key, {}, [referred, group], parent=rule_parent(item))
            elif referred in groups:
                yield _foreign_object(marks.RULE.name, key, f"in group {group}, {referring[group]}", [referred])

    def _contents(self, vpc: str) -> Objects:
        for kind, operation, key, id_key, filter_name in _IN_A_VPC:
            for item in self._api.ec2(operation, key, filter_name, [vpc]):
                state = str(item.get("State", "")).lower()
                if _blocks_vpc(item, vpc) and state != "deleted":
                    label = item.get("ServiceName") or item.get("GroupName") or tags_of(item).get("Name", "")
                    if _GUARDDUTY_TAG in tags_of(item):
                        label += ", which GuardDuty added to monitor the machines; delete it by hand"
                    uses = [
                        vpc,
                        *item.get("SubnetIds", ()),
                        *(group["GroupId"] for group in item.get("Groups", ())),
                    ]
                    yield _foreign_object(kind, item[id_key], label, uses, leaving=state == "deleting")


def _blocks_vpc(item: Item, vpc: str) -> bool:
    """AWS deletes a VPC's default objects along with it, and a detached gateway does not block it either."""
    detached = {"VpcId": vpc, "State": "detached"} in item.get("VpcAttachments", ())
    main_table = any(association.get("Main") for association in item.get("Associations", ()))
    return not (detached or main_table or item.get("IsDefault") or item.get("GroupName") == "default")


def _controller_object(
    kind: str, key: str, tags: dict[str, str], uses: Iterable[str | None] = (), **facts: Any
) -> CloudObject:
    purpose_tags = (
        "kubernetes.io/service-name",
        "service.k8s.aws/stack",
        "ingress.k8s.aws/stack",
        "kubernetes.io/created-for/pvc/name",
    )
    purpose = next((f" for {tags[tag]}" for tag in purpose_tags if tag in tags), "")
    note = f"made by a controller{purpose}"
    return CloudObject(kind, key, Owner.CONTROLLERS, uses=frozenset(filter(None, uses)), note=note, **facts)


def _foreign_object(
    kind: str, key: str, note: str, uses: Iterable[str | None], *, leaving: bool = False
) -> CloudObject:
    return CloudObject(kind, key, Owner.FOREIGN, uses=frozenset(filter(None, uses)), note=note, leaving=leaving)
