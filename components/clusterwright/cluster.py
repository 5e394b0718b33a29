"""A whole cluster."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pulumi

from clusterwright.clouds.plan import Plan, make_plan
from clusterwright.common.builder import Builder
from clusterwright.common.conditions import certificates_condition, conditions
from clusterwright.common.history import record_of, with_history
from clusterwright.common.initialisation import Initialisation, refuse_lost_records
from clusterwright.common.steps import Steps
from clusterwright.engine.resources import CLUSTER_TYPE, PluginResource, if_known
from clusterwright.layout.names import controller_name
from clusterwright.spec import AwsCluster, MetalCluster, Problem, Spec, SpecError, parse_spec
from clusterwright.spec.parse import cross_check
from clusterwright.spec.placeholders import placeholders_in


class Cluster(pulumi.ComponentResource):
    def __init__(
        self,
        name: str,
        spec: Spec | Mapping[str, Any],
        *,
        secrets: Mapping[str, pulumi.Input[str]] | None = None,
        project: Path | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        """`secrets` holds the values that the spec names as `{secret: key}`. Manifests are read from `project`."""
        secrets = secrets or {}
        with _without_traceback():
            spec = _checked_spec(spec, secrets)
        super().__init__(CLUSTER_TYPE, name, None, opts)
        with _without_traceback():
            builder = _builder_for(name, spec, self)
            plan = _checked_plan(name, spec, secrets, project or Path.cwd(), builder)
        for warning in plan.warnings:
            pulumi.warn(warning, self)
        for notice in plan.changes.notices:
            pulumi.info(notice, self)
        if plan.changes.removed:  # the engine does not tell a program of --target, so this cannot wait for the error
            pulumi.info('Remove machines without --target, or an older Pulumi stops with "registered twice".', self)

        ledger = builder.ledger
        lasting = pulumi.ResourceOptions(parent=self, protect=spec.protect, depends_on=[ledger.identity])
        rolling = any(step.admits_control_plane for step in plan.roll.steps)
        initialisation = Initialisation(name, spec.name, lasting, ledger, rolling=rolling)
        ledger.leaving = [machine.id for machine in plan.roll.change.leaving if machine.id]
        with ledger, _without_traceback():
            ledger.require(PluginResource("Settings", name, record_of(plan, ledger.recorded, name), lasting))
            steps = Steps(name, plan, ledger, self)
            built = builder.build(plan, initialisation, secrets, steps)
            self.kubeconfig = initialisation.kubeconfig
            last: pulumi.CustomResource = ledger.guards[-1]
            if self.kubeconfig is not None and spec.kubernetes.wait_for_ready:
                last = steps.declare(built, self.kubeconfig)
            expiry = [] if built.boot is None else [certificates_condition(name, plan, built, lasting)]

        self.cluster_id = ledger.cluster_id
        self.endpoint = built.endpoint
        self.network = built.network | {"controllerClusterName": ledger.cluster_id.apply(controller_name)}
        self.machines = {
            machine: {**built.machines[machine], "pool": group.name, "zone": zone}
            for group in plan.layout.groups.values()
            for machine, zone in group.zones.items()
        }
        self.conditions = pulumi.Output.all(last.id, *expiry).apply(lambda known: [*conditions(spec), *known[1:]])
        # Later runs read these back, when `destroy --exclude` or `state delete` has taken the resources that held them.
        initialised = plan.existing.initialised or (spec.control_plane is not None and last.id.apply(bool))
        self.register_outputs({"scope": ledger.scope, "initialised": initialised})

    @property
    def outputs(self) -> dict[str, Any]:
        """What the stack exports."""
        return {
            "clusterId": self.cluster_id,
            "endpoint": self.endpoint,
            "network": self.network,
            "machines": if_known(self.machines),
            "conditions": self.conditions,
            **({} if self.kubeconfig is None else {"kubeconfig": self.kubeconfig}),
        }


@contextmanager
def _without_traceback() -> Iterator[None]:
    try:
        yield
    except SpecError as error:
        raise pulumi.RunError(str(error)) from None


def _builder_for(name: str, spec: Spec, parent: pulumi.Resource) -> Builder:
    """A stack imports only its own cloud's libraries."""
    if isinstance(spec, AwsCluster):
        from clusterwright.aws.builder import AwsBuilder

        return AwsBuilder(name, spec, parent)
    if isinstance(spec, MetalCluster):
        from clusterwright.metal.builder import MetalBuilder

        return MetalBuilder(name, spec, parent)
    from clusterwright.powervs.builder import PowerVsBuilder

    return PowerVsBuilder(name, spec, parent)


def _checked_spec(given: Spec | Mapping[str, Any], secrets: Mapping[str, object]) -> Spec:
    spec = given if isinstance(given, Spec) else parse_spec(dict(given))
    problems = [*cross_check(spec), *placeholders_in(spec)] + [
        Problem(field, f"no secret named {key} was given; pass it in `secrets`")
        for field, key in spec.secret_references()
        if key not in secrets
    ]
    if problems:
        raise SpecError(problems)
    return spec


def _checked_plan(name: str, spec: Spec, secrets: Mapping[str, object], project: Path, builder: Builder) -> Plan:
    existing = with_history(builder.existing(), builder.ledger.recorded, name)
    refuse_lost_records(name, builder.ledger.recorded, initialised=existing.initialised)
    return make_plan(spec, project, existing, {key: text for key, text in secrets.items() if isinstance(text, str)})
