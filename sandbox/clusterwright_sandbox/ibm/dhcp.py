"""DHCP servers, including the failures that have been reported for IBM's real service."""

from ipaddress import IPv4Network

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.networks import add_interface, add_network, interfaces_of
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.workspaces import entered
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, new_id

route = routes("power", "/power/<region>")

CREATE_SECONDS, _UNLIST_SECONDS, _DELETE_SECONDS = 280, 40, 120
_NAME_LIMIT = 37


@route("POST ~/services/dhcp", 202, [Mode.FAIL_MIDWAY, Mode.END_IN_ERROR, Mode.SLOW])
def create_dhcp_server(call: Call, workspace: str) -> Body:
    world, place, key = call.world, entered(call, workspace), new_id()
    body = call.fields("", "name cidr dnsServer snatEnabled")
    name, cidr = (
        check_name(body.get("name", key.replace("-", "")), "[A-Za-z0-9-]+", _NAME_LIMIT),
        body.get("cidr", "192.168.0.0/24"),
    )
    _refuse_conflicts(call, workspace, f"DHCPSERVER{name}_Private", cidr)
    shown: Body = {"id": key, "status": "BUILD"}
    vm: Body = {"pvmInstanceID": key, "serverName": f"DHCPSERVER{name}", "status": "BUILD"}
    notes: Body = {}
    if call.ends_in_error:
        vm["fault"] = {"code": 500, "message": "No valid host was found for the DHCP server"}
    else:
        network = add_network(call, place, f"DHCPSERVER{name}_Private", cidr, dhcpManaged=True)
        if Mode.FAIL_MIDWAY in call.faults:
            raise Refusal(500, "create dhcp server could not retrieve image")
        interface = add_interface(world, network, key)
        notes = {"network": {"id": network.id, "name": network.body["name"], "networkInterfaceID": interface.id}}
        shown |= {} if call.switched(Switch.DHCP_NETWORK_SHOWN_LATE) else notes
    world.add("dhcp-vm", key, workspace, vm)
    world.add("dhcp-server", key, workspace, shown, **notes)

    def finish() -> None:
        shown.update(notes, status="ERROR" if call.ends_in_error else "ACTIVE")
        vm.update(status=shown["status"] if vm["status"] == "BUILD" else vm["status"])

    world.after(CREATE_SECONDS, finish, call.delay)
    return shown


def _refuse_conflicts(call: Call, workspace: str, network_name: str, cidr: str) -> None:
    if call.switched(Switch.ONE_DHCP_SERVER) and call.world.all("dhcp-server", workspace):
        raise Refusal(400, "a dhcp server already exists for this cloud instance")
    for network in call.world.all("network", workspace) if call.switched(Switch.DHCP_REFUSES_REPEATS) else ():
        if network.body["name"] == network_name or IPv4Network(network.body["cidr"]).overlaps(IPv4Network(cidr)):
            raise Refusal(400, f"create dhcp server: the name or cidr collides with network {network.id}")


@route("GET ~/services/dhcp")
def list_dhcp_servers(call: Call, workspace: str) -> list[Body]:
    return [server.body for server in call.world.listed("dhcp-server", entered(call, workspace).id)]


@route("GET ~/services/dhcp/<key>")
def get_dhcp_server(call: Call, workspace: str, key: str) -> Body:
    server = _server(call, workspace, key)
    interfaces = interfaces_of(call.world, server.notes["network"]["id"]) if "network" in server.notes else []
    leases = [
        {"instanceIP": interface.body["ipAddress"], "instanceMacAddress": interface.body["macAddress"]}
        for interface in interfaces
        if interface.notes.get("leased")
    ]
    return server.body | ({"leases": leases} if leases else {})


@route("DELETE ~/services/dhcp/<key>", 202, [Mode.REFUSE, Mode.END_IN_ERROR, Mode.SLOW])
def delete_dhcp_server(call: Call, workspace: str, key: str) -> Body:
    world, server = call.world, _server(call, workspace, key)
    if "network" not in server.notes:
        raise Refusal(400, f"error deleting dhcp server {key}: it has no network")
    network = world.find("network", server.notes["network"]["id"])
    attached = {interface.notes["instance"] for interface in interfaces_of(world, server.notes["network"]["id"])}
    # After one `refuse` fault, every delete is refused while the server's own VM is attached to the network. Once the
    # caller detaches that VM, the delete succeeds but leaves the VM behind.
    server.notes["refuses_delete"] = server.notes.get("refuses_delete") or Mode.REFUSE in call.faults
    if attached - {key} or (key in attached and server.notes["refuses_delete"]):
        reason = f"network {server.notes['network']['id']} still attached to pvm-instances"
        raise Refusal(400, f"error deleting dhcp server {key}: {reason}")

    def finish() -> None:
        if key in attached:
            for interface in interfaces_of(world, instance=key):
                world.drop(interface)
            world.drop(world.find("dhcp-vm", key))
        if not call.ends_in_error:
            world.drop(network)

    if not server.notes.get("deleting"):
        server.notes["deleting"] = True
        world.after(_UNLIST_SECONDS, lambda: world.drop(server))
        world.after(_DELETE_SECONDS, finish, call.delay)
    return {}


def _server(call: Call, workspace: str, key: str) -> Thing:
    if not (server := call.world.find("dhcp-server", key, entered(call, workspace).id)):
        raise Refusal(500 if call.switched(Switch.DHCP_GONE_IS_500) else 404, f"dhcp server does not exist: {key}")
    return server
