"""A proxy in front of Ironic's API. It names and logs each call and injects faults, but never edits Ironic's reply."""

import json
import re
import socket
import threading
import time
from typing import Any

from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.faults import Faults, Mode
from clusterwright_sandbox.metal.ironic import Ironic

_ROUTES = {
    r"GET /v1/nodes(/detail)?": "ListNodes",
    r"GET /v1/ports(/detail)?": "ListPorts",
    r"GET /v1/nodes/[^/]+": "GetNode",
    r"GET /v1/nodes/[^/]+/inventory": "GetInventory",
    r"POST /v1/nodes": "CreateNode",
    r"POST /v1/ports": "CreatePort",
    r"PATCH /v1/nodes/[^/]+": "UpdateNode",
    r"DELETE /v1/nodes/[^/]+": "DeleteNode",
    r"PUT /v1/nodes/[^/]+/states/power": "SetPower",
    r"(PUT|DELETE) /v1/nodes/[^/]+/maintenance": "SetMaintenance",
}
_VERBS = {
    "manage": "Manage",
    "inspect": "Inspect",
    "provide": "Provide",
    "active": "Deploy",
    "rebuild": "Rebuild",
    "deleted": "Undeploy",
    "clean": "Clean",
    "adopt": "Adopt",
}
OPERATIONS = (*_ROUTES.values(), *_VERBS.values())
MODES = frozenset({Mode.FAIL_BEFORE, Mode.FAIL_AFTER, Mode.HOLD, Mode.THROTTLE, Mode.REFUSE, Mode.OFF})
_STOPPED_BY = {
    Mode.THROTTLE: (503, "Requested action cannot be performed due to lack of free conductor workers."),
    Mode.FAIL_BEFORE: (500, "An internal error has occurred (sandbox fault)"),
    Mode.REFUSE: (409, "Node is locked by host localhost, please retry after the current operation is completed."),
}
# A conductor gives each of these to one of its workers.
_NEED_A_WORKER = ("SetPower", *_VERBS.values())
_POLICY_RULES = {
    "ListNodes": "node:list",
    "ListPorts": "port:list",
    "GetNode": "node:get",
    "GetInventory": "node:inventory:get",
    "CreateNode": "node:create",
    "CreatePort": "port:create",
    "UpdateNode": "node:update",
    "DeleteNode": "node:delete",
    "SetPower": "node:set_power_state",
    "SetMaintenance": "node:set_maintenance",
    **dict.fromkeys(_VERBS.values(), "node:set_provision_state"),
}


class Front:
    def __init__(self, ironic: Ironic, faults: Faults) -> None:
        self._ironic, self._faults = ironic, faults
        self.calls: list[dict[str, Any]] = []
        self.has_workers = True
        self.denied: set[str] = set()  # the operations that Ironic's policy forbids
        self.answers = threading.Event()  # while this is clear, connections are accepted and never answered
        self.answers.set()

    def answer(self, request: Request) -> Response:
        operation = _operation(request)
        if not self.answers.is_set():
            self.answers.wait()
            return Response(status=503)  # The client may have left long ago, so its request must have no effect.
        faults = self._faults.fire(operation)
        stopped = next((_error(*error) for mode, error in _STOPPED_BY.items() if mode in faults), None)
        response = stopped or self._lasting_refusal(operation) or self._forward(request)
        self.calls.append(
            {
                "service": "ironic",
                "operation": operation,
                "mutating": request.method != "GET",
                "parameters": {"path": request.path},  # bodies hold passwords and keys
                "status": response.status_code,
                "faults": list(faults),
                "time": time.monotonic(),
            }
        )
        if hold := faults.get(Mode.HOLD):
            hold.released.wait(hold.seconds)
        return _error(*_STOPPED_BY[Mode.FAIL_BEFORE]) if Mode.FAIL_AFTER in faults else response

    def _lasting_refusal(self, operation: str) -> Response | None:
        if operation in self.denied:
            return _error(403, f"Access was denied to the following resource: baremetal:{_POLICY_RULES[operation]}")
        if operation in _NEED_A_WORKER and not self.has_workers:
            return _error(*_STOPPED_BY[Mode.THROTTLE])
        return None

    def _forward(self, request: Request) -> Response:
        try:
            with self._ironic.send(request.method, request.full_path, dict(request.headers), request.data) as reply:
                own = ("connection", "date", "server", "transfer-encoding")
                return Response(reply.read(), reply.status, [h for h in reply.getheaders() if h[0].lower() not in own])
        except OSError:
            request.environ["werkzeug.socket"].shutdown(socket.SHUT_RDWR)
            return Response(status=503)


def _operation(request: Request) -> str:
    call = f"{request.method} {request.path.rstrip('/')}"
    if call.endswith("/states/provision"):
        return _VERBS.get((request.get_json(silent=True) or {}).get("target", ""), "Other")
    return next((name for pattern, name in _ROUTES.items() if re.fullmatch(pattern, call)), "Other")


def _error(status: int, message: str) -> Response:
    body = {"error_message": json.dumps({"faultstring": message})}
    return Response(json.dumps(body), status, content_type="application/json")
