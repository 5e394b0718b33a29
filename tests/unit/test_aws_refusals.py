"""What our plugin does and says when AWS denies, expires or falls silent, against the sandbox."""

import os
from contextlib import suppress
from unittest import mock

import pytest

from clusterwright.aws import marks
from clusterwright.layout.names import controller_name, new_cluster_id
from clusterwright_provider.aws import api
from clusterwright_provider.aws.probes import aws_probes
from clusterwright_provider.base.progress import Failure, Progress
from clusterwright_provider.base.resource import Call
from clusterwright_provider.base.run import Run
from clusterwright_provider.base.watch import Outage
from clusterwright_provider.ownership import sweep
from clusterwright_provider.resources import guard
from clusterwright_sandbox.aws.refusals import _QUOTA_ERRORS
from tests.support.account import A, Account, objects, tagged
from tests.support.policies import PREVIEW, denied, limited_to
from tests.support.project import REPOSITORY
from tests.support.sandboxes import deployers_sandbox

pytestmark = pytest.mark.xdist_group("aws refusals")
BEFORE_BASE, BEFORE_NETWORK, BEFORE_EDGE, BEFORE_MACHINES, LAST = range(5)


def forget_clients():
    for cached in vars(api).values():
        if hasattr(cached, "cache_clear"):
            cached.cache_clear()


@pytest.fixture(scope="module")
def sandbox():
    with deployers_sandbox("aws") as started, mock.patch.dict(os.environ, started.environment):
        yield started


@pytest.fixture
def account(sandbox, monkeypatch):
    for module, name in (guard, "SETTLE_SECONDS"), (sweep, "GRACE_SECONDS"), (sweep, "POLL_SECONDS"):
        monkeypatch.setattr(module, name, 0.05)
    forget_clients()
    yield Account(sandbox.environment)
    forget_clients()


@pytest.fixture
def fault(account):
    armed = []

    def arm(operation, mode, **more):
        armed.append(operation)
        account.fault(operation, mode, **more)

    yield arm
    for operation in armed:
        account.fault(operation, "off")


class Strays:
    """A cluster that no state has recorded, so that its guards have everything to remove."""

    def __init__(self, account):
        self.account, self.id = account, new_cluster_id()
        self.scope = {"cloud": "aws", "region": "us-west-2", "account": "123456789012", "clusterId": self.id}
        self.controllers = {f"kubernetes.io/cluster/{controller_name(self.id)}": "owned"}
        self.vpc = account.vpc(tags=self.marks("vpc"))
        self.subnet = account.subnet(self.vpc, A, "10.50.0.0/24", self.marks("subnet"))
        nat = account.ec2.create_nat_gateway(
            SubnetId=self.subnet, ConnectivityType="private", **tagged("natgateway", self.marks("nat-gateway"))
        )
        self.nat = nat["NatGateway"]["NatGatewayId"]

    def marks(self, kind):
        return {marks.ID_TAG: self.id, marks.SLOT_TAG: f"{kind}/cluster"}

    def destroy(self):
        """Returns the position of the guard that failed and its error, or else two Nones."""
        resource, call = guard.Guard(Run()), Call("urn", Progress(print, print, print))
        for position in reversed(range(LAST + 1)):
            state = {"scope": self.scope, "position": position, "members": {"vpc/cluster": self.vpc}, "tags": {}}
            try:
                resource.delete(call, state | {"timeoutSeconds": 600, "volumes": "delete"})
            except Failure as failure:
                return position, str(failure)
        return None, None

    def left(self, *keys):
        return set(keys) & objects(self.account.inventory())


@pytest.mark.parametrize(
    "operation",
    ["DescribeNetworkInterfaces", "DescribeVpcEndpoints", "DescribeSecurityGroupRules", "DescribeAddresses"],
)
def test_a_denied_listing_lets_the_costly_layers_go_and_keeps_what_may_be_in_use(account, fault, operation):
    cluster = Strays(account)
    group = account.group(cluster.vpc, "k8s-elb", cluster.controllers)
    balancer = account.balancer(f"a{cluster.id}", "classic", [cluster.subnet], [group], cluster.controllers)
    theirs = account.balancer(f"b{cluster.id}", "classic", [cluster.subnet], [], {"kubernetes.io/cluster/dev": "owned"})
    fault(operation, "deny")

    position, error = cluster.destroy()

    assert position == BEFORE_EDGE
    assert f"AWS refused ec2:{operation} (UnauthorizedOperation" in error
    assert "Allow this call" in error
    everything = cluster.vpc, cluster.subnet, cluster.nat, group, balancer, theirs
    assert cluster.left(*everything) == {cluster.vpc, cluster.subnet, group, theirs}


@pytest.mark.parametrize("operation", ["DescribeVolumes", "ListSecrets"])
def test_a_listing_that_hides_no_user_is_named_once_all_else_has_gone(account, fault, operation):
    cluster = Strays(account)
    fault(operation, "deny")
    position, error = cluster.destroy()
    assert (position, operation in error) == (BEFORE_BASE, True)
    assert cluster.left(cluster.vpc, cluster.subnet, cluster.nat) == set()


def test_nothing_goes_while_the_machines_cannot_be_listed(account, fault):
    cluster = Strays(account)
    volume, start = account.volume(cluster.controllers), len(account.calls())
    fault("DescribeInstances", "deny")
    position, error = cluster.destroy()
    assert (position, "ec2:DescribeInstances" in error) == (BEFORE_MACHINES, True)
    assert (account.writes(start), cluster.left(volume)) == ([], {volume})


@pytest.mark.parametrize("operation", ["GetParametersByPath", "ListSecrets"])
def test_a_machine_is_kept_while_the_proof_that_it_was_recorded_cannot_be_read(account, fault, operation):
    cluster = Strays(account)
    machine = account.instance(cluster.subnet, cluster.marks("instance"), ClientToken=f"terraform-{cluster.id}")
    fault(operation, "deny")
    position, error = cluster.destroy()
    assert (position, machine in error, operation in error) == (BEFORE_MACHINES, True, True)
    assert cluster.left(machine, cluster.nat) == {machine, cluster.nat}

    account.fault(operation, "off")
    assert cluster.destroy() == (None, None)
    assert cluster.left(machine, cluster.vpc) == set()


def test_a_denied_delete_names_the_action_to_allow(account, fault):
    cluster = Strays(account)
    fault("DeleteNatGateway", "deny")
    assert "Allow this call to the deployer" in cluster.destroy()[1]


def test_guarddutys_endpoint_and_group_are_kept_and_explained(account):
    cluster, tags = Strays(account), {"GuardDutyManaged": "true"}
    group = account.group(cluster.vpc, f"GuardDutyManagedSecurityGroup-{cluster.vpc}", tags)
    endpoint = account.ec2.create_vpc_endpoint(
        VpcId=cluster.vpc,
        VpcEndpointType="Interface",
        ServiceName="com.amazonaws.us-west-2.guardduty-data",
        SubnetIds=[cluster.subnet],
        **tagged("vpc-endpoint", tags),
    )["VpcEndpoint"]["VpcEndpointId"]
    assert f"{endpoint} (com.amazonaws.us-west-2.guardduty-data, which GuardDuty added" in cluster.destroy()[1]
    assert cluster.left(endpoint, group) == {endpoint, group}

    account.ec2.delete_vpc_endpoints(VpcEndpointIds=[endpoint])
    assert f"{cluster.vpc}, which GuardDuty added" in cluster.destroy()[1]


def test_a_silent_endpoint_is_named_after_two_attempts_and_throttling_gets_more(account, fault, monkeypatch):
    client = api.AwsApi("us-west-2")
    monkeypatch.setattr("botocore.endpoint.time", mock.Mock())
    fault("DescribeVpcs", "throttle", times=5)
    assert "Vpcs" in client.call("ec2", "describe_vpcs")

    monkeypatch.setattr(api._CONFIG, "_user_provided_options", api._CONFIG._user_provided_options | {"read_timeout": 1})
    monkeypatch.setattr(api._CONFIG, "read_timeout", 1)
    fault("iam:*", "silent", times=2)
    with pytest.raises(Outage, match=f"endpoint {account.urls[0].removeprefix('http://')} does not answer .iam:"):
        client.call("iam", "list_roles")


def test_each_probe_takes_expiry_for_an_outage_and_a_denial_for_none(account, fault):
    scope, start = Strays(account).scope, len(account.calls())
    fault("*", "expire")
    for probe in aws_probes(scope):
        with pytest.raises(Outage, match="Renew your AWS credentials"):
            probe()
    account.fault("*", "off")
    fault("*", "deny")
    for probe in aws_probes(scope):
        with pytest.raises(api.AwsError):
            probe()
    account.fault("*", "off")
    with limited_to(account, PREVIEW):
        for probe in aws_probes(scope):
            with suppress(api.AwsError):  # A probe may ask for an object that does not exist.
                probe()
    assert denied(account, start) == []


def test_credentials_that_are_past_their_stated_expiry_are_named(account, monkeypatch):
    monkeypatch.setenv("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
    with pytest.raises(api.AwsError, match="Renew your AWS credentials"):
        api.AwsApi("us-west-2").call("ec2", "describe_vpcs")


def test_a_quota_that_our_plugin_meets_has_a_remedy(account, fault):
    fault("PutParameter", "quota")
    with pytest.raises(api.AwsError, match=r"ParameterLimitExceeded.*Raise that quota"):
        api.AwsApi("us-west-2").call("ssm", "put_parameter", Name="/a", Value="b", Type="String")


def test_the_manual_has_a_remedy_under_each_code_that_the_sandbox_refuses_with():
    codes = {"RequestExpired", "ExpiredToken", "UnauthorizedOperation", "AccessDenied", "InsufficientInstanceCapacity"}
    manual = (REPOSITORY / "docs" / "recovery.md").read_text()
    assert [code for code in codes | {code for code, _ in _QUOTA_ERRORS.values()} if f"`{code}`" not in manual] == []
