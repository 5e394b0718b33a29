"""Starts the plugin in this process. No other file of these tests knows where the plugin's modules are."""

import sys
import time
from collections import Counter
from contextlib import contextmanager
from unittest import mock

_PACKAGE = "clusterwright_provider"
_POLL_SECONDS = 0.02
_LEAST_POLLS = 5  # The plugin takes an etcd member for dead after three.


@contextmanager
def new_plugin(engine_address):
    """Pulumi starts a new process for each command, so the modules are imported again and remember nothing."""
    imported_by_other_tests = _forget_modules()
    try:
        from clusterwright_provider.base.progress import Progress, Wait
        from clusterwright_provider.base.status_lines import StatusLines
        from clusterwright_provider.resources.registry import Resources
        from clusterwright_provider.rpc.servicer import Servicer

        pause, wait_pause, polls = Progress.pause, Wait.pause, Counter()

        def pause_briefly(progress, _seconds, *arguments, **keywords):
            """Every wait polls faster, and keeps its deadline."""
            pause(progress, _POLL_SECONDS, *arguments, **keywords)

        def poll_often_enough(wait, *arguments, **keywords):
            """On a busy computer a short deadline would end a run before the plugin made the decision under test."""
            polls[wait] += 1
            if polls[wait] < _LEAST_POLLS:
                wait.deadline = max(wait.deadline, time.monotonic() + 1)
            wait_pause(wait, *arguments, **keywords)

        with (
            mock.patch.object(Progress, "pause", pause_briefly),
            mock.patch.object(Wait, "pause", poll_often_enough),
            mock.patch.object(StatusLines, "_is_due", return_value=True),  # the machines move on at each status
        ):
            yield Servicer(engine_address, Resources())
    finally:
        _forget_modules()
        sys.modules.update(imported_by_other_tests)


def _forget_modules():
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == _PACKAGE}
