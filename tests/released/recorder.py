"""A loopback proxy that records a release's requests to the sandbox, and the replies."""

import http.client
import logging
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

_HOP_HEADERS = ("connection", "content-length", "date", "server", "transfer-encoding")


@dataclass(frozen=True)
class Exchange:
    request: Request
    body: str
    reply: str


@contextmanager
def recording(upstream, aliases):
    """Yields the proxy's URL, and its list of the successful exchanges so far.

    In a request's body, each of the `aliases` is a URL that is replaced by `upstream`.
    """
    exchanges, lock = [], threading.Lock()

    @Request.application
    def serve(request):
        # Forward one request at a time. Otherwise a listing could be recorded before the create of an object in it.
        with lock:
            return forward(request)

    def forward(request):
        body = request.get_data(as_text=True)
        for alias in aliases:
            body = body.replace(alias, upstream)
        with closing(http.client.HTTPConnection(urlsplit(upstream).netloc, timeout=300)) as connection:
            target = request.environ["RAW_URI"]
            connection.request(request.method, target, body.encode() or None, dict(_end_to_end(request.headers)))
            answer = connection.getresponse()
            # A client follows the links in a reply, and must come back through the proxy.
            reply = answer.read().decode().replace(f'"{upstream}/v1', f'"{request.host_url}v1')
        if answer.status < 300:
            exchanges.append(Exchange(request, body, reply))
        return Response(reply, answer.status, _end_to_end(answer.getheaders()))

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, serve, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}", exchanges
    finally:
        server.shutdown()


def _end_to_end(headers):
    return [(name, value) for name, value in headers if name.lower() not in _HOP_HEADERS]
