"""The machine that runs `kubeadm init`, which is chosen once in a cluster's life."""

from clusterwright.contract.base import NoWork
from clusterwright.contract.control_plane import (
    FIRST_BOOT,
    FOUNDER,
    FirstBootValues,
    FounderInputs,
    FounderOutputs,
    FounderWork,
)
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call, Lookup, Resource, require
from clusterwright_provider.base.unknown import is_known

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
