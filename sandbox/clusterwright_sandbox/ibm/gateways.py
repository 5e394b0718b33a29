"""Transit gateways and their connections."""

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.workspaces import ZONES, group_of, router_is_active
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, new_id, timestamp

route = routes("gateway", "/gateway/v1")

_NAME = "[a-zA-Z]([-_a-zA-Z0-9]*[a-zA-Z0-9])?"
GATEWAY_SECONDS, CONNECT_SECONDS, _DISCONNECT_SECONDS, _MOST_IN_A_REGION = 60, 105, 130, 5
_KINDS = {"vpc": "vpc", "power_virtual_server": "workspace"}


@route("POST /transit_gateways", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_gateway(call: Call) -> Body:
    body, key, others = (
        call.fields("name location", "global resource_group"),
        new_id(),
        call.world.all("transit-gateway", call.account),
    )
    if check_name(body["name"], _NAME, 60) in [other.body["name"] for other in others]:
        raise Refusal(409, "A gateway with the same name already exists.", "conflict")
    if [other.body["location"] for other in others].count(body["location"]) >= _MOST_IN_A_REGION:
        raise Refusal(
            403, f"The limit of {_MOST_IN_A_REGION} gateways in {body['location']} is reached.", "quota_exceeded"
        )
    shown = {"global": False, **body, "id": key, "status": "pending", "created_at": timestamp()}
    shown |= {"resource_group": group_of(call, body.get("resource_group", {}).get("id"))}
    shown |= {"crn": f"crn:v1:bluemix:public:transit:{body['location']}:a/{call.account}::gateway:{key}"}
    shown |= {"connection_needs_attention": False, "gre_enhanced_route_propagation": False}
    gateway = call.world.add("transit-gateway", key, call.account, shown)
    call.world.later(
        GATEWAY_SECONDS, gateway, "status", "pending", "failed" if call.ends_in_error else "available", call.delay
    )
    return shown


@route("GET /transit_gateways")
def list_gateways(call: Call) -> Body:
    return call.page("transit_gateways", [found.body for found in call.world.listed("transit-gateway", call.account)])


@route("GET /transit_gateways/<key>")
def get_gateway(call: Call, key: str) -> Body:
    return _gateway(call, key).body


@route("DELETE /transit_gateways/<key>", 204)
def delete_gateway(call: Call, key: str) -> None:
    gateway = _gateway(call, key)
    if call.world.all("connection", key):
        raise Refusal(
            412, "Before you can delete this gateway, you must delete all attached connections.", "precondition_failed"
        )
    gateway.body["status"] = "deleting"
    call.world.after(GATEWAY_SECONDS, lambda: call.world.drop(gateway))


@route("POST /transit_gateways/<key>/connections", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_connection(call: Call, key: str) -> Body:
    world, gateway, body = call.world, _gateway(call, key), call.fields("network_type network_id name")
    if gateway.body["status"] != "available":
        raise Refusal(409, "The gateway is not available.", "invalid_state")
    _check_network(call, gateway, body["network_type"], body["network_id"])
    check_name(body["name"], _NAME, 63)
    for other in world.all("connection", key):
        if body["network_id"] == other.body["network_id"] or body["name"] == other.body["name"]:
            raise Refusal(409, "A connection with this network or name already exists on this gateway.", "conflict")
    shown = body | {"id": new_id(), "status": "pending", "request_status": "approved"}
    shown |= {"created_at": timestamp(), "updated_at": timestamp()}
    owner = {field: gateway.body[field] for field in ("id", "crn", "name")}
    connection = world.add("connection", shown["id"], key, shown, gateway=owner, account=call.account)
    world.later(
        CONNECT_SECONDS, connection, "status", "pending", "failed" if call.ends_in_error else "attached", call.delay
    )
    return shown


def _check_network(call: Call, gateway: Thing, network_type: str, crn: str) -> None:
    networks = [thing for thing in call.world.all(_KINDS[network_type]) if thing.body["crn"] == crn]
    if not networks or networks[0].notes.get("only_a_record"):
        raise Refusal(404, f"The network {crn} was not found.", "not_found")
    region = crn.split(":")[5]
    if network_type != "vpc":
        if networks[0].body["state"] != "active" or not router_is_active(networks[0]):
            raise Refusal(400, "The workspace has no active Power Edge Router.", "invalid_network")
        region = ZONES[region][0]
    if region != gateway.body["location"] and not gateway.body["global"]:
        raise Refusal(400, "The network is outside this gateway's region, and its routing is local.", "invalid_network")


@route("GET /connections")
def list_connections(call: Call) -> Body:
    listed = [found for found in call.world.listed("connection") if found.notes["account"] == call.account]
    return call.page("connections", [found.body | {"transit_gateway": found.notes["gateway"]} for found in listed])


@route("GET /transit_gateways/<key>/connections/<connection>")
def get_connection(call: Call, key: str, connection: str) -> Body:
    return call.world.need("connection", connection, _gateway(call, key).id).body


@route("DELETE /transit_gateways/<key>/connections/<connection>", 204, [Mode.SLOW])
def delete_connection(call: Call, key: str, connection: str) -> None:
    found = call.world.need("connection", connection, _gateway(call, key).id)
    if found.body["status"] in ("pending", "deleting"):
        raise Refusal(409, f"The connection is {found.body['status']}.", "invalid_state")
    found.body["status"] = "deleting"
    call.world.after(_DISCONNECT_SECONDS, lambda: call.world.drop(found), call.delay)


def _gateway(call: Call, key: str) -> Thing:
    return call.world.need("transit-gateway", key, call.account)
