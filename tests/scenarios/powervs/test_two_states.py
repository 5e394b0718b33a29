"""Two copies of one state are used at the same time."""

import pytest

from tests.support.account import objects
from tests.support.ibm_account import RSA_KEY
from tests.support.ibm_proxy import Proxy
from tests.support.project import Project, wait_until
from tests.support.specs import IMAGE, powervs_spec

pytestmark = pytest.mark.slow


@pytest.fixture
def other(account, project, tmp_path):
    """A teammate's project, with its own backend and a copy of the state."""
    project.configure(powervs_spec()).up()
    (backend := tmp_path / "other-state").mkdir()
    (tmp_path / "other").mkdir()
    copy = Project(tmp_path / "other" / "fleet", account.environment | {"PULUMI_BACKEND_URL": f"file://{backend}"})
    copy.stack_file.write_text(project.stack_file.read_text())
    copy.import_state(project.state())
    yield copy
    copy.close()


def test_one_run_ends_nothing_that_the_other_is_adding(account, project, other):
    pool = {"count": 1, "machine": {"sshKeys": [RSA_KEY], "image": IMAGE | {"object": "other.ova.gz"}}}
    account.fault("CreateMachine", "hold")
    running = project.configure(powervs_spec(pools={"batch": pool})).begin("up")
    wait_until(lambda: running.ended or account.met("hold"))
    assert not running.ended, running.text
    made = objects(account.inventory())
    assert "it may be a node" in other.up()
    account.fault("CreateMachine", "off")
    assert running.finish().status == 0, running.text
    assert made <= objects(account.inventory())


def test_both_add_the_same_worker_and_get_one_machine(account, project, other):
    account.fault("CreateMachine", "hold")
    running = project.configure(powervs_spec(workers=1)).begin("up")
    wait_until(lambda: running.ended or account.met("hold"))
    other.configure(powervs_spec(workers=1)).up()
    account.fault("CreateMachine", "off")
    assert running.finish().status == 0, running.text
    assert other.outputs()["machines"] == project.outputs()["machines"]
    assert len(account.inventory()["machine"]) == 2


def test_two_machines_in_one_slot_are_both_kept_and_the_next_up_warns(account, project, other):
    project.configure(powervs_spec(workers=1)).up()
    proxy = Proxy(account)
    other.environment |= proxy.endpoints
    # As when both create at once: IBM does not list the first one's machine yet.
    with proxy.answering("GET .*/pvm-instances", 200, ("application/json", '{"pvmInstances": []}')):
        other.configure(powervs_spec(workers=1)).up()
    proxy.close()
    twin = other.outputs()["machines"]["general-0"]["id"]
    assert f"machine {twin} (general-0) fills the same place" in project.up()
    assert len(account.inventory()["machine"]) == 3
