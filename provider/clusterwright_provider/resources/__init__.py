"""The plugin's resources that a cluster has on every cloud."""
