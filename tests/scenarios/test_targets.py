"""A first `up` that `--target` holds to the start of the cluster."""

import pytest

from tests.support.account import Account
from tests.support.ibm_account import IbmAccount
from tests.support.project import Project
from tests.support.sandboxes import deployers_sandbox
from tests.support.site import Site
from tests.support.specs import powervs_spec, spec

FIRST = (
    *(":Cluster::", ":Identity::", ":Settings::", ":Pki::", "-before-base", ":Vpc::", "providers:aws::"),
    *(":PowerVsSite::", ":powervs:Machines::", ":PowerVsLaunchLookup::"),
)


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["aws", "powervs", "metal"])
def test_it_passes_and_can_be_destroyed(cloud, tmp_path):
    with deployers_sandbox(cloud) as sandbox:
        account = {"aws": Account, "powervs": IbmAccount, "metal": Site}[cloud](sandbox.environment)
        before, project = account.inventory(), Project(tmp_path / "fleet", sandbox.environment)
        project.configure(account.spec() if cloud == "metal" else spec() if cloud == "aws" else powervs_spec())
        urns = [step["urn"] for step in project.json("pulumi", "preview", "--json")["steps"]]
        project.up(*(f"--target={urn}" for urn in urns if any(part in urn for part in FIRST)))
        assert not [resource for resource in project.resources() if resource["type"].endswith(":Founder")]
        project.destroy()
        assert account.inventory() == before
