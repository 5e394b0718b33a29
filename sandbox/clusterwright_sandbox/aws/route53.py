"""Route 53: how its requests are read, and the rules for a batch of changes, most of which moto lacks."""

import copy
import re
from typing import Any
from xml.etree import ElementTree

from moto.core.exceptions import ServiceException
from moto.route53 import models
from werkzeug.wrappers import Request

_OPERATIONS = {
    ("GET", "hostedzone"): "ListHostedZones",
    ("POST", "hostedzone"): "CreateHostedZone",
    ("GET", "hostedzone/ID"): "GetHostedZone",
    ("DELETE", "hostedzone/ID"): "DeleteHostedZone",
    ("POST", "hostedzone/ID/associatevpc"): "AssociateVPCWithHostedZone",
    ("GET", "hostedzone/ID/rrset"): "ListResourceRecordSets",
    ("POST", "hostedzone/ID/rrset"): "ChangeResourceRecordSets",
}


class InvalidBatch(ServiceException):
    code = "InvalidChangeBatch"


def parse_route53(request: Request) -> tuple[str, dict[str, Any]]:
    """Returns the operation, which the request does not name, and its parameters."""
    steps = request.path.strip("/").split("/")[1:]
    route = "/".join("ID" if index == 1 else step for index, step in enumerate(steps))
    operation = _OPERATIONS.get((request.method, route), "")
    parameters: dict[str, Any] = {"HostedZoneId": steps[1]} if len(steps) > 1 else {}
    if operation == "ChangeResourceRecordSets":
        parameters["Changes"] = [
            {field: change.findtext(f".//{{*}}{field}", "") for field in ("Action", "Name", "Type")}
            for change in ElementTree.fromstring(request.get_data()).findall(".//{*}Change")
        ]
    return operation, parameters


def patch_moto() -> None:
    """Makes a batch atomic, and judges each change by the records that exist, where moto looks at earlier calls."""
    patched: Any = models
    patched.Route53Backend.change_resource_record_sets = _change
    new_id = patched.create_route53_zone_id  # Each of AWS's begins with Z.
    patched.create_route53_zone_id = lambda *given, **named: f"Z{new_id(*given, **named)[:20]}"


def _change(backend: Any, zone_id: str, changes: list[dict[str, Any]]) -> None:
    zone = backend.get_hosted_zone(zone_id)
    records = list(zone.rrsets)
    for change in changes:
        _apply(records, change["Action"], _record(change["ResourceRecordSet"]), _absolute(zone.name))
    zone.rrsets = records


def _absolute(name: str) -> str:
    return name.lower().removesuffix(".") + "."


def _record(given: dict[str, Any]) -> Any:
    fields: dict[str, Any] = copy.deepcopy(given) | {"Name": _absolute(given["Name"])}
    fields["ResourceRecords"] = [value["Value"] for value in given.get("ResourceRecords") or ()]
    if alias := fields.get("AliasTarget"):
        alias["DNSName"] = _absolute(alias["DNSName"])
    return models.RecordSet(fields)  # type: ignore[abstract]


def _apply(records: list[Any], action: str, new: Any, apex: str) -> None:
    which = f"resource record set [name='{new.name}', type='{new.type}']"
    if not f".{new.name}".endswith(f".{apex}"):
        raise InvalidBatch(f"RRSet with DNS name {new.name} is not permitted in zone {apex}")
    at_name = [old for old in records if _absolute(old.name) == new.name]
    same = next((old for old in at_name if (old.type, old.set_identifier) == (new.type, new.set_identifier)), None)
    if action == "DELETE" and not same:
        raise InvalidBatch(f"Tried to delete {which} but it was not found")
    if action == "DELETE" and vars(same) != vars(new):
        raise InvalidBatch(f"Tried to delete {which} but the values provided do not match the current values")
    if action == "CREATE" and same:
        raise InvalidBatch(f"Tried to create {which} but it already exists")
    if same:
        records.remove(same)
    if action != "DELETE":
        _check_new(new, [old for old in at_name if old is not same])
        records.append(new)


def _check_new(new: Any, neighbours: list[Any]) -> None:
    for old in neighbours:
        mixes_policies = old.type == new.type and not (old.set_identifier and new.set_identifier)
        if mixes_policies or (old.type != new.type and "CNAME" in (old.type, new.type)):
            raise InvalidBatch(f"RRSet of type {new.type} with DNS name {new.name} conflicts with another of that name")
    if new.type == "TXT" and not all(re.fullmatch(r'("(\\.|[^"\\]){0,255}" ?)+', value) for value in new.records):
        raise InvalidBatch("Invalid Resource Record: a TXT value consists of quoted strings of up to 255 characters")
