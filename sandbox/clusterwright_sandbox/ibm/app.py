"""The IBM simulator's WSGI application.

It applies faults, checks the caller's token, calls the service's handler, and formats errors as that service does.
"""

import json
import threading
import time
import traceback
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import HTTPException
from werkzeug.http import HTTP_STATUS_CODES
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.control import CONTROL_PATH
from clusterwright_sandbox.faults import EVERYWHERE, Fault, Faults, Mode
from clusterwright_sandbox.ibm import (
    balancers,
    dhcp,
    gateways,
    iam,
    images,
    machines,
    networks,
    placement,
    security_groups,
    tags,
    vpc,
    workspaces,
)
from clusterwright_sandbox.ibm.hindrances import Hindrances, modes_of
from clusterwright_sandbox.ibm.routing import OPERATIONS, ROUTES, Call, Operation
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Body, Refusal, World
from clusterwright_sandbox.serving import answer_control
from clusterwright_sandbox.wanted import Wanted

# Importing these modules registers their routes.
SERVICES = (
    balancers,
    dhcp,
    gateways,
    iam,
    images,
    machines,
    networks,
    placement,
    security_groups,
    tags,
    vpc,
    workspaces,
)
_UNLOGGED = ("apikey", "accessKey", "secretKey")


class Simulator:
    def __init__(self, scale: float, switches: Collection[Switch]) -> None:
        self._world = World(scale, switches)
        self._faults = Faults(lambda: {name: EVERYWHERE | op.modes | modes_of(op) for name, op in OPERATIONS.items()})
        self._hindrances = Hindrances(self._world)
        self._lock = threading.Lock()
        self._calls: list[Body] = []

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        if request.path.startswith(CONTROL_PATH):
            return answer_control(request, self._faults, self._calls, self._inventory, self._wanted, self._kill)(
                environ, start_response
            )
        return self._serve(request)(environ, start_response)

    def _serve(self, request: Request) -> Response:
        try:
            name, arguments = ROUTES.bind_to_environ(request.environ).match()
        except HTTPException:
            return _error("power", Refusal(400, f"The sandbox does not simulate {request.method} {request.path}"))
        operation, faults = OPERATIONS[name], self._faults.fire(name)
        body = request.form.to_dict() or request.get_json(silent=True) or {}
        if silence := self._hindrances.silence(operation, faults):
            unanswered = _error(operation.service, Refusal(504, "The service did not answer (sandbox fault)"))
            with self._lock:
                self._log(operation, request, arguments, body, unanswered, faults)
            silence.wait()
            return unanswered
        with self._lock:
            self._world.advance()
            try:
                reply = self._take_effect(operation, request, dict(arguments), body, faults)
                response = _json(reply, operation.status)
            except Refusal as refusal:
                response = _error(operation.service, refusal)
            except Exception as error:  # Answer with a 400, because a 500 would look like a simulated IBM failure.
                traceback.print_exc()
                response = _error(operation.service, Refusal(400, f"The sandbox cannot simulate this: {error!r}"))
            self._log(operation, request, arguments, body, response, faults)
        if hold := faults.get(Mode.HOLD):
            hold.released.wait(hold.seconds)
        if Mode.FAIL_AFTER in faults:
            return _error(operation.service, Refusal(500, "An internal error has occurred (sandbox fault)"))
        return response

    def _take_effect(
        self, operation: Operation, request: Request, arguments: Body, body: Body, faults: Mapping[Mode, Fault]
    ) -> Any:
        authorization = request.headers.get("Authorization", "")
        self._hindrances.refuse(operation, authorization, faults)
        account = "" if operation.service == "iam" else iam.account_of(authorization)
        if operation.service in ("vpc", "gateway") and "version" not in request.args:
            raise Refusal(400, "The version parameter is required", "missing_version")
        if late := faults.get(Mode.LIST_LATE):
            self._world.lag = late.seconds
        region = arguments.pop("region", "")
        call = Call(self._world, request.base_url, account, region, request.args, dict(request.headers), body, faults)
        try:
            return operation.handler(call, **arguments)
        except Refusal as refusal:
            if refusal.status == 404 and operation.service == "power" and _hides_absence(call, refusal):
                raise Refusal(403, "The user is not authorized to perform this action") from None
            raise

    def _log(
        self,
        operation: Operation,
        request: Request,
        arguments: Mapping[str, Any],
        body: Body,
        response: Response,
        faults: Iterable[Mode],
    ) -> None:
        mutating = request.method != "GET" and operation.service not in ("iam", "search")
        self._calls.append(
            {
                "service": operation.service,
                "operation": operation.name,
                "mutating": mutating,
                "parameters": {k: v for k, v in {**arguments, **body}.items() if mutating and k not in _UNLOGGED},
                "status": response.status_code,
                "faults": list(faults),
                "time": time.monotonic(),
            }
        )

    def _wanted(self) -> Wanted:
        with self._lock:
            self._world.advance()
            return Wanted(list(machines.running(self._world)), list(balancers.serving(self._world)))

    def _kill(self, machine_id: str) -> bool:
        with self._lock:
            self._world.advance()
            return machines.kill(self._world, machine_id.rpartition("/")[2])

    def _inventory(self) -> dict[str, list[str]]:
        with self._lock:
            self._world.advance()
            return self._world.inventory()


def _hides_absence(call: Call, refusal: Refusal) -> bool:
    return call.switched(Switch.GONE_IS_403) and refusal.message.startswith(("cloud instance", "machine", "network"))


def _json(reply: object, status: int) -> Response:
    return Response("" if status == 204 else json.dumps(reply), status, content_type="application/json")


def _error(service: str, refusal: Refusal) -> Response:
    status, message = refusal.status, refusal.message
    phrase = "item not found" if status == 404 else HTTP_STATUS_CODES[status].lower()
    shapes = {
        "power": {"description": message, "error": phrase},
        "iam": {"errorCode": refusal.code, "errorMessage": message},
        "resource": {"message": message, "status_code": status},
    }
    listed = {"errors": [{"code": refusal.code or phrase.replace(" ", "_"), "message": message}], "trace": "sandbox"}
    return _json(shapes.get(service, listed), status)
