"""Calls a cluster's API. An error that may pass is raised as NotYet, and any other as Failure."""

import base64
import json
import socket
import ssl
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import urllib3
import websocket
import yaml
from kubernetes import client, dynamic
from kubernetes.stream.ws_client import PortForward

from clusterwright_provider.base.network_errors import plain_cause
from clusterwright_provider.base.progress import Failure, NotYet

Item = dict[str, Any]
_T = TypeVar("_T")

REQUEST_SECONDS = 10
# 403 is not among these, because kubeadm grants us our rights only some time after the API first answers.
_PERMANENT_ERRORS = (400, 405, 413, 415, 422)
_PAGE_SIZE = 500
_TUNNEL_REMEDY = (
    "An API server may not reach a kubelet, so replacing a machine will not help. Check that the ClusterRoleBinding "
    "kubeadm:apiserver-kubelet-client gives the role system:kubelet-api-admin to the user "
    "kube-apiserver-kubelet-client, and run `pulumi up` again."
)


class TunnelForbidden(NotYet):
    """The kubelet refused the tunnel, which says nothing of the pod's health. It caches a refusal for 30 seconds."""


class Denied(NotYet):
    """The API answered with an error that may pass. `words` are the API's own."""

    def __init__(self, awaited: str, status: int, words: str) -> None:
        super().__init__(awaited)
        self.status, self.words = status, words


def tls_context(authority: str, certificate: str, key: str) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=authority)
    # Python's ssl reads a client key only from a file. The folder is private, and is deleted at once.
    with tempfile.TemporaryDirectory() as folder:
        (pair := Path(folder, "client.pem")).write_text(certificate + key)
        context.load_cert_chain(pair)
    return context


class Kubernetes:
    def __init__(self, kubeconfig: str) -> None:
        config = yaml.safe_load(kubeconfig)
        given = config["clusters"][0]["cluster"] | config["users"][0]["user"]
        keys = ("certificate-authority-data", "client-certificate-data", "client-key-data")
        self.server, self._tls = given["server"], tls_context(*(base64.b64decode(given[key]).decode() for key in keys))
        # The library's own loader would leave the key in a file for as long as this process lives, or longer.
        library: Any = client.ApiClient(client.Configuration(host=self.server, retries=0))
        self._pools = library.rest_client.pool_manager
        self._pools.connection_pool_kw["ssl_context"] = self._tls
        untyped: Any = dynamic.DynamicClient
        self._client = untyped(library, discoverer=lambda *_: None)

    def call(self, method: str, path: str, body: object = None, **options: Any) -> Item:
        return self._send(lambda data: dict(json.loads(data)), method, path, body, **options)

    def log(self, pod: str, lines: int) -> str:
        """Returns the last lines that a pod in kube-system has printed."""
        path = f"/api/v1/namespaces/kube-system/pods/{pod}/log"
        return self.text(path, query_params=[("tailLines", lines)])

    def text(self, path: str, **options: Any) -> str:
        options["header_params"] = {"Accept": "*/*"}  # The library asks for JSON, which a kubelet's /logs refuses.
        return self._send(partial(bytes.decode, errors="replace"), "GET", path, **options)

    def _send(self, read: Callable[[bytes], _T], method: str, path: str, body: object = None, **options: Any) -> _T:
        try:
            reply = self._client.request(
                method, path, body, serialize=False, _request_timeout=REQUEST_SECONDS, **options
            )
            return read(reply.data)
        except client.ApiException as error:
            if not error.status:  # The library reports an error of TLS in this way.
                raise NotYet(f"the API at {self.server} ({plain_cause(error.__context__ or error)})") from None
            words, status = _words(error), error.status
            if status in _PERMANENT_ERRORS:
                raise Failure(f"Kubernetes refused {method} {path}: {words}. Correct that, and run again.") from None
            raise Denied(f"the API at {self.server} ({words})", status, words) from None
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise NotYet(f"the API at {self.server} ({plain_cause(error)})") from None
        finally:
            # An open connection would keep going to the same control plane, even after that has left the balancer.
            self._pools.clear()

    def find(self, path: str, method: str = "GET", body: object = None, **options: Any) -> Item | None:
        """Like `call`, but returns None if the object does not exist."""
        try:
            return self.call(method, path, body, **options)
        except Denied as denied:
            if denied.status == 404:
                return None
            raise

    def list_all(self, path: str, **selectors: str) -> list[Item]:
        """Lists in pages, because a large cluster's whole list would not arrive within one request's timeout."""
        page = self.call("GET", path, limit=_PAGE_SIZE, **selectors)
        items = list(page["items"])
        while token := page.get("metadata", {}).get("continue"):
            page = self.call("GET", path, limit=_PAGE_SIZE, _continue=token, **selectors)
            items += page["items"]
        return items

    def patch(self, path: str, changes: Item) -> Item | None:
        return self.find(path, "PATCH", changes, content_type="application/strategic-merge-patch+json")

    @contextmanager
    def tunnel(self, pod: str, port: int) -> Iterator[socket.socket]:
        """Forwards a port of a pod in kube-system. The library's helper has no timeout, so a dead node hangs it."""
        url = (
            f"wss{self.server.removeprefix('https')}/api/v1/namespaces/kube-system/pods/{pod}/portforward?ports={port}"
        )
        try:
            stream = websocket.create_connection(
                url, REQUEST_SECONDS, sslopt={"context": self._tls}, subprotocols=["v4.channel.k8s.io"]
            )
        except websocket.WebSocketException as error:
            if getattr(error, "status_code", None) == 403:
                raise TunnelForbidden(f"a tunnel to pod kube-system/{pod} (403 Forbidden)", _TUNNEL_REMEDY) from None
            raise ConnectionError(str(error)) from None
        forwarding: Any = _QuietPortForward
        with forwarding(stream, [port]).socket(port)._socket as end:
            end.settimeout(REQUEST_SECONDS)
            yield end


class _QuietPortForward(PortForward):
    """If an end closes with data unread, the library's thread dies with a traceback, and leaves its sockets open."""

    def _proxy(self) -> None:
        try:
            super()._proxy()  # type: ignore[no-untyped-call]
        except OSError:
            self.websocket.shutdown()
            for port in self.local_ports.values():
                port.python.close()


def has_condition(item: Item | None, kind: str, status: str = "True") -> bool:
    conditions = (item or {}).get("status", {}).get("conditions") or ()
    return any((condition["type"], condition["status"]) == (kind, status) for condition in conditions)


def is_ready(item: Item | None) -> bool:
    """Works for a node and for a pod."""
    return has_condition(item, "Ready")


def _words(error: Any) -> str:
    try:
        status = json.loads(error.body)
        causes = [cause["message"] for cause in status.get("details", {}).get("causes", ()) if status["code"] == 429]
        return " ".join(causes or [status["message"]]).rstrip(".")
    except (ValueError, LookupError, TypeError):
        return " ".join(str(error.reason).split())
