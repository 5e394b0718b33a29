"""`clusterwright ci`: the GitHub workflows, and the steps that they run."""
