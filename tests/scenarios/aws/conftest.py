import pytest

from tests.support.account import Account
from tests.support.policies import denied
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for


@pytest.fixture(scope="module")
def shared(request, tmp_path_factory):
    """One account and project for a module whose tests each leave the cluster as they found it."""
    with sandbox_for(request, "aws") as sandbox:
        project = Project(tmp_path_factory.mktemp("shared") / "fleet", sandbox.environment)
        yield (account := Account(sandbox.environment)), project
        project.close()
        assert denied(account) == []
