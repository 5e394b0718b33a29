"""Which image a machine is launched from, through the real engine."""

import json

import pytest

from tests.support.account import UBUNTU, A
from tests.support.specs import merged, spec

OLDEST, OLDER = "ami-0a000000000000000", "ami-0a000000000000001"


def follow_the_cloud(account, project, api, is_ready):
    """Makes each instance a node of the fake API, which is Ready if `is_ready` says so when it is first seen."""
    resources, seen = project.state("--show-secrets")["deployment"]["resources"], set()
    (pki,) = (json.loads(r["outputs"]["files"]["plaintext"]) for r in resources if r["type"].endswith(":Pki"))

    def register(*_):
        for node in {instance["PrivateDnsName"] for instance in account.instances().values()} - seen:
            seen.add(node)
            api.nodes[node] = is_ready()

    api.authority, api.before_request = (pki["ca.crt"], pki["ca.key"]), register
    project.environment |= api.environment
    register()


@pytest.mark.slow
def test_a_pool_that_rolls_takes_the_newest_image_and_resumes_with_it(account, project, api):
    def images():
        instances = account.instances()
        return {name: instances[machine["id"]]["ImageId"] for name, machine in project.outputs()["machines"].items()}

    # Every launch here also has to work in an account that shows tags in instance metadata by default.
    account.ec2.modify_instance_metadata_defaults(InstanceMetadataTags="enabled")
    for unpublished in (OLDER, UBUNTU):
        account.ec2.disable_image(ImageId=unpublished)
    cluster = spec(1, 2, aws={"network": {"nat": "single"}}, backup=False)
    project.configure(cluster).up()
    (targets,) = account.inventory()["target-group"]
    attributes = account.elbv2.describe_target_group_attributes(TargetGroupArn=targets)["Attributes"]
    assert {"Key": "deregistration_delay.connection_termination.enabled", "Value": "true"} in attributes

    account.ec2.enable_image(ImageId=OLDER)
    project.expect_no_changes()

    joins = True
    follow_the_cloud(account, project, api, lambda: joins)
    joins = False
    cluster = merged(cluster, {"kubernetes": {"waitForReady": True}, "pools": {"general": {"revision": 1}}})
    project.configure(merged(cluster, {"kubernetes": {"readyTimeout": "30s"}}))
    preview, _, update = project.preview_and_up(fails=True).partition("Updating (dev)")
    assert f"take the newest default image, {OLDER}" in preview
    assert "Gave up" in update

    account.ec2.enable_image(ImageId=UBUNTU)
    joins, api.nodes = True, dict.fromkeys(api.nodes, True)
    project.configure(cluster).up()
    assert images() == {"control-plane-0": OLDEST, "general-0": OLDER, "general-1": OLDER}
    project.expect_no_changes()


@pytest.mark.slow
def test_a_deregistered_image_is_refused_at_preview_only_for_an_edit_that_launches_it(account, project):
    network = account.shared_network([A])
    account.ec2.create_key_pair(KeyName="ops")
    cluster = spec(1, 2, aws={"network": network}, machineDefaults={"image": {"id": OLDER}, "keyName": "ops"})
    project.configure(cluster).up()
    account.ec2.deregister_image(ImageId=OLDER)
    account.ec2.delete_key_pair(KeyName="ops")

    text = project.configure(merged(cluster, {"pools": {"general": {"count": 3}}})).preview(fails=True)
    assert f'pools.general.machine.image = "{OLDER}": has been withdrawn' in text
    assert "controlPlane.machine" not in text
    project.configure(merged(cluster, {"pools": {"general": {"count": 1}}})).up()
    assert len(account.instances()) == 2
