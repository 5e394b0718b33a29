"""What the rest of the plugin needs from bare metal."""

from collections.abc import Iterable, Sequence

from clusterwright.contract.ownership import Scope
from clusterwright.contract.steps import ApiBackends
from clusterwright.metal.contract import GET_HOSTS
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.base.resource import AnyFunction, AnyResource, Function
from clusterwright_provider.base.run import Run
from clusterwright_provider.interface.backend import Backend
from clusterwright_provider.interface.machine_operations import MachineOperations
from clusterwright_provider.metal.cloud import MetalCloud
from clusterwright_provider.metal.get_hosts import get_hosts
from clusterwright_provider.metal.machine_operations import MetalMachineOperations
from clusterwright_provider.metal.resource import MetalHost
from clusterwright_provider.ownership.objects import Cloud


class MetalBackend(Backend):
    def resources(self, run: Run) -> Iterable[AnyResource]:
        return [MetalHost(run)]

    def functions(self) -> Iterable[AnyFunction]:
        return [Function(GET_HOSTS, get_hosts)]

    def account(self, region: str) -> str:
        """Ironic has no accounts, so every cluster records the same placeholder."""
        return "ironic"

    def check_account(self, scope: Scope) -> None:
        """No login can lead to the wrong Ironic, because the scope holds Ironic's URL and never changes."""

    def open_cloud(self, scope: Scope) -> Cloud:
        return MetalCloud(scope["ironic"], scope["clusterId"])

    def machine_operations(
        self, scope: Scope, backends: Sequence[ApiBackends], progress: Progress
    ) -> MachineOperations:
        return MetalMachineOperations(scope, progress)
