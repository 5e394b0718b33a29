"""Today's code opens each released cluster, through the real engine."""

from importlib.metadata import version

import pytest

from clusterwright_sandbox import tools
from tests.released.files import captures
from tests.released.harm import harmful_steps, harmful_writes, lasting_facts, lost
from tests.released.restoring import released_cluster
from tests.support.policies import denied


@pytest.fixture(params=captures(), ids=str)
def capture(request):
    if request.param.cloud == "aws" and tools.real_aws_plugin(version("pulumi-aws")):
        pytest.skip("The state was written by the stand-in for the AWS plugin, whose private data differs.")
    return request.param


def test_an_upgrade_leaves_the_cluster_as_it_is(capture, tmp_path):
    with released_cluster(capture, tmp_path) as (account, project):
        before, restored = lasting_facts(capture.cloud, account, project), len(account.calls())
        assert len(before["running"]) == len(before["outputs"]["machines"]) > 1

        assert harmful_steps(project) == []
        assert account.writes(restored) == []
        project.up()
        assert harmful_writes(capture.cloud, account, restored) == []
        assert lost(before, lasting_facts(capture.cloud, account, project)) == []

        upgraded = len(account.calls())
        project.up("--expect-no-changes")
        assert account.writes(upgraded) == []

        project.destroy()
        assert account.inventory() == {}
        assert capture.cloud != "aws" or denied(account, "preview", "apply") == []


@pytest.mark.slow
def test_destroy_needs_no_up_first(capture, tmp_path):
    """Destroy does not run the program, so today's plugin gets the release's own records."""
    with released_cluster(capture, tmp_path) as (account, project):
        assert account.inventory()
        project.destroy()
        assert account.inventory() == {}
        assert project.resources() == []
