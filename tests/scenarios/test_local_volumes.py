"""Whatever the engine is asked next, it does not delete a machine that was kept for its volume."""

import json

import pytest

from tests.support.account import Account
from tests.support.ibm_account import IbmAccount
from tests.support.sandboxes import sandbox_for
from tests.support.specs import merged, powervs_spec, spec
from tests.support.volumes import local_volume

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("cloud", ["aws", "powervs"])]
HELD = "holds volume orders (claim default/orders-claim)"


@pytest.fixture
def account(request, cloud):
    with sandbox_for(request, cloud) as sandbox:
        yield (Account if cloud == "aws" else IbmAccount)(sandbox.environment)


class Cluster:
    """One control plane, and one worker that holds a volume. Each new machine becomes a Ready node of the fake API."""

    def __init__(self, account, project, api, cloud):
        self._account, self._project, self._api, self._cloud = account, project, api, cloud
        self.spec, self._registered = (spec if cloud == "aws" else powervs_spec)(1, 1, backup=False), set()
        project.configure(self.spec).up()
        resources = project.state("--show-secrets")["deployment"]["resources"]
        (pki,) = (json.loads(r["outputs"]["files"]["plaintext"]) for r in resources if r["type"].endswith(":Pki"))
        api.authority, api.before_request = (pki["ca.crt"], pki["ca.key"]), self._register
        project.environment |= api.environment
        self.edit(kubernetes={"waitForReady": True, "readyTimeout": "2m"}).up()
        self.worker = project.outputs()["machines"]["general-0"]
        self.urn = project.urn("Instance" if cloud == "aws" else "PowerVsMachine", "cluster-general-0")
        api.add_volume(*local_volume("orders", self.worker["node"]))

    def edit(self, **overrides):
        self.spec = merged(self.spec, overrides)
        return self._project.configure(self.spec)

    def nodes_in_cloud(self):
        if self._cloud == "aws":
            return {instance["PrivateDnsName"] for instance in self._account.instances().values()}
        account, listed = self._account, self._account.inventory()
        (workspace,) = listed["workspace"]
        machines = account.power("GET", workspace, "~/pvm-instances")["pvmInstances"]
        return {machine["serverName"] for machine in machines if machine["pvmInstanceID"] in listed["machine"]}

    def _register(self, method, path):
        for node in self.nodes_in_cloud() - self._registered:
            self._registered.add(node)
            self._api.nodes[node] = True

    def worker_is_untouched(self):
        """Any `up` may write a node's labels. A drain begins with a cordon, whose key stays even if it is undone."""
        node = self.worker["node"]
        was_cordoned = "unschedulable" in self._api.node_specs.get(node, {})
        return node in self.nodes_in_cloud() and node in self._api.nodes and not was_cordoned


@pytest.fixture
def cluster(account, project, api, cloud):
    return Cluster(account, project, api, cloud)


def test_an_edit_stops_before_it_makes_a_machine_and_can_be_called_off_or_allowed(project, api, cluster):
    before, pools = cluster.nodes_in_cloud(), cluster.spec["pools"]
    assert HELD in cluster.edit(pools={"general": {"revision": 1}}).up(fails=True)
    assert HELD in cluster.edit(pools=None).up("--continue-on-error", fails=True)
    cluster.edit(pools=pools).up()
    assert (cluster.nodes_in_cloud(), cluster.worker_is_untouched()) == (before, True)

    text = cluster.edit(pools={"general": {"replace": {"general-0": 1}}}).up()
    assert "leaves the cluster with volume orders" in text
    assert cluster.worker["node"] not in cluster.nodes_in_cloud()
    assert api.node_specs[cluster.worker["node"]]["unschedulable"]
    project.expect_no_changes()


def test_the_engines_own_replace_keeps_the_old_machine_until_its_claim_is_gone(project, api, cluster):
    assert HELD in project.up("--replace", cluster.urn, "--continue-on-error", fails=True)
    assert cluster.worker_is_untouched()
    api.nodes[cluster.worker["node"]] = False  # so that only the cloud can tell that it still exists
    for _ in range(2):
        assert HELD in project.up(fails=True)
        assert (cluster.worker_is_untouched(), len(cluster.nodes_in_cloud())) == (True, 3)

    api.add_volume(*local_volume("orders", cluster.worker["node"], phase="Released"))
    project.up()
    assert (cluster.nodes_in_cloud(), len(api.nodes)) == (api.nodes.keys(), 2)
    project.expect_no_changes()


def test_a_targeted_replace_that_skips_the_gate_deletes_nothing(project, cluster):
    text = project.up("--target-replace", cluster.urn, fails=None)
    assert cluster.worker_is_untouched(), text
    assert HELD in project.up(fails=True)
    assert cluster.worker_is_untouched()
