"""The production examples preview in the sandbox. `aws/test_urns.py` does that for AWS's."""

import pytest

from clusterwright_sandbox.metal import rack
from tests.support.ibm_account import IbmAccount
from tests.support.project import pinned_urns
from tests.support.sandboxes import sandbox_for
from tests.support.site import Site
from tests.support.specs import example, merged


@pytest.fixture
def account(request, cloud):
    with sandbox_for(request, cloud) as sandbox:
        yield (Site if cloud == "metal" else IbmAccount)(sandbox.environment)


@pytest.mark.parametrize("cloud", ["powervs", "metal"])
def test_it_previews_with_its_urns_pinned(account, project, cloud):
    spec = example(f"{cloud}-production")
    if cloud == "metal":
        for number in range(1, len(spec["metal"]["hosts"]) + 1):
            account.enrol(number, "manage")
        spec = merged(spec, {"machineDefaults": {"image": rack.image_of(account.metal_url)}})
    assert project.configure(spec).previewed_urns() == pinned_urns(f"{cloud}-production")
