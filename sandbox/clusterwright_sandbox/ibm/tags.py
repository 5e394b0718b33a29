"""Global tagging and search. Both depend on an index, which learns of objects and of their tags late."""

import re

from clusterwright_sandbox.ibm.routing import PAGE, Call, check_name, routes
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Body, Refusal, new_id

route, search_route = routes("tags", "/tags/v3"), routes("search", "/search/v3")

INDEX_SECONDS, SHOWN_SECONDS = 30, 15
# IBM gives this same answer for an object that it has not indexed yet, and for a caller who lacks the right.
_NOT_PERMITTED = "The provided auth token does not have permissions to perform the request"


@route("POST /tags/attach")
def attach_tags(call: Call) -> Body:
    """Answers 200 if anything was tagged. The other failures show only in each result's `is_error`."""
    body, world = call.fields("resources tag_names"), call.world
    names = [check_name(name, r"[A-Za-z0-9 _.:-]+", 128).lower() for name in body["tag_names"]]
    crns, indexed = [resource["resource_id"] for resource in body["resources"]], _indexed(call)
    if not indexed.intersection(crns):
        raise Refusal(403, _NOT_PERMITTED)
    for crn in indexed.intersection(crns):
        for name in names:
            world.tags.setdefault(crn, {}).setdefault(name, world.now + SHOWN_SECONDS * world.scale + world.lag)
    return {"results": [{"resource_id": crn, "is_error": crn not in indexed} for crn in crns]}


@route("GET /tags")
def list_tags(call: Call) -> Body:
    if (crn := call.query.get("attached_to", "")) not in _indexed(call):
        raise Refusal(403, _NOT_PERMITTED)
    names = _shown_tags(call, crn) if call.switched(Switch.TAG_READS_LAG) else sorted(call.world.tags.get(crn, ()))
    return {"total_count": len(names), "offset": 0, "limit": 100, "items": [{"name": name} for name in names]}


@search_route("POST /resources/search")
def search_resources(call: Call) -> Body:
    """Understands a query for one tag or one CRN. Every page but an empty one has a cursor, as IBM's do."""
    world, body = call.world, call.fields("", "query fields search_cursor")
    if "search_cursor" in body:  # IBM then ignores the rest of the body.
        if (rest := world.cursors.get(body["search_cursor"])) is None:
            raise Refusal(400, "The search cursor is not valid")
    elif query := re.fullmatch(r'(tags|crn):"([^"]+)"', body.get("query", "")):
        documents = [{"crn": [crn], "tags": _shown_tags(call, crn)} for crn in sorted(_indexed(call))]
        rest = [
            {"crn": found["crn"][0]} | ({"tags": found["tags"]} if "tags" in body.get("fields", ()) else {})
            for found in documents
            if query[2] in found[query[1]]
        ]
    else:
        raise Refusal(400, f"The sandbox does not simulate the query {body.get('query')}")
    if not 1 <= (limit := int(call.query.get("limit", 10))) <= 1000:
        raise Refusal(400, "limit must be between 1 and 1000")
    if not rest:
        return {"items": [], "limit": limit}
    size, cursor = min(limit, PAGE), new_id()
    world.cursors[cursor] = rest[size:]
    return {"items": rest[:size], "limit": limit, "search_cursor": cursor}


def _indexed(call: Call) -> set[str]:
    """Returns the CRNs that the index has in the caller's account. It is later still if listings are late."""
    world = call.world
    return {
        crn
        for thing in world.all()
        if f":a/{call.account}:" in (crn := thing.body.get("crn", ""))
        and thing.listed_from + INDEX_SECONDS * world.scale <= world.now
    }


def _shown_tags(call: Call, crn: str) -> list[str]:
    return sorted(name for name, shown_from in call.world.tags.get(crn, {}).items() if shown_from <= call.world.now)
