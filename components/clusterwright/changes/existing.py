"""A cluster as it was last applied, with what an unfinished change has left to do."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from clusterwright.changes.settings import Fields, settings_of_machine
from clusterwright.spec.groups import CONTROL_PLANE


@dataclass(frozen=True)
class MachineInstance:
    """One life of a machine: an instance in a cloud, or one deployment of a host."""

    machine: str
    group: str
    id: str = ""  # empty if the state has lost it
    node: str = ""  # empty if a later machine has taken the name
    address: str = ""
    retired: bool = False  # it has left Kubernetes and etcd

    @property
    def key(self) -> str:
        return self.id or self.node

    @property
    def is_control_plane(self) -> bool:
        return self.group == CONTROL_PLANE


@dataclass(frozen=True)
class Change:
    """Work that needs the API. It is recorded before any machine is touched, as state soon hides a replaced one."""

    number: int = 0
    leaving: tuple[MachineInstance, ...] = ()
    awaited: tuple[str, ...] = ()  # machines
    add_ons: tuple[str, ...] = ()  # "controller" and "manifests"

    @property
    def has_work(self) -> bool:
        return bool(self.leaving or self.awaited or self.add_ons)


@dataclass(frozen=True)
class Existing:
    settings: Mapping[str, Fields]
    machines: Mapping[str, str]  # zone by machine name
    nat_gateways: Collection[str]  # their zones, on AWS
    initialised: bool
    groups: Mapping[str, str] = field(default_factory=dict)  # of the machines whose names do not tell
    instances: Mapping[str, MachineInstance] = field(default_factory=dict)  # by machine name
    made_with: Mapping[str, Fields] = field(default_factory=dict)  # by id, where that is not what `settings` say
    change: Change = field(default_factory=Change)  # once finished: its number, and what is yet to be deleted
    joined: Collection[tuple[str, str]] = ()  # machines with their nodes, as other resources last recorded them
    api_sources: Collection[str] = ()  # the ranges that the recorded firewall rules let reach the API

    def group_of(self, machine: str) -> str:
        return self.groups.get(machine) or machine.rpartition("-")[0]

    def members(self, group: str) -> list[str]:
        return [machine for machine in self.machines if self.group_of(machine) == group]

    def current(self, machine: str) -> MachineInstance:
        known = self.instances.get(machine) or MachineInstance(machine, self.group_of(machine), machine, machine)
        return replace(known, retired=any(gone.retired and gone.id == known.id for gone in self.change.leaving))

    def settings_of(self, one: MachineInstance) -> Fields:
        """Settings are recorded before any machine is made from them."""
        return self.made_with.get(one.id) or settings_of_machine(self.settings, one.group, one.machine)

    def superseded(self) -> list[MachineInstance]:
        """Those that the state no longer lists: replaced by an unfinished run, or deleted by hand."""
        current = [self.current(machine) for machine in self.machines]
        ids, nodes, addresses = ({getattr(one, key) for one in current} for key in ("id", "node", "address"))
        known = nodes | {one.node for one in self.change.leaving}
        lost = [
            MachineInstance(m, self.group_of(m), node=node) for m, node in sorted(set(self.joined)) if node not in known
        ]
        earlier = [
            replace(
                one, node="" if one.node in nodes else one.node, address="" if one.address in addresses else one.address
            )
            for one in self.change.leaving
            if one.id not in ids
        ]
        return [one for one in earlier if one.key] + lost
