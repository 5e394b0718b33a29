"""Someone's own program, which says when it could create something in its cluster's workspace."""

import pulumi

from clusterwright.cluster import Cluster

cluster = Cluster("cluster", pulumi.Config("clusterwright").require_object("cluster"))
cluster.network["workspaceId"].apply(lambda key: pulumi.log.info(f"The program can use workspace {key}"))
