"""The steps of a change, and the gate at which `up` ends. Preview and delete never call the API."""

from dataclasses import replace
from typing import TYPE_CHECKING

from clusterwright_provider.base.resource import Call, Errand, Values
from clusterwright_provider.interface.machine_operations import Machine

if TYPE_CHECKING:
    from clusterwright_provider.kubernetes.membership import Membership


class Step(Errand):
    """Waits for the machines that have come, retires those that are due, and makes way for the next."""

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        if not (work := self._work.get(call.urn)):
            return {"retired": []} | olds | news
        cluster = _membership(call, work)
        arrivals = _machines(work, "arrivals")
        departures, expendable = (_apart_from(arrivals, _machines(work, key)) for key in ("departures", "expendable"))
        if "serving" in work:
            cluster.open(_machines(work, "serving"))
        cluster.check_volumes(_apart_from(arrivals, _machines(work, "inspected")))
        if "configuration" in work:
            cluster.configure(work["configuration"])
        names = {machine.name for machine in arrivals}
        cluster.await_joined(arrivals, replaced=[machine for machine in departures if machine.name in names])
        cluster.await_serving([machine for machine in arrivals if machine.control_plane])
        cluster.retire(departures, expendable)
        if work["admitsControlPlane"]:
            cluster.require_whole_etcd(expendable)
        return news | {"retired": [machine.id or machine.node for machine in _machines(work, "departures")]}


class Gate(Errand):
    """Waits until every machine has joined, then does what comes last in a change."""

    secrets = ("kubeconfig",)

    def diff(self, call: Call, olds: Values, news: Values) -> list[str]:
        return [key for key in super().diff(call, olds, news) if key != "kubeconfig"]

    def apply(self, call: Call, olds: Values, news: Values) -> Values:
        work = self._work[call.urn]
        cluster, arrivals = _membership(call, work), _machines(work, "arrivals")
        nodes = {machine.node for machine in arrivals}
        replaced = _apart_from(
            arrivals, [machine for machine in _machines(work, "incumbents") if machine.node not in nodes]
        )
        cluster.await_joined(arrivals, replaced)
        earlier = olds.get("nodes", {})
        cluster.discard_payloads([machine for machine in arrivals if earlier.get(machine.name) != machine.node])
        if replaced:
            names = {machine.name for machine in replaced}
            cluster.await_serving([machine for machine in arrivals if machine.control_plane and machine.name in names])
            cluster.retire(replaced)
        cluster.finish(work["version"], work["addOns"])
        return news


def _machines(work: Values, key: str) -> list[Machine]:
    return [*map(Machine.of, work[key])]


def _apart_from(arrivals: list[Machine], leaving: list[Machine]) -> list[Machine]:
    """A machine that was deleted by hand may have passed its address, and with it its node's name, to a new one."""
    nodes, addresses = {machine.node for machine in arrivals}, {machine.address for machine in arrivals}
    return [
        replace(m, node="" if m.node in nodes else m.node, address="" if m.address in addresses else m.address)
        for m in leaving
    ]


def _membership(call: Call, work: Values) -> "Membership":
    from clusterwright_provider.kubernetes.membership import Membership  # its client is slow to import

    return Membership(work, call.progress, call.timeout)
