"""Lays a spec out for its cloud, and plans the change to it. It needs neither Pulumi nor credentials."""

from collections.abc import Mapping
from pathlib import Path

from clusterwright.addons.manifests import read_manifests
from clusterwright.aws import layout as aws_layout
from clusterwright.aws import payload as aws_payload
from clusterwright.aws.secret_sizes import stand_ins
from clusterwright.changes.existing import Existing
from clusterwright.changes.plan import Plan, plan_change
from clusterwright.metal import layout as metal_layout
from clusterwright.metal import payload as metal_payload
from clusterwright.powervs import layout as powervs_layout
from clusterwright.powervs import payload as powervs_payload
from clusterwright.spec import AwsCluster, MetalCluster, Spec


def make_plan(
    spec: Spec, project: Path, existing: Existing | None = None, secrets: Mapping[str, str] | None = None
) -> Plan:
    """Raises SpecError for a cluster that cannot be built, or an edit that cannot be made."""
    existing, secrets, manifests = existing or Existing(), secrets or {}, read_manifests(spec, project)
    if isinstance(spec, AwsCluster):
        aws = aws_layout.lay_out(spec, existing.machines, existing.nat_zones)
        return plan_change(aws, manifests, existing, aws_payload.size_problems(aws, manifests, stand_ins(secrets)))
    if isinstance(spec, MetalCluster):
        metal = metal_layout.lay_out(spec, metal_payload.read_network_data(spec, project))
        return plan_change(metal, manifests, existing, ())
    powervs = powervs_layout.lay_out(spec)
    return plan_change(powervs, manifests, existing, powervs_payload.size_problems(powervs, manifests, secrets))
