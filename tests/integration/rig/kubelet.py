"""The one endpoint of a kubelet that the product needs: the port-forward through which it reaches etcd."""

import socket
import ssl
import threading
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.integration.rig.loopback import ADDRESS, free_port, write_certificate

_DATA, _ERRORS = b"\0", b"\1"  # each message begins with its channel
_ETCD_PORT = 2379


class Kubelets:
    """One server answers for every node. `ports` says, by the name of a pod, where its etcd really listens."""

    def __init__(self, folder, pki):
        self.port, self.ports = free_port(), {}
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(write_certificate(folder / "kubelet.pem", "localhost", pki["ca.crt"], pki["ca.key"]))
        self._server = serve(
            self._forward,
            ADDRESS,
            self.port,
            ssl=tls,
            subprotocols=["v4.channel.k8s.io"],
            process_request=self._refuse_unknown_pods,
            close_timeout=1,
        )
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _port_for(self, request):
        url = urlsplit(request.path)
        return url.query == f"port={_ETCD_PORT}" and self.ports.get(url.path.removeprefix("/portForward/kube-system/"))

    def _refuse_unknown_pods(self, connection, request):
        return None if self._port_for(request) else connection.respond(HTTPStatus.BAD_GATEWAY, "Nothing answers.")

    def _forward(self, connection):
        with suppress(OSError, ConnectionClosed):
            for channel in (_DATA, _ERRORS):
                connection.send(channel + _ETCD_PORT.to_bytes(2, "little"))
            with socket.create_connection((ADDRESS, self._port_for(connection.request) or 0)) as etcd:
                etcd.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=_copy_replies, args=(etcd, connection), daemon=True).start()
                try:
                    for message in connection:
                        etcd.sendall(message.removeprefix(_DATA))
                finally:
                    etcd.shutdown(socket.SHUT_RDWR)  # this ends the other thread

    def close(self):
        self._server.shutdown()


def _copy_replies(etcd, connection):
    with suppress(OSError, ConnectionClosed):
        while data := etcd.recv(1 << 16):
            connection.send(_DATA + data)
    connection.close()
