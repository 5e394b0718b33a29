"""A proxy answers in IBM's place. Nothing is taken for gone, empty or deleted, and the error names the endpoint."""

import re

import pytest

from clusterwright_provider.base.progress import Failure
from clusterwright_provider.powervs.api import ibm_api
from clusterwright_sandbox.session import running
from tests.support.ibm_account import IbmAccount
from tests.support.ibm_plugin import EVERY_KIND, TIME_SCALE, Plugin, drop_api, logged_in
from tests.support.ibm_proxy import PAGE, Proxy
from tests.support.specs import powervs_spec

pytestmark = pytest.mark.xdist_group("powervs-replies")

JSON = "application/json"
REPLIES = {
    "a 404 page": (404, PAGE),
    "a 410 page": (410, PAGE),
    "a gateway's 404": (404, (JSON, '{"message": "no Route matched with those values"}')),
    "a framework's 404": (404, (JSON, '{"status": 404, "error": "Not Found"}')),
    "a 200 page": (200, PAGE),
    "broken JSON": (200, (JSON, '{"id": ')),
    "no body": (200, (JSON, "")),
    "an empty object": (200, (JSON, "{}")),
    "a list of words": (200, (JSON, '["ok"]')),
}
any_reply = pytest.mark.parametrize("reply", REPLIES.values(), ids=REPLIES)
SERVICES = {"Workspace": "resource", "TransitGateway": "gateway", "Connection": "gateway"}
SERVICES |= dict.fromkeys(("Vpc", "Subnet", "SecurityGroup", "Balancer"), "vpc")


@pytest.fixture(scope="module")
def behind_proxy():
    with running(["powervs"], time_scale=TIME_SCALE) as sandbox:
        proxy = Proxy(account := IbmAccount(sandbox.environment))
        with logged_in(account.environment | proxy.endpoints):
            (plugin := Plugin(account)).create(*EVERY_KIND)
            yield plugin, proxy
        proxy.close()


def assert_fails_naming(endpoint, action):
    with pytest.raises(Failure, match=re.escape(endpoint)) as caught:
        action()
    assert "Bearer" not in str(caught.value)
    assert "any proxy" in str(caught.value)


@any_reply
def test_refresh_and_delete_take_nothing_for_gone(behind_proxy, reply):
    plugin, proxy = behind_proxy
    for kind in EVERY_KIND:
        service = SERVICES.get(kind, "power")
        with proxy.answering(f"[A-Z]+ /{service}/.*", *reply):
            assert_fails_naming(f"{proxy.url}/{service}", lambda kind=kind: plugin.read(kind))
            assert_fails_naming(f"{proxy.url}/{service}", lambda kind=kind: plugin.delete(kind))


@any_reply
def test_a_balancers_members_are_not_taken_for_gone(behind_proxy, reply):
    plugin, proxy = behind_proxy
    balancer, (members, call) = plugin.states["Balancer"], plugin.call("BalancerMembers")
    state = {"region": balancer["place"], "balancerId": balancer["key"], "poolId": balancer["poolId"]}
    with proxy.answering("GET /vpc/.*", *reply):
        assert_fails_naming(f"{proxy.url}/vpc", lambda: members.read(call, state | {"account": plugin.account.id}))


@pytest.mark.parametrize("reply", ["a 404 page", "an empty object"])
def test_no_listing_is_taken_for_empty(behind_proxy, reply):
    plugin, proxy = behind_proxy

    def look():
        cloud = plugin.cloud()
        return cloud.survey(), cloud.receipts.read()

    proxy.seen.clear()
    look()
    listings = {line for line in proxy.seen if line.startswith("GET") and line.endswith(("s", "dhcp"))}
    assert len(listings) > 15
    listings.add("POST /search/v3/resources/search")
    for line in sorted(listings):
        with proxy.answering(re.escape(line), *REPLIES[reply]):
            assert_fails_naming(f"{proxy.url}/{line.split('/')[1]}", look)


def test_a_listing_whose_pages_never_end_is_an_error(behind_proxy):
    plugin, proxy = behind_proxy
    with proxy.answering("GET /vpc/.*/vpcs", 200, (JSON, '{"vpcs": [], "next": {"href": "/elsewhere"}}')):
        assert_fails_naming(f"{proxy.url}/vpc", plugin.cloud().marked)


@pytest.mark.parametrize("reply", ["a 404 page", "a 200 page"])
def test_a_delete_that_only_the_proxy_answered_is_an_error(behind_proxy, reply):
    plugin, proxy = behind_proxy
    for kind in ("Machine", "Image", "Connection", "Balancer"):
        resource, call = plugin.call(kind)
        soon = type(call)(call.urn, call.progress, timeout=2)
        with proxy.answering("DELETE .*", *REPLIES[reply]):
            assert_fails_naming(proxy.url, lambda r=resource, c=soon, k=kind: r.delete(c, plugin.states[k]))


@pytest.mark.parametrize(
    "reply", [*REPLIES.values(), (200, (JSON, '{"access_token": "ok"}'))], ids=[*REPLIES, "no JWT"]
)
def test_a_login_that_the_proxy_answered_is_an_error(behind_proxy, reply):
    _, proxy = behind_proxy
    drop_api()
    with proxy.answering("POST /iam/.*", *reply):
        assert_fails_naming(f"{proxy.url}/iam", lambda: ibm_api().account)


def test_a_create_whose_reply_was_replaced_is_adopted(behind_proxy):
    plugin, proxy = behind_proxy
    other = Plugin(plugin.account)
    with proxy.answering("POST /vpc/.*", 200, forwards=True):
        made = other.create("Vpc")
    assert sorted([made["key"], plugin.states["Vpc"]["key"]]) == plugin.account.inventory()["vpc"]
    other.delete("Vpc")


def test_ibms_own_not_found_means_gone_and_a_second_delete_finishes(behind_proxy):
    """It comes last, as it deletes what the other tests share."""
    plugin, _ = behind_proxy
    plugin.delete(*reversed(EVERY_KIND))
    assert plugin.account.inventory() == {}
    plugin.restart()
    assert [plugin.read(kind) for kind in EVERY_KIND] == [None] * len(EVERY_KIND)
    plugin.delete(*reversed(EVERY_KIND))


@pytest.mark.slow
def test_pulumi_refresh_keeps_the_state(account, project):
    project.configure(powervs_spec()).up()
    recorded, proxy = {resource["urn"] for resource in project.resources()}, Proxy(account)
    project.environment |= proxy.endpoints
    for status in (404, 200):
        with proxy.answering("GET /(power|vpc|gateway|resource)/.*", status):
            text = project.pulumi("refresh", "--yes", "--skip-preview", fails=True)
        assert f"the reply from {proxy.url}/" in text
        assert "Exception" not in text
        assert {resource["urn"] for resource in project.resources()} == recorded
    proxy.close()
