"""The sandbox lets through only what security groups and routes allow, and its balancers report what they find."""

import pytest

from clusterwright_sandbox.session import running
from clusterwright_sandbox.wanted import ANY_PROTOCOL, OPERATORS_ADDRESS, OUTSIDE
from tests.support.account import A, Account, B

pytestmark = pytest.mark.xdist_group("traffic")
EVERYTHING = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}


@pytest.fixture(scope="module")
def account():
    with running(["aws"]) as sandbox:
        yield Account(sandbox.environment)


@pytest.fixture(scope="module")
def network(account):
    return account.shared_network()


def tcp(low, high=None, **peer):
    return [{"IpProtocol": "tcp", "FromPort": low, "ToPort": high or low, **peer}]


def launch(account, subnet, group):
    instance = account.instance(subnet, SecurityGroupIds=[group])
    return instance, account.instances()[instance]["PrivateIpAddress"]


def flows(account, source, destination):
    found = account.wanted().flows
    return {(flow.protocol, flow.ports) for flow in found if (flow.source, flow.destination) == (source, destination)}


def test_a_connection_needs_a_rule_at_each_end(account, network):
    clients, servers = (account.group(network["vpcId"], name) for name in ("clients", "servers"))
    (_, client), (_, server) = (launch(account, network["privateSubnetIds"][0], g) for g in (clients, servers))
    assert flows(account, client, server) == set()
    rule = tcp(80, 90, UserIdGroupPairs=[{"GroupId": clients}])
    account.ec2.authorize_security_group_ingress(GroupId=servers, IpPermissions=rule)
    assert (flows(account, client, server), flows(account, server, client)) == ({(6, (80, 90))}, set())

    account.ec2.revoke_security_group_egress(GroupId=clients, IpPermissions=[EVERYTHING])
    assert flows(account, client, server) == flows(account, client, OUTSIDE) == set()
    rule = tcp(85, 100, IpRanges=[{"CidrIp": f"{server}/32"}])
    account.ec2.authorize_security_group_egress(GroupId=clients, IpPermissions=rule)
    assert flows(account, client, server) == {(6, (85, 90))}


def test_the_internet_needs_a_route_as_well(account, network):
    group = account.group(network["vpcId"], "leaving")
    subnets = network["privateSubnetIds"][0], account.subnet(network["vpcId"], A, "10.50.50.0/24")
    found = [flows(account, launch(account, subnet, group)[1], OUTSIDE) for subnet in subnets]
    assert found == [{(ANY_PROTOCOL, (0, 65535))}, set()]


def test_a_target_is_healthy_only_where_the_check_can_reach_it(account, network):
    front, back = (account.group(network["vpcId"], name) for name in ("front", "back"))
    arn = account.balancer("checked", "network", network["privateSubnetIds"][:1], [front], {"team": "a"})
    group = {
        "TargetGroupArn": account.elbv2.describe_target_groups(LoadBalancerArn=arn)["TargetGroups"][0]["TargetGroupArn"]
    }
    near, far = (launch(account, subnet, back)[0] for subnet in network["privateSubnetIds"])
    assert account.instances()[far]["Placement"]["AvailabilityZone"] == B
    account.elbv2.register_targets(Targets=[{"Id": near}, {"Id": far}], **group)

    def states():
        return [
            item["TargetHealth"]["State"]
            for item in account.elbv2.describe_target_health(**group)["TargetHealthDescriptions"]
        ]

    assert states() == ["unhealthy", "unused"]
    account.let_in(back, front, 80)
    assert states() == ["healthy", "unused"]
    account.ec2.revoke_security_group_egress(GroupId=front, IpPermissions=[EVERYTHING])
    assert states() == ["unhealthy", "unused"]


def test_a_classic_balancer_serves_only_the_clients_that_its_group_lets_in(account, network):
    front, back = (account.group(network["vpcId"], name) for name in ("classic-front", "classic-back"))
    named = {"LoadBalancerName": "public"}
    listener = {"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}
    placed = {"Subnets": network["publicSubnetIds"], "SecurityGroups": [front]}
    host = account.elb.create_load_balancer(Listeners=[listener], **placed, **named)["DNSName"]
    instance, _ = launch(account, network["privateSubnetIds"][0], back)
    account.elb.register_instances_with_load_balancer(Instances=[{"InstanceId": instance}], **named)

    def seen():
        (state,) = account.elb.describe_instance_health(**named)["InstanceStates"]
        return state["State"], next(found for found in account.wanted().balancers if found.host == host).targets[
            0
        ].clients

    assert seen() == ("OutOfService", [])
    account.let_in(back, front)
    account.ec2.authorize_security_group_ingress(
        GroupId=front, IpPermissions=tcp(80, IpRanges=[{"CidrIp": "192.0.2.0/24"}])
    )
    assert seen() == ("InService", [])
    rule = tcp(80, IpRanges=[{"CidrIp": f"{OPERATORS_ADDRESS}/32"}])
    account.ec2.authorize_security_group_ingress(GroupId=front, IpPermissions=rule)
    assert seen() == ("InService", [OUTSIDE])
    account.elb.detach_load_balancer_from_subnets(Subnets=network["publicSubnetIds"][1:], **named)
    account.elb.attach_load_balancer_to_subnets(Subnets=network["privateSubnetIds"][1:], **named)
    assert seen() == ("InService", [])
