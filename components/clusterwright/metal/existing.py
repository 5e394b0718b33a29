"""What a bare-metal cluster already has, by its state and by what Ironic shows."""

import pulumi

from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.changes.record import MachineInstance
from clusterwright.contract.base import type_token
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.ledger import HOST_TYPE, MetalLedger
from clusterwright.metal.root_disk import same_root
from clusterwright.spec import MetalCluster, Problem, SpecError


class ExistingHosts:
    def __init__(self, name: str, spec: MetalCluster, ledger: MetalLedger, parent: pulumi.Resource) -> None:
        self._name, self._spec, self._ledger, self._parent = name, spec, ledger, parent
        recorded = self._ledger.recorded
        cluster_id = recorded.cluster_id(name)
        self._recorded = {
            outputs["host"]: outputs
            for token, _, outputs in recorded
            if token == HOST_TYPE and outputs["clusterId"] == cluster_id
        }
        # A run that was killed, or that failed, has left more on a host or less than its state says.
        self._seen = self._ledger.hosts_in_ironic(cluster_id) if cluster_id else {}
        known = {host: outputs["onDisk"] for host, outputs in self._recorded.items()}
        known |= {host: seen["deployment"] for host, seen in self._seen.items() if host in (*known, *spec.metal.hosts)}
        self.on_disk = {host: disk for host, disk in known.items() if disk}

    def existing(self) -> Existing:
        self._review_dropped_hosts()
        recorded = self._recorded
        groups = {host: out["deployment"]["pool"] for host, out in recorded.items() if out.get("deployment")}
        return Existing(
            machines=dict.fromkeys(self.on_disk, ""),
            initialised=self._is_founded(),
            groups=groups | {host: disk["pool"] for host, disk in self.on_disk.items()},
            instances={
                host: MachineInstance(host, disk["pool"], f"{host}/{disk['settings']}", host)
                for host, disk in self.on_disk.items()
            },
            joined=[(host, host) for host, outputs in recorded.items() if outputs["onDisk"]],
        )

    def refuse_unsafe_rebuilds(self, plan: Plan) -> None:
        """Each host checks this too, but only when its turn has come, which is after its drain."""
        problems: list[Problem] = []
        for host in plan.layout.machines:
            history = self._history(host)
            if not (host in plan.changes.rolled or (host in plan.changes.added and history.keeps_data)):
                continue
            wanted = self._spec.metal.hosts[host].root_device.model_dump(by_alias=True, exclude_none=True)
            disks = self._seen.get(host, {}).get("disks", ())
            try:
                same_root(host, history.root_device, wanted, disks, may_be_new=is_named_under_replace(plan, host))
            except SpecError as error:
                problems += error.problems
        if problems:
            raise SpecError(problems)

    def _history(self, host: str) -> DiskHistory:
        return DiskHistory.of_state(self._recorded.get(host, {})).updated(self._seen.get(host, {}).get("history", {}))

    def _is_founded(self) -> bool:
        state = self._ledger.recorded
        disks = [outputs["onDisk"] for outputs in self._recorded.values()]
        disks += [seen["deployment"] for seen in self._seen.values() if seen["running"]]
        holds_keys = any(seen["deployment"].get("role") for seen in self._seen.values())
        return (
            any(disk.get("role") == "founder" for disk in disks)
            or (holds_keys and state.get(type_token("Pki"), self._name) is None)  # the state is from before that
        )

    def _review_dropped_hosts(self) -> None:
        """A delete has no preview of its own, and goes by the `cleaning` that state holds."""
        dropped = sorted(self._recorded.keys() - self._spec.metal.hosts.keys())
        used = {*self.on_disk, *(host for host, seen in self._seen.items() if seen["used"])}
        used |= {host for host in dropped if self._history(host).held_keys}
        wiped = [host for host in dropped if host in used and self._recorded[host].get("cleaning") == "metadata"]
        if wiped and self._spec.metal.cleaning == "none":
            message = f"comes too late for {', '.join(wiped)}, which this edit drops; apply it first, then drop them"
            raise SpecError([Problem("metal.cleaning", message, "none")])
        for host in wiped:
            disks = ", ".join(self._recorded[host].get("disks", ()))
            warning = f"`up` wipes every disk of {host}{disks and f' ({disks})'}, and lets it go."
            slow = " It has been a control plane, so it is fully erased, which can take hours."
            pulumi.warn(warning + (slow if self._history(host).held_keys else ""), self._parent)


def is_named_under_replace(plan: Plan, host: str) -> bool:
    """Whether this edit raises its number. A host whose rebuild failed is planned as new, so it is never `named`."""
    group = plan.layout.membership[host]
    was, now = (settings.replace_number(group, host) for settings in (plan.existing.record.settings, plan.settings))
    return host in plan.changes.requested or now > was
