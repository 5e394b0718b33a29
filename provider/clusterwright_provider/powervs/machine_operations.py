"""A roll's calls to IBM, which keeps no console log. Balancer members change one by one, so the rest keep serving."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from clusterwright.contract.steps import ApiBackends
from clusterwright.powervs.contract.vpc import Pool
from clusterwright_provider.base.progress import Progress, Wait
from clusterwright_provider.interface.machine_operations import BALANCER_SECONDS, CloudMachineOperations, Machine
from clusterwright_provider.ownership.objects import Cloud
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_provider.powervs.cloud import owner_of
from clusterwright_provider.powervs.errors import IbmError
from clusterwright_provider.powervs.ibm_object import IbmObject, Phase
from clusterwright_provider.powervs.kinds.machine import Machine as MachineKind
from clusterwright_provider.powervs.kinds.workspace import Workspace, inside
from clusterwright_provider.powervs.members import change_pool, member_at, members_of


class PowerVsMachineOperations(CloudMachineOperations):
    def __init__(self, cloud: Cloud, backends: Sequence[ApiBackends], progress: Progress, borrowed: str) -> None:
        """`borrowed` is the id of a borrowed workspace, or is empty."""
        super().__init__(cloud, backends, progress)
        self._place = borrowed and f"{cloud.region}/{borrowed}"  # of the machines. Our own workspace is found later

    def halted(self, machines: Collection[Machine]) -> dict[Machine, str]:
        """`health` is left out, because it can stay at WARNING for long after a good boot."""
        kind, halted = MachineKind(ibm_api()), dict[Machine, str]()
        self._place = self._place or self._find_place(kind)
        if not self._place:
            return {}
        running = {found.key for found in kind.find(self._place) if not _is_halted(found)}
        for machine in (machine for machine in machines if machine.id not in running):
            if (current := kind.get(self._place, machine.id)) is None:  # A listing may lag, so we ask again.
                halted[machine] = "is gone from PowerVS"
            elif _is_halted(current):
                halted[machine] = f"has the status {current.status} in PowerVS"
        return halted

    def _find_place(self, kind: MachineKind) -> str:
        """A stray or a copy has the workspace's mark too, so we also go by the machines in it."""
        cluster_id = self._cloud.cluster_id
        for workspace in Workspace(ibm_api()).find(self._cloud.region):
            with suppress(IbmError):  # Such a workspace may be closed to us, or unfinished.
                if owner_of(workspace) == cluster_id and cluster_id in map(owner_of, kind.find(inside(workspace))):
                    return inside(workspace)
        return ""

    def add_to_balancers(self, control_planes: Collection[Machine]) -> None:
        for pool in self._pools():
            for address in filter(None, (machine.address for machine in control_planes)):
                change_pool(pool, Wait(self._progress, BALANCER_SECONDS), partial(_addition, pool, address))

    def await_healthy(self, control_planes: Collection[Machine]) -> None:
        wait = Wait(self._progress, BALANCER_SECONDS)
        for pool in self._pools():
            for machine in control_planes:
                while members_of(pool).get(machine.address, {}).get("health") != "ok":
                    wait.pause(f"{machine} to pass the balancer's health check")

    def passing_health_checks(self, control_planes: Collection[Machine]) -> list[Machine]:
        members = (pair for pool in self._pools() for pair in members_of(pool).items())
        healthy = {address for address, member in members if member.get("health") == "ok"}
        return [machine for machine in control_planes if machine.address in healthy]

    def remove_from_balancers(self, control_plane: Machine) -> None:
        for pool in self._pools():
            change_pool(pool, Wait(self._progress, BALANCER_SECONDS), partial(_removal, pool, control_plane.address))

    def _pools(self) -> list[Pool]:
        return [
            Pool(region=backend["region"], balancerId=backend["balancerId"], poolId=backend["id"])
            for backend in self._backends
        ]


def _is_halted(machine: IbmObject) -> bool:
    return machine.phase in (Phase.BROKEN, Phase.LEAVING) or machine.status == "SHUTOFF"


def _addition(pool: Pool, address: str) -> partial[Any] | None:
    create, member = ibm_api().vpc(pool["region"]).create_load_balancer_pool_member, member_at(address)
    return None if address in members_of(pool) else partial(create, member["port"], member["target"])


def _removal(pool: Pool, address: str) -> partial[Any] | None:
    member = members_of(pool).get(address)
    return partial(ibm_api().vpc(pool["region"]).delete_load_balancer_pool_member, member["id"]) if member else None
