"""The simulator speaks as IBM's SDKs expect, and refuses what IBM refuses."""

import time

import jwt
import pytest
from ibm_cloud_networking_services import transit_gateway_apis_v1 as gateways
from ibm_platform_services import resource_controller_v2 as resources
from ibm_vpc import vpc_v1

from clusterwright_sandbox.ibm import iam
from clusterwright_sandbox.ibm.app import OPERATIONS
from clusterwright_sandbox.ibm.hindrances import Hindrances
from clusterwright_sandbox.ibm.routing import PAGE
from clusterwright_sandbox.ibm.switches import Switch
from clusterwright_sandbox.ibm.world import Refusal, World
from clusterwright_sandbox.session import running
from clusterwright_sandbox.wanted import OUTSIDE
from tests.support.ibm_account import ED25519_KEY, IbmAccount, IbmError
from tests.support.project import wait_until

pytestmark = pytest.mark.xdist_group("ibm-sandbox")


@pytest.fixture(scope="module")
def account():
    with running(["powervs"]) as sandbox:
        yield IbmAccount(sandbox.environment)


def refused(words):
    return pytest.raises(IbmError, match=words)


def test_replies_have_every_field_that_the_sdks_models_require(account):
    vpc, gateway, workspace = account.vpc("models"), account.gateway("models"), account.workspace()
    balancer = account.in_vpc("GET", f"/load_balancers/{account.balancer('models', vpc['subnetIds'][0])}")
    connection = account.connect(gateway, workspace)
    assert vpc_v1.LoadBalancer.from_dict(balancer).hostname == balancer["hostname"]
    for model, path in {
        vpc_v1.VPCCollection: "/vpcs",
        vpc_v1.SubnetCollection: "/subnets",
        vpc_v1.SecurityGroupCollection: "/security_groups",
        vpc_v1.AddressPrefixCollection: f"/vpcs/{vpc['id']}/address_prefixes",
    }.items():
        assert model.from_dict(account.in_vpc("GET", path)).total_count > 0
    assert gateways.TransitGatewayCollection.from_dict(
        account.ask("GET", "/gateway/v1/transit_gateways")
    ).transit_gateways
    listed = gateways.TransitConnectionCollection.from_dict(account.ask("GET", "/gateway/v1/connections"))
    assert [found.id for found in listed.connections] == [connection]
    assert resources.ResourceInstance.from_dict(account.ask("GET", f"/resource/v2/resource_instances/{workspace}")).guid


def test_lists_are_paged(account):
    for index in range(PAGE + 1):
        account.workspace(f"paged-{index}", ready=False)
    page = account.ask("GET", "/resource/v2/resource_instances")
    assert (len(page["resources"]), "start=" in page["next_url"]) == (PAGE, True)


def test_a_token_expires():
    expired = jwt.encode({"account": {"bss": "a"}, "exp": time.time() - 1}, iam._SIGNING_KEY)
    with pytest.raises(Refusal, match="expired"):
        iam.account_of(f"Bearer {expired}")


def test_a_workspace_call_needs_its_crn_and_a_network_needs_the_router(account):
    account.fault("CreateWorkspace", "slow", seconds=600)
    workspace = account.workspace(ready=False)
    with refused("403"):
        account.ask("GET", f"/power/wdc/pcloud/v1/cloud-instances/{workspace}/networks")
    with refused("Power Edge Router"):
        account.dhcp(workspace)


def test_a_machine_holds_its_network_and_its_name_even_after_it_is_gone(account):
    server = account.dhcp(workspace := account.workspace())
    network = server["network"]["id"]
    with refused("at most 47"):
        account.machine(workspace, network, "a" * 48)
    account.fault("DeleteMachine", "slow", seconds=600)
    account.delete_machine(workspace, account.machine(workspace, network))
    with refused("server name already exists"):
        account.machine(workspace, network)
    with refused("400.*still attached to pvm-instances"):
        account.power("DELETE", workspace, f"~/services/dhcp/{server['id']}")
    with refused("500.*One or more ports"):
        account.power("DELETE", workspace, f"~/networks/{network}")


def test_a_workspace_takes_its_contents_along_but_not_while_it_is_connected(account):
    workspace, gateway = account.workspace(), account.gateway("holding")
    machine, connection = account.machine(workspace, account.network(workspace)), account.connect(gateway, workspace)
    with refused("transit gateway connections"):
        account.ask("DELETE", f"/resource/v2/resource_instances/{workspace}")
    with refused("412"):
        account.ask("DELETE", f"/gateway/v1/transit_gateways/{gateway}")
    account.ask("DELETE", f"/gateway/v1/transit_gateways/{gateway}/connections/{connection}")
    account.gone(connection)
    account.ask("DELETE", f"/resource/v2/resource_instances/{workspace}")
    account.gone(workspace, machine)
    assert account.ask("GET", f"/resource/v2/resource_instances/{workspace}")["state"] == "removed"


def test_a_balancer_that_is_still_being_deleted_holds_its_subnet_and_takes_no_change(account):
    vpc = account.vpc("holding")
    (subnet,) = vpc["subnetIds"]
    balancer = account.balancer("holding", subnet)
    account.fault("DeleteBalancer", "slow", seconds=600)
    account.in_vpc("DELETE", f"/load_balancers/{balancer}")
    for path, code in {
        f"/load_balancers/{balancer}": "load_balancer_update_conflict",
        f"/subnets/{subnet}": "subnet_in_use",
        f"/vpcs/{vpc['id']}": "vpc_in_use",
    }.items():
        with refused(code):
            account.in_vpc("DELETE", path)


def test_a_workspace_stays_active_while_it_is_deleted(account):
    account.fault("DeleteWorkspace", "slow", seconds=600)
    account.ask("DELETE", path := f"/resource/v2/resource_instances/{account.workspace()}")
    shown = resources.ResourceInstance.from_dict(account.ask("GET", path))
    assert (shown.state, shown.last_operation.type, shown.last_operation.state) == ("active", "delete", "in progress")
    with refused("422"):
        account.ask("DELETE", path)


def test_an_object_takes_no_tag_until_it_is_indexed_and_search_is_later_still(account):
    def attach(*crns):
        body = {"resources": [{"resource_id": crn} for crn in crns], "tag_names": ["late"]}
        return [result["is_error"] for result in account.ask("POST", "/tags/v3/tags/attach", body)["results"]]

    def search(query):
        return account.ask("POST", "/search/v3/resources/search", {"query": query})["items"]

    old = account.crn(account.workspace())
    wait_until(lambda: search(f'crn:"{old}"'))
    account.fault("CreateWorkspace", "list-late", seconds=600)
    young = account.crn(account.workspace())
    with refused("403"):
        attach(young)
    with refused("403"):
        account.ask("GET", f"/tags/v3/tags?attached_to={young}")
    account.fault("AttachTags", "list-late", seconds=600)
    assert attach(old, young) == [False, True]
    assert account.ask("GET", f"/tags/v3/tags?attached_to={old}")["items"] == [{"name": "late"}]
    assert search('tags:"late"') == []


def test_tagging_has_a_rate_limit_of_its_own():
    hindrances = Hindrances(World(1, ()))
    for _ in range(100):
        hindrances.refuse(OPERATIONS["ListTags"], "", {})
    hindrances.refuse(OPERATIONS["SearchResources"], "", {})
    with pytest.raises(Refusal, match="Too many requests"):
        hindrances.refuse(OPERATIONS["AttachTags"], "", {})


def test_a_local_gateway_reaches_only_its_own_region(account):
    with refused("routing is local"):
        account.connect(account.gateway("far", "eu-de"), account.workspace())


def test_the_stricter_of_two_published_limits_applies(account):
    network = account.network(workspace := account.workspace())
    with refused("at most 37"):
        account.dhcp(workspace, "a" * 38)
    with refused("not a valid RSA"):
        account.power("POST", workspace, "/v1/ssh-keys", {"name": "key", "sshKey": ED25519_KEY})
    with refused("must match"):
        account.machine(workspace, network, "Under_Score")
    with refused("is not valid"):
        account.machine(workspace, network, processors=0.3)
    with refused("63K"):
        account.machine(workspace, network, userData="I2Nsb3VkLWNvbmZpZyAg" + "ICAg" * 17_000)


def test_a_balancers_group_decides_who_is_served_and_whether_a_member_is_healthy(account):
    vpc = account.vpc("checked")
    group = account.in_vpc("POST", "/security_groups", {"name": "checked", "vpc": {"id": vpc["id"]}})["id"]
    monitor = {"type": "tcp", "delay": 5, "timeout": 2, "max_retries": 2}
    wanted = {
        "is_public": True,
        "subnets": [{"id": vpc["subnetIds"][0]}],
        "security_groups": [{"id": group}],
        "pools": [{"name": "api", "protocol": "tcp", "algorithm": "round_robin", "health_monitor": monitor}],
        "listeners": [{"protocol": "tcp", "port": 443, "default_pool": {"name": "api"}}],
    }
    made = account.in_vpc("POST", "/load_balancers", {"name": "checked", **wanted})
    path = f"/load_balancers/{made['id']}"
    wait_until(lambda: account.in_vpc("GET", path)["provisioning_status"] == "active")
    members = f"{path}/pools/{made['pools'][0]['id']}/members"
    account.in_vpc("POST", members, {"port": 6443, "target": {"address": "192.168.0.5"}})

    def seen():
        (balancer,) = (found for found in account.wanted().balancers if found.host == made["hostname"])
        return account.in_vpc("GET", members)["members"][0]["health"], balancer.targets[0].clients

    def allow(direction, port):
        rule = {"direction": direction, "protocol": "tcp", "port_min": port, "port_max": port}
        account.in_vpc("POST", f"/security_groups/{group}/rules", rule)
        return seen()

    wait_until(lambda: seen() == ("faulted", []), 30)
    assert [allow("outbound", 6443), allow("inbound", 443)] == [("ok", []), ("ok", [OUTSIDE])]


def test_switches_change_the_answers():
    with running(["powervs"], list(Switch)) as sandbox:
        account = IbmAccount(sandbox.environment)
        workspace = account.workspace()
        account.fault("CreateDhcpServer", "list-late", seconds=600)
        made = account.power("POST", workspace, "~/services/dhcp", {"name": "one", "cidr": "172.31.0.0/24"})
        assert "network" not in made
        with refused("already exists for this cloud instance"):
            account.dhcp(workspace, "two")
        with refused("500.*dhcp server does not exist"):
            account.power("GET", workspace, "~/services/dhcp/none")
        account.network(workspace)
        with refused("409"):
            account.network(workspace)
        account.ask("DELETE", path := f"/resource/v2/resource_instances/{workspace}")
        wait_until(lambda: account.ask("GET", path)["state"] == "pending_reclamation", 120)
