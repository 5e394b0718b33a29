"""The resources that a cluster has on every cloud: its identity, guards and keys, and the steps of a roll."""
