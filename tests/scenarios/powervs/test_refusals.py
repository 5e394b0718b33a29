"""What only the cloud can tell is refused at preview, before anything exists."""

import pytest

from tests.support.specs import powervs_spec

pytestmark = pytest.mark.xdist_group("powervs-refusals")


def refusal(shared, spec):
    account, project = shared
    start = len(account.calls())
    text = project.configure(spec).preview_and_up(fails=True)
    assert account.writes(start) == []
    assert "Updating (dev)" not in text, "only the preview ran"
    return text


def test_an_ambiguous_name_lists_the_ids(shared):
    twins = sorted(shared[0].workspace("twin") for _ in range(4))  # more than a page
    text = refusal(shared, powervs_spec(powervs={"workspace": {"name": "twin"}}))
    assert f'powervs.workspace.name = "twin": matches {", ".join(twins)} in wdc06; give one of them as id' in text


def test_a_system_type_or_key_that_the_zone_lacks_is_refused(shared):
    block = {"zone": "us-east", "workspace": {"id": shared[0].workspace("old", zone="us-east")}}
    text = refusal(shared, powervs_spec(powervs=block, machineDefaults={"keyName": "nobody"}))
    assert 'controlPlane.machine.type = "s1022": is not offered in us-east; use one of s922, e980' in text
    assert 'controlPlane.machine.keyName = "nobody": was not found' in text


def test_a_zone_without_a_router_is_refused(shared):
    text = refusal(shared, powervs_spec(0, powervs={"zone": "che01", "vpc": {"region": "jp-tok"}}))
    assert 'powervs.zone = "che01": has no Power Edge Router' in text


def test_a_subnet_of_another_vpc_is_refused(shared):
    ours, other = shared[0].vpc("ours"), shared[0].vpc("other")
    text = refusal(shared, powervs_spec(0, powervs={"vpc": ours | {"subnetIds": other["subnetIds"]}}))
    assert f"is in {other['id']}, but powervs.vpc is {ours['id']}" in text


def test_a_gateway_that_cannot_reach_the_zone_is_refused(shared):
    text = refusal(shared, powervs_spec(0, powervs={"transitGateway": {"id": shared[0].gateway("far", "eu-de")}}))
    assert "routes only within eu-de" in text


def test_a_borrowed_network_must_fit_the_pods_and_the_virtual_ip(shared):
    account, _ = shared
    block = {"network": {"id": account.network(account.workspace(), cidr="192.168.7.0/24")}}
    text = refusal(shared, powervs_spec(0, powervs=block, api={"vip": {"address": "10.0.0.1"}}))
    assert 'kubernetes.podCidr = "192.168.0.0/16": overlaps 192.168.7.0/24' in text
    assert 'api.vip.address = "10.0.0.1": is outside powervs.network' in text


def test_a_wrong_api_key_is_named_and_not_shown(shared, monkeypatch):
    monkeypatch.setitem(shared[1].environment, "IBMCLOUD_API_KEY", "hunter2")
    text = refusal(shared, powervs_spec(0))
    assert "Provided API key could not be found). Check IBMCLOUD_API_KEY" in text
    assert "hunter2" not in text


@pytest.mark.slow
def test_another_key_for_pulumi_ibm_is_refused_and_not_shown(shared):
    account, project = shared
    project.run("pulumi", "config", "set", "--secret", "ibm:ibmcloudApiKey", typed="sandbox-elsewhere")
    text = refusal(shared, powervs_spec(0))
    project.pulumi("config", "rm", "ibm:ibmcloudApiKey")
    assert "ibm:ibmcloudApiKey and IBMCLOUD_API_KEY hold different keys" in text
    assert "sandbox-elsewhere" not in text
    assert account.environment["IBMCLOUD_API_KEY"] not in text


def test_the_deployers_key_is_not_given_to_the_controller(shared):
    _, project = shared
    project.run("pulumi", "config", "set", "--secret", "key", typed=project.environment["IBMCLOUD_API_KEY"])
    assert "is the deployer's own key" in refusal(shared, powervs_spec(powervs={"controllerApiKey": {"secret": "key"}}))
