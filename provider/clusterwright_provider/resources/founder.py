"""The machine that runs `kubeadm init`, which is chosen once in a cluster's life."""

from contextlib import suppress
from dataclasses import replace

from clusterwright.contract.base import NoWork
from clusterwright.contract.control_plane import (
    FIRST_BOOT,
    FOUNDER,
    FirstBootValues,
    FounderInputs,
    FounderOutputs,
    FounderWork,
)
from clusterwright.contract.failed_founder import FOUNDER_FAILURE, FounderArguments, FounderFailure
from clusterwright_provider.base.operation import current_operation
from clusterwright_provider.base.progress import Failure, NotYet
from clusterwright_provider.base.resource import Call, Function, Lookup, Resource, require
from clusterwright_provider.base.unknown import is_known
from clusterwright_provider.clouds.backends import backend_of
from clusterwright_provider.interface.machine_operations import Machine
from clusterwright_provider.kubernetes.boot_errors import boot_failure
from clusterwright_provider.kubernetes.boot_log import failed_boot
from clusterwright_provider.kubernetes.boot_watch import Casualty

_PLAIN_DESTROY = "Destroy without --run-program."  # The program cannot tell such a destroy from an `up`.
_REMEDY = (
    "If the cluster still runs, import an earlier state with `pulumi stack import`. "
    "If not, restore it with `backup.restore`. Without backups, run `pulumi destroy`, then `pulumi up`."
)


class FirstBoot(Resource[FirstBootValues, FirstBootValues, NoWork]):
    """Once the state has this resource, the founder has booted, and no other machine may run `kubeadm init`."""

    contract = FIRST_BOOT

    def check(self, call: Call[NoWork], olds: FirstBootValues | None, news: FirstBootValues) -> FirstBootValues:
        require(news, "booted")
        return news


class Founder(Lookup[FounderInputs, FounderOutputs, FounderWork]):
    """Ties `kubeadm init` to the id of the first control plane. A replacement has another id, so it joins instead."""

    contract = FOUNDER
    irreplaceable = "The record of the first control plane cannot be replaced: a second cluster could be initialised."

    def look_up(self, call: Call[FounderWork], before: FounderOutputs | None, wanted: FounderInputs) -> FounderOutputs:
        require(wanted, "server")
        if not before or call.work["neverBooted"]:
            return {**wanted, "machineId": wanted["members"][0]}
        if not (call.work["rolling"] or set(before["members"]) & set(wanted["members"])):
            raise Failure(
                f"No control plane of this cluster would be left ({', '.join(before['members'])}), "
                f"so new ones would have nothing to join. {_REMEDY}"
            )
        if before["server"] != wanted["server"]:
            moved = f"Nodes know the API only as {before['server']}, and a new balancer has another name. {_REMEDY}"
            if is_known(wanted["server"]):
                raise Failure(moved)
            call.progress.warn(moved)
        return {**wanted, "machineId": before["machineId"]}


def _founder_failure(asked: FounderArguments) -> FounderFailure:
    scope, machine = asked["scope"], Machine(asked["machine"], asked["id"], "", "", control_plane=True)
    with suppress(Failure):  # A console that cannot be read proves nothing.
        cloud = backend_of(scope["cloud"]).machine_operations(scope, [], current_operation().progress)
        boot = failed_boot(cloud.console(machine), machine.id)
        if boot and boot.step not in ("add-ons", "postKubeadm") and not _serves(asked["kubeconfig"]):
            casualty = Casualty.of_boot(machine, replace(boot, is_founder=True))
            return FounderFailure(message=f"{boot_failure([casualty], has_api=False)} {_PLAIN_DESTROY}")
    return FounderFailure(message="")


def _serves(kubeconfig: str) -> bool:
    """The console goes on showing the failure after somebody has run kubeadm by hand."""
    from clusterwright_provider.kubernetes.api import Kubernetes  # The Kubernetes client is slow to import.

    try:
        Kubernetes(kubeconfig).call("GET", "/api/v1/nodes", limit=1)
    except NotYet:
        return False
    return True


FIND_FAILURE = Function(FOUNDER_FAILURE, _founder_failure)
