"""The production examples in the sandbox. `aws/test_urns.py` pins the URNs of AWS's."""

import re

import pytest
import yaml

from clusterwright_sandbox.control import Control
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


def init_production(project, *options):
    project.run("clusterwright", "init", ".", "--production", *options)
    return project.stack_file.with_name("Pulumi.prod.yaml")


@pytest.mark.parametrize("cloud", ["powervs"])
def test_commented_keys_stay_in_their_blocks_when_pulumi_sorts_the_file(project):
    """Pulumi indents a comment that ends a block as if it belonged to whichever key is then last."""

    def uncommented(file):
        return yaml.safe_load(re.sub(r"#(?=\w)", "", file.read_text()))["config"]

    for example in ("aws", "powervs", "metal"):
        file = init_production(project, "--cloud", example)
        file = file.rename(file.with_name(f"Pulumi.{example}.yaml"))
        project.pulumi("stack", "init", example)
        assert "encryptionsalt" in file.read_text()
        assert uncommented(file) == uncommented(REPOSITORY / "stacks" / f"Pulumi.{example}-production.yaml")


@pytest.mark.slow
@pytest.mark.parametrize("cloud", ["aws", "powervs", "metal"])
def test_the_sandboxes_copy_is_built_and_a_kill_ends_only_the_machine_that_it_names(account, project, cloud):
    def running():
        return {machine.address for machine in Control(account.environment).wanted().machines}

    def kill(*names, fails=False):
        return project.run("clusterwright", "sandbox", "kill", *names, fails=fails)

    init_production(project, "--cloud", cloud, "--sandbox")
    project.pulumi("stack", "init", "prod")
    assert "Run `pulumi up` first" in kill("general-0", fails=True)
    project.preview_and_up()
    machines, before = project.outputs()["machines"], running()
    name = min(machines)
    assert before == {machine["address"] for machine in machines.values()}
    assert f"no machine typo. Choose from {name}" in kill(name, "typo", fails=True)
    assert running() == before
    assert f"killed  {name}" in kill(name)
    assert running() == before - {machines[name]["address"]}
    assert f"{name} is not running" in kill(name)

    project.pulumi("config", "set", "--path", "clusterwright:cluster.protect", "false")
    project.up()
    project.destroy()
    assert running() == set()
