"""pulumi-aws deletes a resource that has a name before it replaces it, unless the program says otherwise."""

import pytest

from tests.support.account import A, counts


def first_steps(project):
    """Returns the first step of each replacement that a preview plans, by the resource's type."""
    steps = project.json("pulumi", "preview", "--json", "--show-replacement-steps")["steps"]
    halves = [step for step in reversed(steps) if step["op"] in ("create-replacement", "delete-replaced")]
    return {step["urn"].split("::")[2].rpartition(":")[2]: step["op"] for step in halves}


@pytest.mark.slow
def test_a_named_object_is_deleted_first_only_if_its_replacement_needs_the_name(account, project):
    network = account.shared_network([A])
    before = account.inventory()
    project.use_program("tests/programs/renamed_parts.py")
    settings = {"vpc": network["vpcId"], "subnet": network["publicSubnetIds"][0], "name": "old"}
    project.pulumi("config", "set-all", *(f"--plaintext={key}={value}" for key, value in settings.items()))
    project.up()
    built = account.inventory()

    project.pulumi("config", "set", "internal", "true")
    assert first_steps(project)["LoadBalancer"] == "delete-replaced"

    # The old groups and the old target group are in use until the balancer has been replaced.
    project.pulumi("config", "set", "name", "new")
    named = ("Role", "InstanceProfile", "SecurityGroup", "TargetGroup", "LoadBalancer")
    assert dict.fromkeys(named, "create-replacement").items() <= first_steps(project).items()
    project.up()
    renamed = account.inventory()
    assert counts(renamed) == counts(built)
    assert all("cw-new-" in name for kind in ("role", "target-group", "balancer") for name in renamed[kind])
    project.destroy()
    assert account.inventory() == before
