"""A roll's calls to IBM, which keeps no console log. Balancer members change one by one, so the rest keep serving."""

from collections.abc import Collection
from functools import partial
from typing import Any

from clusterwright.powervs.contract.vpc import Pool
from clusterwright_provider.base.progress import Wait
from clusterwright_provider.interface.machine_operations import BALANCER_SECONDS, CloudMachineOperations, Machine
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_provider.powervs.members import change_pool, member_at, members_of


class PowerVsMachineOperations(CloudMachineOperations):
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


def _addition(pool: Pool, address: str) -> partial[Any] | None:
    create, member = ibm_api().vpc(pool["region"]).create_load_balancer_pool_member, member_at(address)
    return None if address in members_of(pool) else partial(create, member["port"], member["target"])


def _removal(pool: Pool, address: str) -> partial[Any] | None:
    member = members_of(pool).get(address)
    return partial(ibm_api().vpc(pool["region"]).delete_load_balancer_pool_member, member["id"]) if member else None
