"""The results of the hypervisor's health checks, as an emulator last heard them."""

import os

from clusterwright_sandbox.control import MACHINES_VARIABLE
from clusterwright_sandbox.wanted import Health, Target

MACHINES_BOOT = MACHINES_VARIABLE in os.environ
_results: Health = {}


def hear(results: Health) -> None:
    global _results  # noqa: PLW0603 (a process holds one emulator)
    _results = results


def is_healthy(target: Target) -> bool | None:
    """Returns None until the target has a verdict.

    A machine that is only a record cannot answer, so it passes whenever the check could have reached it.
    """
    return _results.get(target.id) if MACHINES_BOOT else target.is_checkable
