"""Starts an emulator as a child process, and sends it commands."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clusterwright_sandbox import SandboxError

SAVE, REWIND = "s", "r"  # commands that the emulator reads from its standard input
_ANSWER_SECONDS = 180


class Emulator:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.url = self._answer("An emulator did not start; see its output above, and rerun `make setup`.")

    def order(self, command: str) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # if the emulator has died, `_answer` reports that below
            os.write(self._process.stdin.fileno(), command.encode())
        self._answer("An emulator has stopped; see its output above.")

    def _answer(self, error_message: str) -> str:
        output = self._process.stdout
        assert output
        if not (select.select([output], [], [], _ANSWER_SECONDS)[0] and (line := output.readline().strip())):
            raise SandboxError(error_message)
        return line


@contextmanager
def started(command: list[str], environment: dict[str, str], *, cleans_up: bool = False) -> Iterator[Emulator]:
    # The emulator exits when its standard input closes, which happens even if this process is killed. It runs in a new
    # process session, so that Ctrl-C reaches Pulumi and not the emulator.
    process = subprocess.Popen(
        [sys.executable, "-m", f"clusterwright_sandbox.{command[0]}", *command[1:]],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=environment,
        text=True,
        start_new_session=True,
    )
    with process:
        try:
            yield Emulator(process)
        finally:
            if not cleans_up:
                process.kill()
