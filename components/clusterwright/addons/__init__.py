"""What is installed in a cluster, as data: the CNI, the cloud controller and the user's manifests."""
