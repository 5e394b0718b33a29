"""The parts of a cluster on IBM PowerVS. Each works in any Pulumi program, inside a `PowerVsLedger`."""

import lazy_loader

# `validate` and the plugin import modules of this package, and must not wait for Pulumi's SDKs to load. So each part
# is imported when it is first used. `__init__.pyi` lists the parts.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
