"""`clusterwright sandbox run`."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence

from clusterwright_cli.errors import UsageError

_NOT_FOUND, _SIGNALLED = 127, 128  # the exit statuses that a shell uses


def run_in_sandbox(
    command: list[str] | None,
    clouds: Sequence[str],
    switches: Sequence[str],
    time_scale: float,
    *,
    boot: bool,
    upstream: bool,
) -> int:
    try:
        from clusterwright_sandbox.session import running
    except ModuleNotFoundError as error:
        raise UsageError(f"The sandbox needs {error.name}. Install Clusterwright with its `sandbox` extra.") from None

    with running(clouds, switches, time_scale, boot=boot, upstream=upstream) as sandbox:
        print(f"Sandbox: {sandbox.description}", file=sys.stderr)
        if not command:
            print(
                "Leave this shell to stop the sandbox. Its clouds and Pulumi state are then deleted.", file=sys.stderr
            )
            command = [os.environ.get("SHELL") or "/bin/sh"]
        try:
            process = subprocess.Popen(command, env=sandbox.environment)
        except OSError as error:
            print(f"error: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            return _NOT_FOUND
        # Ignore Ctrl-C. The terminal also sends it to the command, which needs the clouds running while it cleans up.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        for forwarded in (signal.SIGTERM, signal.SIGHUP):
            signal.signal(forwarded, lambda number, _: process.send_signal(number))
        status = process.wait()
    return status if status >= 0 else _SIGNALLED - status
