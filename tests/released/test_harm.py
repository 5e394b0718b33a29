"""Tests that the upgrade checks detect harm, and that the captures are safe to commit."""

import re

import pytest
import yaml

from clusterwright_sandbox.session import CLOUDS
from tests.released.files import CAPTURES, captures
from tests.released.harm import harm_in_preview, harmful_writes, lasting_facts, lost
from tests.support.specs import merged


def test_each_release_has_every_cloud():
    releases = {capture.folder.parent for capture in captures()}
    assert releases
    assert all(sorted(path.name for path in release.iterdir()) == sorted(CLOUDS) for release in releases)


def test_no_capture_holds_a_key_or_depends_on_the_computer_that_made_it():
    # The second pattern is the start of a PEM block in base64, and the third is the start of a gzipped payload.
    unfit = re.compile(r'PRIVATE KEY|LS0tLS1CRUdJTi|H4sI[\w+/]{4}AAAAA|"plaintext"|127\.0\.0\.1:|project://|/tmp/')
    texts = {path: path.read_text() for path in CAPTURES.rglob("*") if path.is_file()}
    assert {path: found[0] for path, text in texts.items() if (found := unfit.search(text))} == {}


def _edit(project, **changes):
    spec = yaml.safe_load(project.stack_file.read_text())["config"]["clusterwright:cluster"]
    project.configure(merged(spec, changes))


@pytest.mark.slow
def test_a_setting_that_differs_from_the_record_is_noticed(project):
    """To the planner, this edit looks the same as a release that records an unchanged setting in a new format."""
    _edit(project, pools={"general": {"kubeletArgs": {"max-pods": "7"}}})
    assert any(re.search("^(replace .*-general-0|update .*-host-02) ", harm) for harm in harm_in_preview(project))


@pytest.mark.slow
def test_each_check_notices_the_loss_of_the_workers(capture, account, project):
    before, restored = lasting_facts(capture.cloud, account, project), len(account.calls())
    _edit(project, pools=None, kubernetes={"waitForReady": False})

    assert harm_in_preview(project)
    project.up()
    assert harmful_writes(capture.cloud, account, restored)
    changed = {loss.split()[0].split("/")[1] for loss in lost(before, lasting_facts(capture.cloud, account, project))}
    assert changed >= {"outputs", "inventory", "running", "hosts" if capture.cloud == "metal" else "ids"}
