"""Resource groups, workspaces and zones."""

import hashlib
import re
from urllib.parse import urlsplit

from clusterwright_sandbox.faults import Mode
from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, new_id, timestamp

route, power_route = routes("resource", "/resource/v2"), routes("power", "/power/<region>")

_SERVICE, _PLAN = "abd259f0-9990-11e8-acc8-b9f54a8f1661", "f165dd34-3a40-423b-9d95-e90a23f724dd"
_ALL_SYSTEMS = ["s922", "e980", "s1022", "e1050", "e1080", "s1122"]
# For each PowerVS zone: its VPC region, and the system types that it offers.
ZONES = {
    "che01": ("", ["s922", "e980"]),
    "dal10": ("us-south", ["s922", "e980", "s1022", "e1080"]),
    "dal12": ("us-south", _ALL_SYSTEMS),
    "eu-de-1": ("eu-de", _ALL_SYSTEMS),
    "in-mum-1": ("in-mum", ["s1022", "s1122"]),
    "lon06": ("eu-gb", ["s922", "e980", "s1022"]),
    "mad02": ("eu-es", _ALL_SYSTEMS),
    "mon01": ("", ["s922", "e980"]),
    "sao01": ("br-sao", ["s922", "e980", "s1022", "e1050"]),
    "syd05": ("au-syd", ["s922", "e980", "s1022"]),
    "tok04": ("jp-tok", ["s922", "e980", "s1022"]),
    "tor01": ("ca-tor", ["s922", "e980", "s1022"]),
    "us-east": ("us-east", ["s922", "e980"]),
    "wdc06": ("us-east", _ALL_SYSTEMS),
    "wdc07": ("us-east", _ALL_SYSTEMS[:-1]),
}
_WITHOUT_ROUTER = ("che01",)
PROVISION_SECONDS, ROUTER_SECONDS, _DELETE_SECONDS = 120, 240, 300


def group_of(call: Call, wanted: str | None = None) -> Body:
    """Returns the resource group with the id `wanted`, or the account's first group if no id is given."""
    if not (found := [group for group in _groups(call) if wanted in (None, group["id"])]):
        raise Refusal(400, f"Resource group {wanted} does not exist", "resource_group_not_found")
    return found[0]


def _groups(call: Call) -> list[Body]:
    if not call.world.all("resource-group", call.account):
        name = "Default" if call.switched(Switch.CAPITAL_DEFAULT_GROUP) else "default"
        _add_group(call, hashlib.sha256(call.account.encode()).hexdigest()[:32], name)["default"] = True
    return [group.body for group in call.world.all("resource-group", call.account)]


def _add_group(call: Call, key: str, name: str) -> Body:
    shown = {"id": key, "name": name, "href": f"https://resource-controller.invalid/v2/resource_groups/{key}"}
    return call.world.add("resource-group", key, call.account, shown, only_a_record=True).body


def _unused_group_name(call: Call) -> str:
    name: str = call.fields("name", "account_id")["name"]
    if name in [group["name"] for group in _groups(call)]:
        raise Refusal(409, f"A resource group named {name} already exists", "conflict")
    return name


@route("POST /resource_groups", 201)
def create_resource_group(call: Call) -> Body:
    return _add_group(call, new_id().replace("-", ""), _unused_group_name(call))


@route("PATCH /resource_groups/<key>")
def rename_resource_group(call: Call, key: str) -> Body:
    group = group_of(call, key)
    group["name"] = _unused_group_name(call)
    return group


@route("GET /resource_groups")
def list_resource_groups(call: Call) -> Body:
    return {"resources": [group for group in _groups(call) if call.query.get("name") in (None, group["name"])]}


@route("POST /resource_instances", 202, [Mode.END_IN_ERROR, Mode.SLOW])
def create_workspace(call: Call) -> Body:
    body = call.fields("name target resource_group resource_plan_id", "tags parameters")
    zone, guid = body["target"], new_id()
    if zone not in ZONES or body["resource_plan_id"] != _PLAN:
        raise Refusal(400, f"The plan {body['resource_plan_id']} has no deployment in {zone}")
    crn = f"crn:v1:bluemix:public:power-iaas:{zone}:a/{call.account}:{guid}::"
    shown = {
        "id": crn,
        "guid": guid,
        "crn": crn,
        "name": check_name(body["name"], r"[A-Za-z0-9 ._:-]+", 180),
        "region_id": zone,
        "resource_id": _SERVICE,
        "resource_plan_id": _PLAN,
        "resource_group_id": group_of(call, body["resource_group"])["id"],
        "parameters": body.get("parameters", {}),
        "state": "provisioning",
        "created_at": timestamp(),
    }
    workspace = call.world.add("workspace", guid, call.account, shown, router="configuring")
    call.world.later(PROVISION_SECONDS, workspace, "state", "provisioning", "active")
    router = {"router": "error" if call.ends_in_error else "active"}
    call.world.after(PROVISION_SECONDS + ROUTER_SECONDS, lambda: workspace.notes.update(router), call.delay)
    return shown


@route("GET /resource_instances")
def list_workspaces(call: Call) -> Body:
    states = [call.query["state"]] if "state" in call.query else ["active", "provisioning"]
    listed = [thing.body for thing in call.world.listed("workspace", call.account) if thing.body["state"] in states]
    page = call.page("resources", listed if call.query.get("resource_id", _SERVICE) == _SERVICE else [])
    following = "next" in page and f"/v2/resource_instances?{urlsplit(page['next']['href']).query}"
    return {"rows_count": len(page["resources"]), "resources": page["resources"], "next_url": following or None}


@route("GET /resource_instances/<key>")
def get_workspace(call: Call, key: str) -> Body:
    return call.world.need("workspace", key, call.account).body


@route("DELETE /resource_instances/<key>", 202, [Mode.REFUSE, Mode.END_IN_ERROR, Mode.SLOW])
def delete_workspace(call: Call, key: str) -> Body:
    """Deletes a workspace and everything in it, no matter who created the contents."""
    world, workspace = call.world, call.world.need("workspace", key, call.account)
    shown, previous_state = workspace.body, workspace.body["state"]
    if workspace.notes.get("only_a_record"):
        raise Refusal(410, "The resource instance is removed")
    if Mode.REFUSE in call.faults or previous_state == "provisioning" or workspace.notes.get("leaving"):
        raise Refusal(422, "The service broker could not delete this instance: an operation is in progress")
    if any(connection.body["network_id"] == shown["crn"] for connection in world.all("connection")):
        raise Refusal(400, "The workspace cannot be deleted while it has transit gateway connections")

    def finish() -> None:
        workspace.notes["leaving"] = False
        if call.ends_in_error:
            failed = _deletion("failed", "The broker timed out while deprovisioning")
            shown.update(state=previous_state, last_operation=failed)
            return
        shown["last_operation"] = _deletion("succeeded", "Completed delete instance operation")
        for thing in world.all(parent=key):
            world.drop(thing)
        world.tags.pop(shown["crn"], None)
        shown["state"] = "pending_reclamation" if call.switched(Switch.WORKSPACE_RECLAMATION) else "removed"
        workspace.notes["only_a_record"] = True

    workspace.notes["leaving"] = True
    if call.switched(Switch.WORKSPACE_PENDING_REMOVAL):
        shown.pop("last_operation", None)
        shown["state"] = "pending_removal"
    else:
        shown["last_operation"] = _deletion("in progress", "Started delete instance operation")
    world.after(_DELETE_SECONDS, finish, call.delay)
    return shown


def _deletion(state: str, description: str) -> Body:
    flags = {"async": True, "cancelable": False, "poll": False}
    return {"type": "delete", "state": state, "description": description, **flags}


@power_route("GET /v1/workspaces/<key>")
def get_workspace_details(call: Call, key: str) -> Body:
    workspace = _usable(call, key)
    shown, zone = workspace.body, workspace.body["region_id"]
    router = (
        {}
        if zone in _WITHOUT_ROUTER
        else {"powerEdgeRouter": {"state": workspace.notes["router"], "type": "automated"}}
    )
    details = {"crn": shown["crn"], "creationDate": shown["created_at"], **router}
    where = {"location": {"region": zone}, "type": "off-premises", "capabilities": {}}
    return {"id": key, "name": shown["name"], "status": "active", "details": details, **where}


@power_route("GET /v1/datacenters/<zone>")
def get_datacenter(call: Call, zone: str) -> Body:
    if zone not in ZONES:
        raise Refusal(404, f"datacenter {zone} does not exist")
    return {
        "status": "active",
        "type": "off-premises",
        "location": {"region": zone},
        "capabilities": {"power-edge-router": zone not in _WITHOUT_ROUTER},
        "capabilitiesDetails": {"supportedSystems": {"general": ZONES[zone][1], "dedicated": []}},
    }


def entered(call: Call, key: str | None = None) -> Thing:
    """Returns the workspace that a PowerVS call addresses, and checks that its path and CRN header agree."""
    crn = call.headers.get("Crn", "")
    workspace = _usable(call, key or (crn.split(":")[7] if crn.count(":") == 9 else ""))
    if crn != workspace.body["crn"]:
        raise Refusal(403, f"the CRN header {crn} is not that of this workspace")
    return workspace


def router_is_active(workspace: Thing) -> bool:
    return workspace.body["region_id"] in _WITHOUT_ROUTER or workspace.notes["router"] == "active"


def crn_in(workspace: Thing, kind: str, key: str) -> str:
    return f"{workspace.body['crn'][:-1]}{kind}:{key}"


def _usable(call: Call, key: str) -> Thing:
    workspace = call.world.find("workspace", key, call.account)
    is_closed = workspace and workspace.notes.get("leaving") and call.switched(Switch.GONE_IS_403)
    if not workspace or is_closed or workspace.body["state"] not in ("active", "pending_removal"):
        raise Refusal(404, f"cloud instance {key} does not exist")
    if re.sub(r"-?\d+$", "", workspace.body["region_id"]) != call.region:
        raise Refusal(404, f"cloud instance {key} does not exist in {call.region}")
    return workspace
