"""Turns the plan's tasks into the messages that the plugin is sent, by adding each machine's id, node and address."""

import posixpath
from collections.abc import Iterable
from typing import assert_never

import pulumi

from clusterwright.addons.cloud_controller import controller_app
from clusterwright.boot import kubeadm
from clusterwright.boot.pki import BACKUP_IDENTITY, encryption_key_name
from clusterwright.changes import tasks as planned
from clusterwright.changes.labels import marks_of, registered_marks
from clusterwright.changes.local_volumes import ignores_volumes, volumes_remedy
from clusterwright.changes.plan import Plan
from clusterwright.changes.record import MachineInstance
from clusterwright.common.backups import settings_id
from clusterwright.common.builder import Built
from clusterwright.common.certificates import api_server_port
from clusterwright.common.restore_review import RestoreReview
from clusterwright.contract import steps as sent
from clusterwright.contract.ownership import Scope
from clusterwright.engine.resources import hidden, later
from clusterwright.layout.backups import etcd_prefix
from clusterwright.spec.groups import CONTROL_PLANE, Rollout

_ETCD_AUTHORITY = ("etcd/ca.crt", "etcd/ca.key")


def arrivals(plan: Plan, built: Built, names: Iterable[str]) -> list[sent.Arrival]:
    control_planes, machines = plan.layout.groups[CONTROL_PLANE].zones, built.machines
    return [
        sent.Arrival(
            name=name,
            id=later(machines[name]["id"]),
            node=later(machines[name]["node"]),
            address=later(machines[name]["address"]),
            controlPlane=name in control_planes,
        )
        for name in names
    ]


class StepWork:
    def __init__(
        self,
        plan: Plan,
        built: Built,
        scope: pulumi.Output[Scope],
        kubeconfig: pulumi.Output[str],
        restore: RestoreReview | None = None,
    ) -> None:
        assert built.boot is not None
        self._plan, self._built, self._boot, self._restore = plan, built, built.boot, restore
        spec = plan.layout.spec
        self.access = sent.ClusterAccess(
            kubeconfig=later(kubeconfig),
            etcd=later(built.boot.apply(lambda boot: {path: boot.pki[path] for path in _ETCD_AUTHORITY})),
            scope=later(scope),
            backends=built.backends,
            requireReady=spec.kubernetes.cni != "none",
            controller=controller_app(spec.cloud) if built.has_cloud_controller else "",
            readySeconds=spec.kubernetes.ready_timeout,
        )

    def of(self, tasks: Iterable[planned.Task]) -> sent.Tasks:
        return hidden(sent.Tasks(tasks=[self._task(task) for task in tasks], access=self.access))

    def _task(self, task: planned.Task) -> sent.Task:
        built, leaving = self._built, self._departures
        match task:
            case planned.CheckApi(control_planes):
                return sent.CheckApi(task="checkApi", controlPlanes=leaving(control_planes))
            case planned.CheckVolumes(machines):
                return sent.CheckVolumes(task="checkVolumes", machines=leaving(machines))
            case planned.ConfigureKubeadm():
                configuration = self._boot.apply(
                    lambda boot: kubeadm.changeable_configuration(boot.spec, boot.hosts, built.has_cloud_controller)
                )
                return sent.ConfigureKubeadm(task="configureKubeadm", configuration=later(configuration))
            case planned.AwaitReady(names, replaced):
                started = [later(output) for name in names for output in built.started.get(name, ())]
                return sent.AwaitReady(
                    task="awaitReady", machines=self._arrivals(names), replaced=leaving(replaced), started=started
                )
            case planned.LabelNodes(names):
                return self._label_nodes(names)
            case planned.Retire(machines, expendable):
                return sent.Retire(task="retire", machines=leaving(machines), expendable=leaving(expendable))
            case planned.RequireHealthyEtcd(expendable):
                return sent.RequireHealthyEtcd(task="requireHealthyEtcd", expendable=leaving(expendable))
            case planned.AwaitEveryNode(kept):
                arrivals = self._arrivals(built.machines)
                return sent.AwaitEveryNode(task="awaitEveryNode", machines=arrivals, kept=leaving(kept))
            case planned.TakeSnapshot():
                return sent.TakeSnapshot(task="takeSnapshot", settings=later(settings_id(self._boot)))
            case _:
                return self._restore_task(task)

    def _label_nodes(self, names: Iterable[str]) -> sent.LabelNodes:
        plan, old, membership = self._plan, self._plan.existing, self._plan.layout.membership

        def labelled(name: str) -> sent.LabelledNode:
            group, is_kept = (
                plan.layout.groups[membership[name]],
                name in old.machines and name not in plan.changes.rolled,
            )
            marks = registered_marks(group, old.made_with(old.current(name)) if is_kept else None)
            node = later(self._built.machines[name]["node"])
            return sent.LabelledNode(node=node, machine=name, group=group.name, registered=marks)

        groups = {name: marks_of(group) for name, group in plan.layout.groups.items()}
        return sent.LabelNodes(task="labelNodes", groups=groups, nodes=[*map(labelled, names)])

    def of_rotation(self, *, switches: bool) -> sent.Tasks:
        spec, revision = self._plan.layout.spec, self._plan.keys.rotation.revision
        task = sent.RotateKey(
            task="rotateKey",
            revision=revision,
            key=later(self._boot.apply(lambda boot: boot.pki[encryption_key_name(revision)])),
            switches=switches,
            controlPlanes=[
                machine["node"] for machine in self._arrivals(self._plan.layout.groups[CONTROL_PLANE].zones)
            ],
            port=api_server_port(spec),
            etcdPrefix=posixpath.join("/", etcd_prefix(spec)).rstrip("/"),
        )
        return hidden(sent.Tasks(tasks=[task], access=self.access))

    def _restore_task(self, task: planned.RestoreTask) -> sent.RestoreTask:
        restore, backup, old = self._restore, self._plan.layout.spec.backups, self._plan.existing
        assert restore and backup and backup.restore
        match task:
            case planned.CheckSnapshot():
                identity = later(self._boot.apply(lambda boot: boot.pki[BACKUP_IDENTITY]))
                is_own = not restore.boot.source
                return sent.CheckSnapshot(
                    task="checkSnapshot", snapshot=restore.snapshot, identity=identity, mayWrite=is_own
                )
            case planned.TakeLastSnapshot(control_planes):
                machines, is_wanted = self._departures(control_planes), backup.restore.last_snapshot
                return sent.TakeLastSnapshot(task="takeLastSnapshot", controlPlanes=machines, isWanted=is_wanted)
            case planned.Fence(instances):
                slots = self._built.control_plane_slots
                return sent.Fence(task="fence", machines=self._departures(instances), slots=slots)
            case planned.FinishRestore(founder):
                known = [*map(old.current, old.machines), *old.superseded()]
                workers = [instance.node for instance in known if not (instance.is_control_plane or instance.retired)]
                started = [later(output) for output in self._built.started.get(founder, ())]
                (arrival,) = self._arrivals([founder])
                return sent.FinishRestore(task="finishRestore", founder=arrival, workers=workers, started=started)
            case _:
                assert_never(task)

    def _arrivals(self, names: Iterable[str]) -> list[sent.Arrival]:
        return arrivals(self._plan, self._built, names)

    def _departures(self, instances: Iterable[MachineInstance]) -> list[sent.Departure]:
        old, layout = self._plan.existing, self._plan.layout
        rollouts = {name: group.settings.rollout for name, group in layout.groups.items()}
        return [
            sent.Departure(
                name=instance.machine,
                id=instance.id,
                node=instance.node,
                address=instance.address,
                controlPlane=instance.is_control_plane,
                drainSeconds=rollouts.get(instance.group, Rollout()).drain_timeout,
                ignoresVolumes=ignores_volumes(old, layout, instance),
                volumesRemedy=volumes_remedy(layout, instance),
                successors=[] if instance.id else old.known_ids(instance.machine),
            )
            for instance in instances
        ]
