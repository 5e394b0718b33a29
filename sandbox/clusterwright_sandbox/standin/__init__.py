"""A stand-in for the pulumi-aws plugin, used when the real plugin is not installed.

The real plugin wraps the Terraform AWS provider. This forwards to the same provider, so plans, waits, retries
and error messages are the real ones. It covers the resources that Clusterwright uses, and one function.
"""
