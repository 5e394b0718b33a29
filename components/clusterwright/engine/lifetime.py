"""Ends the program when the engine has finished with it, and without an error of its own."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from typing import Any

import pulumi

ALREADY_REPORTED = 32  # the exit status to which Pulumi adds no error of its own
_MONITOR_GONE = "Resource monitor has terminated"


@cache
def end_with_engine() -> None:
    """Does nothing unless the language host started this process. An inline program shares its process with others."""
    if "--engine" not in sys.orig_argv[:-1]:
        return
    address = sys.orig_argv[sys.orig_argv.index("--engine") + 1]
    threading.Thread(target=_exit_when_gone, args=[address], daemon=True).start()
    # When a run fails, a current engine ends the program with SIGINT. Python's traceback would hide the real error.
    has_no_handler = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if has_no_handler and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, lambda *_: os._exit(ALREADY_REPORTED))
    log_error = pulumi.log.error

    def unless_run_is_over(msg: str, *arguments: Any, **keywords: Any) -> None:
        """After a failure the engine takes no more resources. The SDK reports that as if it were a second failure."""
        if isinstance(msg, str) and msg.startswith(_MONITOR_GONE):
            sys.stdout.flush()
            os._exit(ALREADY_REPORTED)
        log_error(msg, *arguments, **keywords)

    pulumi.log.error = unless_run_is_over


def _exit_when_gone(address: str) -> None:
    """A killed engine ends nobody, and the program would wait for ever for the resources that it has asked for."""
    host, _, port = address.rpartition(":")
    while True:
        with suppress(OSError):
            try:
                connection = socket.create_connection((host, int(port)))
            except ConnectionRefusedError:
                os._exit(1)
            with connection:  # The engine also closes an idle connection, so only a refused one shows that it is gone.
                while connection.recv(4096):
                    pass
        time.sleep(0.5)
