"""The HTTP services that machines reach at the router: AWS's API, the mirrors and the CNI manifest."""

import hashlib
from collections.abc import Iterable
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import quote, urlsplit
from wsgiref.types import StartResponse, WSGIEnvironment

from werkzeug.exceptions import NotFound
from werkzeug.utils import send_from_directory
from werkzeug.wrappers import Request, Response

from clusterwright_sandbox.boot import SERVICES_URL
from clusterwright_sandbox.boot.image import own_file, repository, root_image
from clusterwright_sandbox.boot.registry import Registry

_CNI = "cni.yaml"
_AWS = "/aws"
_OF_ONE_CONNECTION = ("connection", "date", "expect", "server", "transfer-encoding")


def cni_download() -> dict[str, str]:
    return {"url": f"{SERVICES_URL}/{_CNI}", "sha256": hashlib.sha256(own_file(_CNI).encode()).hexdigest()}


class Services:
    def __init__(self, aws_url: str, *, upstream: bool) -> None:
        self._aws_url = aws_url
        self._repository, self._registry = repository(), Registry(root_image() / "usr/bin/catatonit", upstream=upstream)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request: Request) -> Response:
        if request.path == f"/{_CNI}":
            return Response(own_file(_CNI))
        if request.path.startswith("/v2/"):
            return self._registry.answer(request.path)
        if request.path.startswith("/packages/"):
            try:
                return send_from_directory(self._repository, request.path.removeprefix("/packages/"), request.environ)
            except NotFound:
                return Response(status=404)
        if f"{request.path}/".startswith(f"{_AWS}/") and self._aws_url:
            return self._call_aws(request)
        return Response(status=404)

    def _call_aws(self, request: Request) -> Response:
        target = f"{quote(request.path.removeprefix(_AWS)) or '/'}?{request.query_string.decode()}".removesuffix("?")
        with closing(HTTPConnection(urlsplit(self._aws_url).netloc, timeout=60)) as connection:
            connection.request(request.method, target, request.get_data(), _passed_on(request.headers.items()))
            reply = connection.getresponse()
            return Response([reply.read()], reply.status, _passed_on(reply.getheaders()))


def _passed_on(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in headers if name.lower() not in _OF_ONE_CONNECTION}
