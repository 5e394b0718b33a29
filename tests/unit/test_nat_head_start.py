"""Which NAT gateways our plugin deletes ahead of the engine, and when, against the sandbox."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from clusterwright.aws import marks
from clusterwright.contract.ownership import GUARD
from clusterwright.layout.names import new_cluster_id
from clusterwright_provider.aws import nat_gateways
from clusterwright_provider.aws.api import aws_api
from clusterwright_provider.base.progress import Progress
from clusterwright_provider.rpc import destroy
from tests.support.account import A, Account, tagged
from tests.support.project import wait_until
from tests.support.sandboxes import deployers_sandbox
from tests.unit.test_aws_refusals import forget_clients

pytestmark = pytest.mark.xdist_group("nat head start")
URN = "urn:pulumi:dev::fleet::type::name"


@pytest.fixture(scope="module")
def network():
    with deployers_sandbox("aws") as sandbox, mock.patch.dict(os.environ, sandbox.environment):
        forget_clients()
        account = Account(sandbox.environment)
        account.gateway(vpc := account.vpc())
        yield account, account.subnet(vpc, A, "10.50.0.0/24")
        forget_clients()


@pytest.fixture
def cluster(network, monkeypatch):
    monkeypatch.setattr(nat_gateways, "_FIRST_POLL_SECONDS", 0.02)
    return Cluster(*network)


class Cluster:
    def __init__(self, account, subnet):
        self.account, self.subnet, self.id = account, subnet, new_cluster_id()
        self.marks = {marks.ID_TAG: self.id, marks.SLOT_TAG: "nat-gateway/cluster-nat-a"}

    def gateway(self):
        tags = tagged("natgateway", self.marks)
        made = self.account.ec2.create_nat_gateway(SubnetId=self.subnet, ConnectivityType="private", **tags)
        return made["NatGateway"]["NatGatewayId"]

    def state(self, gateway, **options):
        marked, needs = {"outputs": {"tags": self.marks}}, {"custom": True, "dependencies": ["gateway"]}
        return [
            {"urn": "gateway", "type": marks.NAT_GATEWAY_TYPE, "id": gateway, "parent": "gateways"} | marked | options,
            {"urn": "route", "type": "aws:ec2/route:Route", "parent": "gateways", **needs},
            {"urn": "guard", "type": GUARD.token, **needs},
            {"urn": "machine", "type": marks.INSTANCE_TYPE, **marked, **needs},
        ]

    def delete_early(self, state, seconds=600):
        progress = Progress(print, print, print)
        nat_gateways.delete_early(aws_api("us-west-2"), self.id, state, progress, time.monotonic() + seconds)

    def left(self, *gateways):
        return set(gateways) & set(self.account.inventory().get("nat-gateway", ()))


def test_the_recorded_gateway_goes_once_no_machine_stays_and_a_look_alike_survives(cluster):
    account, ours, look_alike = cluster.account, cluster.gateway(), cluster.gateway()
    machines = [account.instance(cluster.subnet, cluster.marks) for _ in range(2)]
    account.ec2.terminate_instances(InstanceIds=machines[:1])
    start = len(account.calls())
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(cluster.delete_early, cluster.state(ours))
        wait_until(lambda: len(account.calls()) >= start + 3 or done.done(), pause=0.02)
        writes = account.writes(start)
        account.ec2.terminate_instances(InstanceIds=machines[1:])
        done.result()
    assert writes == []
    assert cluster.left(ours, look_alike) == {look_alike}


def test_it_stays_if_a_machine_still_runs_at_the_deadline(cluster):
    ours, _ = cluster.gateway(), cluster.account.instance(cluster.subnet, cluster.marks)
    cluster.delete_early(cluster.state(ours), seconds=0.1)
    assert cluster.left(ours) == {ours}


@pytest.mark.parametrize(
    "option",
    [
        {"retainOnDelete": True},
        {"deletedWith": "other"},
        {"external": True},
        {"outputs": {"tags": {marks.ID_TAG: "0123456789ab"}}},
        {"outputs": {"tags": None}},
    ],
)
def test_a_gateway_that_the_engine_would_keep_or_that_is_not_this_clusters_stays(cluster, option):
    gateway = cluster.gateway()
    cluster.delete_early(cluster.state(gateway, **option))
    assert cluster.left(gateway) == {gateway}


def test_a_state_without_machines_gives_no_head_start(cluster):
    ours = cluster.gateway()
    cluster.delete_early(cluster.state(ours)[:-1])
    assert cluster.left(ours) == {ours}


@pytest.mark.parametrize(("needs", "stays"), [(["gateway"], True), (["gateway", "machine"], False)])
def test_it_stays_for_a_users_resource_that_may_outlive_the_machines(cluster, needs, stays):
    ours, theirs = cluster.gateway(), {"urn": "theirs", "type": "command:remote:Command", "custom": True}
    cluster.delete_early([*cluster.state(ours), theirs | {"dependencies": needs}])
    assert bool(cluster.left(ours)) is stays


def test_a_denied_delete_is_left_for_the_engine_to_report(cluster):
    ours = cluster.gateway()
    cluster.account.fault("DeleteNatGateway", "deny")
    try:
        cluster.delete_early(cluster.state(ours))
    finally:
        cluster.account.fault("DeleteNatGateway", "off")
    assert cluster.left(ours) == {ours}


@pytest.mark.parametrize(
    ("command", "variable", "is_whole"),
    [
        ("pulumi destroy --yes --stack prod", "", True),
        ("pulumi dn -y", "PULUMI_OPTION_PARALLEL", True),
        ("pulumi destroy --exclude urn", "", False),
        ("pulumi destroy --exclude-protected", "", False),
        ("pulumi destroy -yx urn", "", False),
        ("pulumi destroy --target=urn --target-dependents", "", False),
        ("pulumi destroy", "PULUMI_OPTION_EXCLUDE", False),
        ("pulumi destroy", "PULUMI_OPTION_TARGET", False),
        ("pulumi up --message destroy", "", False),
        ("", "", False),
    ],
)
def test_a_destroy_is_whole_only_if_nothing_selects(command, variable, is_whole):
    assert destroy.destroys_everything(command.split(), {variable: "1"}) is is_whole


@pytest.mark.parametrize(
    ("verb", "resource", "is_doomed"),
    [
        ("destroy", {"urn": URN}, True),
        ("up", {"urn": URN}, False),
        ("destroy", {"urn": URN, "protect": True}, False),
        ("destroy", {"urn": URN.replace("dev", "copy")}, False),
    ],
)
def test_only_an_unprotected_state_of_the_destroyed_stack_is_doomed(monkeypatch, verb, resource, is_doomed):
    exported = mock.Mock(stdout=json.dumps({"deployment": {"resources": [resource]}}))
    monkeypatch.setattr(destroy, "engine_arguments", lambda: ["pulumi", verb])
    monkeypatch.setattr(destroy.subprocess, "run", lambda *_, **__: exported)
    assert list(destroy.read_doomed(URN)) == ([resource] if is_doomed else [])
