"""Edits of a PowerVS cluster that need no Kubernetes API, with the program and the plugin in this process."""

import os
from unittest import mock

import pulumi
import pytest

from clusterwright.cluster import Cluster
from clusterwright.powervs import Machines, PlacementGroup, PowerVsLedger, dns
from clusterwright.spec.machine import Reference
from clusterwright.spec.powervs import PowerVsMachine
from clusterwright_sandbox.session import running
from tests.integration.rig.engine import Engine, Failed, kind_of
from tests.integration.rig.environment import with_less_overhead
from tests.support.ibm_account import STOCK_IMAGE, IbmAccount
from tests.support.ibm_plugin import TIME_SCALE
from tests.support.specs import merged, powervs_spec

CONTROLLER = {"powervs": {"controllerApiKey": {"secret": "key"}}}
NO_NAT = {"powervs": {"network": {"dhcp": {"snat": False}}}}


@pytest.fixture
def account():
    with running(["powervs"], time_scale=TIME_SCALE) as sandbox, with_less_overhead():
        environment = {name: value for name, value in sandbox.environment.items() if name.startswith("IBMCLOUD_")}
        with mock.patch.dict(os.environ, environment | {"SSL_CERT_FILE": os.devnull}, clear=True):
            yield IbmAccount(sandbox.environment)


class Stack:
    def __init__(self):
        self.state, self.network = [], {}

    def up(self, spec):
        """`spec` may be a function, because an Output can be made only inside a program."""

        def program():
            cluster = Cluster("cluster", spec() if callable(spec) else spec, secrets={"key": "for-the-controller"})
            pulumi.Output.from_input(cluster.network).apply(self.network.update)

        self.run(lambda engine: engine.up(program))

    def destroy(self):
        self.run(Engine.destroy)

    def run(self, command):
        engine = Engine(self.state, lambda _: None, lambda *_: False)
        try:
            command(engine)
        finally:
            self.state = engine.state


def test_a_service_is_reached_on_the_webs_ports_and_then_on_those_of_the_spec(account):
    stack, spec = Stack(), powervs_spec(0, **CONTROLLER)
    stack.up(spec)
    network = stack.network
    name = f"kube-{network['controllerClusterName']}-0a1b"
    service = account.balancer(name, network["subnetIds"][0])
    assert [port for port in (22, 80, 443, 8443) if account.admits(service, port)] == [80, 443]

    public = account.in_vpc("GET", f"/load_balancers/{network['balancers']['public']['id']}")
    ids = {"id": public["id"], "crn": public["crn"], "securityGroupId": public["security_groups"][0]["id"]}
    assert (public["is_public"], network["balancers"]["public"]) == (True, ids)
    assert (network["accountId"], network["resourceGroupId"]) == (account.id, account.group())
    assert network["workspaceCrn"] == account.crn(network["workspaceId"])
    assert network["vpcCrn"] == account.in_vpc("GET", f"/vpcs/{network['vpcId']}")["crn"]
    assert network["transitGatewayCrn"].endswith(f":gateway:{network['transitGatewayId']}")

    narrowed = merged(spec, {"powervs": {"services": {"ports": [8443], "allowedCidrs": ["203.0.113.0/24"]}}})
    stack.up(narrowed)
    assert [port for port in (80, 443, 8443) if account.admits(service, port, "203.0.113.5")] == [8443]
    assert not account.admits(service, 8443)
    with pytest.raises(Failed, match=r"powervs\.services\.allowedCidrs: is gone"):
        stack.up(spec)
    stack.up(powervs_spec(0))
    assert not account.admits(service, 8443, "203.0.113.5")
    stack.destroy()
    assert account.inventory() == {}


def test_an_older_cluster_keeps_its_dns_server_and_its_closed_ports(account):
    stack, spec = Stack(), merged(powervs_spec(0, **CONTROLLER), NO_NAT)
    with (
        mock.patch.object(dns, "_IBMS_OWN", "9.9.9.9"),
        mock.patch("clusterwright.powervs.infrastructure.service_rules", return_value=[]),
        mock.patch("clusterwright.changes.stored.OLDER", {}),  # so that the record is one that knows no such key
    ):
        stack.up(spec)
    service, start = account.balancer("theirs", stack.network["subnetIds"][0]), len(account.calls())
    stack.up(spec)
    stack.up(merged(spec, {"powervs": {"network": {"dhcp": {"dnsServer": "9.9.9.9"}}}}))
    assert account.writes(start) == []

    stack.up(merged(spec, {"powervs": {"services": {}}}))
    assert account.admits(service, 443)
    stack.state = [resource for resource in stack.state if kind_of(resource.urn) != "Settings"]
    stack.up(spec)
    assert [call["parameters"]["dnsServer"] for call in account.called("CreateDhcpServer")] == ["9.9.9.9"]


def test_a_new_cluster_without_nat_gets_ibms_dns_server_and_its_key_is_checked_before_the_image(account):
    stack, spec = Stack(), merged(powervs_spec(machineDefaults={"keyName": "nobody"}), NO_NAT)
    with pytest.raises(Failed, match=r'dnsServer = "1\.1\.1\.1": is on the internet'):
        stack.up(merged(spec, {"powervs": {"network": {"dhcp": {"dnsServer": "1.1.1.1"}}}}))
    with pytest.raises(Failed, match=r"powervs\.accountId = .*: is not the account of this API key"):
        stack.up(merged(spec, {"powervs": {"accountId": "f" * 32}}))
    assert account.writes() == []
    with pytest.raises(Failed, match='keyName = "nobody": was not found'):
        stack.up(spec)
    assert account.called("ImportImage") == []
    stack.up(merged(spec, {"machineDefaults": {"keyName": "ops"}, "powervs": {"accountId": account.id}}))
    assert [call["parameters"]["dnsServer"] for call in account.called("CreateDhcpServer")] == ["161.26.0.10"]


def test_an_image_that_has_gone_or_changed_stops_only_the_edits_that_need_it(account):
    workspace = account.workspace()
    first, second = account.image(workspace, "first"), account.image(workspace, "second")
    stack = Stack()

    def spec(image, workers=1, **more):
        block = {"workspace": {"id": workspace}}
        return lambda: powervs_spec(1, workers, powervs=block, image={"id": pulumi.Output.from_input(image)}, **more)

    with pytest.raises(Failed, match=r'powervs\.workspace\.id = "": was not found'):
        stack.up(lambda: powervs_spec(0, powervs={"workspace": {"id": pulumi.Output.from_input(None)}}))
    stack.up(spec(first))
    machines = account.inventory()["machine"]
    with pytest.raises(Failed, match=f"image: is now {second}, but machines that stay were made from {first}"):
        stack.up(spec(second))
    with pytest.raises(Failed, match="image: is now us-south/power-oss-bucket/"):
        stack.up(powervs_spec(1, 1, powervs={"workspace": {"id": workspace}}))

    account.power("DELETE", workspace, f"~/images/{first}")
    account.gone(first)
    with pytest.raises(Failed, match=f'pools.general.machine.image = "{first}": has gone'):
        stack.up(spec(first, workers=2))
    assert len(account.called("CreateMachine")) == 2
    stack.up(spec(first, api={"allowedCidrs": ["203.0.113.0/24"]}))
    assert account.inventory()["machine"] == machines


def test_machines_of_ones_own_program_follow_their_placement_group(account):
    workspace, stack = account.workspace(), Stack()
    network = account.network(workspace)

    def up(*, spread):
        def program():
            site = {"zone": "wdc06", "resource_group": "default", "vpc_region": ""}
            with PowerVsLedger("lab", **site, workspace=Reference(id=workspace)) as ledger:
                Machines(
                    "lab",
                    ledger,
                    machine=PowerVsMachine.model_validate({"image": {"id": STOCK_IMAGE}}),
                    user_data=dict.fromkeys(("lab-0", "lab-1"), "#cloud-config\n"),
                    workspace_id=workspace,
                    network_id=network,
                    placement_group=PlacementGroup("lab", ledger, workspace_id=workspace) if spread else None,
                )

        stack.run(lambda engine: engine.up(program))
        return [account.placed(workspace, group) for group in account.inventory().get("placement-group", ())]

    (hosts,) = up(spread=True)
    assert len(set(hosts.values())) == 2
    assert up(spread=False) == []
    assert up(spread=True) == [hosts]
