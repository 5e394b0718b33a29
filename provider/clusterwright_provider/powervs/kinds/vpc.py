"""The VPC, and what is in it. These kinds share one API, whose calls all follow one naming pattern."""

import hashlib
import json
import re
from dataclasses import replace
from typing import Any, ClassVar, cast

from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.powervs import marks
from clusterwright.powervs.contract.objects import KindInputs, KindOutputs, ObjectWork
from clusterwright.powervs.contract.vpc import (
    BALANCER,
    SECURITY_GROUP,
    SUBNET,
    VPC,
    BalancerInputs,
    BalancerOutputs,
    Rule,
    SecurityGroupInputs,
    SecurityGroupOutputs,
    SubnetInputs,
    SubnetOutputs,
    VpcInputs,
    VpcOutputs,
)
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import IbmError, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject, phase_of
from clusterwright_provider.powervs.kinds.base import Kind, SomeInputs, group_of
from clusterwright_provider.powervs.kinds.gateway import Connection
from clusterwright_provider.powervs.replies import Item

_RULE_PREFIX = "clusterwright-"
_OUR_RULE_NAME = re.compile(_RULE_PREFIX + "[0-9a-f]{12}")
_RULE_ATTEMPTS = 3


class _InVpcApi(Kind[KindInputs, KindOutputs, ObjectWork]):
    noun: ClassVar[str]  # the kind's name in the SDK's methods, as in `get_security_group`

    def from_item(self, place: str, item: Item) -> IbmObject:
        status = item.get("provisioning_status") or item.get("status") or "available"
        phase = phase_of(
            status, ready=["available", "active"], broken=["failed"], leaving=["deleting", "delete_pending"]
        )
        return IbmObject(self.name, place, item["id"], item["name"], phase, status, item["crn"], item)

    def fetch_all(self, place: str) -> list[Item]:
        return self._items(place, f"list_{self.noun}s", f"{self.noun}s")

    def fetch(self, place: str, key: str) -> Item:
        return self._call(place, f"get_{self.noun}", key)

    def delete(self, obj: IbmObject, refusals: int) -> None:
        self._call(obj.place, f"delete_{self.noun}", obj.key)

    def _call(self, region: str, operation: str, *arguments: Any, **keywords: Any) -> Item:
        return self.api.call(getattr(self.api.vpc(region), operation), *arguments, **keywords)

    def _items(self, region: str, operation: str, key: str, *arguments: Any) -> list[Item]:
        return self.api.items(getattr(self.api.vpc(region), operation), key, *arguments)


class Vpc(_InVpcApi[VpcInputs, VpcOutputs]):
    name, noun = marks.VPC.name, "vpc"
    contract = VPC
    fixed = ("resourceGroupId",)

    def create(self, place: str, name: str, inputs: VpcInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        group = {"id": inputs["resourceGroupId"]}
        made = self._call(place, "create_vpc", name=name, resource_group=group, address_prefix_management="manual")
        return self.from_item(place, made)

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return group_of(obj)

    def prefixes(self, region: str, vpc_id: str) -> list[str]:
        return [item["cidr"] for item in self._items(region, "list_vpc_address_prefixes", "address_prefixes", vpc_id)]

    def default_group(self, vpc: IbmObject) -> IbmObject | None:
        return SecurityGroup(self.api).get(vpc.place, vpc.item["default_security_group"]["id"])

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        """Includes the VPC's security groups, because IBM would delete them along with it."""
        default = obj.item["default_security_group"]["id"]
        found = Subnet(self.api).find(obj.place) + SecurityGroup(self.api).find(obj.place)
        inside = [other for other in found if other.item["vpc"]["id"] == obj.key and other.key != default]
        return inside + Connection(self.api).to_network(obj.crn)


class Subnet(_InVpcApi[SubnetInputs, SubnetOutputs]):
    name, noun = marks.SUBNET.name, "subnet"
    contract = SUBNET
    fixed = ("resourceGroupId", "vpcId", "zone", "cidr")

    def create(self, place: str, name: str, inputs: SubnetInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        """Also creates the subnet's address prefix. IBM deletes that along with the VPC."""
        vpc, zone, cidr = inputs["vpcId"], {"name": inputs["zone"]}, inputs["cidr"]
        if cidr not in Vpc(self.api).prefixes(place, vpc):
            self._call(place, "create_vpc_address_prefix", vpc, cidr, zone, name=name)
        subnet = {"name": name, "vpc": {"id": vpc}, "zone": zone, "ipv4_cidr_block": cidr}
        made = self._call(place, "create_subnet", subnet | {"resource_group": {"id": inputs["resourceGroupId"]}})
        return self.from_item(place, made)

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        item = obj.item
        where = {"vpcId": item["vpc"]["id"], "zone": item["zone"]["name"], "cidr": item.get("ipv4_cidr_block", "")}
        return {**group_of(obj), **where}

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        balancers = Balancer(self.api).find(obj.place)
        addresses = unless_gone(lambda: self._items(obj.place, "list_subnet_reserved_ips", "reserved_ips", obj.key))
        targets = [target for address in addresses or () if (target := address.get("target"))]
        return [
            *(found for found in balancers if any(subnet["id"] == obj.key for subnet in found.item["subnets"])),
            *(_target(obj.place, target) for target in targets if target["resource_type"] != Balancer.noun),
        ]


class SecurityGroup(_InVpcApi[SecurityGroupInputs, SecurityGroupOutputs]):
    name, noun = marks.SECURITY_GROUP.name, "security_group"
    contract = SECURITY_GROUP
    fixed = ("resourceGroupId", "vpcId")
    mutable = ("rules",)

    def create(self, place: str, name: str, inputs: SecurityGroupInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        options = {"resource_group": {"id": inputs["resourceGroupId"]}, "rules": list(map(_prototype, inputs["rules"]))}
        return self.from_item(
            place, self._call(place, "create_security_group", {"id": inputs["vpcId"]}, name=name, **options)
        )

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return {**group_of(obj), "vpcId": obj.item["vpc"]["id"]}

    def inspect(self, obj: IbmObject) -> IbmObject:
        rules = sorted(our_rules(obj.item).values(), key=lambda rule: (rule["direction"], rule["cidr"]))
        return replace(obj, outputs={"rules": rules})

    def update(self, obj: IbmObject, inputs: SecurityGroupInputs) -> None:
        self.set_rules(obj, inputs["rules"])

    def set_rules(self, obj: IbmObject, wanted: list[Rule]) -> None:
        """A failed call may have taken effect, so each attempt starts by reading the rules again."""
        for attempts_left in reversed(range(_RULE_ATTEMPTS)):
            try:
                return self._set_rules(obj, wanted)
            except IbmError as error:
                if not (attempts_left and error.is_transient):
                    raise
        return None

    def _set_rules(self, obj: IbmObject, wanted: list[Rule]) -> None:
        present = our_rules(self.fetch(obj.place, obj.key))
        for key in [key for key, rule in present.items() if rule not in wanted]:
            self._call(obj.place, "delete_security_group_rule", obj.key, key)
        for rule in [rule for rule in wanted if rule not in present.values()]:
            self._call(obj.place, "create_security_group_rule", obj.key, _prototype(rule))

    def holders(self, obj: IbmObject) -> list[IbmObject]:
        return [_target(obj.place, target) for target in obj.item.get("targets", ())]


class Balancer(_InVpcApi[BalancerInputs, BalancerOutputs]):
    name, noun = marks.BALANCER.name, "load_balancer"
    contract = BALANCER
    fixed = ("resourceGroupId", "subnetIds", "securityGroupId", "public", "port")
    create_seconds = 60 * 60

    def create(self, place: str, name: str, inputs: BalancerInputs, work: ObjectWork, wait: Wait) -> IbmObject:
        monitor = {"type": "https", "url_path": "/readyz", "delay": 5, "timeout": 2, "max_retries": 2}
        pool = {"name": "api", "protocol": "tcp", "algorithm": "round_robin"}
        # This idle timeout is the longest that IBM allows. Watches and `kubectl exec` are silent for long stretches.
        listener = {"protocol": "tcp", "port": inputs["port"], "idle_connection_timeout": 7200}
        made = self._call(
            place,
            "create_load_balancer",
            inputs["public"],
            [{"id": subnet} for subnet in inputs["subnetIds"]],
            name=name,
            resource_group={"id": inputs["resourceGroupId"]},
            security_groups=[{"id": inputs["securityGroupId"]}],
            pools=[pool | {"health_monitor": monitor | {"port": API_SERVER_PORT}}],
            listeners=[listener | {"default_pool": {"name": "api"}}],
        )
        return self.from_item(place, made)

    def shown_inputs(self, obj: IbmObject) -> SomeInputs:
        return {**group_of(obj), "subnetIds": [subnet["id"] for subnet in obj.item["subnets"]]}

    def homes(self, place: str, inputs: SomeInputs) -> set[str]:
        """IBM shows a balancer's VPC only through its subnets."""
        subnet_ids = cast(BalancerInputs, inputs)["subnetIds"]
        subnet = Subnet(self.api).get(place, subnet_ids[0]) if subnet_ids else None
        return super().homes(place, inputs) | {subnet.item["vpc"]["id"] if subnet else "an unknown VPC"}

    def inspect(self, obj: IbmObject) -> IbmObject:
        pool = next((pool["id"] for pool in obj.item["pools"] if pool["name"] == "api"), "")
        return replace(obj, outputs={"hostname": obj.item["hostname"], "poolId": pool})


def _target(region: str, target: Item) -> IbmObject:
    kind = target.get("resource_type", "target")
    return IbmObject(Balancer.name if kind == Balancer.noun else kind, region, target["id"], target.get("name", ""))


def _prototype(rule: Rule) -> Item:
    digest = hashlib.sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()[:12]
    return {
        "name": _RULE_PREFIX + digest,
        "direction": rule["direction"],
        "protocol": "tcp",
        "port_min": rule["port"],
        "port_max": rule["port"],
        "remote": {"cidr_block": rule["cidr"]},
    }


def our_rules(group: Item) -> dict[str, Rule]:
    """Returns the rules that Clusterwright made, by id."""
    return {rule["id"]: _described(rule) for rule in group["rules"] if _is_ours(rule)}


def foreign_rules(group: Item) -> list[Rule]:
    """Returns those of other people's rules that have the form of ours: TCP, one port, and a range."""
    theirs = [rule for rule in group["rules"] if not _is_ours(rule) and rule.get("protocol") == "tcp"]
    return [_described(rule) for rule in theirs if rule.get("port_min") == rule.get("port_max")]


def _is_ours(rule: Item) -> bool:
    return _OUR_RULE_NAME.fullmatch(rule.get("name", "")) is not None


def _described(rule: Item) -> Rule:
    remote = rule.get("remote") or {}
    cidr = remote.get("cidr_block") or f"{remote.get('address')}/32"
    return {"direction": rule["direction"], "port": rule.get("port_min", 0), "cidr": cidr}
