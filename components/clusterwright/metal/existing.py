"""The hosts that a bare-metal cluster already has, according to its state and to Ironic."""

import pulumi

from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan
from clusterwright.changes.record import MachineInstance
from clusterwright.contract.control_plane import PKI
from clusterwright.engine.retention import retained
from clusterwright.metal.addresses import reused_addresses
from clusterwright.metal.bonds import absent_members
from clusterwright.metal.contract import HOST
from clusterwright.metal.disk_history import DiskHistory
from clusterwright.metal.layout import MetalLayout
from clusterwright.metal.ledger import MetalLedger
from clusterwright.metal.root_disk import same_root
from clusterwright.spec import MetalCluster, Problem, SpecError
from clusterwright.spec.groups import machine_names


class ExistingHosts:
    def __init__(self, name: str, spec: MetalCluster, ledger: MetalLedger, parent: pulumi.Resource) -> None:
        self._name, self._spec, self._ledger, self._parent = name, spec, ledger, parent
        cluster_id = ledger.recorded.cluster_id(name)
        self._recorded = {
            outputs["host"]: outputs for _, outputs in ledger.recorded.all(HOST) if outputs["clusterId"] == cluster_id
        }
        # After a run that failed or was killed, the state can be wrong about what is on a disk. So Ironic overrides it.
        self._in_ironic = ledger.hosts_in_ironic(cluster_id) if cluster_id else {}
        known = {host: outputs["onDisk"] for host, outputs in self._recorded.items()}
        known |= {
            host: shown["deployment"] for host, shown in self._in_ironic.items() if host in (*known, *spec.metal.hosts)
        }
        self.on_disk = {host: disk for host, disk in known.items() if disk}

    def existing(self) -> Existing:
        not_wiped = self._review_dropped_hosts()
        # A host whose rebuild has failed is planned as a new machine, but keeps its other disks.
        wanted = (host for name, group in self._spec.groups().items() for host in machine_names(name, group))
        not_wiped += [host for host in wanted if host not in self.on_disk and self._history(host).keeps_data]
        # One that runs without our image has been deployed by someone else, and is never wiped.
        foreign = {host for host, shown in self._in_ironic.items() if shown["running"]}
        recorded = self._recorded
        groups = {host: out["deployment"]["pool"] for host, out in recorded.items() if out.get("deployment")}
        return Existing(
            machines=dict.fromkeys(self.on_disk, ""),
            initialised=self._hosts_show_initialised(),
            groups=groups | {host: disk["pool"] for host, disk in self.on_disk.items()},
            instances={
                host: MachineInstance(host, disk["pool"], f"{host}/{disk['settings']}", host)
                for host, disk in self.on_disk.items()
            },
            unwiped=not_wiped,
            half_used=sorted(self._used() - self.on_disk.keys() - foreign),
            joined=[(host, host) for host, outputs in recorded.items() if outputs["onDisk"]],
        )

    def refuse_unsafe_rebuilds(self, plan: Plan) -> None:
        """Raises SpecError if a rebuild could overwrite another disk than the root disk, or cut the host off.

        The plugin checks each host too, but only when the roll reaches that host, which is after it has been drained.
        """
        problems: list[Problem] = []
        for host in plan.layout.machines:
            history = self._history(host)
            if not (host in plan.changes.rolled or (host in plan.changes.added and history.keeps_data)):
                continue
            declared = self._spec.metal.hosts[host]
            wanted = declared.root_device.model_dump(by_alias=True, exclude_none=True)
            shown = self._in_ironic.get(host)
            if shown and shown["disksError"]:
                message = f"must be rebuilt, but its disks could not be listed. {shown['disksError']}"
                problems.append(Problem(f"metal.hosts.{host}", message))
                continue
            if shown and declared.bond and declared.inspect:
                problems += absent_members(host, declared.bond.macs, shown["macs"])
            disks = shown["disks"] if shown else []
            try:
                same_root(host, history.root_device, wanted, disks, may_be_new=is_replace_requested(plan, host))
            except SpecError as error:
                problems += error.problems
        if problems:
            raise SpecError(problems)

    def refuse_reused_addresses(self, layout: MetalLayout) -> None:
        deployed = (outputs for host, outputs in self._recorded.items() if host in self.on_disk)
        if problems := list(reused_addresses(layout, deployed)):
            raise SpecError(problems)

    def _history(self, host: str) -> DiskHistory:
        history = DiskHistory.of_state(self._recorded.get(host))
        return history.updated(self._in_ironic[host]["history"]) if host in self._in_ironic else history

    def _used(self) -> set[str]:
        """Returns the hosts of the state whose disks hold something of the cluster's."""
        used = {*self.on_disk, *(host for host, shown in self._in_ironic.items() if shown["used"])}
        return {host for host in self._recorded if host in used or self._history(host).held_keys}

    def _hosts_show_initialised(self) -> bool:
        disks = [outputs["onDisk"] for outputs in self._recorded.values()]
        disks += [shown["deployment"] for shown in self._in_ironic.values() if shown["running"]]
        has_control_plane = any(shown["deployment"].get("role") for shown in self._in_ironic.values())
        # If Ironic shows a control plane and the state has no keys, the state is older than that control plane.
        is_state_outdated = has_control_plane and self._ledger.recorded.get(PKI, self._name) is None
        return any(disk.get("role") == "founder" for disk in disks) or is_state_outdated

    def _review_dropped_hosts(self) -> list[str]:
        """Warns of each host that this edit drops and that will be wiped. The plugin is not asked to preview a delete.

        A delete goes by the `cleaning` in the state, so `cleaning: none` in the same edit would not stop the wipe.
        Returns the dropped hosts that are not wiped.
        """
        dropped, used = sorted(self._recorded.keys() - self._spec.metal.hosts.keys()), self._used()
        wiped = [host for host in dropped if host in used and self._recorded[host].get("cleaning") == "metadata"]
        kept = self._retained_hosts() if wiped else set[str]()
        for host in sorted((kept or set()).intersection(wiped)):
            wiped.remove(host)
            pulumi.info(
                f"{host} has retain_on_delete, so it keeps running, with its disks and its claim.", self._parent
            )
        if wiped and self._spec.metal.cleaning == "none":
            message = (
                f"comes too late for {', '.join(wiped)}, which this edit drops and would still wipe; "
                "change cleaning in one `up`, and drop the hosts in the next"
            )
            raise SpecError([Problem("metal.cleaning", message, "none")])
        for host in wiped:
            disks = ", ".join(self._recorded[host].get("disks", ()))
            warning = f"`up` wipes every disk of {host}{disks and f' ({disks})'}, and releases the host."
            slow = " It has been a control plane, so it is fully erased, which can take hours."
            unsure = " None of this happens if it has retain_on_delete." if kept is None else ""
            pulumi.warn(warning + (slow if self._history(host).held_keys else "") + unsure, self._parent)
        return [host for host in dropped if host not in wiped]

    def _retained_hosts(self) -> set[str] | None:
        """Returns the hosts that Pulumi would never ask the plugin to delete, or None if that cannot be found out."""
        if (found := retained(HOST)) is None:
            return None
        cluster_id = self._ledger.recorded.cluster_id(self._name)
        return {outputs["host"] for outputs in found if outputs["clusterId"] == cluster_id}


def is_replace_requested(plan: Plan, host: str) -> bool:
    """Returns whether this edit raises the host's number under its group's `replace`.

    A host whose rebuild failed is planned as a new machine, and so is never in `requested`. That is why the numbers
    are compared too.
    """
    group = plan.layout.membership[host]
    old, new = (settings.replace_number(group, host) for settings in (plan.existing.record.settings, plan.settings))
    return host in plan.changes.requested or new > old
