"""Machines and volumes."""

import base64
import time
from collections.abc import Iterator

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.hindrances import NO_HOST
from clusterwright_sandbox.ibm.images import STOCK_IMAGE, key_names
from clusterwright_sandbox.ibm.networks import add_interface, interfaces_of
from clusterwright_sandbox.ibm.placement import placed
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.workspaces import ZONES, crn_in, entered
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, World, new_id, timestamp
from clusterwright_sandbox.wanted import Machine

route = routes("power", "/power/<region>")

ACTIVE_SECONDS, LEASE_SECONDS, _DELETE_SECONDS, _PORT_SECONDS, _NAME_SECONDS = 1500, 1800, 180, 300, 3600
_USER_DATA_LIMIT = 63 * 1024


@route("POST ~/pvm-instances", 201, [Mode.END_IN_ERROR, Mode.SLOW])
def create_machine(call: Call, workspace: str) -> list[Body]:
    world, place, key = call.world, entered(call, workspace), new_id()
    body = call.fields(
        "serverName imageID memory processors procType networks",
        "sysType keyPairName userData storageType placementGroup",
    )
    name = _free_name(call, place, body["serverName"])
    _check_size(call, body, ZONES[place.body["region_id"]][1])
    _check_user_data(body.get("userData", ""))
    if (
        body["imageID"] != STOCK_IMAGE["imageID"]
        and world.need("image", body["imageID"], workspace).body["state"] != "active"
    ):
        raise Refusal(400, f"image {body['imageID']} is not active")
    if "keyPairName" in body and body["keyPairName"] not in key_names(call, workspace):
        raise Refusal(400, f"ssh key {body['keyPairName']} does not exist")
    networks = [world.need("network", network["networkID"], workspace) for network in body["networks"]]
    where = placed(call, workspace, body.get("placementGroup"))
    interfaces = [add_interface(world, network, key) for network in networks]

    shown = {
        field: body.get(field) for field in ("imageID", "memory", "processors", "procType", "sysType", "storageType")
    }
    shown |= {"pvmInstanceID": key, "serverName": name, "status": "BUILD", "creationDate": timestamp()}
    machine = world.add("machine", key, workspace, shown | where | {"crn": crn_in(place, "pvm-instance", key)})
    machine.notes["user data"] = base64.b64decode(body.get("userData", "")).decode(errors="replace")
    boot = new_id()
    volume = {"volumeID": boot, "name": f"{name}-boot", "state": "in-use", "bootable": True, "pvmInstanceIDs": [key]}
    machine.notes["boot"] = world.add("volume", boot, workspace, volume)
    if call.ends_in_error:
        machine.body["fault"] = {"code": 500, "message": NO_HOST}
    outcome = "ERROR" if call.ends_in_error else "ACTIVE"
    world.later(ACTIVE_SECONDS, machine, "status", "BUILD", outcome, world.build_delay)

    def lease() -> None:
        for interface, network in zip(interfaces, networks, strict=True):
            served = any(s.notes.get("network", {}).get("id") == network.id for s in world.all("dhcp-server"))
            interface.notes["leased"] = served and not call.ends_in_error

    world.after(LEASE_SECONDS, lease, call.delay)
    return [_shown(world, machine)]


def running(world: World) -> Iterator[Machine]:
    for machine in world.all("machine"):
        if machine.body["status"] == "ACTIVE":
            address = interfaces_of(world, instance=machine.id)[0].body["ipAddress"]
            yield Machine(machine.id, machine.body["serverName"], address, machine.notes["user data"])


def _free_name(call: Call, workspace: Thing, name: str) -> str:
    check_name(name, "[a-z]([a-z0-9-]*[a-z0-9])?", 47, "serverName")
    held = time.monotonic() < workspace.notes.get("held names", {}).get(name, 0)
    if held or any(machine.body["serverName"] == name for machine in call.world.all("machine", workspace.id)):
        raise Refusal(400, "server name already exists for cloud-instance")
    return name


def _check_size(call: Call, body: Body, systems: list[str]) -> None:
    if body.get("sysType", systems[0]) not in systems:
        raise Refusal(400, f"system type {body['sysType']} is not available in this datacenter")
    if body["procType"] not in ("dedicated", "shared", "capped"):
        raise Refusal(422, "procType in body should be one of [dedicated shared capped]")
    step = 1 if body["procType"] == "dedicated" else 0.25
    if body["processors"] < step or body["processors"] % step or body["memory"] < 2:
        raise Refusal(400, f"{body['processors']} {body['procType']} processors with {body['memory']} GiB is not valid")


def _check_user_data(encoded: str) -> None:
    decoded = base64.b64decode(encoded, validate=True)
    if len(encoded) > _USER_DATA_LIMIT:
        raise Refusal(400, "user data must not exceed 63K")
    if decoded and not decoded.startswith(b"#cloud-config"):
        raise Refusal(400, "only uncompressed cloud-config user data is supported")


def _shown(world: World, machine: Thing) -> Body:
    networks = []
    for interface in interfaces_of(world, instance=machine.id):
        network = world.need("network", interface.notes["network"]).body
        address = (
            {"type": "dynamic"}
            if network.get("dhcpManaged")
            else {"type": "fixed", "ipAddress": interface.body["ipAddress"]}
        )
        ids = {"networkID": network["networkID"], "networkName": network["name"], "networkInterfaceID": interface.id}
        networks.append(ids | address | {"macAddress": interface.body["macAddress"]})
    return machine.body | {"networks": networks}


def _instance(call: Call, workspace: str, key: str) -> Thing:
    place = entered(call, workspace).id
    return call.world.find("dhcp-vm", key, place) or call.world.need("machine", key, place)


@route("GET ~/pvm-instances")
def list_machines(call: Call, workspace: str) -> Body:
    listed = call.world.listed("machine", entered(call, workspace).id)
    listed += call.world.listed("dhcp-vm", workspace) if call.switched(Switch.DHCP_VM_LISTED) else []
    return {"pvmInstances": [_shown(call.world, machine) for machine in listed]}


@route("GET ~/pvm-instances/<key>")
def get_machine(call: Call, workspace: str, key: str) -> Body:
    return _shown(call.world, _instance(call, workspace, key))


@route("DELETE ~/pvm-instances/<key>", modes=[Mode.SLOW])
def delete_machine(call: Call, workspace: str, key: str) -> Body:
    machine = _instance(call, workspace, key)
    if machine.body["status"] == "DELETING":
        raise Refusal(409, f"pvm-instance {key} is being deleted")
    _delete(call.world, entered(call, workspace), machine, call.delay)
    return {}


def kill(world: World, key: str) -> bool:
    machine = world.find("machine", key)
    if not machine or machine.body["status"] != "ACTIVE":
        return False
    _delete(world, world.need("workspace", machine.parent), machine, 0)
    return True


def _delete(world: World, workspace: Thing, machine: Thing, delay: float) -> None:
    """Its network port and its name stay in use for a while after the machine is gone."""
    machine.body["status"] = "DELETING"
    held = workspace.notes.setdefault("held names", {})
    held[machine.body["serverName"]] = time.monotonic() + _NAME_SECONDS * world.scale + delay
    deleted = [machine, machine.notes.get("boot"), world.find("dhcp-server", machine.id)]
    world.after(_DELETE_SECONDS, lambda: list(map(world.drop, deleted)))
    world.after(_PORT_SECONDS, lambda: list(map(world.drop, interfaces_of(world, instance=machine.id))), delay)


@route("DELETE ~/pvm-instances/<key>/networks/<network>", modes=[Mode.SLOW])
def detach_network(call: Call, workspace: str, key: str, network: str) -> Body:
    _instance(call, workspace, key)
    if not (found := [i for i in interfaces_of(call.world, network) if i.notes["instance"] == key]):
        raise Refusal(410, f"network {network} is not attached to {key}")
    call.world.after(0, lambda: call.world.drop(found[0]), call.delay)
    if server := call.world.find("dhcp-server", key):
        server.body.pop("network", None)
    return {}


@route("POST ~/volumes", 202)
def create_volume(call: Call, workspace: str) -> Body:
    key, name = new_id(), call.fields("name size")["name"]
    shown = {"volumeID": key, "name": name, "state": "available", "bootable": False}
    return call.world.add("volume", key, entered(call, workspace).id, shown).body


@route("GET ~/volumes")
def list_volumes(call: Call, workspace: str) -> Body:
    return {"volumes": [volume.body for volume in call.world.listed("volume", entered(call, workspace).id)]}


@route("DELETE ~/volumes/<key>")
def delete_volume(call: Call, workspace: str, key: str) -> Body:
    call.world.drop(call.world.need("volume", key, entered(call, workspace).id))
    return {}


@route("GET ~/<any(snapshots, 'shared-processor-pools'):what>")
def list_other_contents(call: Call, workspace: str, what: str) -> Body:
    """Returns an empty list, because the simulator cannot create objects of these kinds."""
    entered(call, workspace)
    first, *rest = what.split("-")
    return {first + "".join(word.title() for word in rest): []}
