import pytest

from tests.support.ibm_account import IbmAccount
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for


@pytest.fixture
def switches():
    return ()


@pytest.fixture
def account(request, switches):
    with sandbox_for(request, "powervs", switches) as sandbox:
        yield IbmAccount(sandbox.environment)


@pytest.fixture(scope="module")
def shared(request, tmp_path_factory):
    """One account and project for a module whose tests each leave the cluster as they found it."""
    with sandbox_for(request, "powervs") as sandbox:
        project = Project(tmp_path_factory.mktemp("shared") / "fleet", sandbox.environment)
        yield IbmAccount(sandbox.environment), project
        project.close()
