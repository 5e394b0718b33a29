"""The agent, which does on the control planes what must happen while nobody runs Pulumi.

This folder is copied into a ConfigMap and run by a stock Python image. So it uses only the standard library, and its
modules import each other by relative names.
"""
