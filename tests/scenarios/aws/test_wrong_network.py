"""A machine never lands in a network that the user did not name, although the account has a default VPC."""

import pytest

from tests.support.account import A, B
from tests.support.specs import spec

pytestmark = pytest.mark.xdist_group("wrong-network")


@pytest.fixture(scope="module")
def networks(shared):
    account, _ = shared
    assert account.ec2.describe_vpcs(Filters=[{"Name": "is-default", "Values": ["true"]}])["Vpcs"]
    return account.shared_network([A]), account.shared_network([A], block=51)


def refusal(shared, network, **overrides):
    """What `up` says, once it is seen to have written nothing to the account or to the stack file."""
    account, project = shared
    aws = {"network": network, **overrides.pop("aws", {})}
    project.configure(spec(aws=aws, **overrides))
    start, stack_file = len(account.calls()), project.stack_file.read_text()
    text = project.preview_and_up(fails=True)
    assert account.writes(start) == []
    assert project.stack_file.read_text() == stack_file
    assert "Updating (dev)" not in text, "only the preview ran"
    return text


def test_an_empty_subnet_id_is_refused(shared, networks):
    text = refusal(shared, networks[0] | {"privateSubnetIds": [""]})
    assert 'aws.network.privateSubnetIds[0] = "": must be a subnet id' in text


def test_a_subnet_of_another_vpc_is_refused(shared, networks):
    ours, other = networks
    text = refusal(shared, ours | {"privateSubnetIds": other["privateSubnetIds"]})
    assert f'"{other["privateSubnetIds"][0]}": is in {other["vpcId"]}, but aws.network.vpcId is {ours["vpcId"]}' in text


def test_a_group_of_another_vpc_is_refused(shared, networks):
    ours, other = networks
    group = shared[0].group(other["vpcId"], "theirs")
    text = refusal(shared, ours, machineDefaults={"securityGroupIds": [group]})
    assert f'"{group}": is in {other["vpcId"]}, but the machines go in {ours["vpcId"]}' in text


def test_a_group_cannot_be_borrowed_for_a_vpc_that_is_yet_to_be_made(shared, networks):
    group = shared[0].group(networks[0]["vpcId"], "early")
    text = refusal(shared, {"cidr": "10.0.0.0/16"}, machineDefaults={"securityGroupIds": [group]})
    assert f'"{group}": cannot be in the VPC that this cluster is about to create' in text


def test_a_zone_with_no_subnet_is_refused(shared, networks):
    text = refusal(shared, networks[0], aws={"zones": [A, B]})
    assert f"has no subnet of {networks[0]['vpcId']} in {B}, which aws.zones lists" in text


def test_swapped_subnets_are_refused(shared, networks):
    private, public = networks[0]["privateSubnetIds"], networks[0]["publicSubnetIds"]
    text = refusal(shared, networks[0] | {"privateSubnetIds": public, "publicSubnetIds": private})
    assert text.partition("Diagnostics:")[2].count(f'"{public[0]}": is a public subnet') == 1


def test_a_control_plane_too_small_for_kubeadm_is_refused(shared, networks):
    text = refusal(shared, networks[0], controlPlane={"machine": {"type": "t3.micro"}})
    assert 'controlPlane.machine.type = "t3.micro": is too small' in text


def test_credentials_for_another_account_are_refused(shared, networks):
    text = refusal(shared, networks[0], aws={"accountId": "111122223333"})
    assert "aws.accountId is 111122223333, but these credentials are for account 123456789012" in text


@pytest.mark.slow
def test_ids_that_preview_cannot_know_are_checked_before_any_launch(account, project):
    project.use_program("tests/programs/own_network.py")
    for subnet, words in {"wrong": "but aws.network.vpcId is vpc-", "empty": '[0] = "": was not found'}.items():
        project.pulumi("config", "set", "subnet", subnet)
        assert words in project.up(fails=True)
        assert account.inventory().keys() == {"vpc", "subnet"}

    project.pulumi("config", "set", "subnet", "right")
    project.up()
    assert [instance["SubnetId"] for instance in account.instances().values()] == [project.outputs()["subnet"]]
    project.destroy()
    assert account.inventory() == {}
