"""What is shown while a run waits, and when it meets an exception that nothing has expected."""

import errno
import socket
import sys
import threading
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest
from pulumi.runtime.proto import provider_pb2

from clusterwright.boot.pki import admin_kubeconfig
from clusterwright.contract.unexpected import describe_unexpected
from clusterwright_cli.errors import reporting_errors
from clusterwright_provider.base.progress import NotYet, Progress, Wait
from clusterwright_provider.base.status_lines import StatusLines
from clusterwright_provider.kubernetes.api import Kubernetes, has_condition
from clusterwright_provider.rpc import servicer
from clusterwright_provider.rpc.wire import from_wire
from tests.support.boot import KEYS

URN = "urn:pulumi:dev::fleet::clusterwright:index:Cluster$clusterwright-provider:index:Gate::cluster"


def shown_of(status_at, seconds):
    shown, clock = {}, SimpleNamespace(now=0)
    lines = StatusLines(lambda line: shown.update({clock.now: line}), lambda: clock.now)
    for clock.now in range(seconds):
        lines(status_at(clock.now))
    return shown


def test_a_long_wait_gives_a_few_lines_at_growing_intervals():
    assert list(shown_of(lambda now: f"waiting for a ({now}s)", 1800)) == [0, 15, 45, 105, 225, 465, 945, 1545]


def test_a_new_subject_is_shown_at_once_and_no_line_twice():
    assert list(shown_of(lambda now: f"waiting for {'ab'[now > 4]} ({now}s)", 15)) == [0, 5]
    assert list(shown_of(lambda now: f"waiting for {'ab'[now % 2]} ({now}s)", 15)) == [0, 1]
    assert list(shown_of(lambda _: "waiting to try again (throttled)", 1800)) == [0]


def test_a_status_says_how_long_it_has_waited_and_may_wait(monkeypatch):
    shown, clock = [], SimpleNamespace(now=100.0)
    monkeypatch.setattr("clusterwright_provider.base.progress.time", SimpleNamespace(monotonic=lambda: clock.now))
    wait = Wait(Progress(shown.append, print, print), 5400)
    clock.now += 125
    wait.pause("the API")
    assert shown == ["waiting for the API (2m05s of at most 1h30m)"]


@pytest.mark.parametrize(("listens", "words"), [(False, "it refuses connections"), (True, "it closes the connection")])
def test_an_api_that_is_down_is_described_in_plain_words(monkeypatch, listens, words):
    """A balancer with no healthy target accepts a connection, and closes it."""
    for name in ("https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if listens:
            server.listen()
            threading.Thread(target=lambda: (end := server.accept()[0]).recv(65536) and end.close()).start()
        url = f"https://127.0.0.1:{server.getsockname()[1]}"
        with pytest.raises(NotYet) as caught:
            Kubernetes(admin_kubeconfig(KEYS, "dev", url)).call("GET", "/api/v1/nodes")
    assert str(caught.value) == f"the API at {url} ({words})"


class Aborted(Exception):
    pass


class Context:
    def abort(self, _code, message):
        raise Aborted(message)


class Faulty:
    def __getattr__(self, _):
        return lambda *_: int("hunter2")


@pytest.mark.parametrize("call", ["Check", "Diff", "Create", "Update", "Read", "Delete"])
def test_a_fault_in_a_resource_names_it_and_quotes_no_value(call):
    request = getattr(provider_pb2, f"{call}Request")(urn=URN)
    with pytest.raises(Aborted) as caught:
        getattr(servicer.Servicer("127.0.0.1:9", {"Gate": Faulty()}), call)(request, Context())
    text = str(caught.value)
    assert text.startswith(f"Clusterwright failed on Gate cluster, with an unexpected ValueError\n  at {__name__}:")
    assert (f" in {call}\n" in text, "fault of Clusterwright" in text, "hunter2" in text) == (True, True, False)


def test_a_fault_in_a_function_is_in_its_reply(monkeypatch):
    monkeypatch.setattr(servicer, "function_for", lambda _: Faulty())
    reply = servicer.Servicer("127.0.0.1:9", {}).Invoke(provider_pb2.InvokeRequest(tok="a:index:find"), Context())
    assert from_wire(getattr(reply, "return"))["error"].startswith("Clusterwright failed on the function find, with an")


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (
            lambda: has_condition({"status": {"conditions": [{}]}}, ""),
            'KeyError ("type")\n  at clusterwright_provider.',
        ),
        (lambda: has_condition({"status": 1}, ""), "AttributeError ('int' object has no attribute 'get')\n"),
        (lambda: {}["hunter" + "2"], "KeyError\n"),
    ],
)
def test_an_exceptions_text_is_shown_only_where_it_can_hold_no_value(fault, words):
    with pytest.raises((KeyError, AttributeError)) as caught:
        fault()
    assert words in describe_unexpected(caught.value, "it")


def test_the_url_of_a_failed_download_is_not_shown():
    with pytest.raises(OSError, match="403") as caught:
        raise HTTPError("https://example.com/a?signature=hunter2", 403, "Forbidden", {}, None)
    assert "an unexpected HTTPError\n" in describe_unexpected(caught.value, "it")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (ValueError("hunter2"), "failed on `clusterwright backup now`, with an unexpected ValueError\n"),
        (OSError(errno.ENOSPC, "No space left on device", "a.yaml"), "(No space left on device: a.yaml). Put that"),
        (NotYet("the API"), "This needs the API."),
    ],
)
def test_a_command_ends_with_a_message_whatever_it_raises(monkeypatch, capsys, error, words):
    monkeypatch.setattr(sys, "argv", ["clusterwright", "backup", "now", "--id", "hunter2"])
    with pytest.raises(SystemExit, match="1"), reporting_errors():
        raise error
    text = capsys.readouterr().err
    assert (words in text, "hunter2" in text) == (True, False)
