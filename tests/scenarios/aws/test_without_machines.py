import pytest

from tests.support.account import objects
from tests.support.project import conditions_in
from tests.support.specs import example, merged

ALLOWED = {"IpProtocol": "tcp", "FromPort": 6443, "ToPort": 6443, "IpRanges": [{"CidrIp": "198.51.100.0/24"}]}


@pytest.mark.slow
def test_infrastructure_alone_is_no_error_and_machines_can_follow(account, project):
    bare = example("aws-infrastructure")
    text = project.configure(bare).up()
    outputs, built = project.outputs(), account.inventory()
    assert "warning" not in text
    assert "error" not in text
    assert "kubeconfig" not in outputs
    assert conditions_in(outputs) == {
        "InfrastructureReady": ("True", "Provisioned"),
        "ControlPlaneReady": ("False", "WaitingForControlPlane"),
    }
    assert "instance" not in built

    # Machines reach a public balancer from their NAT addresses, whatever the allow-list says.
    api_group = outputs["network"]["securityGroupIds"]["api"]
    (permission,) = account.ec2.describe_security_groups(GroupIds=[api_group])["SecurityGroups"][0]["IpPermissions"]
    nat = {f"{address['PublicIp']}/32" for address in account.ec2.describe_addresses()["Addresses"]}
    assert {source["CidrIp"] for source in permission["IpRanges"]} == {"203.0.113.0/24", *nat}
    assert len(nat) == 2

    # A real error is shown on its resource, in AWS's words.
    grown = merged(
        bare,
        {
            "kubernetes": {"waitForReady": False},
            "api": {"allowedCidrs": ["203.0.113.0/24", "198.51.100.0/24"]},
            "controlPlane": {"count": 1, "machine": {"type": "t3.large"}},
        },
    )
    account.ec2.authorize_security_group_ingress(GroupId=api_group, IpPermissions=[ALLOWED])
    diagnostics = project.configure(grown).preview_and_up(fails=True).partition("Diagnostics:")[2]
    assert "SecurityGroupIngressRule (cluster-api-from-198.51.100.0/24)" in diagnostics
    assert "InvalidPermission.Duplicate" in diagnostics
    account.ec2.revoke_security_group_ingress(GroupId=api_group, IpPermissions=[ALLOWED])

    project.up()
    assert "client-key-data" in project.outputs()["kubeconfig"]
    assert objects(account.inventory()) > objects(built)
    project.destroy()
    assert account.inventory() == {}


@pytest.mark.slow
def test_the_listener_never_blocks_a_destroy(account, project):
    project.configure(example("aws-infrastructure")).up()
    (balancer,) = account.inventory()["balancer"]
    (listener,) = account.inventory()["listener"]
    account.elbv2.delete_listener(ListenerArn=listener)  # as after a delete whose reply was lost
    project.destroy()
    assert account.inventory() == {}
    deleted = [call["parameters"] for call in account.writes() if call["operation"] == "DeleteLoadBalancer"]
    assert [parameters["LoadBalancerArn"] for parameters in deleted] == [balancer]
