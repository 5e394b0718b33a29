"""The resources that find and check what a cluster borrows. They create nothing in the cloud."""

from collections.abc import Mapping
from typing import TypedDict

from clusterwright.contract.base import ResourceType
from clusterwright.powervs.contract.vpc import Routing

IdOrName = Mapping[str, str]  # `{"id": …}` or `{"name": …}`, and empty if nothing is borrowed
Ranges = Mapping[str, str]  # each range under the name of the spec's key that sets it


class LookupWork(TypedDict, total=False):
    # The site is not given these two, because it is declared before the state can be read.
    # The look-up's own outputs in the state, or empty. The engine withholds them when it forces a replacement.
    recorded: Mapping[str, object]
    recordedClusterId: str  # empty for a new cluster
    # Only the site is given this.
    expectedAccount: str
    # Only the range check is given this.
    networkId: str  # the borrowed network, or empty
    # Only the VPC's look-up is given this.
    hasController: bool
    # A launch's look-up is given these three, and a key check the first.
    launches: bool  # this run creates a machine of the group
    keptImages: list[str]  # the `image` of each machine that no roll replaces
    isRolled: bool  # the machines are nodes, so nothing but a roll may replace them


class SiteInputs(TypedDict):
    zone: str
    resourceGroup: str  # a name or an id
    needsRouter: bool  # the cluster has a VPC, which can reach the workspace only through a Power Edge Router
    workspace: IdOrName
    network: IdOrName


class SiteOutputs(SiteInputs):
    resourceGroupId: str
    resourceGroupName: str
    # These two are empty unless the workspace is borrowed.
    workspaceId: str
    workspaceCrn: str
    # These two are empty unless the network is borrowed.
    networkId: str
    cidr: str


SITE = ResourceType("PowerVsSite", SiteInputs, SiteOutputs, LookupWork)


class RangeCheckValues(TypedDict):
    place: str  # the borrowed workspace, as `zone/id`
    networkCidr: str  # the borrowed network's range, or empty
    keepClearOf: Ranges  # these may not overlap the borrowed network
    newRanges: Ranges  # these may not overlap any foreign network in the workspace
    vip: str  # the virtual IP, or empty


RANGE_CHECK = ResourceType("PowerVsRangeCheck", RangeCheckValues, RangeCheckValues, LookupWork)


class VpcLookupInputs(TypedDict):
    region: str
    vpc: IdOrName
    subnetIds: list[str]
    keepClearOf: Ranges  # these may not overlap the VPC


class VpcLookupOutputs(VpcLookupInputs):
    vpcId: str
    name: str
    crn: str
    subnetNames: list[str]
    cidrs: list[str]  # the VPC's address prefixes


VPC_LOOKUP = ResourceType("PowerVsVpcLookup", VpcLookupInputs, VpcLookupOutputs, LookupWork)


class GatewayLookupInputs(Routing):
    gateway: IdOrName
    newRanges: Ranges  # the gateway may not already route these


class GatewayLookupOutputs(GatewayLookupInputs):
    gatewayId: str
    crn: str


GATEWAY_LOOKUP = ResourceType("PowerVsGatewayLookup", GatewayLookupInputs, GatewayLookupOutputs, LookupWork)


class LaunchLookupInputs(TypedDict):
    field: str  # how errors refer to the machine's settings, such as `controlPlane.machine`
    zone: str
    workspaceId: str  # empty unless the workspace is borrowed
    type: str
    image: IdOrName
    keyName: str  # the name of a borrowed SSH key, or empty


class LaunchLookupOutputs(LaunchLookupInputs):
    imageId: str  # empty unless the image is borrowed


LAUNCH_LOOKUP = ResourceType("PowerVsLaunchLookup", LaunchLookupInputs, LaunchLookupOutputs, LookupWork)


class KeyCheckValues(TypedDict):
    field: str
    place: str  # the workspace that the cluster creates, as `zone/id`
    keyName: str


KEY_CHECK = ResourceType("PowerVsKeyCheck", KeyCheckValues, KeyCheckValues, LookupWork)
