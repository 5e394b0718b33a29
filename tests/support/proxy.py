"""A forward proxy at the sandbox's router, and a firewall that leaves machines no other way out."""

import select
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from clusterwright_sandbox.boot import GATEWAY, STORE_PORT
from clusterwright_sandbox.boot.image import command_in, root_image
from clusterwright_sandbox.boot.network import BRIDGE

PORT = 3128
URL = f"http://{GATEWAY}:{PORT}"
_RULES = f"""
add table ip only_proxy
add chain ip only_proxy input {{ type filter hook input priority -1; }}
add rule ip only_proxy input iifname {BRIDGE} ip daddr {GATEWAY} tcp dport {{ 80, 443, {STORE_PORT} }} drop
"""


class _Handler(StreamRequestHandler):
    rbufsize = 0

    def handle(self):
        method, target, version = self.rfile.readline().decode().split()
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        headers = list(iter(self.rfile.readline, b"\r\n"))
        self.server.asked.append(f"{method} {target}")
        # Everything outside is served by the router. A call to anything else should have gone directly.
        if url.hostname != GATEWAY and not url.hostname.endswith(".amazonaws.com"):
            self.server.strays.append(target)
            self.wfile.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return
        with suppress(OSError), socket.create_connection((GATEWAY, url.port or 80), 60) as far:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                line = f"{method} {target.split(url.netloc, 1)[1] or '/'} {version}\r\nConnection: close\r\n"
                far.sendall(b"".join([line.encode(), *(h for h in headers if b"onnection:" not in h), b"\r\n"]))
            ends = {self.connection: far, far: self.connection}
            while ready := select.select(list(ends), [], [], 120)[0]:
                if not (data := ready[0].recv(65536)):
                    return
                ends[ready[0]].sendall(data)


@contextmanager
def only_way_out():
    """Call it inside a booted sandbox. It yields the server, whose lists `asked` and `strays` grow."""
    nft = [*command_in(root_image(), "sbin/nft"), "--file", "-"]
    with ThreadingTCPServer((GATEWAY, PORT), _Handler) as server:
        server.asked, server.strays, server.daemon_threads = [], [], True
        subprocess.run(nft, input=_RULES, text=True, check=True, timeout=60)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
