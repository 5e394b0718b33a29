"""A borrowed network in which the cluster cannot work is refused, and one that breaks later blocks no edit."""

import pytest

from clusterwright_provider.aws.network_lookup import NetworkLookup
from clusterwright_provider.base.progress import Failure
from tests.support.account import A, B
from tests.support.aws_plugin import Heard, plugin_account

pytestmark = pytest.mark.xdist_group("borrowed-network")


@pytest.fixture(scope="module")
def account():
    with plugin_account() as account:
        yield account


class Network(Heard):
    def __init__(self, account):
        super().__init__()
        self.ec2, self.ids = account.ec2, account.shared_network([A, B])
        self.vpc, self.private, self.public = self.ids.values()
        (self.nat,) = self.ec2.describe_nat_gateways(Filter=[{"Name": "vpc-id", "Values": [self.vpc]}])["NatGateways"]

    def look_up(self, before=None, **use):
        """`before` stands for a cluster that runs."""
        wanted = {"region": "us-west-2", "zones": [A, B], "keepClearOf": {"kubernetes.podCidr": "100.64.0.0/16"}}
        usual = {"internal": False, "port": 6443, "newMachines": {}, "inSameProgram": False, "balancerSubnets": []}
        work = {"use": usual | {"hasMachines": bool(before)} | use}
        return self.check(NetworkLookup(), before, wanted | self.ids | {"needsNatAddresses": False}, work)

    def refusal(self, before=None, **use):
        with pytest.raises(Failure) as raised:
            self.look_up(before, **use)
        return str(raised.value)

    def reroute(self, subnet, **target):
        (table,) = self.ec2.describe_route_tables(Filters=[_of(subnet)])["RouteTables"]
        route = {"RouteTableId": table["RouteTableId"], "DestinationCidrBlock": "0.0.0.0/0"}
        self.ec2.delete_route(**route)
        if target:
            self.ec2.create_route(**route | target)

    def close_acl(self, subnet):
        """A new ACL allows nothing."""
        acl = self.ec2.create_network_acl(VpcId=self.vpc)["NetworkAcl"]["NetworkAclId"]
        (old,) = self.ec2.describe_network_acls(Filters=[_of(subnet)])["NetworkAcls"]
        (link,) = [a["NetworkAclAssociationId"] for a in old["Associations"] if a["SubnetId"] == subnet]
        self.ec2.replace_network_acl_association(AssociationId=link, NetworkAclId=acl)
        return acl


def _of(subnet):
    return {"Name": "association.subnet-id", "Values": [subnet]}


@pytest.fixture
def network(account):
    return Network(account)


def test_a_sound_network_passes_in_silence_with_all_of_its_ranges(network):
    network.ec2.associate_vpc_cidr_block(VpcId=network.vpc, CidrBlock="10.51.0.0/16")
    found = network.look_up()
    assert (found["cidr"], found["otherCidrs"], network.warnings) == ("10.50.0.0/16", ["10.51.0.0/16"], [])


@pytest.mark.parametrize("in_same_program", [False, True])
def test_swapped_subnets_are_refused(network, in_same_program):
    network.ids |= {"privateSubnetIds": network.public, "publicSubnetIds": network.private}
    text = network.refusal(inSameProgram=in_same_program)
    assert f'privateSubnetIds = "{network.public[0]}": is a public subnet' in text
    assert f'publicSubnetIds = "{network.private[1]}": has no route to an internet gateway' in text
    assert "is a public subnet" in network.refusal(internal=True, inSameProgram=in_same_program)


def test_a_nat_gateway_that_leads_nowhere_is_refused(network):
    network.reroute(network.public[0])
    assert "whose own subnet has no route to an internet gateway" in network.refusal(internal=True)
    network.ec2.delete_nat_gateway(NatGatewayId=network.nat["NatGatewayId"])
    assert "routes to a gateway that is gone" in network.refusal(internal=True)


def test_a_closed_network_needs_an_internal_api_and_an_endpoint(network):
    network.reroute(network.private[0])
    assert "has no route to the internet, so its machines could not reach the public API" in network.refusal()
    network.look_up(internal=True)
    assert "could not reach Secrets Manager" in network.warnings[0]

    network.warnings.clear()
    service = "com.amazonaws.us-west-2.secretsmanager"
    network.ec2.create_vpc_endpoint(VpcId=network.vpc, VpcEndpointType="Interface", ServiceName=service)
    network.look_up(internal=True)
    assert network.warnings == []


def test_a_transit_gateway_is_a_way_out(network):
    gateway = network.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    network.reroute(network.private[0], TransitGatewayId=gateway)
    network.look_up()
    assert network.warnings == []


def test_a_public_nat_gateway_may_lead_to_a_transit_gateway(network):
    gateway = network.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    network.reroute(network.nat["SubnetId"], TransitGatewayId=gateway)
    network.look_up(internal=True)
    assert network.warnings == []


def test_a_route_to_another_network_does_not_hide_that_a_private_subnet_is_public(network):
    gateway = network.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    (table,) = network.ec2.describe_route_tables(Filters=[_of(network.public[0])])["RouteTables"]
    route = {"RouteTableId": table["RouteTableId"], "DestinationCidrBlock": "10.0.0.0/8"}
    network.ec2.create_route(**route, TransitGatewayId=gateway)
    network.ids |= {"privateSubnetIds": network.public, "publicSubnetIds": []}
    network.look_up(internal=True)
    assert "is a public subnet" in "".join(network.warnings)


def test_an_existing_cluster_without_machines_is_refused_only_when_it_gets_some(network):
    existing = network.look_up()
    network.reroute(network.private[0])
    assert network.look_up(existing, hasMachines=False) == existing
    assert "has no route to the internet" in network.refusal(existing, hasMachines=False, newMachines={A: 1})


def test_routes_that_the_same_program_has_yet_to_make_are_not_missed(network):
    network.reroute(network.private[0])
    network.reroute(network.public[0])
    network.look_up(inSameProgram=True)
    assert network.warnings == []


def test_an_acl_must_let_the_traffic_and_its_replies_through(network):
    acl, everyone = network.close_acl(network.public[0]), {"CidrBlock": "0.0.0.0/0", "RuleAction": "allow"}

    def allow(low, high, *, outbound):
        ports = {"Protocol": "6", "PortRange": {"From": low, "To": high}}
        network.ec2.create_network_acl_entry(NetworkAclId=acl, RuleNumber=100, Egress=outbound, **everyone, **ports)

    allow(6443, 6443, outbound=False)
    assert "blocks the API's port 6443, or its replies" in network.refusal()
    allow(1024, 65535, outbound=True)
    network.look_up()
    network.close_acl(network.private[1])
    assert "blocks outbound HTTPS" in network.refusal()


def test_a_vpc_needs_a_name_server(network):
    network.ec2.modify_vpc_attribute(VpcId=network.vpc, EnableDnsSupport={"Value": False})
    assert "turn on enableDnsSupport" in network.refusal()
    own = network.ec2.create_dhcp_options(DhcpConfigurations=[{"Key": "domain-name-servers", "Values": ["10.50.0.9"]}])
    network.ec2.associate_dhcp_options(VpcId=network.vpc, DhcpOptionsId=own["DhcpOptions"]["DhcpOptionsId"])
    assert network.look_up()["cidr"] == "10.50.0.0/16"


def test_a_subnet_needs_room_for_what_the_run_adds(network):
    assert "has 251 free addresses, and 252 are needed" in network.refusal(internal=True, newMachines={A: 244})
    running = network.look_up(internal=True, newMachines={A: 243})
    assert network.look_up(running, internal=True, newMachines={A: 251}) == running


def test_a_network_that_breaks_under_a_running_cluster_is_a_warning(network):
    running = network.look_up()
    network.ec2.delete_nat_gateway(NatGatewayId=network.nat["NatGatewayId"])
    network.ec2.associate_vpc_cidr_block(VpcId=network.vpc, CidrBlock="100.64.0.0/16")
    assert network.look_up(running)["byZone"] == running["byZone"]
    assert "overlaps 100.64.0.0/16" in network.warnings[0]
    assert "routes to a gateway that is gone" in network.warnings[1]


def test_a_subnet_that_has_gone_blocks_only_the_edit_that_needs_it(account, network):
    running = network.look_up()
    network.ec2.delete_subnet(SubnetId=network.private[1])
    assert network.look_up(running, newMachines={A: 1}) == running
    assert f'"{network.private[1]}": was not found' in network.refusal(running, newMachines={B: 1})

    other = account.subnet(network.vpc, B, "10.50.9.0/24")
    account.route(network.vpc, [other], NatGatewayId=network.nat["NatGatewayId"])
    network.ids |= {"privateSubnetIds": [network.private[0], other]}
    assert network.look_up(running, newMachines={B: 1})["byZone"][B]["private"] == other


def test_the_balancer_cannot_change_its_subnet_within_a_zone(account, network):
    running, other = network.look_up(), account.subnet(network.vpc, B, "10.50.9.0/24")
    balancer = account.balancer("api", "network", network.public, [], {"team": "platform"})
    with pytest.raises(account.elbv2.exceptions.InvalidConfigurationRequestException):
        account.elbv2.set_subnets(LoadBalancerArn=balancer, Subnets=[network.public[0], other])
    network.ids |= {"publicSubnetIds": [network.public[0], other]}
    assert "cannot move a balancer within a zone" in network.refusal(running, balancerSubnets=network.public)
