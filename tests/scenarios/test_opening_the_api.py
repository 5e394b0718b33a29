"""A public API that had a list of ranges is opened only by an edit that says so."""

import pytest

from tests.support.account import Account
from tests.support.ibm_account import IbmAccount
from tests.support.project import Project
from tests.support.sandboxes import sandbox_for
from tests.support.specs import powervs_spec, spec


def apply_as_an_older_release(project):
    """Its record of the settings did not mention the list."""
    project.up()
    state = project.state()
    (record,) = [r for r in state["deployment"]["resources"] if r["type"].endswith(":Settings")]
    for side in ("inputs", "outputs"):
        record[side]["apiRestricted"] = False
    project.import_state(state)


def let_in_on_aws(environment, project):
    group = project.outputs()["network"]["securityGroupIds"]["api"]
    (found,) = Account(environment).ec2.describe_security_groups(GroupIds=[group])["SecurityGroups"]
    return [source["CidrIp"] for permission in found["IpPermissions"] for source in permission["IpRanges"]]


def let_in_on_powervs(environment, project):
    (group,) = [
        r["outputs"]["key"] for r in project.resources() if r["urn"].endswith("VsSecurityGroup::cluster-public")
    ]
    rules = IbmAccount(environment).in_vpc("GET", f"/security_groups/{group}")["rules"]
    return [rule["remote"]["cidr_block"] for rule in rules if rule["direction"] == "inbound"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cloud", "cluster", "let_in"), [("powervs", powervs_spec, let_in_on_powervs), ("aws", spec, let_in_on_aws)]
)
def test_an_empty_or_removed_list_is_refused_and_anywhere_opens_it(request, tmp_path, cloud, cluster, let_in):
    with sandbox_for(request, cloud) as sandbox:
        project = Project(tmp_path / "fleet", sandbox.environment)
        request.addfinalizer(project.close)
        apply_as_an_older_release(project.configure(cluster(api={"allowedCidrs": ["203.0.113.0/24"]})))
        machines = project.outputs()["machines"]

        text = project.stack_file.read_text()
        project.stack_file.write_text(text.replace("- 203.0.113.0/24", "# - 203.0.113.0/24"))
        assert "api.allowedCidrs: is empty" in project.preview(fails=True)
        assert "api.allowedCidrs: is gone" in project.configure(cluster()).preview(fails=True)

        project.configure(cluster(api={"allowedCidrs": ["0.0.0.0/0"]})).up()
        assert let_in(sandbox.environment, project) == ["0.0.0.0/0"]
        assert project.outputs()["machines"] == machines
        project.configure(cluster()).expect_no_changes()
