"""A proxy on loopback in front of the IBM simulator, which can answer in IBM's place."""

import http.client
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PAGE = ("text/html", "<html><body>Blocked. Your request was: {token}</body></html>")


class Proxy:
    def __init__(self, account):
        upstream, proxy = urlsplit(account.urls[0]), self
        self._rule, self.seen = None, []

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                line = f"{self.command} {urlsplit(self.path).path}"
                proxy.seen.append(line)
                rule = proxy._rule if proxy._rule and re.fullmatch(proxy._rule[0], line) else None
                if not rule or rule[3]:
                    connection = http.client.HTTPConnection(upstream.netloc, timeout=120)
                    connection.request(self.command, self.path, sent, dict(self.headers))
                    reply = connection.getresponse()
                    status, kind, body = reply.status, reply.getheader("Content-Type", ""), reply.read()
                    connection.close()
                if rule:
                    _, status, (kind, text), _ = rule
                    body = text.replace("{token}", self.headers.get("Authorization", "")).encode()
                self.send_response(status)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_DELETE = serve

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket.listen(128)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.endpoints = {
            name: value.replace(account.urls[0], self.url)
            for name, value in account.environment.items()
            if name.endswith("_API_ENDPOINT")
        }
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    @contextmanager
    def answering(self, pattern, status, content=PAGE, *, forwards=False):
        """`pattern` matches `METHOD /path`. With `forwards` the call takes effect, and only its reply is replaced."""
        self._rule = (pattern, status, content, forwards)
        try:
            yield
        finally:
            self._rule = None

    def close(self):
        self._server.shutdown()
        self._server.server_close()
