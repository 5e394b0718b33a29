"""A Kubernetes API that holds a few objects. It poses as the HTTPS proxy, so the balancer's name is never resolved."""

import json
import ssl
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM
NODES, VOLUMES = "/api/v1/nodes", "/api/v1/persistentvolumes"
_LISTS = ("nodes", "pods", "persistentvolumes", "volumeattachments")
_LISTS += ("validatingwebhookconfigurations", "mutatingwebhookconfigurations")


class FakeApi:
    def __init__(self, folder):
        self.authority = None  # the CA's certificate and key. Without them the API is down
        self.nodes = {}  # whether each is Ready
        self.node_specs, self.node_labels, self.node_statuses = {}, {}, {}  # by node
        self.node_annotations = {}
        self.objects = {}  # all but nodes, by path
        self.tunnel_status = 502  # no tunnel ever opens
        self.before_request = lambda method, path: None
        self.writes = []  # the method and path of each
        self.connections = 0
        self._folder, self._lock = folder, threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        self.environment = {"https_proxy": proxy, "HTTPS_PROXY": proxy}

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def add_volume(self, volume, claim):
        self.objects[f"{VOLUMES}/{volume['metadata']['name']}"] = volume
        self.objects["/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}".format(**claim["metadata"])] = claim

    def answer(self, method, url, body):
        """Returns the status and the body."""
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        self.before_request(method, path)
        stored = self.objects | {f"{NODES}/{name}": self._node(name) for name in list(self.nodes)}
        folder, _, name = path.rpartition("/")
        if method != "GET":
            self.writes.append((method, path))
        if name == "portforward":
            return self.tunnel_status, {}
        if method == "GET" and name in _LISTS:
            return 200, _page(stored, path, query)
        if method == "POST" and name != "eviction":
            key = f"{path}/{body['metadata']['name']}"
            return (409, {"message": "already exists"}) if key in stored else (201, self.objects.setdefault(key, body))
        if method == "POST":
            return (201, self.objects.pop(folder)) if folder in stored else (404, {"message": "not found"})
        if path not in stored:
            return 404, {"message": "not found"}
        if (method, folder) == ("PATCH", NODES):
            self.node_specs.setdefault(name, {}).update(body.get("spec", {}))
        elif (method, folder) == ("DELETE", NODES):
            del self.nodes[name]
        return 200, stored[path]

    def _node(self, name):
        return {
            "metadata": {
                "name": name,
                "labels": {"kubernetes.io/hostname": name, **self.node_labels.get(name, {})},
                "annotations": self.node_annotations.get(name, {}),
            },
            "spec": self.node_specs.get(name, {}),
            "status": {
                "conditions": [{"type": "Ready", "status": str(self.nodes.get(name))}],
                **self.node_statuses.get(name, {}),
            },
        }

    def tls(self, host):
        ca_pem, ca_key_pem = self.authority
        ca, key, now = x509.load_pem_x509_certificate(ca_pem.encode()), ec.generate_private_key(ec.SECP256R1()), _now()
        ca_key = serialization.load_pem_private_key(ca_key_pem.encode(), None, unsafe_skip_rsa_key_validation=True)
        certificate = (
            x509.CertificateBuilder(
                ca.subject, x509.Name.from_rfc4514_string("CN=api"), key.public_key(), 1, now, now + timedelta(days=1)
            )
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca.public_key()), critical=False)
            .sign(ca_key, hashes.SHA256())
        )
        pair = self._folder / "serving.pem"
        private = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cadata=ca_pem)
        context.verify_mode = ssl.CERT_REQUIRED
        with self._lock:
            pair.write_bytes(certificate.public_bytes(PEM) + private)
            context.load_cert_chain(pair)
        return context


def _page(stored, path, query):
    """A list with no namespace in its path holds the objects of all namespaces."""
    kind = path.rpartition("/")[2]
    items = [
        item
        for key, item in stored.items()
        if key.split("/")[-2] == kind and (key.startswith(path) or "/namespaces/" not in path)
    ]
    if label := query.get("labelSelector"):
        items = [item for item in items if tuple(label.split("=")) in item["metadata"].get("labels", {}).items()]
    if field := query.get("fieldSelector"):
        items = [item for item in items if field == f"spec.nodeName={item['spec']['nodeName']}"]
    start = int(query.get("continue") or 0)
    end = start + int(query.get("limit", len(items)))
    return {"metadata": {"continue": str(end)} if end < len(items) else {}, "items": items[start:end]}


def _now():
    return datetime.now(UTC) - timedelta(minutes=1)


def _handler(api):
    class Handler(BaseHTTPRequestHandler):
        def do_CONNECT(self):
            api.connections += 1
            self.send_response(200 if api.authority else 502)
            self.end_headers()
            if api.authority:
                with api.tls(self.path.partition(":")[0]).wrap_socket(self.connection, server_side=True) as inner:
                    Handler(inner, self.client_address, self.server)

        def reply(self):
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, answer = api.answer(self.command, self.path, json.loads(sent or "null"))
            body = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    for method in ("GET", "POST", "PATCH", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.reply)
    return Handler
