"""The production examples preview in the sandbox. `aws/test_urns.py` does that for AWS's."""

import pytest
import yaml

from tests.support.account import Observed
from tests.support.project import REPOSITORY, pinned_urns
from tests.support.sandboxes import sandbox_for


@pytest.fixture
def account(request, cloud):
    with sandbox_for(request, cloud) as sandbox:
        yield Observed(sandbox.environment)


@pytest.mark.parametrize("cloud", ["powervs", "metal"])
def test_it_previews_with_its_urns_pinned(project, cloud):
    text = (REPOSITORY / "stacks" / f"Pulumi.{cloud}-production.yaml").read_text()
    spec = yaml.safe_load(text.replace("#bmc:", "bmc:"))["config"]["clusterwright:cluster"]  # as its comment says
    assert project.configure(spec).previewed_urns() == pinned_urns(f"{cloud}-production")
