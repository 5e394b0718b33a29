"""Finds and checks what a cluster borrows. This happens in Check, so a preview does it, and `up` does it first."""

from abc import ABC, abstractmethod
from functools import partial
from ipaddress import IPv4Address, IPv4Network
from typing import cast

from clusterwright.contract.base import Inputs, Outputs
from clusterwright.powervs.contract.lookups import (
    GATEWAY_LOOKUP,
    RANGE_CHECK,
    SITE,
    VPC_LOOKUP,
    GatewayLookupInputs,
    GatewayLookupOutputs,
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
from clusterwright_provider.base.resource import UNDO_REPLACEMENT, Call, Lookup, require
from clusterwright_provider.base.unknown import UNKNOWN, is_known
from clusterwright_provider.powervs.api import ForeignReply, IbmApi, IbmError, ibm_api, unless_gone
from clusterwright_provider.powervs.borrowed import Search
from clusterwright_provider.powervs.borrowed_networks import no_dns_server, second_dhcp_server, unfit_for_a_vip
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.dhcp import DhcpServer, Network
from clusterwright_provider.powervs.kinds.gateway import Connection, Gateway
from clusterwright_provider.powervs.kinds.vpc import Subnet, Vpc
from clusterwright_provider.powervs.kinds.workspace import SERVICE_ID, Workspace, inside
from clusterwright_provider.powervs.references import Unresolved
from clusterwright_provider.powervs.replies import Item
from clusterwright_provider.powervs.router import router_state


class IbmLookup(Lookup[Inputs, Outputs, LookupWork], ABC):
    def look_up(self, call: Call[LookupWork], before: Outputs | None, wanted: Inputs) -> Outputs:
        require(wanted, *self.contract.inputs.__annotations__)
        # The engine gives no `before` when it forces a replacement, so the program also sends what the state has.
        before = before or cast(Outputs | None, call.work.get("recorded") or None)
        return (self.find if is_known(wanted) else self.foresee)(ibm_api(), call, wanted, before)

    @abstractmethod
    def find(self, api: IbmApi, call: Call[LookupWork], wanted: Inputs, before: Outputs | None) -> Outputs:
        """Returns the inputs, which are all known, with what was found."""

    def foresee(self, api: IbmApi, call: Call[LookupWork], wanted: Inputs, before: Outputs | None) -> Outputs:
        """Stands in for `find` in a preview that does not know every input.

        A cluster never moves, so one that exists keeps what it has. Unknown outputs would show it as being replaced.
        """
        unknown = dict.fromkeys(self.contract.outputs.__annotations__, UNKNOWN)
        if before:
            call.progress.note(
                "A borrowed id is not known yet. `up` refuses it if it means another object than before."
            )
        return cast(Outputs, {**unknown, **wanted, **(before or {})})


class Site(IbmLookup[SiteInputs, SiteOutputs]):
    """Checks the account and the zone, and finds the resource group and any borrowed workspace and network."""

    contract = SITE

    def check(self, call: Call[LookupWork], olds: SiteInputs | None, news: SiteInputs) -> SiteInputs:
        """The program reads the state only after the site, so a forced replacement looks like a new cluster here."""
        account = ibm_api().account
        if (expected := call.work.get("expectedAccount", account)) not in (account, UNKNOWN):
            message = f"is not the account of this API key, which is {account}; switch IBMCLOUD_API_KEY, or correct it"
            refuse([Problem("powervs.accountId", message, expected)])
        try:
            return super().check(call, olds, news)
        except Unresolved as failure:
            hint = "" if olds else f"\nA cluster that exists keeps the id that it found earlier. {UNDO_REPLACEMENT}"
            raise Failure(f"{failure}{hint}") from None

    def foresee(
        self, api: IbmApi, call: Call[LookupWork], wanted: SiteInputs, before: SiteOutputs | None
    ) -> SiteOutputs:
        found = super().foresee(api, call, wanted, before)
        if not before:
            _check_zone(api, wanted["zone"], needs_router=wanted["needsRouter"])
            if is_known(wanted["resourceGroup"]):
                _resource_group(api, wanted["resourceGroup"], None)
        return found

    def find(self, api: IbmApi, call: Call[LookupWork], wanted: SiteInputs, before: SiteOutputs | None) -> SiteOutputs:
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

        workspaces = _workspaces(api, wanted, before)
        if wanted["network"]:
            network = _network(api, workspaces, wanted, before)
            workspaces = [obj for obj in workspaces if inside(obj) == network.place]
            found |= {"networkId": network.key, "cidr": Network(api).fetch(network.place, network.key)["cidr"]}
        if not before:
            _check_workspace(api, workspaces[0], needs_router=wanted["needsRouter"])
        return {**found, "workspaceId": workspaces[0].key, "workspaceCrn": workspaces[0].crn}


def _workspaces(api: IbmApi, wanted: SiteInputs, before: SiteOutputs | None) -> list[IbmObject]:
    """Returns the borrowed workspace, or else every workspace that the borrowed network may be in."""
    zone, pinned = wanted["zone"], before["workspaceId"] if before else ""

    def get(key: str) -> IbmObject | None:
        obj = Workspace(api).get(zone, key)  # IBM answers for an instance of any service, in any zone.
        return obj if obj and (obj.place, obj.item.get("resource_id")) == (zone, SERVICE_ID) else None

    search = Search(zone, partial(Workspace(api).find, zone), get)
    if wanted["workspace"]:
        is_same = before is not None and before["workspace"] == wanted["workspace"]
        return [search.find("powervs.workspace", wanted["workspace"], pinned, is_same=is_same)]
    return [obj] if (obj := search.by_id(pinned)) else list(search.listing())


def _network(api: IbmApi, workspaces: list[IbmObject], wanted: SiteInputs, before: SiteOutputs | None) -> IbmObject:
    def get(key: str) -> IbmObject | None:
        return next(filter(None, (Network(api).get(inside(obj), key) for obj in workspaces)), None)

    listing = partial(side_by_side, [partial(_networks, api, inside(obj)) for obj in workspaces])
    where = f"workspace {workspaces[0].key}" if len(workspaces) == 1 else f"the workspaces of {wanted['zone']}"
    pinned, is_same = (before["networkId"], before["network"] == wanted["network"]) if before else ("", False)
    return Search(where, listing, get).find("powervs.network", wanted["network"], pinned, is_same=is_same)


def _resource_group(api: IbmApi, wanted: str, before: SiteOutputs | None) -> Item:
    """The cluster stays in its group even if that is renamed, because another group would replace every object."""
    groups = api.call(api.groups.list_resource_groups, account_id=api.account)["resources"]
    pinned = before["resourceGroupId"] if before else None
    key = pinned if before and before["resourceGroup"] == wanted else wanted
    matches = [group for group in groups if key in (group["name"], group["id"])]
    if key in ("default", "Default"):  # IBM gives the first name in older accounts, and the second in newer ones.
        matches += [group for group in groups if group.get("default")]
    if not matches:
        message = f"was not found in account {api.account}; use one of {', '.join(group['name'] for group in groups)}"
    elif pinned not in (None, found := matches[0]["id"]):
        message = f"is {found}, but the cluster was built in {pinned}; change it back, or make a new cluster"
    else:
        return dict(matches[0])
    raise Unresolved(Problem("powervs.resourceGroup", message, wanted))


def datacenter(api: IbmApi, zone: str) -> Item:
    if not (found := unless_gone(lambda: api.power("GET", zone, "/v1/datacenters/{}", zone))):
        message = f"is not a zone that IBM knows; did you mean {closest_zone(zone)}?"
        raise refusal([Problem("powervs.zone", message, zone)])
    return dict(found)


def _check_zone(api: IbmApi, zone: str, *, needs_router: bool) -> None:
    if needs_router and not datacenter(api, zone)["capabilities"].get("power-edge-router"):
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
    """Keeps the cluster's ranges clear of those in a borrowed workspace, and checks that a borrowed network will do."""

    contract = RANGE_CHECK

    def find(
        self, api: IbmApi, call: Call[LookupWork], wanted: RangeCheckValues, before: RangeCheckValues | None
    ) -> RangeCheckValues:
        place, cidr, vip = wanted["place"], wanted["networkCidr"], wanted["vip"]
        cluster_id = call.work.get("recordedClusterId", "")
        problems = list(overlaps(wanted["keepClearOf"], {cidr: "powervs.network"} if cidr else {}))
        if not before:
            problems += overlaps(wanted["newRanges"], _workspace_ranges(api, place, cluster_id))
        if vip and IPv4Address(vip) not in IPv4Network(cidr, strict=False):
            problems.append(Problem("api.vip.address", f"is outside powervs.network ({cidr}); choose one in it", vip))
        refuse(problems)

        warnings = list[str]()
        if not cidr and not before:
            servers = unless_gone(lambda: DhcpServer(api).find(place)) or []
            warnings += second_dhcp_server(_foreign(servers, cluster_id))
        elif cidr and (vip or not before) and (network := Network(api).get(place, call.work["networkId"])):
            # A cluster that runs has found a DNS server in some other way, but its virtual IP stays at risk.
            warnings += () if before else no_dns_server(network)
            warnings += unfit_for_a_vip(api, network, vip, is_new_cluster=not before) if vip else ()
        for warning in warnings:
            call.progress.warn(warning)
        return wanted


class VpcLookup(IbmLookup[VpcLookupInputs, VpcLookupOutputs]):
    contract = VPC_LOOKUP

    def find(
        self, api: IbmApi, call: Call[LookupWork], wanted: VpcLookupInputs, before: VpcLookupOutputs | None
    ) -> VpcLookupOutputs:
        region = wanted["region"]
        pinned, is_same = (before["vpcId"], before["vpc"] == wanted["vpc"]) if before else ("", False)
        search = Search(region, partial(Vpc(api).find, region), partial(Vpc(api).get, region))
        vpc = search.find("powervs.vpc", wanted["vpc"], pinned, is_same=is_same)
        cidrs = Vpc(api).prefixes(region, vpc.key)
        problems = list(overlaps(wanted["keepClearOf"], dict.fromkeys(cidrs, f"VPC {vpc.name}")))
        subnets = Search(region, partial(Subnet(api).find, region), partial(Subnet(api).get, region))
        names = list[str]()
        for index, key in enumerate(wanted["subnetIds"]):
            field = f"powervs.vpc.subnetIds[{index}]"
            try:
                subnet = subnets.by_id(key, reports_denial=True)
            except IbmError as error:
                raise refusal([Problem(field, f"could not be read. {error}", key)]) from None
            if not subnet:
                problems.append(Problem(field, f"was not found in {region}; correct it", key))
            elif (other := subnet.item["vpc"]["id"]) != vpc.key:
                problems.append(
                    Problem(field, f"is in {other}, but powervs.vpc is {vpc.key}; give one of that VPC", key)
                )
            else:
                names.append(subnet.name)
        # The record cannot see the value of an Output, and other subnets would give the API another host name.
        if before and set(before["subnetIds"]) != set(wanted["subnetIds"]):
            message = (
                f"the cluster was built on {', '.join(before['subnetIds'])}; change it back, or make a new cluster"
            )
            problems.append(Problem("powervs.vpc.subnetIds", message, wanted["subnetIds"]))
        refuse(problems)
        if not before and call.work.get("hasController"):
            _warn_if_closed_to_services(api, call, vpc)
        return {
            **wanted,
            "vpcId": vpc.key,
            "name": vpc.name,
            "crn": vpc.crn,
            "subnetNames": names,
            "cidrs": sorted(cidrs),
        }


def _warn_if_closed_to_services(api: IbmApi, call: Call[LookupWork], vpc: IbmObject) -> None:
    try:
        group = Vpc(api).default_group(vpc)
    except IbmError as error:
        if error.denied:  # The cluster itself never uses that group, so its key need not have access to it.
            return
        raise
    inbound = [rule for rule in group.item["rules"] if rule["direction"] == "inbound"] if group else []
    if group and all(rule.get("remote", {}).get("id") == group.key for rule in inbound):
        call.progress.warn(
            f"The balancer of each Service joins {group.key}, the default security group of the borrowed VPC "
            f"{vpc.name}, which lets nobody in. Add an inbound rule there for each port that a Service listens on."
        )


class GatewayLookup(IbmLookup[GatewayLookupInputs, GatewayLookupOutputs]):
    contract = GATEWAY_LOOKUP

    def find(
        self, api: IbmApi, call: Call[LookupWork], wanted: GatewayLookupInputs, before: GatewayLookupOutputs | None
    ) -> GatewayLookupOutputs:
        field, cluster_id = "powervs.transitGateway", call.work.get("recordedClusterId", "")
        pinned, is_same = (before["gatewayId"], before["gateway"] == wanted["gateway"]) if before else ("", False)
        search = Search("this account", partial(Gateway(api).find, ""), partial(Gateway(api).get, ""))
        gateway = search.find(field, wanted["gateway"], pinned, is_same=is_same)
        location = gateway.item["location"]
        if not gateway.item["global"] and (wanted["global"] or location != wanted["location"]):
            message = f"routes only within {location}, which does not hold both the zone and the VPC; make it global"
            refuse([Problem(field, message, gateway.name)])
        if not before:
            connections = _foreign(Connection(api).find(gateway.key), cluster_id)
            routed = [_routed(api, connection, cluster_id) for connection in connections]
            refuse([problem for taken in routed for problem in overlaps(wanted["newRanges"], taken)])
        return {**wanted, "gatewayId": gateway.key, "crn": gateway.crn}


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
