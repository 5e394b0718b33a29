"""What is borrowed stays as it was."""

import pytest

from tests.support.account import A, B, objects
from tests.support.policies import DEPLOYER, policy, statement
from tests.support.specs import spec


def descriptions(account, vpc):
    where = {"Filters": [{"Name": "vpc-id", "Values": [vpc]}]}
    subnets = account.ec2.describe_subnets(**where)["Subnets"]
    return (
        account.ec2.describe_vpcs(**where)["Vpcs"],
        [{key: value for key, value in subnet.items() if key != "AvailableIpAddressCount"} for subnet in subnets],
        account.ec2.describe_route_tables(**where)["RouteTables"],
        account.ec2.describe_tags(Filters=[{"Name": "resource-type", "Values": ["subnet", "vpc"]}])["Tags"],
    )


@pytest.mark.slow
def test_destroying_one_of_two_clusters_in_a_vpc_leaves_the_rest(account, new_project):
    network = account.shared_network([A, B])
    extra_group = account.group(network["vpcId"], "monitoring")
    role = account.iam.create_role(RoleName="nodes", AssumeRolePolicyDocument="{}")["Role"]["Arn"]
    account.limit(account.environment["AWS_ACCESS_KEY_ID"], (*DEPLOYER, policy(statement("iam:PassRole", role))))
    account.iam.create_instance_profile(InstanceProfileName="nodes")
    account.iam.add_role_to_instance_profile(InstanceProfileName="nodes", RoleName="nodes")
    account.ec2.create_key_pair(KeyName="ops")
    key = account.kms.create_key()["KeyMetadata"]
    account.kms.create_alias(AliasName="alias/nodes", TargetKeyId=key["KeyId"])
    before, described = account.inventory(), descriptions(account, network["vpcId"])

    # They even share a name.
    aws = {"zones": [A, B], "network": network}
    machine = {"securityGroupIds": [extra_group], "keyName": "ops", "rootDisk": {"kmsKeyId": "alias/nodes"}}
    pools = {"general": {"machine": {"instanceProfile": {"name": "nodes"}}}}
    stays = new_project("stays").configure(
        spec(workers=1, aws=aws, machineDefaults=machine, pools=pools, api={"allowedCidrs": ["203.0.113.0/24"]})
    )
    goes = new_project("goes").configure(spec(aws=aws, machineDefaults=machine, api={"internal": True}))
    for running in [stays.begin("up"), goes.begin("up")]:
        assert running.finish().status == 0, running.text
        assert "warning" not in running.text
    assert descriptions(account, network["vpcId"]) == described
    assert {volume["KmsKeyId"] for volume in account.ec2.describe_volumes()["Volumes"]} == {key["Arn"]}
    held = {resource.get("id") for resource in stays.resources()} & objects(account.inventory())

    goes.destroy()
    assert held <= objects(account.inventory())
    assert len(account.instances()) == 2
    stays.refresh()
    stays.expect_no_changes()

    stays.destroy()
    assert account.inventory() == before
    assert descriptions(account, network["vpcId"]) == described


@pytest.mark.slow
def test_components_work_without_a_cluster(account, project):
    project.use_program("tests/programs/parts_alone.py")
    account.fault("CreateVpc", "fail-after")
    project.up()
    made = account.inventory()
    assert (len(made["vpc"]), len(made["subnet"])) == (1, 4)
    assert set(project.outputs()["privateSubnetIds"].values()) < set(made["subnet"])
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_the_example_program_builds_in_its_own_vpc(account, project):
    project.use_program("examples/own_vpc.py").pulumi("config", "set", "waitForReady", "false")
    assert "warning" not in project.preview_and_up()
    assert [instance["VpcId"] for instance in account.instances().values()] == [project.outputs()["vpcId"]]
    assert len(account.inventory()["nat-gateway"]) == 1
    project.expect_no_changes()
    project.destroy()
    assert account.inventory() == {}
