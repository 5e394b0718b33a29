"""`clusterwright status`: each module checks one part of a live cluster, and `command.py` puts them together."""
