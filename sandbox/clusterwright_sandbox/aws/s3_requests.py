"""Works out the operation and parameters of a request to S3, which names neither. Only path-style URLs are served."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import parse_qsl
from xml.etree import ElementTree

import botocore.session
from werkzeug.wrappers import Request

CONTROL_PATH = "/v20180820/"
_OF_THE_ACCOUNT = f"{CONTROL_PATH}configuration/publicAccessBlock"
_OF_A_BUCKET = f"{CONTROL_PATH}tags/arn:aws:s3:::"
# These have the same requests as the operations that took their place.
_SUPERSEDED = ("BucketLifecycle", "BucketNotification", "ListDirectoryBuckets")
_HEADERS = {
    "x-amz-acl": "ACL",
    "x-amz-copy-source": "CopySource",
    "x-amz-expected-bucket-owner": "ExpectedBucketOwner",
    "x-amz-account-id": "AccountId",
}


class _Route(NamedTuple):
    operation: str
    method: str
    depth: int  # 0 for the service, 1 for a bucket, and 2 for an object
    needs: frozenset[str]  # the query parameters and headers that tell it from the others


def parse_s3(request: Request) -> tuple[str, str, dict[str, Any]]:
    """Returns the service, the operation and its parameters. An operation that we do not know has an empty name."""
    parameters: dict[str, Any] = {
        name: request.headers[key] for key, name in _HEADERS.items() if key in request.headers
    }
    if request.method == "GET" and request.path.startswith(_OF_A_BUCKET):
        return "s3control", "ListTagsForResource", parameters | {"Bucket": request.path.removeprefix(_OF_A_BUCKET)}
    if request.path.startswith(CONTROL_PATH):
        is_known = request.path == _OF_THE_ACCOUNT
        return "s3control", f"{request.method.title()}PublicAccessBlock" if is_known else "", parameters
    bucket, _, key = request.path[1:].partition("/")
    place, given = (request.method, bool(bucket) + bool(key)), {*request.args, *map(str.lower, request.headers.keys())}
    routes = [route for route in _routes() if (route.method, route.depth) == place and route.needs <= given]
    operation = max(routes, key=lambda route: len(route.needs)).operation if routes else ""
    parameters |= {name: value for name, value in request.args.items() if name != "X-Amz-Signature"}
    return "s3", operation, parameters | {"Bucket": bucket, "Key": key} | _in_body(operation, request.get_data())


@cache
def _routes() -> list[_Route]:
    service, routes = botocore.session.get_session().get_service_model("s3"), []
    for name in (name for name in service.operation_names if not name.endswith(_SUPERSEDED)):
        model = service.operation_model(name)
        path, _, query = model.http["requestUri"].partition("?")
        required = [model.input_shape.members[member].serialization for member in model.input_shape.required_members]
        needs = {place["name"] for place in required if place.get("location") in ("querystring", "header")}
        needs |= dict(parse_qsl(query, keep_blank_values=True)).keys()
        routes.append(_Route(name, model.http["method"], path.count("{"), frozenset(needs)))
    return routes


def _in_body(operation: str, body: bytes) -> dict[str, Any]:
    if operation == "PutBucketPolicy":
        return {"Policy": body.decode(errors="replace")}
    if operation in ("CreateBucket", "PutBucketTagging"):
        return {"Tags": list(_entries(body, "Tag"))}
    return {"Objects": list(_entries(body, "Object"))} if operation == "DeleteObjects" else {}


def _entries(body: bytes, name: str) -> Iterator[dict[str, str]]:
    try:
        found = ElementTree.fromstring(body).findall(f".//{{*}}{name}")
    except ElementTree.ParseError:  # moto refuses it, unless the call needs no body.
        return
    yield from ({field.tag.rpartition("}")[2]: field.text or "" for field in entry} for entry in found)
