"""Builds a cluster through the recording proxy, and saves its stack file, its state and its cloud calls."""

import json
import re
import tempfile
from contextlib import closing
from pathlib import Path

import yaml

from clusterwright_sandbox.control import Control
from clusterwright_sandbox.session import running
from tests.released.api import report_ready
from tests.released.clouds import CLOUDS
from tests.released.files import PROJECT, SANDBOX_URL, STACK_FILE, Capture
from tests.released.ids import Ids, leaves
from tests.released.recorder import recording
from tests.released.secrets import decrypted
from tests.released.specs import FILES, IMAGE_SERVER, SECRETS, spec_for
from tests.support.fake_api import FakeApi
from tests.support.project import Project
from tests.support.specs import merged

# Matches the values that a cloud generates: a run of hex digits, an IAM id, a MAC, or an IP address, which may be part
# of a host name.
_CHOSEN = re.compile(r"[0-9a-f]{8}|^[A-Z0-9]{20,}$|^(\w\w:){5}\w\w$|^(ip-)?\d+([.-]\d+){3}(?![\d/])")


def capture(cloud, folder):
    with running([cloud]) as sandbox, tempfile.TemporaryDirectory() as scratch:
        (url,) = Control(sandbox.environment).urls
        with (
            closing(Project(Path(scratch, PROJECT), sandbox.environment)) as project,
            closing(FakeApi(Path(scratch))) as api,
            recording(url, [IMAGE_SERVER]) as (proxy, exchanges),
        ):
            project.environment = Ids({url: proxy}).translate(project.environment)
            _build(project, spec_for(cloud, url), api)
            calls = [described for exchange in exchanges if (described := CLOUDS[cloud].describe(exchange))]
            project.expect_no_changes()
            portable = Ids({url: SANDBOX_URL, proxy: SANDBOX_URL})
            state, stack = portable.translate([project.state(), project.stack_file.read_text()])
    for resource in state["deployment"]["resources"]:
        resource.pop("sourcePosition", None)  # it is a path on this computer, and only for display
    calls = _needed(_with_new_ids(calls), json.dumps(decrypted(state)))
    Capture(folder).write({STACK_FILE: stack, **FILES}, state, portable.translate(calls))


def _build(project, spec, api):
    for name, text in FILES.items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(text)
    # Copy the spec so that no list appears twice in it, which YAML would write as an alias.
    spec = json.loads(json.dumps(spec))
    # The fake API needs the cluster's keys, so the first run cannot wait for it.
    project.configure(merged(spec, {"kubernetes": {"waitForReady": False}}))
    for name, value in SECRETS.items():
        if f"secret: {name}" in yaml.safe_dump(spec):
            project.run("pulumi", "config", "set", "--secret", name, typed=value)
    project.up()
    if spec["kubernetes"].get("waitForReady", True):
        report_ready(api, project, project.state("--show-secrets")["deployment"]["resources"])
        project.configure(spec).up()


def _with_new_ids(calls):
    """Yields each call, the ids that first appeared in its reply (by path), and whether a replay must include it."""
    sent, shown, awaited = "", Ids(), []
    for call, reply, is_write in calls:
        sent += json.dumps(call)
        ids = {}
        for path, text in sorted(leaves(reply).items(), key=lambda leaf: len(leaf[1])):
            # An ARN may end in only a few random letters, which `_CHOSEN` would miss. An image id is skipped, because
            # the image exists before any cluster and its id is fixed.
            is_chosen = _CHOSEN.search(shown.translate(text)) or (is_write and text.startswith("arn:"))
            if is_chosen and text not in shown and text not in sent and not text.startswith(("ami-", "http:")):
                ids[path], shown[text] = text, ""
        is_new_wait = "until" in call and call not in awaited
        awaited += [call] if is_new_wait else []
        yield call, ids, is_write or is_new_wait


def _needed(calls, state_text):
    """Keeps the writes and the waits, and the reads that show an id which the state or a later call uses."""
    kept, later = [], state_text
    for call, ids, is_needed in reversed([*calls]):
        used = {path: text for path, text in ids.items() if text in later}
        if is_needed or used:
            kept.append(call | ({"ids": used} if used else {}))
            later += json.dumps([call, *used])
    return kept[::-1]
