"""Code shared by all emulators: the control API, and an HTTP server on loopback."""

import json
import logging
import os
import threading
from collections.abc import Callable
from dataclasses import asdict
from socketserver import BaseServer
from typing import Any
from wsgiref.types import WSGIApplication

from werkzeug.serving import WSGIRequestHandler, make_server
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox import SandboxError, health
from clusterwright_sandbox.control import CONTROL_PATH
from clusterwright_sandbox.emulator import REWIND, SAVE
from clusterwright_sandbox.faults import Faults
from clusterwright_sandbox.wanted import Wanted

_REWOUND = 75  # the exit status with which a forked copy asks to be replaced by a fresh copy


def answer_control(
    request: Request,
    faults: Faults,
    calls: list[dict[str, Any]],
    inventory: Callable[[], object],
    wanted: Callable[[], Wanted],
    kill: Callable[[str], bool],
) -> Response:
    what = request.path.removeprefix(CONTROL_PATH)
    if what == "fault":
        fault = json.loads(request.get_data())
        if fault["times"] is None:
            fault["times"] = faults.default_times(fault["mode"])
        try:
            faults.arm(**fault)
        except SandboxError as error:
            return Response(str(error), 400)
        return Response("null")
    if what == "wanted":
        if results := request.get_data():
            health.hear(json.loads(results))
        return Response(json.dumps(asdict(wanted())))
    if what == "kill":
        return Response(json.dumps(kill(json.loads(request.get_data()))))
    if what == "operations":
        return Response(json.dumps(sorted(faults.operations())))
    return Response(json.dumps(list(calls) if what == "calls" else inventory()))


def serve(application: WSGIApplication, prepare: Callable[[str], None] = lambda url: None) -> None:
    """Serves the application and prints its URL. Exits when standard input closes."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    WSGIRequestHandler.disable_nagle_algorithm = True
    # Buffer the reply, so that its headers and body are sent together. If there is a gap between them, Go's SDK can
    # drop the connection and repeat the call.
    WSGIRequestHandler.wbufsize = 1 << 16
    server = make_server("127.0.0.1", 0, application, threaded=True)
    prepare(url := f"http://127.0.0.1:{server.server_port}")
    while True:
        # Use the base class's loop. Werkzeug's closes the socket when it ends, but a rewound emulator must keep the
        # same address.
        threading.Thread(target=BaseServer.serve_forever, args=[server], daemon=True).start()
        print(url, flush=True)
        if (command := os.read(0, 1).decode()) != SAVE:
            os._exit(_REWOUND if command == REWIND else 0)
        server.shutdown()
        _fork_from_snapshot()


def _fork_from_snapshot() -> None:
    """Keeps this process as a snapshot, and returns only in a forked copy.

    To rewind, the copy exits, and the snapshot forks a new one.
    """
    while copy := os.fork():
        if os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1]) != _REWOUND:
            # Do not restart after a crash, because going back to the snapshot would hide any leaked objects.
            os._exit(0)
