"""Runs in the probe's pods, on Python's standard library alone: probe_pod.py serve | volume | ask NODE=ADDRESS...

A pod reports through its termination message, which reaches the API even where nothing can reach the pod.
"""

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

PORT = 8080
MOUNT = "/volume"
_BYTES = 65_536  # This takes many full packets, so a path with too small an MTU fails too.
_CALL_SECONDS, _TRIAL_SECONDS = 3, 15


def serve() -> None:
    with socket.create_server(("", PORT)) as server:
        while True:
            ThreadPoolExecutor(1).submit(_answer, server.accept()[0])


def _answer(connection: socket.socket) -> None:
    with connection:
        connection.settimeout(_CALL_SECONDS)
        connection.sendall(bytes(_BYTES))


def _fetch(address: str) -> None:
    with socket.create_connection((address, PORT), _CALL_SECONDS) as connection:
        if len(connection.makefile("rb").read()) != _BYTES:
            raise ConnectionError("the reply was cut short")


def _resolve() -> None:
    socket.getaddrinfo("kubernetes.default.svc", 443, socket.AF_INET)


def _reach_service() -> None:
    address = os.environ["KUBERNETES_SERVICE_HOST"], int(os.environ["KUBERNETES_SERVICE_PORT"])
    socket.create_connection(address, _CALL_SECONDS).close()


def _write() -> None:
    with Path(MOUNT, "probe").open("wb") as file:
        file.write(bytes(_BYTES))
        file.flush()
        os.fsync(file.fileno())


def _failure_of(trial: Callable[[], None]) -> str:
    """A pod's address may take some seconds to work, so only a failure that lasts counts."""
    failure, deadline = "", time.monotonic() + _TRIAL_SECONDS
    while time.monotonic() < deadline:
        try:
            trial()
        except OSError as error:
            failure = error.strerror or str(error)
            time.sleep(1)
        else:
            return ""
    return failure


def main(action: str, *peers: str) -> None:
    trials: dict[str, Callable[[], None]] = {"volume": _write}
    if action == "serve":
        serve()
    if action == "ask":
        trials = {"dns": _resolve, "service": _reach_service}
        trials |= {f"to {peer.partition('=')[0]}": partial(_fetch, peer.partition("=")[2]) for peer in peers}
    with ThreadPoolExecutor(len(trials)) as pool:
        failures = dict(zip(trials, pool.map(_failure_of, trials.values()), strict=True))
    Path("/dev/termination-log").write_text(json.dumps(failures))


if __name__ == "__main__":
    main(*sys.argv[1:])
