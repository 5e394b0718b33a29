"""What the rest of the plugin knows of PowerVS."""

from collections.abc import Iterable, Mapping, Sequence

from clusterwright.contract.ownership import QuotaSite, Scope
from clusterwright.contract.steps import ApiBackends
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import AnyResource
from clusterwright_provider.base.run import Run
from clusterwright_provider.interface.backend import Backend
from clusterwright_provider.interface.machine_operations import MachineOperations
from clusterwright_provider.interface.quotas import Quota
from clusterwright_provider.ownership.objects import Cloud
from clusterwright_provider.powervs.api import check_account, ibm_api
from clusterwright_provider.powervs.cloud import PowerVsCloud
from clusterwright_provider.powervs.kinds import RESOURCES
from clusterwright_provider.powervs.launch_lookups import KeyCheck, LaunchLookup
from clusterwright_provider.powervs.lifecycle import Lifecycle
from clusterwright_provider.powervs.lookups import GatewayLookup, RangeCheck, Site, VpcLookup
from clusterwright_provider.powervs.machine_operations import PowerVsMachineOperations
from clusterwright_provider.powervs.members import BalancerMembers
from clusterwright_provider.powervs.quotas import ibm_quotas
from clusterwright_provider.powervs.service_rules import ServiceRules


class PowerVsBackend(Backend):
    def resources(self, run: Run) -> Iterable[AnyResource]:
        objects = [Lifecycle(kind, run) for kind in RESOURCES.values()]
        lookups: list[AnyResource] = [Site(), RangeCheck(), VpcLookup(), GatewayLookup(), LaunchLookup(), KeyCheck()]
        return [*objects, BalancerMembers(), ServiceRules(), *lookups]

    def account(self, region: str) -> str:
        return ibm_api().account

    def check_account(self, scope: Scope) -> None:
        check_account(scope["account"])

    def open_cloud(self, scope: Scope) -> Cloud:
        self.check_account(scope)
        zone, workspace, vpc_region = scope["region"], scope["workspace"], scope["vpcRegion"]
        zones, borrowed = ([], [f"{zone}/{workspace}"]) if workspace else ([zone], [])
        vpc_regions = [vpc_region] if vpc_region else []
        return PowerVsCloud(scope["clusterId"], zone, zones=zones, borrowed=borrowed, vpc_regions=vpc_regions)

    def machine_operations(
        self, scope: Scope, backends: Sequence[ApiBackends], progress: Progress
    ) -> MachineOperations:
        return PowerVsMachineOperations(self.open_cloud(scope), backends, progress, scope["workspace"])

    def quotas(self, site: QuotaSite, needed: Mapping[str, int]) -> Iterable[Quota]:
        return ibm_quotas(site["vpcRegion"], needed)
