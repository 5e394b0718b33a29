"""A strict, asynchronous simulator of the IBM Cloud APIs that PowerVS clusters use.

It shares no code with our client.
"""
