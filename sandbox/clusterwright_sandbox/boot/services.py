"""The HTTP services that machines reach at the router: AWS's API, the mirrors and the CNI manifest."""

import hashlib
from collections.abc import Iterable, Mapping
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
    def __init__(self, aws_url: str, trust: Mapping[str, str], *, upstream: bool) -> None:
        self._aws_url, self._repository = aws_url, repository()
        self._registry = Registry(root_image() / "usr/bin/catatonit", trust, upstream=upstream)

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
            return _forwarded(request, self._aws_url, request.path.removeprefix(_AWS))
        return Response(status=404)


class Forward:
    """Passes every request on to an emulator, which listens only on loopback."""

    def __init__(self, url: str) -> None:
        self._url = url

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        request = Request(environ)
        return _forwarded(request, self._url, request.path)(environ, start_response)


def _forwarded(request: Request, url: str, path: str) -> Response:
    target = f"{quote(path) or '/'}?{request.query_string.decode()}".removesuffix("?")
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        connection.request(request.method, target, request.get_data(), _passed_on(request.headers.items()))
        reply = connection.getresponse()
        return Response([reply.read()], reply.status, _passed_on(reply.getheaders()))


def _passed_on(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {name: value for name, value in headers if name.lower() not in _OF_ONE_CONNECTION}
