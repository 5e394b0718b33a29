"""The plugin's PowerVS resources, by the last part of their type token."""

from clusterwright.powervs import marks
from clusterwright_provider.base.resource import Resource
from clusterwright_provider.base.run import Run
from clusterwright_provider.powervs import lookups
from clusterwright_provider.powervs.kinds import RESOURCES
from clusterwright_provider.powervs.lifecycle import Lifecycle
from clusterwright_provider.powervs.members import BalancerMembers


def powervs_resources(run: Run) -> dict[str, Resource]:
    return {
        **{kind.resource: Lifecycle(RESOURCES[kind.name], run) for kind in marks.KINDS},
        marks.BALANCER_MEMBERS: BalancerMembers(),
        "PowerVsSite": lookups.Site(),
        "PowerVsRangeCheck": lookups.RangeCheck(),
        "PowerVsVpcLookup": lookups.VpcLookup(),
        "PowerVsGatewayLookup": lookups.GatewayLookup(),
        "PowerVsLaunchLookup": lookups.LaunchLookup(),
    }
