"""Networks in a workspace, and the network interfaces that keep them from being deleted."""

from ipaddress import IPv4Network

from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.workspaces import crn_in, entered, router_is_active
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, World, new_id

route = routes("power", "/power/<region>")

_NOT_IN_THE_LIST = ("cidr", "gateway", "dnsServers", "arpBroadcast")


def add_network(call: Call, workspace: Thing, name: str, cidr: str, **more: object) -> Thing:
    if not router_is_active(workspace):
        raise Refusal(400, "unable to create a network: the Power Edge Router of this workspace is not active")
    if call.switched(Switch.UNIQUE_NAMES) and any(
        n.body["name"] == name for n in call.world.all("network", workspace.id)
    ):
        raise Refusal(409, f"a network named {name} already exists")
    key = new_id()
    shown = {"networkID": key, "name": name, "type": "vlan", "vlanID": 100, "href": f"/networks/{key}", "mtu": 1450}
    shown |= {"crn": crn_in(workspace, "network", key), "cidr": cidr, "gateway": str(IPv4Network(cidr)[1])}
    shown |= {"dnsServers": ["127.0.0.1"], "arpBroadcast": "disable", **more}
    return call.world.add("network", key, workspace.id, shown)


def add_interface(world: World, network: Thing, instance: str = "", wanted: str = "") -> Thing:
    taken = {interface.body["ipAddress"] for interface in interfaces_of(world, network.id)}
    free = (
        str(address) for address in list(IPv4Network(network.body["cidr"]).hosts())[1:] if str(address) not in taken
    )
    if not (address := next((address for address in free if wanted in ("", address)), None)):
        raise Refusal(409, f"{f'{wanted} is not free' if wanted else 'no address is left'} in network {network.id}")
    key = new_id()
    shown = {"id": key, "name": "", "status": "ACTIVE", "ipAddress": address, "crn": f"{network.body.get('crn')}-{key}"}
    shown |= {"macAddress": f"fa:16:3e:{key[:2]}:{key[2:4]}:{key[4:6]}"}
    owner = {"instance": {"instanceID": instance, "href": f"/pvm-instances/{instance}"}} if instance else {}
    return world.add("interface", key, network.parent, shown | owner, network=network.id, instance=instance)


def interfaces_of(world: World, network: str = "", instance: str = "") -> list[Thing]:
    wanted = ("network", network) if network else ("instance", instance)
    return [interface for interface in world.all("interface") if interface.notes[wanted[0]] == wanted[1]]


@route("POST ~/networks", 201)
def create_network(call: Call, workspace: str) -> Body:
    body = call.fields("type name cidr", "gateway dnsServers mtu arpBroadcast")
    if body.get("arpBroadcast") not in (None, "enable", "disable"):
        raise Refusal(422, "arpBroadcast in body should be one of [enable disable]")
    name = check_name(body["name"], r"[\w-]+", 128)
    settings = {key: body[key] for key in ("dnsServers", "arpBroadcast") if key in body}
    return add_network(call, entered(call, workspace), name, body["cidr"], **settings).body


@route("GET ~/networks")
def list_networks(call: Call, workspace: str) -> Body:
    listed = call.world.listed("network", entered(call, workspace).id)
    return {"networks": [{k: v for k, v in network.body.items() if k not in _NOT_IN_THE_LIST} for network in listed]}


@route("GET ~/networks/<key>")
def get_network(call: Call, workspace: str, key: str) -> Body:
    return call.world.need("network", key, entered(call, workspace).id).body


@route("DELETE ~/networks/<key>")
def delete_network(call: Call, workspace: str, key: str) -> Body:
    network = call.world.need("network", key, entered(call, workspace).id)
    if interfaces_of(call.world, key):
        raise Refusal(500, f"unable to delete network {key}: One or more ports have an IP allocation from this subnet")
    call.world.after(20, lambda: call.world.drop(network))
    return {}


@route("GET /v1/networks/<key>/network-interfaces")
def list_interfaces(call: Call, key: str) -> Body:
    call.world.need("network", key, entered(call).id)
    return {"interfaces": [interface.body for interface in interfaces_of(call.world, key)]}


@route("POST /v1/networks/<key>/network-interfaces", 201)
def create_interface(call: Call, key: str) -> Body:
    network = call.world.need("network", key, entered(call).id)
    return add_interface(call.world, network, wanted=call.fields("", "ipAddress name").get("ipAddress", "")).body


@route("DELETE /v1/networks/<key>/network-interfaces/<interface>")
def delete_interface(call: Call, key: str, interface: str) -> Body:
    call.world.drop(call.world.need("interface", interface, entered(call).id))
    return {}
