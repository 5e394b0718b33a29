"""Chooses the builder for a spec's cloud."""

import pulumi

from clusterwright.common.builder import Builder
from clusterwright.spec import AwsCluster, MetalCluster, Spec


def builder_for(name: str, spec: Spec, parent: pulumi.Resource) -> Builder:
    """Each builder is imported only when it is needed, because a cloud's SDK is slow to load."""
    if isinstance(spec, AwsCluster):
        from clusterwright.aws.builder import AwsBuilder

        return AwsBuilder(name, spec, parent)
    if isinstance(spec, MetalCluster):
        from clusterwright.metal.builder import MetalBuilder

        return MetalBuilder(name, spec, parent)
    from clusterwright.powervs.builder import PowerVsBuilder

    return PowerVsBuilder(name, spec, parent)
