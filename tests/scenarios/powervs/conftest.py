import pytest

from clusterwright_provider.base.progress import Progress
from clusterwright_sandbox.session import running
from tests.support.ibm_account import IbmAccount
from tests.support.ibm_plugin import TIME_SCALE, logged_in
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for


@pytest.fixture
def switches():
    return ()


@pytest.fixture
def account(request, switches):
    with sandbox_for(request, "powervs", switches) as sandbox:
        yield IbmAccount(sandbox.environment)


@pytest.fixture
def quick(switches):
    """An account whose delays are tiny, for tests that call the plugin in this process."""
    with running(["powervs"], switches, TIME_SCALE) as sandbox, logged_in(sandbox.environment):
        yield IbmAccount(sandbox.environment)


@pytest.fixture
def brisk(monkeypatch):
    """Every wait polls faster, and keeps its deadline."""
    pause = Progress.pause
    monkeypatch.setattr(Progress, "pause", lambda progress, _, *arguments: pause(progress, 0.05, *arguments))


@pytest.fixture(scope="module")
def shared(request, tmp_path_factory):
    """One account and project for a module whose tests each leave the cluster as they found it."""
    with sandbox_for(request, "powervs") as sandbox:
        project = Project(tmp_path_factory.mktemp("shared") / "fleet", sandbox.environment)
        yield IbmAccount(sandbox.environment), project
        project.close()
