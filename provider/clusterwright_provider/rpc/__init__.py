"""Pulumi's protocol for plugins. This is the only part of the plugin that knows of gRPC."""
