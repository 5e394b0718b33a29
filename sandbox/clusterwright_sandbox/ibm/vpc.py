"""VPCs and subnets, and the helpers shared by all objects of the VPC service."""

from ipaddress import IPv4Network

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.workspaces import group_of
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, new_id, timestamp

route = routes("vpc", "/vpc/<region>/v1")

NAME = "[a-z]([a-z0-9-]*[a-z0-9])?"
VPC_SECONDS, SUBNET_SECONDS, _MOST_VPCS = 4, 8, 10


def home(call: Call) -> str:
    return f"{call.account}/{call.region}"


def add(call: Call, kind: str, resource_type: str, wanted: Body, vpc: Thing | None, shown: Body) -> Thing:
    """Creates an object of the VPC service. Its name must be unique in its VPC, or in the region if it is a VPC."""
    key, within = new_id("r014-"), vpc.id if vpc else ""
    name = check_name(wanted.get("name") or f"unnamed-{key[-12:]}", NAME, 63)
    if any((t.body["name"], t.notes["vpc"]) == (name, within) for t in call.world.all(kind, home(call))):
        raise Refusal(409, f"Provided Name ({name}) is not unique", "validation_unique_failed")
    crn = f"crn:v1:bluemix:public:is:{call.region}:a/{call.account}::{resource_type.replace('_', '-')}:{key}"
    common = {"id": key, "crn": crn, "name": name, "href": f"{call.url}/{key}", "resource_type": resource_type}
    group = group_of(call, wanted.get("resource_group", {}).get("id"))
    body = common | {"created_at": timestamp(), "resource_group": group, **shown}
    return call.world.add(kind, key, home(call), body, vpc=within)


def reference(thing: Thing) -> Body:
    return {key: thing.body[key] for key in ("id", "crn", "name", "href", "resource_type")}


def in_vpc(call: Call, kind: str, vpc: str) -> list[Thing]:
    return [thing for thing in call.world.all(kind, home(call)) if thing.notes["vpc"] == vpc]


def available_vpc(call: Call, key: str) -> Thing:
    if (vpc := call.world.need("vpc", key, home(call))).body["status"] != "available":
        raise Refusal(409, f"VPC {key} is {vpc.body['status']}", "vpc_not_available")
    return vpc


def _zone(call: Call, zone: Body) -> Body:
    if zone["name"] not in [f"{call.region}-{number}" for number in (1, 2, 3)]:
        raise Refusal(404, f"Zone {zone['name']} was not found in {call.region}", "not_found")
    return {"name": zone["name"], "href": f"/zones/{zone['name']}"}


def _placeholder(kind: str) -> Body:
    """Returns a placeholder for an object that every VPC has, but that the simulator does not model."""
    return {"id": new_id(), "crn": f"crn:{kind}", "name": "default", "href": f"/{kind}", "resource_type": kind}


@route("POST /vpcs", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_vpc(call: Call) -> Body:
    body = call.fields("", "name resource_group address_prefix_management")
    if len(call.world.all("vpc", home(call))) >= _MOST_VPCS:
        raise Refusal(400, f"Creating a new VPC will put the user over quota. Quota: {_MOST_VPCS}", "over_quota")
    shown = {"status": "pending", "classic_access": False, "cse_source_ips": [], "public_address_ranges": []}
    shown |= {
        "default_network_acl": _placeholder("network_acl"),
        "default_routing_table": _placeholder("routing_table"),
    }
    shown |= {"health_state": "ok", "health_reasons": []}
    shown["dns"] = {
        "enable_hub": False,
        "resolution_binding_count": 0,
        "resolver": {"type": "system", "servers": [], "configuration": "default"},
    }
    vpc = add(call, "vpc", "vpc", body, None, shown)
    default = add(call, "security-group", "security_group", {}, vpc, {"vpc": reference(vpc), "rules": []})
    for direction, remote in (("inbound", reference(default)), ("outbound", {"cidr_block": "0.0.0.0/0"})):
        rule: Body = {"id": new_id("r014-"), "name": f"{direction}-icmp-tcp-udp", "protocol": "icmp_tcp_udp"}
        rule |= {"href": "/rules", "ip_version": "ipv4", "local": {"cidr_block": "0.0.0.0/0"}}
        rule |= {"resource_type": "security_group_rule"}
        default.body["rules"].append(rule | {"direction": direction, "remote": remote})
    vpc.body["default_security_group"], vpc.notes["prefixes"] = reference(default), []
    for index in range(3) if body.get("address_prefix_management", "auto") == "auto" else ():
        _add_prefix(
            vpc, f"10.241.{64 * index}.0/18", _zone(call, {"name": f"{call.region}-{index + 1}"}), f"default-{index}"
        )
    call.world.later(VPC_SECONDS, vpc, "status", "pending", "failed" if call.ends_in_error else "available", call.delay)
    return vpc.body


@route("GET /vpcs")
def list_vpcs(call: Call) -> Body:
    return call.page("vpcs", [vpc.body for vpc in call.world.listed("vpc", home(call))])


@route("GET /vpcs/<key>")
def get_vpc(call: Call, key: str) -> Body:
    return call.world.need("vpc", key, home(call)).body


@route("DELETE /vpcs/<key>", 204)
def delete_vpc(call: Call, key: str) -> None:
    """Deletes a VPC together with its security groups."""
    world, vpc = call.world, call.world.need("vpc", key, home(call))
    connected = any(connection.body["network_id"] == vpc.body["crn"] for connection in world.all("connection"))
    if in_vpc(call, "subnet", key) or (connected and call.switched(Switch.CONNECTION_HOLDS_VPC)):
        raise Refusal(409, f"The VPC {key} is in use, and cannot be deleted", "vpc_in_use")
    vpc.body["status"] = "deleting"
    world.after(VPC_SECONDS, lambda: list(map(world.drop, [vpc, *in_vpc(call, "security-group", key)])))


def _add_prefix(vpc: Thing, cidr: str, zone: Body, name: str) -> Body:
    if any(IPv4Network(cidr).overlaps(IPv4Network(other["cidr"])) for other in vpc.notes["prefixes"]):
        raise Refusal(409, f"The CIDR {cidr} conflicts with an existing address prefix", "address_prefix_conflict")
    prefix = {
        "id": new_id(),
        "href": "/address_prefixes",
        "name": check_name(name, NAME, 63),
        "cidr": cidr,
        "zone": zone,
    }
    vpc.notes["prefixes"].append(
        shown := prefix | {"created_at": timestamp(), "has_subnets": False, "is_default": False}
    )
    return shown


@route("POST /vpcs/<key>/address_prefixes", 201)
def create_address_prefix(call: Call, key: str) -> Body:
    body = call.fields("cidr zone", "name is_default")
    return _add_prefix(available_vpc(call, key), body["cidr"], _zone(call, body["zone"]), body.get("name", "unnamed"))


@route("GET /vpcs/<key>/address_prefixes")
def list_address_prefixes(call: Call, key: str) -> Body:
    return call.page("address_prefixes", call.world.need("vpc", key, home(call)).notes["prefixes"])


@route("POST /subnets", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_subnet(call: Call) -> Body:
    body = call.fields("vpc ipv4_cidr_block zone", "name resource_group")
    vpc, zone, cidr = (
        available_vpc(call, body["vpc"]["id"]),
        _zone(call, body["zone"]),
        IPv4Network(body["ipv4_cidr_block"]),
    )
    if not any(
        prefix["zone"] == zone and cidr.subnet_of(IPv4Network(prefix["cidr"])) for prefix in vpc.notes["prefixes"]
    ):
        raise Refusal(
            400, f"The CIDR {cidr} does not fit in any address prefix of {zone['name']}", "subnet_not_in_prefix"
        )
    if any(cidr.overlaps(IPv4Network(other.body["ipv4_cidr_block"])) for other in in_vpc(call, "subnet", vpc.id)):
        raise Refusal(409, f"The CIDR {cidr} conflicts with an existing subnet", "subnet_conflict")
    shown: Body = {
        "status": "pending",
        "vpc": reference(vpc),
        "zone": zone,
        "ip_version": "ipv4",
        "ipv4_cidr_block": str(cidr),
    }
    shown |= {"total_ipv4_address_count": cidr.num_addresses, "available_ipv4_address_count": cidr.num_addresses - 5}
    shown |= {"network_acl": vpc.body["default_network_acl"], "routing_table": vpc.body["default_routing_table"]}
    subnet = add(call, "subnet", "subnet", body, vpc, shown)
    call.world.later(
        SUBNET_SECONDS, subnet, "status", "pending", "failed" if call.ends_in_error else "available", call.delay
    )
    return subnet.body


@route("GET /subnets")
def list_subnets(call: Call) -> Body:
    return call.page("subnets", [subnet.body for subnet in call.world.listed("subnet", home(call))])


@route("GET /subnets/<key>")
def get_subnet(call: Call, key: str) -> Body:
    return call.world.need("subnet", key, home(call)).body


def balancers_using(call: Call, field: str, key: str) -> list[Thing]:
    return [found for found in call.world.all("balancer") if key in [item["id"] for item in found.body[field]]]


def has_hidden_interfaces(call: Call, key: str) -> bool:
    return any(key in hidden.notes["used"] for hidden in call.world.all("hidden-interface"))


@route("GET /subnets/<key>/reserved_ips")
def list_reserved_ips(call: Call, key: str) -> Body:
    call.world.need("subnet", key, home(call))
    used = [
        {"id": f"ip-{found.id}", "owner": "user", "target": reference(found)}
        for found in balancers_using(call, "subnets", key)
    ]
    return call.page("reserved_ips", [{"id": "gateway", "owner": "provider"}, *used])


@route("DELETE /subnets/<key>", 204)
def delete_subnet(call: Call, key: str) -> None:
    subnet = call.world.need("subnet", key, home(call))
    if balancers_using(call, "subnets", key):
        raise Refusal(409, "Cannot delete the subnet while it is in use by a load balancer", "subnet_in_use")
    if has_hidden_interfaces(call, key):
        raise Refusal(409, "Cannot delete the subnet while it is in use by network interfaces", "subnet_in_use")
    subnet.body["status"] = "deleting"
    call.world.after(SUBNET_SECONDS, lambda: call.world.drop(subnet))
