"""The watch that reports an outage while another plugin is calling the cloud, and the ends of our two processes."""

import signal
import socket
import subprocess
import sys
from unittest import mock

import pytest
from botocore.parsers import ResponseParserError

from clusterwright.contract.ownership import GUARD
from clusterwright_provider.base import watch
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.watch import Outage, Watch
from clusterwright_provider.ownership.objects import CloudObject, Owner, receipt_for
from clusterwright_provider.resources import guard
from clusterwright_provider.rpc import late_guards
from tests.support.project import RUN_SECONDS, wait_until

SILENT, EXPIRED = Outage("silent", may_pass=True), Outage("expired", may_pass=False)


@pytest.fixture
def engine():
    return mock.Mock(**{"is_waiting_for_us.return_value": False})


@pytest.fixture
def start(engine, monkeypatch):
    monkeypatch.setattr(watch, "PROBE_SECONDS", 0.01)
    monkeypatch.setattr(watch, "NOTICE_SECONDS", 0)
    watches = []

    def start_watch(*outcomes, give_up=RUN_SECONDS):
        """Returns once each probe has been repeated several times."""
        monkeypatch.setattr(watch, "GIVE_UP_SECONDS", give_up)
        probes = [mock.Mock(side_effect=outcome) for outcome in outcomes]
        watches.append(Watch(engine, probes))
        wait_until(lambda: engine.terminate.called or all(probe.call_count > 5 for probe in probes))
        return probes

    yield start_watch
    for started in watches:
        started.stop()


def test_an_outage_is_reported_once_however_many_probes_meet_it(start, engine):
    start(SILENT, SILENT, EXPIRED, EXPIRED)
    assert (engine.warn.mock_calls, engine.error.mock_calls) == ([mock.call("silent")], [mock.call("expired")])
    assert not engine.terminate.called


def test_a_denial_or_throttling_is_no_outage(start, engine):
    start(Failure("throttled"), None, give_up=0)
    assert engine.mock_calls == []


def test_a_lasting_outage_ends_the_run_but_not_during_an_operation_of_ours(start, engine):
    engine.is_waiting_for_us.return_value = True
    start(SILENT, None, give_up=0)
    assert not engine.terminate.called
    engine.is_waiting_for_us.return_value = False
    wait_until(lambda: engine.terminate.called)
    assert engine.error.call_args.args[0].startswith("silent This has lasted")


def test_an_outage_that_has_passed_ends_nothing(start, engine, monkeypatch):
    (probe,) = start(SILENT)
    probe.side_effect, calls = None, probe.call_count
    wait_until(lambda: probe.call_count > calls + 2)
    monkeypatch.setattr(watch, "GIVE_UP_SECONDS", 0)
    wait_until(lambda: engine.terminate.called or probe.call_count > calls + 10)
    assert not engine.terminate.called


def test_the_probes_get_time_to_notice_that_an_outage_passed_during_an_operation_of_ours(start, engine, monkeypatch):
    monkeypatch.setattr(watch, "NOTICE_SECONDS", RUN_SECONDS)
    engine.is_waiting_for_us.return_value = True
    (probe,) = start(SILENT, give_up=0)
    engine.is_waiting_for_us.return_value, calls = False, probe.call_count
    wait_until(lambda: engine.terminate.called or probe.call_count > calls + 10)
    assert not engine.terminate.called


def test_a_garbled_reply_does_not_leave_an_outage_standing(start, engine, monkeypatch):
    (probe,) = start(SILENT)
    probe.side_effect, calls = ResponseParserError("a login page"), probe.call_count
    wait_until(lambda: probe.call_count > calls + 2, seconds=60)
    monkeypatch.setattr(watch, "GIVE_UP_SECONDS", 0)
    wait_until(lambda: engine.terminate.called or probe.call_count > calls + 10)
    assert not engine.terminate.called


@pytest.mark.parametrize(
    ("command", "told", "watched"),
    [
        ("pulumi destroy --skip-preview --suppress-outputs", "", ["selected"]),
        ("pulumi destroy -s other", "", ["other"]),
        ("pulumi destroy -ys other", "", ["other"]),
        ("pulumi destroy -sother", "", ["other"]),
        ("pulumi destroy --stack=team/fleet/other", "other", ["other"]),
        ("pulumi destroy --stack metal", "", []),
        ("pulumi destroy", "other", []),
        ("pulumi destroy -t urn", "", []),
        ("pulumi up --target=urn", "selected", []),
        ("pulumi destroy --exclude-protected", "selected", []),
        ("", "", []),
    ],
)
def test_a_late_watch_is_only_for_a_cluster_that_the_run_will_reach(monkeypatch, command, told, watched):
    def exported(flags):
        name = flags[1].rpartition("/")[2] if flags else "selected"
        outputs = {"position": 0, "scope": {"cloud": "metal" if name == "metal" else "aws"}}
        return [{"urn": f"urn:pulumi:{name}::fleet", "id": name, "type": GUARD.token, "outputs": outputs}]

    monkeypatch.setattr(late_guards, "_exported", exported)
    assert [found["id"] for found in late_guards.first_guards(command.split(), told)] == watched


def test_the_engines_arguments_are_those_of_the_parent_process():
    child = "from clusterwright_provider.rpc.command_line import *; print(named_stack(engine_arguments()))"
    parent = ["sh", "-c", '"$0" -c "$1"; true', sys.executable, child, "--stack", "other"]
    assert subprocess.check_output(parent, text=True, timeout=RUN_SECONDS) == "other\n"


@pytest.mark.parametrize(("kept", "stops"), [(["a", "b"], True), (["a"], False)])
def test_the_watch_ends_at_the_last_guard_unless_the_engine_has_yet_to_delete_something(monkeypatch, kept, stops):
    cloud = mock.Mock(cluster_id="id", layers=["only"])
    cloud.marked.return_value = [CloudObject("thing", key, Owner.OURS, slot=key) for key in "ab"]
    cloud.receipts.read.return_value = frozenset(map(receipt_for, "ab"))
    monkeypatch.setattr(guard, "_open", lambda _: cloud)
    monkeypatch.setattr(guard, "backend_of", mock.Mock())
    resource = guard.Guard(run := mock.Mock(wraps=Run(), guarded=set()))
    call = Call("urn", Progress(print, print, print), work={"recorded": ["a", "b"], "slots": {}})
    for position, members in enumerate([[], kept]):
        assert not run.stop_watching.called
        scope = {"cloud": "aws", "clusterId": "id"}
        resource.check(call, None, {"scope": scope, "position": position, "members": {key: key for key in members}})
    assert (run.watch.called, run.stop_watching.called) == (True, stops)


@pytest.fixture
def address():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


def test_the_plugin_exits_when_a_current_engine_dismisses_it(address):
    """That engine starts a plugin in a process group of its own, sends it SIGINT, and kills it five seconds later."""
    command = [sys.executable, "-m", "clusterwright_provider", address]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as plugin:
        try:
            assert int(plugin.stdout.readline())
            plugin.send_signal(signal.SIGINT)
            assert plugin.communicate(timeout=RUN_SECONDS) == (b"", b"")
        finally:
            plugin.kill()


PROGRAM = """
import grpc, pulumi
from unittest import mock
from pulumi.runtime.settings import grpc_error_to_exception
from clusterwright.engine.lifetime import end_with_engine

end_with_engine()
pulumi.log.error("a real error")
pulumi.log.error(str(grpc_error_to_exception(mock.Mock(code=lambda: grpc.StatusCode.UNAVAILABLE))))
"""


def test_the_program_fails_without_a_second_error_once_the_engine_takes_no_more_resources(address):
    command = [sys.executable, "-c", PROGRAM, "--engine", address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=RUN_SECONDS, check=False)
    assert (done.returncode, done.stderr) == (32, "error: a real error\n")
