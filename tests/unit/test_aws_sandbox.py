"""The sandbox refuses what AWS refuses, and its faults do what they say."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
from botocore.exceptions import ClientError

from clusterwright_sandbox.session import running
from tests.support.account import UBUNTU, A, Account
from tests.support.project import wait_until

pytestmark = pytest.mark.xdist_group("aws-sandbox")


@pytest.fixture(scope="module")
def account():
    with running(["aws"]) as sandbox:
        yield Account(sandbox.environment)


@pytest.fixture
def place(account):
    vpc = account.vpc()
    return vpc, account.subnet(vpc, A, "10.50.0.0/24"), account.group(vpc, "nodes")


def refused(code):
    return pytest.raises(ClientError, match=code)


def vpcs(account):
    return set(account.inventory().get("vpc", ()))


def test_a_launch_is_checked(account, place):
    _, subnet, _ = place
    with refused("MissingParameter"):
        account.ec2.run_instances(ImageId=UBUNTU, MinCount=1, MaxCount=1)
    with refused("different networks"):
        account.instance(subnet, SecurityGroupIds=[account.group(account.vpc(), "theirs")])
    with refused("User data is limited"):
        account.instance(subnet, UserData="x" * 16_385)
    with refused("InvalidAMIID"):
        account.instance(subnet, ImageId="ami-0123")
    with refused("InstanceType"):
        account.instance(subnet, InstanceType="t3.vast")


def test_a_repeated_client_token_makes_nothing_new(account, place):
    assert account.instance(place[1], ClientToken="once") == account.instance(place[1], ClientToken="once")


@pytest.mark.parametrize("user", ["instance", "balancer"])
def test_a_subnet_and_a_group_stay_until_their_user_is_gone(account, place, user):
    _, subnet, group = place
    if user == "instance":
        made = account.instance(subnet, SecurityGroupIds=[group])
    else:
        made = account.balancer("held", "network", [subnet], [group], {"team": "web"})
    with refused("DependencyViolation"):
        account.ec2.delete_subnet(SubnetId=subnet)
    with refused("DependencyViolation"):
        account.ec2.delete_security_group(GroupId=group)

    if user == "instance":
        account.ec2.terminate_instances(InstanceIds=[made])
    else:
        account.elbv2.delete_load_balancer(LoadBalancerArn=made)
    in_subnet = [{"Name": "subnet-id", "Values": [subnet]}]
    wait_until(lambda: not account.ec2.describe_network_interfaces(Filters=in_subnet)["NetworkInterfaces"], 60)
    account.ec2.delete_subnet(SubnetId=subnet)
    account.ec2.delete_security_group(GroupId=group)


def test_a_rule_holds_the_group_that_it_names_and_a_group_holds_its_vpc(account):
    vpc = account.vpc()
    first, second = account.group(vpc, "first"), account.group(vpc, "second")
    account.let_in(first, second)
    with refused("DependencyViolation"):
        account.ec2.delete_security_group(GroupId=second)
    with refused("DependencyViolation"):
        account.ec2.delete_vpc(VpcId=vpc)


def test_a_nat_gateway_holds_its_address_its_subnet_and_the_internet_gateway(account, place):
    vpc, subnet, _ = place
    address = account.ec2.allocate_address(Domain="vpc")["AllocationId"]
    with refused("Gateway.NotAttached"):
        account.ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)
    gateway = account.gateway(vpc)
    account.ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)
    with refused("InUse"):
        account.ec2.release_address(AllocationId=address)
    with refused("mapped public address"):
        account.ec2.detach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    with refused("DependencyViolation"):
        account.ec2.delete_subnet(SubnetId=subnet)


@pytest.mark.parametrize(
    ("mode", "code", "made"),
    [("fail-before", "InternalError", 0), ("throttle", "RequestLimitExceeded", 0), ("fail-after", "InternalError", 1)],
)
def test_a_fault_fails_one_call(account, mode, code, made):
    before = vpcs(account)
    account.fault("CreateVpc", mode)
    with refused(code):
        account.vpc()
    assert len(vpcs(account) - before) == made
    assert account.vpc() in vpcs(account)


def test_a_held_call_has_taken_effect_before_it_is_answered(account):
    before = vpcs(account)
    account.fault("CreateVpc", "hold")
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(account.vpc)
        made = wait_until(lambda: vpcs(account) - before, 60)
        assert not reply.done()
        account.fault("CreateVpc", "off")
        assert made == {reply.result(60)}


def test_a_late_object_is_found_by_its_id_but_not_listed(account):
    account.fault("CreateVpc", "list-late", seconds=600)
    vpc = account.vpc()
    assert vpc not in [item["VpcId"] for item in account.ec2.describe_vpcs()["Vpcs"]]
    assert account.ec2.describe_vpcs(VpcIds=[vpc])["Vpcs"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"CLUSTERWRIGHT_SANDBOX": ""}, "only inside a sandbox"),
        ({"AWS_ENDPOINT_URL_EC2": "http://127.0.0.1:1"}, "calls only its own sandbox"),
    ],
)
def test_the_stand_in_does_not_start_outside_its_sandbox(account, change, words):
    command = [sys.executable, "-m", "clusterwright_sandbox.standin", "provider", "127.0.0.1:1"]
    done = subprocess.run(command, env=account.environment | change, capture_output=True, timeout=120, check=False)
    assert done.returncode == 1
    assert words in done.stderr.decode()


def test_a_repeated_delete_is_answered_as_aws_does(account, place):
    made = account.elbv2.create_target_group(Name="twice", Protocol="TCP", Port=6443, VpcId=place[0])
    for _ in range(2):
        account.elbv2.delete_target_group(TargetGroupArn=made["TargetGroups"][0]["TargetGroupArn"])
    with refused("TargetGroupNotFound"):
        account.elbv2.describe_target_groups(Names=["twice"])
    account.iam.create_role(RoleName="twice", AssumeRolePolicyDocument="{}")
    account.iam.create_instance_profile(InstanceProfileName="twice")
    account.iam.add_role_to_instance_profile(InstanceProfileName="twice", RoleName="twice")
    account.iam.remove_role_from_instance_profile(InstanceProfileName="twice", RoleName="twice")
    with refused("NoSuchEntity"):
        account.iam.remove_role_from_instance_profile(InstanceProfileName="twice", RoleName="twice")


def test_a_long_record_reaches_a_client_that_is_slow_to_send(account, monkeypatch):
    account.iam.create_role(RoleName="long", AssumeRolePolicyDocument="{}", Description="x" * 400_000)
    send = HTTPConnection.send
    monkeypatch.setattr(HTTPConnection, "send", lambda self, data: (send(self, data), time.sleep(0.5)))
    assert len(account.calls()[-1]["parameters"]["Description"]) == 400_000
