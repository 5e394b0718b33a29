"""Gives a new sandbox and project a captured cluster, as if the release had just built it there."""

import time
from contextlib import contextmanager

from clusterwright_sandbox.session import running
from tests.released.clouds import CLOUDS
from tests.released.clouds.base import NotYet
from tests.released.files import SANDBOX_URL
from tests.released.ids import Ids, leaves
from tests.released.secrets import decrypted
from tests.support.project import Project

_CALL_SECONDS = 180


@contextmanager
def released_cluster(capture, folder):
    """Yields the account and the project, in a sandbox of their own. `folder` is where the project is made."""
    with running([capture.cloud]) as sandbox:
        account = CLOUDS[capture.cloud].account_type(sandbox.environment)
        project = Project(folder / "fleet", sandbox.environment)
        try:
            restore(capture, account, project)
            yield account, project
        finally:
            project.close()


def restore(capture, account, project):
    """The project must be called `fleet`, as URNs hold that name."""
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
