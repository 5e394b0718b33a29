"""Restores a captured cluster into a new sandbox and project, as if the release had just built it there."""

import time

from tests.released.api import report_ready
from tests.released.clouds import CLOUDS
from tests.released.clouds.base import NotYet
from tests.released.files import PROJECT, SANDBOX_URL
from tests.released.ids import Ids, leaves
from tests.released.secrets import decrypted

_CALL_SECONDS = 180


def restore(capture, account, project, api):
    """`account` must belong to a sandbox with only this cloud, `project` must be new, and `api` is a FakeApi."""
    assert project.folder.name == PROJECT, f"The URNs of a captured state need a project that is called {PROJECT}"
    state, ids = decrypted(capture.state()), Ids({SANDBOX_URL: account.urls[0]})
    cloud = CLOUDS[capture.cloud](account, state["deployment"]["resources"], ids)
    for call in capture.calls():
        _replay(cloud, call, ids)
    cloud.settle()
    for name, text in capture.project_files().items():
        (project.folder / name).parent.mkdir(exist_ok=True)
        (project.folder / name).write_text(ids.translate(text))
    state["deployment"]["resources"] = [*map(ids.translate_resource, cloud.resources)]
    project.import_state(state)
    report_ready(api, project, state["deployment"]["resources"])


def _replay(cloud, call, ids):
    """Repeats a call while the cloud is not ready for it, and learns the new ids from its reply."""
    cloud.derive_ids(call)
    request, deadline = ids.translate(call), time.monotonic() + _CALL_SECONDS
    while True:
        try:
            reply = leaves(cloud.send(request))
            paths = {ids.translate(path): captured for path, captured in call.get("ids", {}).items()}
            if paths.keys() <= reply.keys() and request.get("until", {}).items() <= reply.items():
                ids.update({captured: reply[path] for path, captured in paths.items()})
                return
            assert cloud.is_read(call), f"The reply to {request} lacks an id: {reply}"
            raise NotYet(reply)
        except NotYet as answer:
            assert time.monotonic() < deadline, f"The sandbox keeps answering {request} with {answer}"
            time.sleep(0.25)
