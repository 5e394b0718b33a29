"""The VPC, and what is in it. These kinds share one API, whose calls are named alike."""

import hashlib
import json
from dataclasses import replace
from typing import Any, ClassVar

from clusterwright.layout.firewall import API_SERVER_PORT
from clusterwright.powervs import marks
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.powervs.api import IbmError, Item, unless_gone
from clusterwright_provider.powervs.kinds.base import IbmObject, Inputs, Kind, group_of, phase_of
from clusterwright_provider.powervs.kinds.gateway import Connection

_RULE_PREFIX = "clusterwright-"
_RULE_PASSES = 3


class _InVpcApi(Kind):
    noun: ClassVar[str]

    def seen(self, place: str, item: Item) -> IbmObject:
        status = item.get("provisioning_status") or item.get("status") or "available"
        phase = phase_of(
            status, ready=["available", "active"], broken=["failed"], leaving=["deleting", "delete_pending"]
        )
        return IbmObject(self.name, place, item["id"], item["name"], phase, status, item["crn"], item)

    def fetch_all(self, place: str) -> list[Item]:
        return self._items(place, f"list_{self.noun}s", f"{self.noun}s")

    def fetch(self, place: str, key: str) -> Item:
        return self._call(place, f"get_{self.noun}", key)

    def delete(self, seen: IbmObject, refusals: int) -> None:
        self._call(seen.place, f"delete_{self.noun}", seen.key)

    def _call(self, region: str, operation: str, *arguments: Any, **keywords: Any) -> Item:
        return self.api.call(getattr(self.api.vpc(region), operation), *arguments, **keywords)

    def _items(self, region: str, operation: str, key: str, *arguments: Any) -> list[Item]:
        return self.api.items(getattr(self.api.vpc(region), operation), key, *arguments)


class Vpc(_InVpcApi):
    name, noun = marks.VPC.name, "vpc"
    fixed = ("resourceGroupId",)

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        group = {"id": inputs["resourceGroupId"]}
        made = self._call(place, "create_vpc", name=name, resource_group=group, address_prefix_management="manual")
        return self.seen(place, made)

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return group_of(seen)

    def prefixes(self, region: str, vpc_id: str) -> list[str]:
        return [item["cidr"] for item in self._items(region, "list_vpc_address_prefixes", "address_prefixes", vpc_id)]

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        """Security groups would be deleted with it."""
        default = seen.item["default_security_group"]["id"]
        found = Subnet(self.api).find(seen.place) + SecurityGroup(self.api).find(seen.place)
        inside = [other for other in found if other.item["vpc"]["id"] == seen.key and other.key != default]
        return inside + Connection(self.api).to(seen.crn)


class Subnet(_InVpcApi):
    name, noun = marks.SUBNET.name, "subnet"
    fixed = ("resourceGroupId", "vpcId", "zone", "cidr")

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        """Its address prefix goes with the VPC."""
        vpc, zone, cidr = inputs["vpcId"], {"name": inputs["zone"]}, inputs["cidr"]
        if cidr not in Vpc(self.api).prefixes(place, vpc):
            self._call(place, "create_vpc_address_prefix", vpc, cidr, zone, name=name)
        subnet = {"name": name, "vpc": {"id": vpc}, "zone": zone, "ipv4_cidr_block": cidr}
        made = self._call(place, "create_subnet", subnet | {"resource_group": {"id": inputs["resourceGroupId"]}})
        return self.seen(place, made)

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        item = seen.item
        where = {"vpcId": item["vpc"]["id"], "zone": item["zone"]["name"], "cidr": item.get("ipv4_cidr_block", "")}
        return {**group_of(seen), **where}

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        balancers = Balancer(self.api).find(seen.place)
        addresses = unless_gone(lambda: self._items(seen.place, "list_subnet_reserved_ips", "reserved_ips", seen.key))
        targets = [target for address in addresses or () if (target := address.get("target"))]
        return [
            *(found for found in balancers if any(subnet["id"] == seen.key for subnet in found.item["subnets"])),
            *(_target(seen.place, target) for target in targets if target["resource_type"] != Balancer.noun),
        ]


class SecurityGroup(_InVpcApi):
    name, noun = marks.SECURITY_GROUP.name, "security_group"
    fixed = ("resourceGroupId", "vpcId")
    mutable = ("rules",)

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        more = {"resource_group": {"id": inputs["resourceGroupId"]}, "rules": list(map(_prototype, inputs["rules"]))}
        return self.seen(place, self._call(place, "create_security_group", {"id": inputs["vpcId"]}, name=name, **more))

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return {**group_of(seen), "vpcId": seen.item["vpc"]["id"]}

    def inspect(self, seen: IbmObject) -> IbmObject:
        rules = sorted(_our_rules(seen.item).values(), key=lambda rule: (rule["direction"], rule["cidr"]))
        return replace(seen, outputs={"rules": rules})

    def update(self, seen: IbmObject, inputs: Inputs) -> None:
        """A failed call may have taken effect, so each pass starts with a look."""
        for passes_left in reversed(range(_RULE_PASSES)):
            try:
                return self._set_rules(seen, inputs["rules"])
            except IbmError as error:
                if not (passes_left and error.is_transient):
                    raise
        return None

    def _set_rules(self, seen: IbmObject, wanted: list[Item]) -> None:
        present = _our_rules(self.fetch(seen.place, seen.key))
        for key in [key for key, rule in present.items() if rule not in wanted]:
            self._call(seen.place, "delete_security_group_rule", seen.key, key)
        for rule in [rule for rule in wanted if rule not in present.values()]:
            self._call(seen.place, "create_security_group_rule", seen.key, _prototype(rule))

    def holders(self, seen: IbmObject) -> list[IbmObject]:
        return [_target(seen.place, target) for target in seen.item.get("targets", ())]


class Balancer(_InVpcApi):
    name, noun = marks.BALANCER.name, "load_balancer"
    fixed = ("resourceGroupId", "subnetIds", "securityGroupId", "public", "port")
    create_seconds = 60 * 60

    def create(self, place: str, name: str, inputs: Inputs, wait: Wait) -> IbmObject:
        monitor = {"type": "https", "url_path": "/readyz", "delay": 5, "timeout": 2, "max_retries": 2}
        pool = {"name": "api", "protocol": "tcp", "algorithm": "round_robin"}
        # The longest that IBM allows, as watches and `kubectl exec` are silent for long stretches.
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
        return self.seen(place, made)

    def shown_inputs(self, seen: IbmObject) -> Inputs:
        return {**group_of(seen), "subnetIds": [subnet["id"] for subnet in seen.item["subnets"]]}

    def homes(self, place: str, inputs: Inputs) -> set[str]:
        """IBM shows a balancer's VPC only through its subnets."""
        subnet = Subnet(self.api).get(place, inputs["subnetIds"][0]) if inputs["subnetIds"] else None
        return super().homes(place, inputs) | {subnet.item["vpc"]["id"] if subnet else "an unknown VPC"}

    def inspect(self, seen: IbmObject) -> IbmObject:
        pool = next((pool["id"] for pool in seen.item["pools"] if pool["name"] == "api"), "")
        return replace(seen, outputs={"hostname": seen.item["hostname"], "poolId": pool})


def _target(region: str, target: Item) -> IbmObject:
    kind = target.get("resource_type", "target")
    return IbmObject(Balancer.name if kind == Balancer.noun else kind, region, target["id"], target.get("name", ""))


def _prototype(rule: Item) -> Item:
    digest = hashlib.sha256(json.dumps(rule, sort_keys=True).encode()).hexdigest()[:12]
    return {
        "name": _RULE_PREFIX + digest,
        "direction": rule["direction"],
        "protocol": "tcp",
        "port_min": rule["port"],
        "port_max": rule["port"],
        "remote": {"cidr_block": rule["cidr"]},
    }


def _our_rules(group: Item) -> dict[str, Item]:
    def described(rule: Item) -> Item:
        remote = rule.get("remote") or {}
        cidr = remote.get("cidr_block") or f"{remote.get('address')}/32"
        return {"direction": rule["direction"], "port": rule.get("port_min", 0), "cidr": cidr}

    return {rule["id"]: described(rule) for rule in group["rules"] if rule.get("name", "").startswith(_RULE_PREFIX)}
