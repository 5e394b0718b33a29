"""Finds and checks what a cluster borrows. This happens in Check, so a preview does it, and `up` does it first."""

from abc import ABC, abstractmethod
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from typing import cast

from clusterwright.contract.base import Inputs, Outputs
from clusterwright.powervs.contract.lookups import (
    GATEWAY_LOOKUP,
    LAUNCH_LOOKUP,
    RANGE_CHECK,
    SITE,
    VPC_LOOKUP,
    GatewayLookupInputs,
    GatewayLookupOutputs,
    LaunchLookupInputs,
    LaunchLookupOutputs,
    LookupWork,
    RangeCheckValues,
    SiteInputs,
    SiteOutputs,
    VpcLookupInputs,
    VpcLookupOutputs,
)
from clusterwright.spec import Problem
from clusterwright.spec.powervs_zones import closest_zone
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure, refusal, refuse
from clusterwright_provider.base.ranges import overlaps
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, Lookup
from clusterwright_provider.base.unknown import UNKNOWN, is_known
from clusterwright_provider.powervs.api import ForeignReply, IbmApi, IbmError, ibm_api, unless_gone
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.dhcp import Network
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.image import Image
from clusterwright_provider.powervs.kinds.vpc import Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import Workspace, inside
from clusterwright_provider.powervs.references import Unresolved, resolve
from clusterwright_provider.powervs.replies import Item
from clusterwright_provider.powervs.router import router_state


class IbmLookup(Lookup[Inputs, Outputs, LookupWork], ABC):
    def look_up(self, call: Call[LookupWork], before: Outputs | None, wanted: Inputs) -> Outputs:
        if not is_known(wanted):
            found = self.contract.outputs.__annotations__.keys() - self.contract.inputs.__annotations__.keys()
            return cast(Outputs, {**wanted, **dict.fromkeys(found, UNKNOWN)})
        # The engine gives no `before` when it forces a replacement, so the program also sends what the state has.
        before = before or cast(Outputs | None, call.work.get("recorded") or None)
        return self.find(ibm_api(), wanted, before, call.work.get("recordedClusterId", ""))

    @abstractmethod
    def find(self, api: IbmApi, wanted: Inputs, before: Outputs | None, cluster_id: str) -> Outputs:
        """Returns the inputs, which are all known, with what was found. `cluster_id` is empty for a new cluster."""


class Site(IbmLookup[SiteInputs, SiteOutputs]):
    """Checks the zone, and finds the resource group and any borrowed workspace and network."""

    contract = SITE

    def check(self, call: Call[LookupWork], olds: SiteInputs | None, news: SiteInputs) -> SiteInputs:
        """The program reads the state only after the site, so a forced replacement looks like a new cluster here."""
        try:
            return super().check(call, olds, news)
        except Unresolved as failure:
            hint = "" if olds else f"\nA cluster that exists keeps the id that it found earlier. {UNDO_REPLACEMENT}"
            raise Failure(f"{failure}{hint}") from None

    def find(self, api: IbmApi, wanted: SiteInputs, before: SiteOutputs | None, cluster_id: str) -> SiteOutputs:
        zone = wanted["zone"]
        if not before:
            _check_zone(api, zone, needs_router=wanted["needsRouter"])
        group = _resource_group(api, wanted["resourceGroup"], before)
        found: SiteOutputs = {
            **wanted,
            "resourceGroupId": group["id"],
            "resourceGroupName": group["name"],
            "workspaceId": "",
            "workspaceCrn": "",
            "networkId": "",
            "cidr": "",
        }
        if not (wanted["workspace"] or wanted["network"]):
            return found

        workspaces, pinned = Workspace(api).find(zone), before["workspaceId"] if before else ""
        if wanted["workspace"]:
            workspaces = [resolve("powervs.workspace", wanted["workspace"], zone, lambda: workspaces, pinned)]
        workspaces = [obj for obj in workspaces if obj.key == pinned] or workspaces
        if wanted["network"]:
            listing = partial(side_by_side, [partial(_networks, api, inside(obj)) for obj in workspaces])
            where = f"workspace {workspaces[0].key}" if len(workspaces) == 1 else f"the workspaces of {zone}"
            pinned_network = before["networkId"] if before else ""
            network = resolve("powervs.network", wanted["network"], where, listing, pinned_network)
            workspaces = [obj for obj in workspaces if inside(obj) == network.place]
            found |= {"networkId": network.key, "cidr": Network(api).fetch(network.place, network.key)["cidr"]}
        if not before:
            _check_workspace(api, workspaces[0], needs_router=wanted["needsRouter"])
        return {**found, "workspaceId": workspaces[0].key, "workspaceCrn": workspaces[0].crn}


def _resource_group(api: IbmApi, wanted: str, before: SiteOutputs | None) -> Item:
    """The cluster stays in its group even if that is renamed, because another group would replace every object."""
    groups = api.call(api.groups.list_resource_groups, account_id=api.account)["resources"]
    pinned = before["resourceGroupId"] if before else None
    key = pinned if before and before["resourceGroup"] == wanted else wanted
    if not (group := next((group for group in groups if key in (group["name"], group["id"])), None)):
        message = f"was not found in account {api.account}; use one of {', '.join(group['name'] for group in groups)}"
    elif pinned not in (None, group["id"]):
        message = f"is {group['id']}, but the cluster was built in {pinned}; change it back, or make a new cluster"
    else:
        return dict(group)
    raise Unresolved(Problem("powervs.resourceGroup", message, wanted))


def _datacenter(api: IbmApi, zone: str) -> Item:
    if not (found := unless_gone(lambda: api.power("GET", zone, "/v1/datacenters/{}", zone))):
        message = f"is not a zone that IBM knows; did you mean {closest_zone(zone)}?"
        raise refusal([Problem("powervs.zone", message, zone)])
    return dict(found)


def _check_zone(api: IbmApi, zone: str, *, needs_router: bool) -> None:
    if needs_router and not _datacenter(api, zone)["capabilities"].get("power-edge-router"):
        message = "has no Power Edge Router, so no load balancer can reach it; choose another zone, or use api.vip"
        refuse([Problem("powervs.zone", message, zone)])


def _check_workspace(api: IbmApi, workspace: IbmObject, *, needs_router: bool) -> None:
    if workspace.phase is Phase.BROKEN:
        refuse([Problem("powervs.workspace", f"has failed ({workspace.status}); borrow another", workspace.key)])
    if needs_router and (state := router_state(api, workspace.place, workspace.key)) in ("", "error", "inactive"):
        message = f"has {f'its Power Edge Router in state {state}' if state else 'no Power Edge Router'}"
        refuse([Problem("powervs.workspace", f"{message}; borrow another, or use api.vip", workspace.key)])


def _networks(api: IbmApi, place: str) -> list[IbmObject]:
    return unless_gone(lambda: Network(api).find(place)) or []


def _foreign(found: list[IbmObject], cluster_id: str) -> list[IbmObject]:
    """Leaves out the cluster's own objects.

    After `pulumi state delete`, a look-up is new although the cluster exists. Its own ranges are then no conflict.
    """
    return [obj for obj in found if not obj.mark or obj.mark.cluster_id != cluster_id]


def _workspace_ranges(api: IbmApi, place: str, cluster_id: str) -> dict[str, str]:
    found = [Network(api).get(place, obj.key) for obj in _foreign(_networks(api, place), cluster_id)]
    return {obj.item["cidr"]: f"network {obj.item['name']}" for obj in found if obj and obj.item.get("cidr")}


class RangeCheck(IbmLookup[RangeCheckValues, RangeCheckValues]):
    """Keeps the cluster's ranges clear of those in a borrowed workspace."""

    contract = RANGE_CHECK

    def find(
        self, api: IbmApi, wanted: RangeCheckValues, before: RangeCheckValues | None, cluster_id: str
    ) -> RangeCheckValues:
        cidr, vip = wanted["networkCidr"], wanted["vip"]
        problems = list(overlaps(wanted["keepClearOf"], {cidr: "powervs.network"} if cidr else {}))
        if not before:
            problems += overlaps(wanted["newRanges"], _workspace_ranges(api, wanted["place"], cluster_id))
        if vip and IPv4Address(vip) not in IPv4Network(cidr, strict=False):
            problems.append(Problem("api.vip.address", f"is outside powervs.network ({cidr}); choose one in it", vip))
        refuse(problems)
        return wanted


class VpcLookup(IbmLookup[VpcLookupInputs, VpcLookupOutputs]):
    contract = VPC_LOOKUP

    def find(
        self, api: IbmApi, wanted: VpcLookupInputs, before: VpcLookupOutputs | None, cluster_id: str
    ) -> VpcLookupOutputs:
        region, pinned = wanted["region"], before["vpcId"] if before else ""
        vpc = resolve("powervs.vpc", wanted["vpc"], region, lambda: Vpc(api).find(region), pinned)
        cidrs, subnets = Vpc(api).prefixes(region, vpc.key), {obj.key: obj for obj in Subnet(api).find(region)}
        problems = list(overlaps(wanted["keepClearOf"], dict.fromkeys(cidrs, f"VPC {vpc.name}")))
        for index, key in enumerate(wanted["subnetIds"]):
            field = f"powervs.vpc.subnetIds[{index}]"
            if key not in subnets:
                problems.append(Problem(field, f"was not found in {region}; correct it", key))
            elif (other := subnets[key].item["vpc"]["id"]) != vpc.key:
                problems.append(
                    Problem(field, f"is in {other}, but powervs.vpc is {vpc.key}; give one of that VPC", key)
                )
        refuse(problems)
        names = [subnets[key].name for key in wanted["subnetIds"]]
        return {
            **wanted,
            "vpcId": vpc.key,
            "name": vpc.name,
            "crn": vpc.crn,
            "subnetNames": names,
            "cidrs": sorted(cidrs),
        }


class GatewayLookup(IbmLookup[GatewayLookupInputs, GatewayLookupOutputs]):
    contract = GATEWAY_LOOKUP

    def find(
        self, api: IbmApi, wanted: GatewayLookupInputs, before: GatewayLookupOutputs | None, cluster_id: str
    ) -> GatewayLookupOutputs:
        field, pinned = "powervs.transitGateway", before["gatewayId"] if before else ""
        gateway = resolve(field, wanted["gateway"], "this account", lambda: Gateway(api).find(""), pinned)
        location = gateway.item["location"]
        if not gateway.item["global"] and (wanted["global"] or location != wanted["location"]):
            message = f"routes only within {location}, which does not hold both the zone and the VPC; make it global"
            refuse([Problem(field, message, gateway.name)])
        if not before:
            connections = _foreign(Connection(api).find(gateway.key), cluster_id)
            routed = [_routed(api, connection, cluster_id) for connection in connections]
            refuse([problem for taken in routed for problem in overlaps(wanted["newRanges"], taken)])
        return {**wanted, "gatewayId": gateway.key}


def _routed(api: IbmApi, connection: IbmObject, cluster_id: str) -> dict[str, str]:
    """Returns the ranges that a connection adds to its gateway, as far as this API key may read them."""
    item = connection.item
    if item.get("prefix_filters") or item["network_type"] not in ("vpc", "power_virtual_server"):
        return {}
    _, _, _, _, _, where, _, workspace, _, vpc = item["network_id"].split(":")
    try:
        ranges = (
            Vpc(api).prefixes(where, vpc) if vpc else list(_workspace_ranges(api, f"{where}/{workspace}", cluster_id))
        )
    except IbmError as error:
        if error.is_transient or isinstance(error, ForeignReply):
            raise
        return {}
    return dict.fromkeys(ranges, f"the gateway's {connection}")


class LaunchLookup(IbmLookup[LaunchLookupInputs, LaunchLookupOutputs]):
    contract = LAUNCH_LOOKUP

    def find(
        self, api: IbmApi, wanted: LaunchLookupInputs, before: LaunchLookupOutputs | None, cluster_id: str
    ) -> LaunchLookupOutputs:
        # Machines that exist must not be held up by an image, a key or a system type that has since been withdrawn.
        if before and all(before.get(key) == value for key, value in wanted.items()):
            return {**wanted, "imageId": before["imageId"]}
        field, zone, workspace, problems = wanted["field"], wanted["zone"], wanted["workspaceId"], []
        details = _datacenter(api, zone).get("capabilitiesDetails") or {}
        if (systems := details.get("supportedSystems", {}).get("general")) and wanted["type"] not in systems:
            message = f"is not offered in {zone}; use one of {', '.join(systems)}"
            problems.append(Problem(f"{field}.type", message, wanted["type"]))
        if wanted["keyName"] and wanted["keyName"] not in _key_names(api, zone, workspace):
            message = f"was not found among the SSH keys of account {api.account}; correct it, or use sshKeys"
            problems.append(Problem(f"{field}.keyName", message, wanted["keyName"]))
        refuse(problems)
        if not wanted["image"]:
            return {**wanted, "imageId": ""}
        listing = partial(_images, api, f"{zone}/{workspace}", wanted["image"].get("name"))
        image = resolve(f"{field}.image", wanted["image"], f"workspace {workspace}", listing)
        return {**wanted, "imageId": image.key}


def _key_names(api: IbmApi, zone: str, workspace: str) -> set[str]:
    replies = [api.power("GET", zone, "/pcloud/v1/tenants/{}/sshkeys", api.account)]
    replies += [api.power("GET", f"{zone}/{workspace}", "/v1/ssh-keys")] if workspace else []
    return {key["name"] for reply in replies for key in reply.get("sshKeys") or ()}


def _images(api: IbmApi, place: str, name: str | None) -> list[IbmObject]:
    """Lists the workspace's images. Adds IBM's stock images unless the workspace has an image called `name`."""
    own, stock = (api.power("GET", place, path).get("images") or [] for path in ("~/images", "~/stock-images"))
    items = {item["imageID"]: item for item in own + ([] if any(i["name"] == name for i in own) else stock)}
    return [Image(api).from_item(place, item) for item in items.values()]
