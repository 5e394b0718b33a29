import pytest

from tests.support.project import Project
from tests.support.sandboxes import sandbox_for
from tests.support.site import Site


@pytest.fixture
def account(request):
    with sandbox_for(request, "metal") as sandbox:
        yield Site(sandbox.environment)


@pytest.fixture
def site(account):
    return account


@pytest.fixture(scope="module")
def shared(request, tmp_path_factory):
    """One site and project for a module whose tests each leave the cluster as they found it."""
    with sandbox_for(request, "metal") as sandbox:
        project = Project(tmp_path_factory.mktemp("shared") / "fleet", sandbox.environment)
        yield Site(sandbox.environment), project
        project.close()
