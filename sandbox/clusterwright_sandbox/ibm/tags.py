"""Global tagging."""

from clusterwright_sandbox.ibm.routing import Call, check_name, routes
from clusterwright_sandbox.ibm.world import Body

route = routes("tags", "/tags/v3")


@route("POST /tags/attach")
def attach_tags(call: Call) -> Body:
    """Answers 200 even if nothing was tagged. A failure shows only in each result's `is_error`."""
    body = call.fields("resources tag_names")
    names = [check_name(name, r"[A-Za-z0-9 _.:-]+", 128).lower() for name in body["tag_names"]]
    known, results = {thing.body.get("crn") for thing in call.world.all()}, []
    for crn in (resource["resource_id"] for resource in body["resources"]):
        if found := crn in known and f":a/{call.account}:" in crn:
            call.world.tags.setdefault(crn, set()).update(names)
        results.append({"resource_id": crn, "is_error": not found})
    return {"results": results}


@route("GET /tags")
def list_tags(call: Call) -> Body:
    names = sorted(call.world.tags.get(call.query.get("attached_to", ""), ()))
    return {"total_count": len(names), "offset": 0, "limit": 100, "items": [{"name": name} for name in names]}
