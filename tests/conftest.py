import os

import pytest
from hypothesis import settings

from tests.support.account import Account
from tests.support.fake_api import FakeApi
from tests.support.policies import denied
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=["too_slow"])
settings.load_profile("seeded")


@pytest.fixture
def account(request):
    with sandbox_for(request, "aws") as sandbox:
        yield (account := Account(sandbox.environment))
        assert denied(account) == []


@pytest.fixture
def new_project(account, tmp_path):
    projects = []

    def make(name):
        projects.append(Project(tmp_path / name, account.environment))
        return projects[-1]

    yield make
    for project in projects:
        project.close()


@pytest.fixture
def project(new_project):
    return new_project("fleet")


@pytest.fixture
def api(tmp_path):
    fake = FakeApi(tmp_path)
    yield fake
    fake.close()
