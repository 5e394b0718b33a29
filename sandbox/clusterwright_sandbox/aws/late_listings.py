"""Hides a new object from listings for a while. A call that asks for the object by id or name still finds it."""

import json
import time
from typing import Any
from xml.dom import minidom

from werkzeug.wrappers import Response

from clusterwright_sandbox.aws.call import Call

Inventory = dict[str, list[str]]
_OTHER_IDS = (("addresse", "allocationId"), ("bucket", "Name"), ("openidconnectprovider", "Arn"))


class LateListings:
    def __init__(self) -> None:
        self._hidden_until: dict[str, float] = {}

    def hide(self, before: Inventory, after: Inventory, seconds: float) -> None:
        for kind, ids in after.items():
            self._hidden_until |= dict.fromkeys(set(ids) - set(before.get(kind, ())), time.monotonic() + seconds)

    def filter(self, call: Call, response: Response) -> None:
        now, parameters_text = time.monotonic(), json.dumps(call.parameters)
        hidden = {item for item, until in self._hidden_until.items() if now < until and item not in parameters_text}
        is_listing = call.is_read and call.operation != "GetObject"  # An object may hold anything.
        if not (hidden and is_listing and any(item.encode() in response.get_data() for item in hidden)):
            return
        if response.get_data().lstrip().startswith(b"{"):
            reply = json.loads(response.get_data())
            response.set_data(json.dumps({key: _without(value, hidden) for key, value in reply.items()}))
            return
        document = minidom.parseString(response.get_data())
        for entry in [found for tag in ("item", "member", "Bucket") for found in document.getElementsByTagName(tag)]:
            texts = {
                getattr(field.firstChild, "data", None)
                for field in entry.childNodes
                if _is_own_id(field.nodeName, call)
            }
            if texts & hidden and entry.parentNode:
                entry.parentNode.removeChild(entry)
        response.set_data(document.toxml())


def _is_own_id(field: str, call: Call) -> bool:
    """Returns whether the field identifies the listed item itself, rather than an object that the item refers to.

    For example, `DescribeSubnets` hides a new subnet by `subnetId`, but not an old subnet that has a new `vpcId`.
    """
    noun = call.operation.removeprefix("Describe").removeprefix("List").removesuffix("s").lower()
    return field.lower() in (f"{noun}id", f"{noun}arn", f"{noun}name") or (noun, field) in _OTHER_IDS


def _without(value: Any, hidden: set[str]) -> Any:
    if not isinstance(value, list):
        return value
    return [entry for entry in value if not (isinstance(entry, dict) and hidden & set(map(str, entry.values())))]
