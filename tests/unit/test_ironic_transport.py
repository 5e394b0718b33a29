"""How Ironic is reached: only with TLS, and believing only its own replies."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pulumi
import pytest

from clusterwright.metal import MetalLedger
from clusterwright.spec import SpecError, parse_spec
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.metal.api import Ironic
from clusterwright_provider.metal.nodes import read_holder, read_node
from tests.support.specs import metal_spec

REMOTE = "http://ironic.example.com:6385"
PAGE = "<html><body>Please sign in</body></html>"


@pytest.fixture(autouse=True)
def no_login(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")


def refusal(**metal):
    with pytest.raises(SpecError) as caught:
        parse_spec(metal_spec(metal=metal))
    assert parse_spec(metal_spec(metal=metal | {"allowHttp": True}))
    (problem,) = caught.value.problems
    assert "set metal.allowHttp: true" in problem.message
    return problem.field, problem.value


@pytest.mark.parametrize("url", [REMOTE, "http://10.0.0.1", "http://127.0.0.1.example.com", "http://[fd00::1]:6385"])
def test_a_remote_ironic_without_tls_is_refused(url, monkeypatch):
    assert refusal(ironic={"url": url}) == ("metal.ironic.url", url)
    monkeypatch.setenv("OS_ENDPOINT", f"{url}/v1")
    assert refusal() == ("OS_ENDPOINT", url)


@pytest.mark.parametrize(
    "url", ["https://ironic.example.com", "http://localhost:1", "http://127.0.0.2", "http://[::1]"]
)
def test_tls_or_loopback_is_enough(url, monkeypatch):
    monkeypatch.setenv("OS_ENDPOINT", REMOTE)  # the spec's own URL is the one that is used
    assert parse_spec(metal_spec(metal={"ironic": {"url": url}})).metal.ironic.url == url


def test_a_keystone_without_tls_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("OS_AUTH_URL", "http://admin:hunter2@keystone.example.com/v3")
    assert refusal() == ("OS_AUTH_URL", "http://keystone.example.com")
    monkeypatch.delenv("OS_AUTH_URL")
    (file := tmp_path / "clouds.yaml").write_text("clouds: {lab: {auth: {auth_url: 'http://keystone.example.com'}}}")
    monkeypatch.setenv("OS_CLIENT_CONFIG_FILE", str(file))
    monkeypatch.setenv("OS_CLOUD", "lab")
    assert refusal() == (f"auth_url of the cloud lab in {file}", "http://keystone.example.com")


def test_a_ledger_refuses_it_before_it_declares_anything():
    with pytest.raises(pulumi.RunError, match="allow_http=True"):
        MetalLedger("lab", ironic=REMOTE)


@pytest.fixture
def proxy():
    """Gives every request the same reply, except perhaps one that asks for the versions."""
    replies = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            version = {"id": "v1", "status": "CURRENT", "min_version": "1.1", "version": "1.99"}
            versions = json.dumps({"version": version | {"links": [{"rel": "self", "href": f"{url}/v1"}]}})
            is_discovery = self.path.rstrip("/") == "/v1" and replies["from_ironic_first"]
            status, body = (200, versions) if is_discovery else replies["reply"]
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Location", f"{url}/v1")
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *arguments):
            pass

    def answering(status, body, *, from_ironic_first=True):
        replies.update(reply=(status, body), from_ironic_first=from_ironic_first)
        return Ironic(url)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield answering
        server.shutdown()


@pytest.mark.parametrize("from_ironic_first", [True, False])
@pytest.mark.parametrize(
    ("status", "body"), [(404, PAGE), (404, '{"message": "no route"}'), (200, PAGE), (200, ""), (200, "{}"), (307, "")]
)
def test_a_proxys_reply_is_an_error_that_names_the_endpoint(proxy, status, body, from_ironic_first):
    ironic = proxy(status, body, from_ironic_first=from_ironic_first)
    for read in (read_node, read_holder):
        with pytest.raises(Failure, match=f"{ironic.url} answers .*not as Ironic does"):
            read(ironic, "1")


def test_ironics_own_not_found_means_gone(proxy):
    words = {"error_message": json.dumps({"faultstring": "Node 1 could not be found."})}
    assert read_node(proxy(404, json.dumps(words)), "1") is None
