"""Placement groups, and the hosts that machines are put on."""

from clusterwright_sandbox.ibm.routing import Call, routes
from clusterwright_sandbox.ibm.workspaces import crn_in, entered
from clusterwright_sandbox.ibm.world import Body, Refusal, Thing, World, new_id

route = routes("power", "/power/<region>")

_MOST_GROUPS = 25
_KIND = "placement-group"


@route("PUT /sandbox/hosts")
def set_hosts(call: Call) -> Body:
    """Sets how many hosts a zone has, and by how much they delay each build. IBM has no such call."""
    body, world = call.fields("", "count delay"), call.world
    world.hosts, world.build_delay = int(body.get("count", world.hosts)), float(body.get("delay", world.build_delay))
    return {}


@route("POST ~/placement-groups")
def create_placement_group(call: Call, workspace: str) -> Body:
    place, key, body = entered(call, workspace), new_id(), call.fields("name policy", "userTags")
    others = call.world.all(_KIND, workspace)
    if body["policy"] not in ("affinity", "anti-affinity"):
        raise Refusal(422, "policy in body should be one of [affinity anti-affinity]")
    if any(other.body["name"] == body["name"] for other in others):
        raise Refusal(409, f"a placement group named {body['name']} already exists")
    if len(others) >= _MOST_GROUPS:
        raise Refusal(400, f"the limit of {_MOST_GROUPS} placement groups has been reached")
    shown = {"id": key, "name": body["name"], "policy": body["policy"], "crn": crn_in(place, _KIND, key)}
    return _shown(call.world, call.world.add(_KIND, key, workspace, shown))


@route("GET ~/placement-groups")
def list_placement_groups(call: Call, workspace: str) -> Body:
    listed = call.world.listed(_KIND, entered(call, workspace).id)
    return {"placementGroups": [_shown(call.world, group) for group in listed]}


@route("GET ~/placement-groups/<key>")
def get_placement_group(call: Call, workspace: str, key: str) -> Body:
    return _shown(call.world, _group(call, workspace, key))


@route("DELETE ~/placement-groups/<key>")
def delete_placement_group(call: Call, workspace: str, key: str) -> Body:
    """Succeeds even if the group has members, as IBM's call does."""
    group = _group(call, workspace, key)
    for member in _members(call.world, group):
        del member.body["placementGroup"]
    call.world.drop(group)
    return {}


@route("POST ~/placement-groups/<key>/members")
def add_to_placement_group(call: Call, workspace: str, key: str) -> Body:
    group, machine = _group(call, workspace, key), call.world.need("machine", call.fields("id")["id"], workspace)
    if "placementGroup" in machine.body:
        raise Refusal(409, f"server {machine.id} is already in a placement group")
    if machine.body["hostID"] not in _allowed_hosts(call.world, group):
        raise Refusal(409, f"server {machine.id} conflicts with the policy of placement group {key}")
    machine.body["placementGroup"] = key
    return _shown(call.world, group)


@route("DELETE ~/placement-groups/<key>/members")
def remove_from_placement_group(call: Call, workspace: str, key: str) -> Body:
    group, machine = _group(call, workspace, key), call.world.need("machine", call.fields("id")["id"], workspace)
    if machine.body.get("placementGroup") != key:
        raise Refusal(409, f"server {machine.id} is not in placement group {key}")
    del machine.body["placementGroup"]
    return _shown(call.world, group)


def placed(call: Call, workspace: str, key: str | None) -> Body:
    """Returns the fields that say where a new machine is. Unless its group forbids it, that is the first host."""
    if key is None:
        return {"hostID": 1}
    if not (hosts := _allowed_hosts(call.world, _group(call, workspace, key))):
        raise Refusal(409, f"the server conflicts with the policy of placement group {key}")
    return {"hostID": min(hosts), "placementGroup": key}


def _allowed_hosts(world: World, group: Thing) -> set[int]:
    """Refuses any addition while a member builds. IBM's Terraform provider documents that limit for creates too."""
    members = _members(world, group)
    if any(member.body["status"] == "BUILD" for member in members):
        raise Refusal(409, f"placement group {group.id} has a server in the build state")
    every, used = set(range(1, world.hosts + 1)), {member.body["hostID"] for member in members}
    return every - used if group.body["policy"] == "anti-affinity" else used or every


def _group(call: Call, workspace: str, key: str) -> Thing:
    return call.world.need(_KIND, key, entered(call, workspace).id)


def _members(world: World, group: Thing) -> list[Thing]:
    return [machine for machine in world.all("machine") if machine.body.get("placementGroup") == group.id]


def _shown(world: World, group: Thing) -> Body:
    return group.body | {"members": [member.id for member in _members(world, group)]}
