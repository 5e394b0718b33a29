from contextlib import closing
from importlib.metadata import version

import pytest

from clusterwright_sandbox import tools
from tests.released.clouds import CLOUDS
from tests.released.files import PROJECT, captures
from tests.released.restoring import restore
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for


@pytest.fixture(params=captures(), ids=str)
def capture(request):
    return request.param


@pytest.fixture
def account(request, capture):
    if capture.cloud == "aws" and tools.real_aws_plugin(version("pulumi-aws")):
        pytest.skip("The state was written by the stand-in for the AWS plugin, whose private data differs.")
    with sandbox_for(request, capture.cloud) as sandbox:
        yield CLOUDS[capture.cloud].account_type(sandbox.environment)


@pytest.fixture
def project(capture, account, api, tmp_path):
    """Yields a project into which the released cluster has been restored."""
    with closing(Project(tmp_path / PROJECT, account.environment)) as project:
        restore(capture, account, project, api)
        yield project
