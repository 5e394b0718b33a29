"""Starts the plugin in this process. No other file of these tests knows where the plugin's modules are."""

import sys
from contextlib import contextmanager
from unittest import mock

_PACKAGE = "clusterwright_provider"
_POLL_SECONDS = 0.02


@contextmanager
def new_plugin(engine_address):
    """Pulumi starts a new process for each command, so the modules are imported again and remember nothing."""
    imported_by_other_tests = _forget_modules()
    try:
        from clusterwright_provider.base.progress import Progress
        from clusterwright_provider.resources.registry import Resources
        from clusterwright_provider.rpc.servicer import Servicer

        pause = Progress.pause

        def pause_briefly(progress, _seconds, *arguments, **keywords):
            """Every wait polls faster, and keeps its deadline."""
            pause(progress, _POLL_SECONDS, *arguments, **keywords)

        with mock.patch.object(Progress, "pause", pause_briefly):
            yield Servicer(engine_address, Resources())
    finally:
        _forget_modules()
        sys.modules.update(imported_by_other_tests)


def _forget_modules():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == _PACKAGE}
