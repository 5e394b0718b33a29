"""Application load balancers. A balancer accepts only one change at a time."""

from collections.abc import Iterator
from ipaddress import IPv4Address, IPv4Network

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.health import is_healthy
from clusterwright_sandbox.ibm.machines import running
from clusterwright_sandbox.ibm.routing import Call
from clusterwright_sandbox.ibm.vpc import add, home, reference, route
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, World, new_id, timestamp
from clusterwright_sandbox.wanted import OPERATORS_ADDRESS, OUTSIDE, UNKNOWN_ADDRESS, Balancer, HealthCheck, Target

CREATE_SECONDS, CHANGE_SECONDS, _DELETE_SECONDS, _INTERFACE_SECONDS = 390, 75, 600, 300
_STATUS = "provisioning_status"
_HEALTH = {True: "ok", False: "faulted", None: "unknown"}
_PASSES_TO_RECOVER = 2
_CAPABILITIES = (
    *("advanced_health_checks", "asymmetric_routing", "fqdn_pool_members", "instance_groups", "mtls"),
    *("security_groups", "source_ip_session_persistence", "udp"),
)


@route("POST /load_balancers", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_balancer(call: Call) -> Body:
    world, body = call.world, call.fields("is_public subnets", "name pools listeners security_groups resource_group")
    subnets = [world.need("subnet", subnet["id"], home(call)) for subnet in body["subnets"]]
    vpc = world.need("vpc", subnets[0].notes["vpc"])
    requested_groups = body.get("security_groups") or [vpc.body["default_security_group"]]
    groups = [world.need("security-group", group["id"], home(call)) for group in requested_groups]
    if any(
        thing.notes["vpc"] != vpc.id or thing.body.get("status", "available") != "available"
        for thing in subnets + groups
    ):
        raise Refusal(400, "The subnets and security groups must be available, and in one VPC", "bad_field")
    pools = {pool.get("name", "pool"): _pool(call, pool) for pool in body.get("pools", ())}
    for listener in body.get("listeners", ()):
        call.fields("protocol port", "default_pool idle_connection_timeout", of=listener)
        if (
            listener["default_pool"]["name"] not in pools
            or not 50 <= listener.get("idle_connection_timeout", 50) <= 7200
        ):
            raise Refusal(400, "The listener's pool or idle timeout is not valid", "bad_field")
    shown = {
        _STATUS: "create_pending",
        "operating_status": "offline",
        "hostname": f"{new_id()[:8]}-{call.region}.lb.invalid",
        "is_public": body["is_public"],
        "access_mode": "public" if body["is_public"] else "private",
        "subnets": list(map(reference, subnets)),
        "security_groups": list(map(reference, groups)),
        "pools": list(pools.values()),
        "listeners": [{"id": new_id(), "href": "/listeners"} for _ in body.get("listeners", ())],
        "profile": {"name": "dynamic", "family": "application", "href": "/profiles/dynamic"},
        "availability": "region",
        "logging": {"datapath": {"active": False}},
        **{
            key: []
            for key in ("attached_load_balancer_pool_members", "failsafe_policy_actions", "private_ips", "public_ips")
        },
        **dict.fromkeys(("is_private_path", "route_mode", *(f"{name}_supported" for name in _CAPABILITIES)), False),
    }
    balancer = add(call, "balancer", "load_balancer", body, vpc, shown)
    balancer.notes["members"] = []
    balancer.notes["monitor"] = next((pool["health_monitor"] for pool in body.get("pools", ())), None)
    balancer.notes["ports"] = [listener["port"] for listener in body.get("listeners", ())]
    world.later(
        CREATE_SECONDS, balancer, _STATUS, "create_pending", "failed" if call.ends_in_error else "active", call.delay
    )
    return balancer.body


def serving(world: World) -> Iterator[Balancer]:
    addresses = [machine.address for machine in running(world)]
    for balancer in (balancer for balancer in world.all("balancer") if balancer.notes["ports"]):
        monitor = balancer.notes["monitor"]
        pace = monitor["delay"], monitor["timeout"], _PASSES_TO_RECOVER, monitor["max_retries"]
        check = HealthCheck(monitor["type"], monitor.get("url_path", "/"), (200, 200), *pace)
        # IBM does not disclose the public address that machines leave from.
        is_public = balancer.body["is_public"]
        seen = {address: UNKNOWN_ADDRESS if is_public else address for address in addresses}
        for port in balancer.notes["ports"]:
            clients = [name for name, address in seen.items() if _allows(world, balancer, "inbound", address, port)]
            if _allows(world, balancer, "inbound", OPERATORS_ADDRESS if is_public else _in_vpc(world, balancer), port):
                clients.append(OUTSIDE)
            targets = [_target(world, balancer, member, clients) for member in balancer.notes["members"]]
            yield Balancer(balancer.body["hostname"], port, targets, check)


def _target(world: World, balancer: Thing, member: Body, clients: list[str]) -> Target:
    address, port = member["target"]["address"], member["port"]
    check_port = balancer.notes["monitor"].get("port", port)
    is_checkable, is_open = (_allows(world, balancer, "outbound", address, each) for each in (check_port, port))
    return Target(member["id"], address, port, check_port, is_checkable, clients if is_open else [])


def _allows(world: World, balancer: Thing, direction: str, address: str, port: int) -> bool:
    groups = (world.need("security-group", group["id"]) for group in balancer.body["security_groups"])
    return any(
        rule["direction"] == direction
        and rule["protocol"] in ("tcp", "icmp_tcp_udp", "any")
        and rule.get("port_min", 1) <= port <= rule.get("port_max", 65535)
        and (remote := rule["remote"].get("cidr_block") or rule["remote"].get("address"))
        and IPv4Address(address) in IPv4Network(remote)
        for group in groups
        for rule in group.body["rules"]
    )


def _in_vpc(world: World, balancer: Thing) -> str:
    """The sandbox's command reaches a private balancer as if it ran on a host in the balancer's own subnet."""
    subnet = world.need("subnet", balancer.body["subnets"][0]["id"])
    return str(IPv4Network(subnet.body["ipv4_cidr_block"]).broadcast_address - 1)


def _pool(call: Call, wanted: Body) -> Body:
    monitor = call.fields("algorithm protocol health_monitor", "name", of=wanted)["health_monitor"]
    call.fields("type delay timeout max_retries", "port url_path", of=monitor)
    if monitor["timeout"] >= monitor["delay"]:
        raise Refusal(400, "The health check's timeout must be less than its delay", "bad_field")
    return {"id": new_id("r014-"), "name": wanted.get("name", "pool"), "href": "/pools"}


@route("GET /load_balancers")
def list_balancers(call: Call) -> Body:
    return call.page("load_balancers", [balancer.body for balancer in call.world.listed("balancer", home(call))])


@route("GET /load_balancers/<key>")
def get_balancer(call: Call, key: str) -> Body:
    return call.world.need("balancer", key, home(call)).body


@route("DELETE /load_balancers/<key>", 202, [Mode.SLOW])
def delete_balancer(call: Call, key: str) -> Body:
    """Its interfaces outlast it. No call shows them, but they keep its subnets and security groups in use."""
    world, balancer = call.world, call.world.need("balancer", key, home(call))
    _start_transition(balancer, "delete_pending", ("active", "failed"))
    world.after(_DELETE_SECONDS, lambda: world.drop(balancer), call.delay)
    used = {item["id"] for item in (*balancer.body["subnets"], *balancer.body["security_groups"])}
    hidden = world.add("hidden-interface", key, home(call), {}, used=used, only_a_record=True)
    world.after(_DELETE_SECONDS + _INTERFACE_SECONDS, lambda: world.drop(hidden), call.delay + world.lag)
    return {}


def _start_transition(balancer: Thing, status: str, allowed: tuple[str, ...] = ("active",)) -> None:
    if (current := balancer.body[_STATUS]) not in allowed:
        message = (
            f"The load balancer with ID '{balancer.id}' cannot be updated because its status is '{current.upper()}'."
        )
        raise Refusal(409, message, "load_balancer_update_conflict")
    balancer.body[_STATUS] = status


def _with_pool(call: Call, key: str, pool: str) -> Thing:
    balancer = call.world.need("balancer", key, home(call))
    if pool not in [item["id"] for item in balancer.body["pools"]]:
        raise Refusal(404, f"Pool {pool} was not found", "not_found")
    return balancer


@route("GET /load_balancers/<key>/pools/<pool>/members")
def list_members(call: Call, key: str, pool: str) -> Body:
    balancer = _with_pool(call, key, pool)
    for member in balancer.notes["members"]:
        if member[_STATUS] == "active":
            member["health"] = _HEALTH[is_healthy(_target(call.world, balancer, member, []))]
    return {"members": balancer.notes["members"]}


@route("PUT /load_balancers/<key>/pools/<pool>/members", 202, [Mode.REFUSE, Mode.SLOW])
def replace_members(call: Call, key: str, pool: str) -> Body:
    balancer, wanted = _with_pool(call, key, pool), call.fields("members")["members"]
    targets = [
        (call.fields("port target", "weight", of=member)["target"]["address"], member["port"]) for member in wanted
    ]
    if len(set(targets)) < len(targets):
        raise Refusal(400, "A target and port may be a member only once", "bad_field")
    _change(call, balancer)
    balancer.notes["members"] = [_member(call, member) for member in wanted]
    return {"members": balancer.notes["members"]}


@route("POST /load_balancers/<key>/pools/<pool>/members", 201, [Mode.REFUSE, Mode.SLOW])
def create_member(call: Call, key: str, pool: str) -> Body:
    balancer, wanted = _with_pool(call, key, pool), call.fields("port target", "weight")
    if any(
        (member["target"], member["port"]) == (wanted["target"], wanted["port"]) for member in balancer.notes["members"]
    ):
        raise Refusal(400, "A target and port may be a member only once", "bad_field")
    _change(call, balancer)
    balancer.notes["members"].append(member := _member(call, wanted))
    return member


@route("DELETE /load_balancers/<key>/pools/<pool>/members/<member>", 202, [Mode.REFUSE, Mode.SLOW])
def delete_member(call: Call, key: str, pool: str, member: str) -> Body:
    balancer = _with_pool(call, key, pool)
    rest = [other for other in balancer.notes["members"] if other["id"] != member]
    if len(rest) == len(balancer.notes["members"]):
        raise Refusal(404, f"Member {member} was not found", "not_found")
    _change(call, balancer)
    balancer.notes["members"] = rest
    return {}


def _change(call: Call, balancer: Thing) -> None:
    _start_transition(balancer, "update_pending")
    call.world.later(CHANGE_SECONDS, balancer, _STATUS, "update_pending", "active", call.delay)
    if Mode.REFUSE in call.faults:  # act as if another client's change came first, which makes this one conflict
        _start_transition(balancer, "update_pending")


def _member(call: Call, wanted: Body) -> Body:
    """Returns a new pool member. Its health is unknown until it is active."""
    common = {"href": "/members", "created_at": timestamp(), "health": "unknown", _STATUS: "create_pending"}
    member = wanted | common | {"id": f"{new_id()}@{wanted['target']['address']}"}
    call.world.after(2 * CHANGE_SECONDS, lambda: member.update({_STATUS: "active"}))
    return member
