"""What every emulator shares: its control calls, and a server on loopback."""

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

from clusterwright_sandbox import SandboxError
from clusterwright_sandbox.boot.wanted import Wanted
from clusterwright_sandbox.control import CONTROL_PATH
from clusterwright_sandbox.emulator import REWIND, SAVE
from clusterwright_sandbox.faults import Faults

_REWOUND = 75


def answer_control(
    request: Request,
    faults: Faults,
    calls: list[dict[str, Any]],
    inventory: Callable[[], object],
    wanted: Callable[[], Wanted],
) -> Response:
    what = request.path.removeprefix(CONTROL_PATH)
    if what == "fault":
        try:
            faults.arm(**json.loads(request.get_data()))
        except SandboxError as error:
            return Response(str(error), 400)
        return Response("null")
    if what == "wanted":
        return Response(json.dumps(asdict(wanted())))
    if what == "operations":
        return Response(json.dumps(sorted(faults.operations())))
    return Response(json.dumps(list(calls) if what == "calls" else inventory()))


def serve(application: WSGIApplication, prepare: Callable[[str], None] = lambda url: None) -> None:
    """Prints its URL, and exits when its input closes."""
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    WSGIRequestHandler.disable_nagle_algorithm = True
    # Headers and body leave together. Between the two, Go's SDK can drop the connection, and then repeats the call.
    WSGIRequestHandler.wbufsize = 1 << 16
    server = make_server("127.0.0.1", 0, application, threaded=True)
    prepare(url := f"http://127.0.0.1:{server.server_port}")
    while True:
        # Werkzeug's own loop closes the socket when it ends, and a rewound emulator needs the same address.
        threading.Thread(target=BaseServer.serve_forever, args=[server], daemon=True).start()
        print(url, flush=True)
        if (command := os.read(0, 1).decode()) != SAVE:
            os._exit(_REWOUND if command == REWIND else 0)
        server.shutdown()
        _hand_over_to_copies()


def _hand_over_to_copies() -> None:
    """Returns only in a copy of this process, which is made again each time that one is rewound."""
    while copy := os.fork():
        if os.waitstatus_to_exitcode(os.waitpid(copy, 0)[1]) != _REWOUND:
            os._exit(0)  # to start afresh after a crash would hide what had leaked
