"""What the user is told when Ironic or Keystone cannot serve a request. The waits are shortened."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from unittest import mock

import pytest

from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.metal import api, outages, transport
from clusterwright_provider.metal.api import Ironic
from clusterwright_provider.metal.cloud import MetalCloud
from clusterwright_provider.metal.pacing import AtWork, PacedWait, RateLimit
from clusterwright_provider.metal.survey import survey_of
from clusterwright_provider.ownership.objects import CloudObject, Owner, Refused
from tests.support.metal_plugin import Plugin

SILENT, HOURS = None, 7200
NO_WORKER = "Requested action cannot be performed due to lack of free conductor workers."
AT_LIMIT = "Unable to process request at this time. The concurrent action limit for cleaning has been reached."
QUIET = Progress(lambda _: None, lambda _: None, lambda _: None)


def fault(status, text):
    return status, {"error_message": json.dumps({"faultstring": text})}


@pytest.fixture
def server(monkeypatch):
    """Answers as Ironic, and under /v3 as Keystone. Ironic accepts only the newest token."""
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", 1)
    token = {"token": {"expires_at": "2999-01-01T00:00:00Z", "methods": ["password"], "catalog": []}}
    state = SimpleNamespace(ironic=(200, {"nodes": []}), keystone=(201, token), token="first", requests=0)
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests += 1
            reply = state.keystone if self.path.startswith("/v3") else state.ironic
            if self.path.startswith("/v1") and self.headers.get("X-Auth-Token", "notused") not in (
                state.token,
                "notused",
            ):
                reply = (401, {})
            if reply is SILENT:
                ended.wait()
                return
            self.send_response(reply[0])
            self.send_header("X-Subject-Token", state.token)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(reply[1]).encode())

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        state.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        ended.set()
        http.shutdown()


@pytest.fixture
def short_requests(monkeypatch):
    monkeypatch.setattr(outages, "_SHORTEST_REQUEST_SECONDS", 0.5)
    monkeypatch.setattr(outages, "REQUEST_SECONDS", 0.5)


def use_keystone(server, monkeypatch, kind="v3password"):
    login = {"USERNAME": "me", "PASSWORD": "hunter2", "USER_DOMAIN_ID": "a"} if "password" in kind else {"TOKEN": "t"}
    for name, value in {"AUTH_URL": f"{server.url}/v3", "AUTH_TYPE": kind, "PROJECT_ID": "p", **login}.items():
        monkeypatch.setenv(f"OS_{name}", value)


def listing(ironic):
    return ironic.poll_until(lambda: ironic.call("GET", "/nodes"), QUIET, HOURS)


def test_the_default_limits_end_an_outage_within_two_minutes():
    assert outages.REQUEST_SECONDS <= outages.PATIENCE_SECONDS < 120 - 2 * outages._SHORTEST_REQUEST_SECONDS


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (SILENT, "which does not answer.*check its URL and the route"),
        (fault(503, NO_WORKER), "lack of free conductor workers.*raise workers_pool_size"),
        (fault(503, AT_LIMIT), "concurrent action limit.*max_concurrent_clean"),
        ((502, "Bad gateway"), "answers 502.*logs of Ironic"),
    ],
)
def test_a_long_wait_ends_early_and_names_the_endpoint_and_a_remedy(server, reply, words, request):
    if reply is SILENT:
        request.getfixturevalue("short_requests")
    server.ironic = reply
    with pytest.raises(Failure, match=f"Gave up after 1s of waiting for Ironic at {server.url}.*{words}"):
        listing(Ironic(server.url))


def test_a_host_waits_for_capacity_while_our_other_hosts_use_it(monkeypatch):
    clock, statuses, shared = [0.0], [], RateLimit()
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    progress = Progress(statuses.append, QUIET.note, QUIET.warn, mock.Mock(is_set=lambda: False))
    working, waiting = (PacedWait(shared, progress, HOURS, "") for _ in range(2))
    full = outages.NoCapacity("Ironic, which is full", "Raise its limit.", asked_at=0)
    for clock[0] in range(0, 600, 60):
        working.pause_after(AtWork("host-01 (clean wait)"), 10)
        waiting.pause_after(full, 10)
    assert "Ironic, which is full. Raise its limit" in statuses[-1]
    clock[0] += outages.PATIENCE_SECONDS
    with pytest.raises(Failure, match="Raise its limit"):
        waiting.pause_after(full, 10)


def test_a_delete_ends_at_the_teardown_timeout_although_its_request_would_wait_longer(server, monkeypatch):
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", HOURS)
    monkeypatch.setattr(outages, "REQUEST_SECONDS", HOURS)
    monkeypatch.setattr(outages, "_SHORTEST_REQUEST_SECONDS", 0.5)
    server.ironic, plugin = SILENT, Plugin(server.url)
    state = plugin.inputs(1, timeoutSeconds=1) | {"nodeId": "1", "onDisk": {}, "confirmed": True}
    with pytest.raises(Failure, match=r"after 1s .* which does not answer\. host-01 stays in state"):
        plugin.delete(state)


def test_hosts_do_not_each_wait_out_the_same_silence(server, short_requests, monkeypatch):
    monkeypatch.setattr(api, "_READ_SECONDS", 0)
    monkeypatch.setattr(transport, "_SLOW_FAILURE_SECONDS", 0.1)
    monkeypatch.setattr(transport, "_SILENCE_HOLDS_SECONDS", HOURS)
    server.ironic, ironic = SILENT, Ironic(server.url)
    with ThreadPoolExecutor(8) as pool:
        reads = [pool.submit(ironic.poll_briefly, lambda: survey_of(ironic)) for _ in range(8)]
    assert all("does not answer" in str(read.exception()) for read in reads)
    assert server.requests <= 1


def test_a_guard_says_why_it_cannot_remove_a_stray(server, monkeypatch):
    monkeypatch.setattr(outages, "PATIENCE_SECONDS", 0)
    server.ironic = fault(503, NO_WORKER)
    stray = CloudObject("host", "52:54:00:c1:00:01", Owner.OURS, slot="host/host-01", layer=0, parent="1")
    with pytest.raises(Refused, match="free conductor workers") as caught:
        MetalCloud(server.url, "0123456789ab").remove(stray)
    assert not caught.value.may_pass


def test_a_denied_read_names_the_rule_and_a_remedy(server):
    server.ironic = fault(403, "Access was denied to the following resource: baremetal:node:list")
    with pytest.raises(Failure, match=r"baremetal:node:list\. Have this login given a role"):
        listing(Ironic(server.url))


def test_an_expired_token_is_renewed_with_the_password(server, monkeypatch):
    use_keystone(server, monkeypatch)
    listing(ironic := Ironic(server.url))
    server.token = "second"
    assert listing(ironic) == {"nodes": []}


@pytest.mark.parametrize(("kind", "status"), [("v3password", 401), ("v3token", 404)])
def test_a_login_that_cannot_be_renewed_is_named_at_once(server, monkeypatch, kind, status):
    use_keystone(server, monkeypatch, kind)
    listing(ironic := Ironic(server.url))
    server.token, server.keystone = "second", (status, {"error": {"message": "Failed to validate token"}})
    with pytest.raises(Failure, match=f"Keystone at {server.url} has stopped accepting .* has expired .* Renew"):
        listing(ironic)


def test_a_silent_keystone_is_not_taken_for_ironic(server, short_requests, monkeypatch):
    use_keystone(server, monkeypatch)
    server.keystone = SILENT
    with pytest.raises(Failure, match=f"Keystone at {server.url}, which does not answer"):
        listing(Ironic(server.url))
