"""The gate, Ctrl-C, and a destroy that needs no API."""

import psutil

from tests.support.payloads import files_of, payloads
from tests.support.project import wait_until
from tests.support.specs import spec


def wait_for_words(running, words):
    wait_until(lambda: words in running.text or running.ended)
    assert not running.ended, running.text


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_up_waits_in_view_can_be_stopped_and_destroy_needs_no_api(account, project, api):
    project.environment |= api.environment
    project.configure(spec(kubernetes={"waitForReady": True}, backup=False))

    running = project.begin("up")
    wait_for_words(running, "waiting for the API at https://")
    (row,) = {line.split()[1] for line in running.text.splitlines() if "waiting for the API" in line}
    assert row == "clusterwright-provider:index:Gate"
    assert "error" not in running.text
    running.interrupt()
    assert "Interrupted. Nothing is lost" in running.finish().text
    assert "pending_operations" not in project.state()["deployment"]

    # With only the engine killed, nothing else would end the plugins.
    running = project.begin("up")
    wait_for_words(running, "waiting for the API at https://")
    family = running.descendants()
    plugins = [p for p in family if any("clusterwright_" in word or "terraform-" in word for word in p.cmdline())]
    assert len(plugins) == 3
    running.process.kill()
    try:
        wait_until(lambda: not any(map(is_alive, plugins)), seconds=60)
    finally:
        for process in filter(is_alive, family):
            process.kill()
    project.pulumi("cancel", "--yes")

    ((instance_id, payload),) = payloads(account).items()
    node, files = account.instances()[instance_id]["PrivateDnsName"], files_of(payload)
    api.authority = files["/etc/clusterwright/pki/ca.crt"], files["/etc/clusterwright/pki/ca.key"]
    api.nodes = {node: False}
    running = project.begin("up")
    wait_for_words(running, f"waiting for control-plane-0 ({node}) to be Ready")
    api.nodes = {node: True}
    assert running.finish().status == 0, running.text
    assert [c["reason"] for c in project.outputs()["conditions"] if c["status"] != "True"] == ["NotSetUp"]
    assert "secret" not in account.inventory()  # no machine runs here, so it is `up` that has deleted the payload

    api.authority, connections = None, api.connections
    project.preview("--expect-no-changes")
    project.destroy()
    assert api.connections == connections
    assert account.inventory() == {}
