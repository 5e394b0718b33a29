"""Converts `ClusterResourceSet` and `HelmChartProxy` into the entries of `addons`."""
