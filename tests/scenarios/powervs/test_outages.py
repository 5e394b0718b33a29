"""IBM refuses, or says nothing. The user is soon told what, where, and what to do."""

import re

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.resource import Call
from clusterwright_provider.ownership import sweep
from clusterwright_provider.powervs import create_or_adopt, patience
from tests.support.ibm_plugin import EVERY_KIND, Plugin
from tests.support.specs import powervs_spec

pytestmark = pytest.mark.usefixtures("brisk")


def allow(monkeypatch, seconds, *limits):
    for name in limits:
        monkeypatch.setattr(patience, f"{name}_SECONDS", seconds)


def silence_at(account, path, variable):
    endpoint = re.escape(account.urls[0] + path)
    return pytest.raises(Failure, match=f"{endpoint} accepts connections, but gave no answer.* IBMCLOUD_{variable}_API")


def test_a_token_that_expires_early_is_renewed(quick):
    for operation in ("CreateVpc", "ListDhcpServers", "DeleteVpc"):
        quick.fault(operation, "expire")
    (plugin := Plugin(quick, quick.workspace())).create("Vpc", "DhcpServer")
    plugin.delete("Vpc", "DhcpServer")
    assert quick.met("expire") == ["CreateVpc", "ListDhcpServers", "DeleteVpc"]
    assert quick.inventory().keys() == {"workspace"}


@pytest.mark.parametrize("operation", ["CreateVpc", "GetVpc", "DeleteVpc"])
def test_a_revoked_key_is_named_and_a_valid_one_finishes(quick, operation):
    plugin = Plugin(quick)
    quick.fault(operation, "revoke")
    with pytest.raises(Failure, match="Check IBMCLOUD_API_KEY: the key may be mistyped, expired or revoked"):
        plugin.create("Vpc")
        plugin.delete("Vpc")
    quick.fault(operation, "off")
    plugin.restart()
    plugin.create("Vpc")
    plugin.delete("Vpc")
    assert quick.inventory() == {}


@pytest.mark.parametrize("fault", ["no-capacity", "end-in-error"])
def test_a_lack_of_capacity_names_the_zone_and_the_type(quick, fault):
    (plugin := Plugin(quick, quick.workspace())).create("DhcpServer")
    quick.fault("CreateMachine", fault, times=99)
    with pytest.raises(Failure, match=r"Zone wdc06 has no capacity for the type s1022 with 0.25 shared .* `type`"):
        plugin.create("Machine")
    assert len(quick.called("CreateMachine")) == 1


def test_a_quota_is_named_as_one_whatever_its_status(quick):
    (plugin := Plugin(quick)).create("Workspace", "DhcpServer")
    for kind, operation in {"Vpc": "CreateVpc", "TransitGateway": "CreateGateway", "Machine": "CreateMachine"}.items():
        quick.fault(operation, "quota")
        with pytest.raises(Failure, match=r"A quota is reached.* raise the quota") as refusal:
            plugin.create(kind)
        assert not refusal.value.denied


def test_a_denied_listing_or_delete_names_the_call_and_its_endpoint(quick, monkeypatch):
    monkeypatch.setattr(sweep, "GRACE_SECONDS", 0.5)
    (plugin := Plugin(quick)).create(*EVERY_KIND)
    for operation, call, path in (
        ("ListBalancers", "list load balancers", "/vpc/us-east/v1"),
        ("ListVolumes", "GET /volumes", "/power/wdc"),
        ("ListConnections", "list connections", "/gateway/v1"),
        ("SearchResources", "search", "/search"),
        ("DeleteMachine", "DELETE /pvm-instances/", "/power/wdc"),
    ):
        quick.fault(operation, "deny", times=9999)
        with pytest.raises(Failure, match=f"refused to {call}.*403.* access to this call at {quick.urls[0]}{path}"):
            plugin.cloud().survey()
            plugin.cloud().receipts.read()
            plugin.delete("Machine")
        quick.fault(operation, "off")


@pytest.mark.parametrize(
    ("operation", "path", "variable"),
    [("CreateToken", "/iam", "IAM"), ("ListMachines", "/power/wdc", "PI"), ("SearchResources", "/search", "GS")],
)
def test_a_silent_endpoint_is_named_and_is_then_not_waited_for_again(quick, monkeypatch, operation, path, variable):
    (plugin := Plugin(quick)).create("Workspace")
    allow(monkeypatch, 2, "READ", "SECOND_CHANCE")
    plugin.restart()
    quick.fault(operation, "silent")
    for _ in range(3):
        with silence_at(quick, path, variable):
            plugin.cloud().survey()
    assert [call["status"] for call in quick.called(operation)].count(504) <= 2


def test_one_reply_that_never_comes_is_no_error(quick, monkeypatch):
    allow(monkeypatch, 2, "READ", "CREATE", "CHANGE")
    for operation in ("ListVpcs", "CreateVpc", "DeleteVpc"):
        quick.fault(operation, "hold")
    (plugin := Plugin(quick)).create("Vpc")
    plugin.delete("Vpc")
    assert any("gave no answer within 2s. Check IBMCLOUD_IS_NG_API_ENDPOINT" in note for note in plugin.shown)
    assert (len(quick.called("CreateVpc")), quick.inventory()) == (1, {})


def test_an_unanswered_create_is_not_sent_again(quick, monkeypatch):
    allow(monkeypatch, 2, "CREATE")
    monkeypatch.setattr(create_or_adopt, "UNANSWERED_SECONDS", 0.5)
    quick.fault("CreateWorkspace", "hold")
    quick.fault("CreateWorkspace", "list-late", seconds=600)
    with silence_at(quick, "/resource", "RESOURCE_CONTROLLER"):
        (plugin := Plugin(quick)).create("Workspace")
    assert len(quick.called("CreateWorkspace")) == 1
    assert "/resource accepts connections, but gave no answer" in plugin.shown[-1]


@pytest.mark.parametrize("operation", ["GetVpc", "DeleteVpc"])
def test_a_deletes_deadline_cuts_a_silent_call_short(quick, monkeypatch, operation):
    allow(monkeypatch, 2, "LEAST")
    (plugin := Plugin(quick)).create("Vpc")
    resource, call = plugin.call("Vpc")
    quick.fault(operation, "silent")
    with pytest.raises(Failure, match="gave no answer within 2s"):
        resource.delete(Call(call.urn, call.progress, timeout=2), plugin.states["Vpc"])


@pytest.mark.slow
def test_pulumi_names_each_refusal_and_a_silent_endpoint_and_then_finishes(account, project):
    project.configure(powervs_spec(teardown={"timeout": "20s"}))
    for operation, fault, words in (
        ("CreateGateway", "quota", "A quota is reached"),
        ("CreateMachine", "no-capacity", "Zone wdc06 has no capacity for the type"),
        ("GetMachine", "revoke", "expired or revoked"),
    ):
        account.fault(operation, fault)
        assert words in project.up(fails=True).partition("Diagnostics:")[2]
        account.fault(operation, "off")
    account.fault("ListVpcs", "silent")
    assert re.search(
        r"/vpc/us-east/v1 accepts connections, but gave no answer within [12]\ds", project.destroy(fails=True)
    )
    account.fault("ListVpcs", "off")
    project.destroy()
    assert account.inventory() == {}
