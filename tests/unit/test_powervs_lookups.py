"""What a preview finds, refuses and warns of. The plugin's look-ups run in this process, against the simulator."""

from dataclasses import replace

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.unknown import UNKNOWN
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.session import running
from tests.support.ibm_account import REGION, RSA_KEY, STOCK_IMAGE, ZONE, IbmAccount, IbmError
from tests.support.ibm_plugin import TIME_SCALE, Plugin, logged_in

pytestmark = pytest.mark.xdist_group("powervs-lookups")

SITE = {"zone": ZONE, "resourceGroup": "Default", "needsRouter": True, "workspace": {}, "network": {}}
LAUNCH = {"field": "pools.a.machine", "zone": ZONE, "workspaceId": "", "type": "s1022", "image": {}, "keyName": ""}
GATEWAY = {"location": REGION, "global": False, "newRanges": {}}
VIP = "172.30.0.250"


@pytest.fixture(scope="module")
def account():
    with running(["powervs"], [Switch.CAPITAL_DEFAULT_GROUP], TIME_SCALE) as sandbox, logged_in(sandbox.environment):
        yield IbmAccount(sandbox.environment)


@pytest.fixture
def plugin(account):
    return Plugin(account)


def check(plugin, kind, wanted, before=None, **work):
    resource, call = plugin.call(kind)
    return resource.check(replace(call, work=work), before, wanted)


def test_default_means_the_accounts_default_group_unless_another_has_that_name(account, plugin):
    wanted = SITE | {"resourceGroup": "default"}
    first = check(plugin, "Site", wanted)
    assert (first["resourceGroupId"], first["resourceGroupName"]) == (account.group(), "Default")
    namesake = account.new_group("default")
    assert check(plugin, "Site", wanted)["resourceGroupId"] == namesake
    assert check(plugin, "Site", wanted, first) == first


def test_a_key_of_another_account_is_refused_before_anything_is_looked_up(account, plugin):
    with pytest.raises(Failure, match=f'powervs.accountId = "{"0" * 32}": .* which is {account.id}'):
        check(plugin, "Site", SITE | {"workspace": {"name": "elsewhere"}}, expectedAccount="0" * 32)
    for expected in (account.id, UNKNOWN):
        assert check(plugin, "Site", SITE, expectedAccount=expected)["resourceGroupId"] == account.group()


def test_what_was_created_a_moment_ago_is_found_by_its_id_or_crn(account, plugin):
    for operation in ("CreateWorkspace", "CreateNetwork", "CreateVpc", "CreateSubnet", "CreateGateway"):
        account.fault(operation, "list-late", seconds=3600)
    workspace, vpc, gateway = account.workspace(), account.vpc("new"), account.gateway("new")
    network = account.network(workspace)
    for key in (workspace, account.crn(workspace)):
        site = check(plugin, "Site", SITE | {"workspace": {"id": key}, "network": {"id": network}})
        assert (site["workspaceId"], site["networkId"]) == (workspace, network)
    wanted = {"region": REGION, "vpc": {"id": vpc["id"]}, "subnetIds": vpc["subnetIds"], "keepClearOf": {}}
    assert check(plugin, "VpcLookup", wanted)["subnetNames"] == ["new"]
    assert check(plugin, "GatewayLookup", GATEWAY | {"gateway": {"id": gateway}})["crn"].endswith(gateway)


def test_an_id_that_is_empty_or_in_another_zone_is_not_found(account, plugin):
    for key in ("", account.workspace(zone="dal10")):
        with pytest.raises(Failure, match=f'powervs.workspace.id = "{key}": was not found in {ZONE}'):
            check(plugin, "Site", SITE | {"workspace": {"id": key}})


def test_an_unknown_id_hides_no_other_mistake(plugin):
    unknown = SITE | {"workspace": {"id": UNKNOWN}}
    assert check(plugin, "Site", unknown)["workspaceId"] == UNKNOWN
    with pytest.raises(Failure, match='resourceGroup = "typo": was not found'):
        check(plugin, "Site", unknown | {"resourceGroup": "typo"})
    with pytest.raises(Failure, match="has no Power Edge Router"):
        check(plugin, "Site", unknown | {"zone": "che01"})
    with pytest.raises(Failure, match="is not offered in wdc06"):
        check(plugin, "LaunchLookup", LAUNCH | {"workspaceId": UNKNOWN, "type": "s9999"})


def test_an_output_cannot_move_a_cluster_and_its_preview_replaces_nothing(account, plugin):
    site = check(plugin, "Site", SITE | {"workspace": {"id": account.workspace()}})
    assert check(plugin, "Site", SITE | {"workspace": {"id": UNKNOWN}}, site) == site
    with pytest.raises(Failure, match=f"the cluster was built on {site['workspaceId']}"):
        check(plugin, "Site", SITE | {"workspace": {"id": account.workspace()}}, site)

    vpc = account.vpc("stays")
    wanted = {"region": REGION, "vpc": {"id": vpc["id"]}, "subnetIds": vpc["subnetIds"], "keepClearOf": {}}
    found = check(plugin, "VpcLookup", wanted)
    assert check(plugin, "VpcLookup", wanted | {"subnetIds": [UNKNOWN]}, found) == found
    other = {"vpc": {"id": vpc["id"]}, "zone": {"name": f"{REGION}-1"}, "ipv4_cidr_block": "10.241.9.0/24"}
    with pytest.raises(Failure, match=f"subnetIds = .*: the cluster was built on {vpc['subnetIds'][0]}"):
        check(plugin, "VpcLookup", wanted | {"subnetIds": [account.in_vpc("POST", "/subnets", other)["id"]]}, found)


def test_something_borrowed_by_name_may_be_renamed(account, plugin):
    wanted = GATEWAY | {"gateway": {"name": "former-name"}}
    before = wanted | {"gatewayId": (gateway := account.gateway("later-name"))}
    assert check(plugin, "GatewayLookup", wanted, before)["gatewayId"] == gateway


def test_account_keys_are_asked_for_through_a_workspace(account, plugin):
    with pytest.raises(IbmError):
        account.ask("GET", f"/power/wdc/pcloud/v1/tenants/{account.id}/sshkeys")
    assert check(plugin, "LaunchLookup", LAUNCH | {"keyName": "ops"}, launches=True)["imageId"] == ""
    workspace = account.workspace()
    for kind, wanted in (
        ("LaunchLookup", LAUNCH | {"workspaceId": workspace}),
        ("KeyCheck", {"field": "pools.a.machine", "place": f"{ZONE}/{workspace}"}),
    ):
        assert check(plugin, kind, wanted | {"keyName": "ops"}, launches=True)["keyName"] == "ops"
        with pytest.raises(Failure, match=r'pools\.a\.machine\.keyName = "nobody": was not found'):
            check(plugin, kind, wanted | {"keyName": "nobody"}, launches=True)


def test_a_key_that_has_gone_stops_only_a_run_that_creates_a_machine(account, plugin):
    workspace = account.workspace()
    key = account.power("POST", workspace, "/v1/ssh-keys", {"name": "mine", "sshKey": RSA_KEY})["id"]
    launch = LAUNCH | {"workspaceId": workspace, "keyName": "mine", "image": {"id": STOCK_IMAGE}}
    own = {"field": "pools.a.machine", "place": f"{ZONE}/{workspace}", "keyName": "mine"}
    before = check(plugin, "LaunchLookup", launch, launches=True)
    assert check(plugin, "LaunchLookup", launch, before, launches=True, keptImages=[STOCK_IMAGE]) == before
    account.power("DELETE", workspace, f"/v1/ssh-keys/{key}")
    assert check(plugin, "LaunchLookup", launch | {"type": "e1080"}, before, launches=False)["type"] == "e1080"
    assert check(plugin, "KeyCheck", own, launches=False) == own
    for kind, wanted, olds in (("LaunchLookup", launch, before), ("KeyCheck", own, own)):
        with pytest.raises(Failure, match='keyName = "mine": was not found'):
            check(plugin, kind, wanted, olds, launches=True)


def test_power9_is_warned_of_only_when_a_machine_is_created(plugin):
    before = check(plugin, "LaunchLookup", LAUNCH | {"type": "s922"}, launches=True)
    check(plugin, "LaunchLookup", LAUNCH | {"type": "s922"}, before, launches=False)
    check(plugin, "LaunchLookup", LAUNCH, launches=True)
    (warning,) = plugin.warnings
    assert warning.startswith("pools.a.machine.type is s922, a Power9 system")


def ranges(workspace, cidr="", vip=""):
    return {"place": f"{ZONE}/{workspace}", "networkCidr": cidr, "keepClearOf": {}, "newRanges": {}, "vip": vip}


def test_a_second_dhcp_server_is_warned_of_until_the_cluster_has_its_own(account, plugin):
    workspace = account.workspace()
    check(plugin, "RangeCheck", ranges(workspace))
    network = account.dhcp(workspace)["network"]["id"]
    check(plugin, "RangeCheck", ranges(workspace), ranges(workspace))
    check(plugin, "RangeCheck", ranges(workspace, "172.31.0.0/24"), networkId=network)
    assert plugin.warnings == []
    check(plugin, "RangeCheck", ranges(workspace))
    (warning,) = plugin.warnings
    assert f"powervs.network: {{id: {network}}}" in warning


def test_a_network_with_ibms_defaults_is_unfit_for_a_virtual_ip(account, plugin):
    workspace = account.workspace()
    wanted, fit = ranges(workspace, "172.30.0.0/24", VIP), account.network(workspace, "fit")
    account.reserve(workspace, fit, VIP)
    check(plugin, "RangeCheck", wanted, networkId=fit)
    assert plugin.warnings == []

    check(plugin, "RangeCheck", wanted, networkId=account.network(workspace, settings={}))
    dns, reservation, arp = plugin.warnings
    assert "no DNS server but 127.0.0.1" in dns
    assert f"{VIP} is not reserved" in reservation
    assert "ARP broadcast disabled" in arp

    machine = account.machine(workspace, fit)
    with pytest.raises(Failure, match=f"is the address of machine {machine}"):
        check(plugin, "RangeCheck", wanted | {"vip": "172.30.0.2"}, networkId=fit)


def test_a_borrowed_vpc_that_is_closed_to_services_is_warned_of(account, plugin):
    vpc = account.vpc("closed")
    wanted = {"region": REGION, "vpc": {"id": vpc["id"]}, "subnetIds": vpc["subnetIds"], "keepClearOf": {}}
    group = account.in_vpc("GET", f"/vpcs/{vpc['id']}")["default_security_group"]["id"]
    check(plugin, "VpcLookup", wanted, hasController=False)
    check(plugin, "VpcLookup", wanted, hasController=True)
    account.in_vpc("POST", f"/security_groups/{group}/rules", {"direction": "inbound", "protocol": "tcp"})
    check(plugin, "VpcLookup", wanted, hasController=True)
    (warning,) = plugin.warnings
    assert f"joins {group}, the default security group" in warning


def test_a_default_group_that_the_key_may_not_read_stops_nothing(account, plugin):
    vpc = account.vpc("hidden-group")
    wanted = {"region": REGION, "vpc": {"id": vpc["id"]}, "subnetIds": vpc["subnetIds"], "keepClearOf": {}}
    account.fault("GetSecurityGroup", "deny")
    assert check(plugin, "VpcLookup", wanted, hasController=True)["vpcId"] == vpc["id"]
    assert "GetSecurityGroup" in account.met("deny")


def test_a_subnet_that_the_key_may_not_read_is_not_called_missing(account, plugin):
    vpc = account.vpc("hidden-subnet")
    wanted = {"region": REGION, "vpc": {"id": vpc["id"]}, "subnetIds": vpc["subnetIds"], "keepClearOf": {}}
    account.fault("GetSubnet", "deny")
    with pytest.raises(Failure, match=r"subnetIds\[0\] = .*refused to get subnet \(403.* access to this call"):
        check(plugin, "VpcLookup", wanted)


def test_service_rules_survive_lost_replies_and_leave_other_peoples_rules_alone(account, plugin):
    vpc = plugin.create("Vpc")["key"]
    path = f"/security_groups/{account.in_vpc('GET', f'/vpcs/{vpc}')['default_security_group']['id']}"
    by_hand = {"name": "clusterwright-https", "direction": "inbound", "protocol": "tcp", "port_min": 443}
    account.in_vpc("POST", f"{path}/rules", by_hand | {"port_max": 443})
    theirs = account.in_vpc("GET", path)["rules"]
    resource, call = plugin.call("ServiceRules")
    web = [{"direction": "inbound", "port": port, "cidr": "0.0.0.0/0"} for port in (80, 443)]

    account.fault("CreateRule", "fail-after")
    state = resource.apply(call, None, {"region": REGION, "vpcId": vpc, "rules": web})
    (ours,) = [rule for rule in account.in_vpc("GET", path)["rules"] if rule not in theirs]
    assert (ours["port_min"], resource.read(call, state)) == (80, state)
    assert resource.apply(call, None, state) == state, "after a kill, the next run finds its rules"

    account.in_vpc("DELETE", f"{path}/rules/{ours['id']}")
    assert resource.read(call, state)["rules"] == web[1:]
    resource.apply(call, state, state)
    account.fault("DeleteRule", "fail-after")
    resource.apply(call, state, state | {"rules": []})
    assert account.in_vpc("GET", path)["rules"] == theirs
