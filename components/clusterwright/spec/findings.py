"""What the checks of flags, files, labels and taints have in common."""

from collections.abc import Iterator
from typing import Any

from clusterwright.spec.cluster import AwsCluster, ClusterSpec, MetalApi, PowerVsApi, PowerVsCluster
from clusterwright.spec.groups import ControlPlane, Pool
from clusterwright.spec.problems import Problem

AnySpec = ClusterSpec[Any]
AnyGroup = ControlPlane[Any] | Pool[Any]
Findings = Iterator[Problem]


class Doubt(Problem):
    """A setting that undoes something, but that some cluster may still work with. It is a warning, and no refusal."""


def has_cloud_controller(spec: AnySpec) -> bool:
    if isinstance(spec, PowerVsCluster):
        return spec.powervs.controller_api_key is not None
    return isinstance(spec, AwsCluster)


def has_vip(spec: AnySpec) -> bool:
    return isinstance(spec.api, PowerVsApi | MetalApi) and spec.api.vip is not None
