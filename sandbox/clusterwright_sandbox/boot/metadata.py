"""EC2's instance metadata service, in the version that needs a token."""

import socket
from collections.abc import Callable, Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.wanted import Machine

_TOKEN = "sandbox-metadata-token"
_LIFETIME_HEADER = "X-aws-ec2-metadata-token-ttl-seconds"


class Metadata:
    def __init__(self, machine_at: Callable[[str], Machine | None]) -> None:
        self._machine_at = machine_at

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request: Request) -> Response:
        machine = self._machine_at(request.remote_addr or "")
        if not machine or not machine.metadata:
            return Response(status=404)
        if (request.method, request.path) == ("PUT", "/latest/api/token"):
            if not (lifetime := request.headers.get(_LIFETIME_HEADER)):
                return Response(status=400)
            # This is what keeps a role from pods: the reply dies when the machine forwards it to one.
            request.environ["werkzeug.socket"].setsockopt(socket.IPPROTO_IP, socket.IP_TTL, machine.hop_limit)
            return Response(_TOKEN, headers={_LIFETIME_HEADER: lifetime})
        if request.headers.get("X-aws-ec2-metadata-token") != _TOKEN:
            return Response(status=401)
        value = machine.metadata.get(request.path.removeprefix("/latest/"))
        return Response(value, 200 if value else 404)
