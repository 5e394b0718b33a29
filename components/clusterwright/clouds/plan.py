"""Everything that can be decided, and refused, before a resource is declared. `validate` runs this too."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from clusterwright.addons.manifests import Manifest, read_manifests
from clusterwright.aws import layout as aws
from clusterwright.aws import payload as aws_payload
from clusterwright.aws.secret_sizes import stand_ins
from clusterwright.changes.existing import Existing
from clusterwright.changes.review import Review, review
from clusterwright.changes.roll import Roll, plan_roll
from clusterwright.changes.settings import Settings, settings_of
from clusterwright.metal import layout as metal
from clusterwright.metal import payload as metal_payload
from clusterwright.powervs import layout as powervs
from clusterwright.powervs import payload as powervs_payload
from clusterwright.spec import AwsCluster, MetalCluster, Problem, Spec, SpecError

AnyLayout = aws.AwsLayout | powervs.PowerVsLayout | metal.MetalLayout


@dataclass(frozen=True)
class Plan:
    layout: AnyLayout
    manifests: list[Manifest]
    settings: Settings
    changes: Review
    existing: Existing
    roll: Roll

    @property
    def warnings(self) -> list[str]:
        return self.layout.cautions() + self.changes.warnings


def make_plan(
    spec: Spec,
    project: Path,
    existing: Existing | None = None,
    secrets: Mapping[str, str] | None = None,
) -> Plan:
    """Raises SpecError for a cluster that cannot be built, or an edit that cannot be made."""
    existing = existing or Existing({}, {}, (), initialised=False)
    manifests = read_manifests(spec, project)
    layout: AnyLayout
    too_large: Iterable[Problem] = ()
    if isinstance(spec, AwsCluster):
        layout = aws.lay_out(spec, existing.machines, existing.nat_gateways)
        too_large = aws_payload.size_problems(layout, manifests, stand_ins(secrets or {}))
    elif isinstance(spec, MetalCluster):
        layout = metal.lay_out(spec, metal_payload.read_network_data(spec, project))
    else:
        layout = powervs.lay_out(spec)
        too_large = powervs_payload.size_problems(layout, manifests, secrets or {})
    settings = settings_of(layout, [text if isinstance(text, str) else text.sha256 for text in manifests])
    changes = review(existing, layout, settings)
    if problems := [*too_large, *changes.refusals]:
        raise SpecError(problems)
    return Plan(layout, manifests, settings, changes, existing, plan_roll(existing, layout, settings, changes))
