"""The resources that need the API: the steps of a change, and the gate that ends each `up`."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pulumi

from clusterwright.addons.cloud_controller import controller_app
from clusterwright.boot import kubeadm
from clusterwright.boot.cloud_config import ClusterBoot
from clusterwright.changes.existing import MachineInstance
from clusterwright.changes.local_volumes import ignores_volumes, volumes_remedy
from clusterwright.changes.roll import Step
from clusterwright.clouds.plan import Plan
from clusterwright.common.history import recorded_steps, step_name
from clusterwright.common.ledger import Ledger
from clusterwright.engine.resources import PluginResource, detached
from clusterwright.spec.groups import CONTROL_PLANE, Rollout

if TYPE_CHECKING:
    from clusterwright.common.builder import Built

Hold = pulumi.Input[Sequence[pulumi.Resource]]  # for `depends_on`


class Steps:
    """Machines are held until their step has passed, and only then are the steps declared, as they wait for machines.

    A hold leaves no dependency in state, or `--target-dependents` on one machine would take all that rolled after it.
    """

    def __init__(self, name: str, plan: Plan, ledger: Ledger, parent: pulumi.Resource) -> None:
        self._name, self._plan, self._ledger, self._parent = name, plan, ledger, parent
        loop = asyncio.get_event_loop()
        self._declared: list[asyncio.Future[PluginResource]] = [loop.create_future() for _ in plan.roll.steps]
        self._holds: dict[int, Hold] = {}

    def before(self, machine: str) -> Hold:
        return self._after(self._plan.roll.holds.get(machine, -1))

    def holds(self, machines: Iterable[str]) -> dict[str, Hold]:
        """By resource name."""
        return {f"{self._name}-{machine}": self.before(machine) for machine in machines}

    def replacing(self) -> dict[str, str]:
        """By resource name, the id of each machine that rolls."""
        return {f"{self._name}-{name}": self._plan.existing.current(name).id for name in self._plan.changes.rolled}

    def after_all(self) -> Hold:
        return self._after(len(self._declared) - 1)

    def _after(self, index: int) -> Hold:
        async def passed() -> list[pulumi.Resource]:
            return await _passed(await self._declared[index], self._plan.roll.change.number)

        if index not in self._holds:
            self._holds[index] = pulumi.Output.from_input(passed()) if index >= 0 else []
        return self._holds[index]

    def declare(self, built: "Built", kubeconfig: pulumi.Output[str]) -> PluginResource:
        """Returns the gate."""
        assert built.boot is not None
        plan, change = self._plan, self._plan.roll.change
        kubernetes = plan.layout.spec.kubernetes
        access = {
            "kubeconfig": kubeconfig,
            "etcd": built.boot.apply(lambda boot: {key: boot.pki[key] for key in ("etcd/ca.crt", "etcd/ca.key")}),
            "scope": self._ledger.scope,
            "balancers": built.balancers,
            "requireReady": kubernetes.cni != "none",
            "controller": controller_app(plan.layout.spec.cloud) if built.has_cloud_controller else "",
            "readySeconds": kubernetes.ready_timeout,
        }
        leftovers = recorded_steps(self._ledger.recorded, self._name)
        for index, step in enumerate(plan.roll.steps):
            work = access | self._work(step, built) | (self._opening(built) if index == 0 else {})
            leftovers.pop(name := step_name(self._name, index), None)
            inputs = {"change": change.number, "does": step.summary, "work": _untracked(work)}
            self._declared[index].set_result(self._resource("Step", name, inputs, index - 1, self._ledger.guards[-2]))
        for name, outputs in leftovers.items():  # of a longer change. Dropping them would be a change itself
            self._resource("Step", name, {key: outputs[key] for key in ("change", "does")}, -1, self._ledger.identity)
        inputs = {
            "kubeconfig": kubeconfig,
            "nodes": {machine: facts["node"] for machine, facts in built.machines.items()},
            "requireReady": access["requireReady"],
            "work": _untracked(access | self._closing(built)),
            **({"change": change.number} if change.number else {}),
        }
        gate = self._resource("Gate", self._name, inputs, len(self._declared) - 1, self._ledger.guards[-1])
        if change.leaving:  # the engine deletes them once the program ends well
            self._holds[len(self._declared)] = pulumi.Output.from_input(_passed(gate, change.number))
        elif plan.existing.initialised and not pulumi.runtime.is_dry_run():
            self._holds[len(self._declared)] = pulumi.Output.from_input(self._retired_replaced(gate, built))
        return gate

    async def _retired_replaced(self, gate: PluginResource, built: "Built") -> list[pulumi.Resource]:
        """Only the gate drains a machine under `--replace`. If it fails or is skipped, the engine must not delete."""
        old = self._plan.existing
        nodes = {name: await facts["node"].future() for name, facts in built.machines.items() if name in old.machines}
        replaced = {name: node for name, node in nodes.items() if node and node != old.current(name).node}
        if not replaced.items() <= (await gate.output("nodes").future() or {}).items():
            raise pulumi.RunError(
                f"The old {', '.join(replaced)} did not leave the cluster, and is kept. "
                "Run `pulumi up` again, without --target."
            )
        return []

    def _resource(
        self, kind: str, name: str, inputs: dict[str, Any], after_step: int, after: pulumi.Resource
    ) -> PluginResource:
        # Never protected, or waitForReady could not be turned off.
        opts = pulumi.ResourceOptions(parent=self._parent, protect=False, depends_on=[after])
        opts = opts.merge(pulumi.ResourceOptions(depends_on=self._after(after_step)))
        return PluginResource(kind, name, inputs, opts, outputs=["change"])

    def _work(self, step: Step, built: "Built") -> dict[str, Any]:
        return {
            "arrivals": self._arrivals(step.awaited, built),
            "started": [output for machine in step.awaited for output in built.started.get(machine, ())],
            "departures": self._departures(step.retired),
            "expendable": self._departures(step.expendable),
            "inspected": self._departures(step.inspected),
            "admitsControlPlane": step.admits_control_plane,
        }

    def _opening(self, built: "Built") -> dict[str, Any]:
        """A first `up` may have ended before the balancer was told of any machine."""
        assert built.boot is not None
        old, roll = self._plan.existing, self._plan.roll
        serving = [one for one in map(old.current, old.members(CONTROL_PLANE)) if not one.retired]
        opening: dict[str, Any] = {"serving": self._departures(serving)}
        if any(step.admits_control_plane for step in roll.steps):
            opening["configuration"] = built.boot.apply(
                lambda boot: kubeadm.changeable_configuration(boot.spec, boot.hosts, built.has_cloud_controller)
            )
        return opening

    def _closing(self, built: "Built") -> dict[str, Any]:
        assert built.boot is not None
        old, change = self._plan.existing, self._plan.roll.change
        planned = {one.key for one in change.leaving}
        return {
            "arrivals": self._arrivals(built.machines, built),
            # The engine may replace any of these unasked, as under `--replace`.
            "incumbents": self._departures(one for one in map(old.current, old.machines) if one.key not in planned),
            "version": str(self._plan.layout.spec.kubernetes.version) if change.has_work else "",
            "addOns": built.boot.apply(self._add_ons),
        }

    def _add_ons(self, boot: ClusterBoot) -> list[Any]:
        ours = len(boot.manifests) - len(self._plan.manifests)
        parts = {"controller": boot.manifests[:ours], "manifests": boot.manifests[ours:]}
        due = [manifest for part in self._plan.roll.change.add_ons for manifest in parts[part]]
        return [manifest if isinstance(manifest, str) else manifest.model_dump() for manifest in due]

    def _arrivals(self, machines: Iterable[str], built: "Built") -> list[dict[str, Any]]:
        control_planes = self._plan.layout.groups[CONTROL_PLANE].zones
        return [{**built.machines[name], "name": name, "controlPlane": name in control_planes} for name in machines]

    def _departures(self, leaving: Iterable[MachineInstance]) -> list[dict[str, Any]]:
        old, layout = self._plan.existing, self._plan.layout
        rollouts = {name: group.settings.rollout for name, group in layout.groups.items()}
        return [
            {"name": one.machine, "id": one.id, "node": one.node, "address": one.address}
            | {"controlPlane": one.is_control_plane, "drainSeconds": rollouts.get(one.group, Rollout()).drain_timeout}
            | {"ignoresVolumes": ignores_volumes(old, layout, one), "volumesRemedy": volumes_remedy(layout, one)}
            | ({} if one.id else {"successors": self._known_ids(one.machine)})
            for one in leaving
        ]

    def _known_ids(self, machine: str) -> list[str]:
        old = self._plan.existing
        known = [*old.instances.values(), *old.change.leaving]
        return sorted({one.id for one in known if one.machine == machine and one.id})


def _untracked(work: dict[str, Any]) -> pulumi.Output[Any]:
    """The plugin keeps this for the run, and leaves it out of state."""
    return detached(pulumi.Output.secret(work))


async def _passed(step: PluginResource, change: int) -> list[pulumi.Resource]:
    """Under `--target` or `--continue-on-error` the engine would go on without it, and delete a machine in use."""
    if await step.output("change").future() != change and not pulumi.runtime.is_dry_run():
        raise pulumi.RunError(
            f"{step.pulumi_resource_name} did not pass, so the change stops. "
            "Run the command again, without --target, --exclude or --run-program."
        )
    return []
