"""What is installed in a cluster, as data: the CNI, the built-ins, and the user's charts and manifests."""
