"""Reads what the engine does not tell a plugin from the engine's own command line."""

import os
import re
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SWITCHES = "-[defjryQ]*"  # Short flags that take no value can be joined to one that does, as in `-ys dev`.
_STACK = re.compile(f"(?:--stack(?:=|$)|{_SWITCHES}s=?)(.*)")
_SELECTION = re.compile(f"--target|--exclude|{_SWITCHES}[tx]")


def engine_arguments() -> list[str]:
    """Returns an empty list if they cannot be read."""
    with suppress(OSError):
        return os.fsdecode(Path(f"/proc/{os.getppid()}/cmdline").read_bytes()).rstrip("\0").split("\0")
    with suppress(OSError, subprocess.SubprocessError):  # macOS has no /proc.
        return os.fsdecode(subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(os.getppid())])).split()
    return []


def named_stack(arguments: Sequence[str]) -> str:
    """Returns the value of `--stack`, or an empty text if the command works on the selected stack."""
    pairs = zip(arguments, [*arguments[1:], ""], strict=False)
    names = [flag[1] or following for argument, following in pairs if (flag := _STACK.fullmatch(argument))]
    return names[-1] if names else ""


def selects_resources(arguments: Sequence[str]) -> bool:
    return any(map(_SELECTION.match, arguments))
