"""Security groups and their rules."""

from clusterwright_sandbox.ibm.routing import Call, check_name
from clusterwright_sandbox.ibm.vpc import (
    NAME,
    add,
    available_vpc,
    balancers_using,
    has_hidden_interfaces,
    home,
    reference,
    route,
)
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, new_id


def _rule(call: Call, wanted: Body, others: list[Body]) -> Body:
    call.fields("direction protocol", "name port_min port_max remote", of=wanted)
    if wanted["protocol"] not in ("tcp", "udp", "icmp", "icmp_tcp_udp", "any"):
        raise Refusal(400, f"The protocol {wanted['protocol']} is not valid", "bad_field")
    key = new_id("r014-")
    name = check_name(wanted.get("name", f"rule-{key[-12:]}"), NAME, 63)
    if any(other["name"] == name for other in others):
        raise Refusal(409, f"Provided Name ({name}) is not unique", "validation_unique_failed")
    anywhere = {"cidr_block": "0.0.0.0/0"}
    shown = {"id": key, "name": name, "href": f"/rules/{key}", "resource_type": "security_group_rule"}
    return {"ip_version": "ipv4", "local": anywhere, "remote": anywhere, **wanted, **shown}


def _group(call: Call, group: Thing) -> Body:
    return group.body | {"targets": list(map(reference, balancers_using(call, "security_groups", group.id)))}


@route("POST /security_groups", 201)
def create_security_group(call: Call) -> Body:
    body, rules = call.fields("vpc", "name resource_group rules"), list[Body]()
    vpc = available_vpc(call, body["vpc"]["id"])
    for wanted in body.get("rules", ()):
        rules.append(_rule(call, wanted, rules))
    return _group(
        call, add(call, "security-group", "security_group", body, vpc, {"vpc": reference(vpc), "rules": rules})
    )


@route("GET /security_groups")
def list_security_groups(call: Call) -> Body:
    return call.page(
        "security_groups", [_group(call, group) for group in call.world.listed("security-group", home(call))]
    )


@route("GET /security_groups/<key>")
def get_security_group(call: Call, key: str) -> Body:
    return _group(call, call.world.need("security-group", key, home(call)))


@route("DELETE /security_groups/<key>", 204)
def delete_security_group(call: Call, key: str) -> None:
    group = call.world.need("security-group", key, home(call))
    is_default = call.world.need("vpc", group.notes["vpc"]).body["default_security_group"]["id"] == key
    referred = any(
        rule["remote"].get("id") == key
        for other in call.world.all("security-group")
        if other is not group
        for rule in other.body["rules"]
    )
    if is_default or referred or balancers_using(call, "security_groups", key) or has_hidden_interfaces(call, key):
        raise Refusal(409, f"The security group {key} is in use", "security_group_in_use")
    call.world.drop(group)


@route("POST /security_groups/<key>/rules", 201)
def create_rule(call: Call, key: str) -> Body:
    rules = call.world.need("security-group", key, home(call)).body["rules"]
    rules.append(rule := _rule(call, call.body, rules))
    return rule


@route("DELETE /security_groups/<key>/rules/<rule>", 204)
def delete_rule(call: Call, key: str, rule: str) -> None:
    rules = call.world.need("security-group", key, home(call)).body["rules"]
    if rule not in [other["id"] for other in rules]:
        raise Refusal(404, f"Rule {rule} was not found", "not_found")
    rules[:] = [other for other in rules if other["id"] != rule]
