"""Destroy removes what the cluster's controllers made, keeps data, and stops at a foreign object."""

import pytest

from tests.support.account import A, B, objects
from tests.support.project import wait_until
from tests.support.specs import spec


def plant_controller_leftovers(account, controller_name, vpc, subnets, node_group):
    """What Services and Ingresses leave behind, under the tags of either controller."""
    cloud_controller = {f"kubernetes.io/cluster/{controller_name}": "owned", "kubernetes.io/service-name": "web/shop"}
    balancer_controller = {"elbv2.k8s.aws/cluster": controller_name}
    for family, tags in {"ccm": cloud_controller, "lbc": balancer_controller}.items():
        stem = f"{family}-{controller_name[-12:]}"
        backend = account.group(vpc, f"k8s-traffic-{stem}", tags)
        account.let_in(node_group, backend)
        for kind in ("classic", "network", "application"):
            group = account.group(vpc, f"k8s-{kind}-{stem}", tags)
            account.let_in(node_group, group)
            account.let_in(backend, group)
            account.balancer(f"{kind}-{stem}", kind, subnets, [group, backend], tags)
    account.ec2.create_tags(
        Resources=[account.ec2.create_network_interface(SubnetId=subnets[0])["NetworkInterface"]["NetworkInterfaceId"]],
        Tags=[{"Key": f"kubernetes.io/cluster/{controller_name}", "Value": "owned"}],
    )


def test_one_destroy_sweeps_up_after_controllers_and_keeps_data(account, project):
    other = account.shared_network()
    theirs = (other["vpcId"], other["privateSubnetIds"], account.group(other["vpcId"], "their-nodes"))
    plant_controller_leftovers(account, "clusterwright-0123456789ab", *theirs)
    account.balancer("named-like-ours", "network", theirs[1], [], {"kubernetes.io/cluster/dev": "owned"})
    before = account.inventory()

    project.configure(spec(aws={"zones": [A, B]})).up()
    outputs = project.outputs()
    network = outputs["network"]
    name, subnets = network["controllerClusterName"], list(network["privateSubnetIds"].values())
    plant_controller_leftovers(account, name, network["vpcId"], subnets, network["securityGroupIds"]["controllers"])
    data = account.volume({f"kubernetes.io/cluster/{name}": "owned"})
    only_shared = account.group(other["vpcId"], "shared-with-us", {f"kubernetes.io/cluster/{name}": "shared"})

    # Each deleted balancer's interfaces go on holding its groups and subnets.
    account.fault("DeleteLoadBalancer", "list-late", times=7, seconds=25)
    text = project.destroy()

    assert "waiting for " in text
    assert "error" not in text
    assert f"Kept, as teardown.volumes is keep: volume {data}" in text
    account.ec2.delete_security_group(GroupId=only_shared)
    assert account.inventory() == before | {"volume": [data]}

    project.run(
        "clusterwright",
        "audit",
        "--id",
        outputs["clusterId"],
        "--region",
        "us-west-2",
        "--delete",
        "--volumes",
        "--yes",
    )
    assert account.inventory() == before


def test_destroy_stops_at_a_foreign_interface_and_a_rerun_finishes(account, project):
    project.configure(spec(teardown={"timeout": "10m", "volumes": "delete"})).up()
    network = project.outputs()["network"]
    vpc, subnet = network["vpcId"], network["privateSubnetIds"][A]
    interface = account.ec2.create_network_interface(SubnetId=subnet, Description="payroll database")
    interface = interface["NetworkInterface"]["NetworkInterfaceId"]
    endpoint = account.ec2.create_vpc_endpoint(
        VpcId=vpc, VpcEndpointType="Interface", ServiceName="com.amazonaws.us-west-2.guardduty-data", SubnetIds=[subnet]
    )["VpcEndpoint"]["VpcEndpointId"]
    account.volume({f"kubernetes.io/cluster/{network['controllerClusterName']}": "owned"})
    theirs = account.volume({"kubernetes.io/cluster/clusterwright-0123456789ab": "owned"})

    # The engine cannot get past the machines while this reply is held, and the NAT gateway goes all the same.
    account.fault("TerminateInstances", "hold", times=100)
    running = project.begin("destroy")
    wait_until(lambda: "nat-gateway" not in account.inventory() or running.ended)
    assert not running.ended
    assert not account.inventory().get("instance")
    account.fault("TerminateInstances", "off")
    result = running.finish()
    diagnostics = result.text.partition("Diagnostics:")[2]

    assert result.status != 0
    assert f"interface {interface} (belongs to payroll database) is using subnet {subnet}" in diagnostics
    assert f"endpoint {endpoint} (com.amazonaws.us-west-2.guardduty-data)" in diagnostics
    assert "run `pulumi destroy` again" in diagnostics
    left = account.inventory()
    assert not {"instance", "nat-gateway", "balancer"} & left.keys()
    assert {interface, endpoint} <= objects(left)

    account.ec2.delete_network_interface(NetworkInterfaceId=interface)
    account.ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint])
    project.destroy()
    assert account.inventory() == {"volume": [theirs]}


@pytest.mark.slow
@pytest.mark.upstream
def test_a_partial_destroy_keeps_the_gateway_that_it_excludes_or_that_a_machine_needs(account, project, monkeypatch):
    project.configure(spec(workers=1)).up()
    network = {kind: account.inventory()[kind] for kind in ("nat-gateway", "route", "association", "rule")}

    project.destroy("--exclude", project.urn("Instance", "cluster-general-0"))
    assert len(account.inventory()["instance"]) == 1
    assert network.items() <= account.inventory().items()

    with monkeypatch.context() as patch:
        patch.setitem(project.environment, "PULUMI_OPTION_EXCLUDE", project.urn("NatGateway", f"cluster-nat-{A}"))
        project.destroy()
    assert "instance" not in account.inventory()
    assert account.inventory()["nat-gateway"] == network["nat-gateway"]

    project.destroy()
    assert account.inventory() == {}
