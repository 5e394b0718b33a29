"""Checks what a group's machines are made from: the system type, and any borrowed image and SSH key.

Machines that exist need none of these. So a value that has not changed is checked only if the run creates a machine.
"""

from collections.abc import Iterator, Mapping
from functools import partial

from clusterwright.powervs.contract.lookups import (
    KEY_CHECK,
    LAUNCH_LOOKUP,
    KeyCheckValues,
    LaunchLookupInputs,
    LaunchLookupOutputs,
    LookupWork,
)
from clusterwright.powervs.image_changes import unplanned_image_change
from clusterwright.spec import Problem
from clusterwright.spec.powervs_zones import POWER9_SYSTEMS
from clusterwright_provider.base.progress import Failure, refusal, refuse
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.unknown import UNKNOWN
from clusterwright_provider.powervs.api import IbmApi
from clusterwright_provider.powervs.borrowed import Search
from clusterwright_provider.powervs.ibm_object import IbmObject
from clusterwright_provider.powervs.kinds.image import Image
from clusterwright_provider.powervs.lookups import IbmLookup, datacenter
from clusterwright_provider.powervs.references import Unresolved


class LaunchLookup(IbmLookup[LaunchLookupInputs, LaunchLookupOutputs]):
    contract = LAUNCH_LOOKUP

    def find(
        self, api: IbmApi, call: Call[LookupWork], wanted: LaunchLookupInputs, before: LaunchLookupOutputs | None
    ) -> LaunchLookupOutputs:
        field, place = wanted["field"], f"{wanted['zone']}/{wanted['workspaceId']}"
        problems = list(_type_problems(api, call, wanted, before))
        # Where the cluster creates its own workspace, a KeyCheck does this.
        if wanted["workspaceId"] and wanted["keyName"] and _is_due("keyName", call, wanted, before):
            problems += _key_problems(api, field, place, wanted["keyName"])
        refuse(problems)
        if not wanted["image"]:
            return {**wanted, "imageId": ""}
        pinned = before["imageId"] if before and before["image"] == wanted["image"] else ""
        image = _image_id(api, place, wanted, pinned) if _is_due("image", call, wanted, before) else pinned
        kept = call.work.get("keptImages", [])
        if (pinned or call.work.get("isRolled")) and set(kept) - {image}:
            raise Failure(unplanned_image_change(field, image, kept))
        return {**wanted, "imageId": image}

    def foresee(
        self, api: IbmApi, call: Call[LookupWork], wanted: LaunchLookupInputs, before: LaunchLookupOutputs | None
    ) -> LaunchLookupOutputs:
        """Nodes that no roll replaces keep their image, or else `up` is refused."""
        refuse(list(_type_problems(api, call, wanted, before)))
        nodes_stay = call.work.get("isRolled") and call.work.get("keptImages")
        if before and (nodes_stay or before["image"] == wanted["image"]):
            return {**wanted, "imageId": before["imageId"]}
        return {**wanted, "imageId": UNKNOWN if wanted["image"] else ""}


class KeyCheck(IbmLookup[KeyCheckValues, KeyCheckValues]):
    contract = KEY_CHECK

    def find(
        self, api: IbmApi, call: Call[LookupWork], wanted: KeyCheckValues, before: KeyCheckValues | None
    ) -> KeyCheckValues:
        # With no earlier check to compare with, the key counts as unchanged, so only a new machine needs it.
        if wanted["keyName"] and _is_due("keyName", call, wanted, before or wanted):
            refuse(list(_key_problems(api, wanted["field"], wanted["place"], wanted["keyName"])))
        return wanted

    def foresee(
        self, api: IbmApi, call: Call[LookupWork], wanted: KeyCheckValues, before: KeyCheckValues | None
    ) -> KeyCheckValues:
        return wanted


def _is_due(
    key: str, call: Call[LookupWork], wanted: Mapping[str, object], before: Mapping[str, object] | None
) -> bool:
    return call.work.get("launches", False) or not before or before[key] != wanted[key]


def _type_problems(
    api: IbmApi, call: Call[LookupWork], wanted: LaunchLookupInputs, before: LaunchLookupOutputs | None
) -> Iterator[Problem]:
    if not _is_due("type", call, wanted, before):
        return
    field, zone, system = f"{wanted['field']}.type", wanted["zone"], wanted["type"]
    details = datacenter(api, zone).get("capabilitiesDetails") or {}
    if (systems := details.get("supportedSystems", {}).get("general")) and system not in systems:
        yield Problem(field, f"is not offered in {zone}; use one of {', '.join(systems)}", system)
    elif system in POWER9_SYSTEMS and call.work.get("launches"):
        newer = [other for other in systems or ["s1022"] if other not in POWER9_SYSTEMS]
        remedy = f"Use {' or '.join(newer)}." if newer else f"{zone} has nothing newer, so use another zone."
        call.progress.warn(f"{field} is {system}, a Power9 system, on which IBM may refuse new machines. {remedy}")


def _key_problems(api: IbmApi, field: str, place: str, name: str) -> Iterator[Problem]:
    """Both lists need the CRN of a workspace. The first should also hold the account's keys, which the second lists."""
    lists = (("/v1/ssh-keys",), ("/pcloud/v1/tenants/{}/sshkeys", api.account))
    if not any(key["name"] == name for path in lists for key in api.power("GET", place, *path)["sshKeys"]):
        message = f"was not found among the SSH keys of account {api.account}; correct it, or use sshKeys"
        yield Problem(f"{field}.keyName", message, name)


def _image_id(api: IbmApi, place: str, wanted: LaunchLookupInputs, pinned: str) -> str:
    """`pinned` is the image that the same reference found before. The group stays on it for as long as it exists."""
    field, where = f"{wanted['field']}.image", f"workspace {wanted['workspaceId']}"
    search = Search(where, partial(_images, api, place, wanted["image"].get("name")), partial(Image(api).get, place))
    if pinned and (search.by_id(pinned) or _is_stock_image(api, place, pinned)):
        return pinned
    try:
        return search.find(field, wanted["image"]).key
    except Unresolved:
        if not pinned:
            raise
    message = f"has gone from {where}, and this run would make machines from it; give another, which replaces them all"
    raise refusal([Problem(field, message, pinned)])


def _is_stock_image(api: IbmApi, place: str, key: str) -> bool:
    return any(item["imageID"] == key for item in api.power("GET", place, "~/stock-images")["images"])


def _images(api: IbmApi, place: str, name: str | None) -> list[IbmObject]:
    """Lists the workspace's images. Adds IBM's stock images unless the workspace has an image called `name`."""
    own, stock = (api.power("GET", place, path).get("images") or [] for path in ("~/images", "~/stock-images"))
    items = {item["imageID"]: item for item in own + ([] if any(i["name"] == name for i in own) else stock)}
    return [Image(api).from_item(place, item) for item in items.values()]
