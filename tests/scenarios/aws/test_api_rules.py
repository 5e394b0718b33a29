"""No edit makes two rules of the API's security group let in the same range, which AWS would refuse."""

import pytest

from tests.support.account import A, B
from tests.support.specs import spec

pytestmark = pytest.mark.slow
OFFICE = "203.0.113.0/24"


def rules(account):
    """Returns the id of each rule that lets in a range, by that range."""
    listed = account.ec2.describe_security_group_rules()["SecurityGroupRules"]
    return {r["CidrIpv4"]: r["SecurityGroupRuleId"] for r in listed if r.get("FromPort") == 6443 and "CidrIpv4" in r}


def test_a_public_api_may_list_the_private_subnets_and_list_or_drop_the_nat_address(account, project):
    network, private = account.shared_network([A, B]), ["10.50.0.0/24", "10.50.1.0/24"]
    (nat,) = [f"{address['PublicIp']}/32" for address in account.ec2.describe_addresses()["Addresses"]]

    def apply(*allowed):
        cluster = spec(aws={"zones": [A, B], "network": network}, api={"allowedCidrs": list(allowed)})
        assert "warning" not in project.configure(cluster).up()
        return rules(account)

    first = apply(*private, nat)
    assert first.keys() == {*private, nat}
    assert apply(OFFICE)[nat] == first[nat]
    project.expect_no_changes()


def test_an_internal_api_lets_in_every_range_of_the_vpc_and_may_list_them(account, project):
    network, ranges = account.shared_network([A]) | {"publicSubnetIds": []}, ["10.50.0.0/16", "100.64.0.0/16"]
    account.ec2.associate_vpc_cidr_block(VpcId=network["vpcId"], CidrBlock=ranges[1])

    def apply(**api):
        project.configure(spec(control_planes=0, aws={"network": network}, api={"internal": True, **api})).up()
        return rules(account)

    first = apply()
    assert first.keys() == set(ranges)
    listed = apply(allowedCidrs=[ranges[0], OFFICE])
    assert (listed.keys(), listed[ranges[0]]) == ({ranges[0], OFFICE}, first[ranges[0]])
    project.expect_no_changes()
    project.destroy()
    assert rules(account) == {}


def test_an_owned_nat_address_may_be_listed_and_outlive_its_gateway(account, project):
    def apply(nat, *allowed):
        aws = {"zones": [A, B], "network": {"nat": nat}}
        project.configure(spec(control_planes=0, aws=aws, api={"allowedCidrs": [OFFICE, *allowed]})).up()
        return rules(account)

    first = apply("perZone")
    addresses = sorted(first.keys() - {OFFICE})
    assert len(addresses) == 2
    assert apply("single", *addresses) == first
    project.expect_no_changes()
