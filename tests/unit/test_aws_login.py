"""The plugin gets its credentials as the AWS provider would, from the same settings."""

import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from botocore import credentials
from botocore.config import Config

from clusterwright.aws.login import login_of
from clusterwright.spec.aws_keys import read_settings
from clusterwright_provider.aws import api
from clusterwright_provider.aws.routed_session import RoutedSession
from clusterwright_provider.base.login import current_login, logged_in
from clusterwright_provider.base.parallel import side_by_side
from clusterwright_provider.base.progress import Failure
from clusterwright_provider.base.watch import Outage
from clusterwright_provider.rpc.logins import Logins
from clusterwright_sandbox.session import running
from tests.support.roles import FIRST, SECOND, THIRD, SecondAccount

pytestmark = pytest.mark.xdist_group("login")


@pytest.fixture(scope="module")
def sandbox():
    with running(["aws"]) as sandbox, mock.patch.dict(os.environ, sandbox.environment, clear=True):
        yield SecondAccount(sandbox.environment)


@pytest.fixture
def second(sandbox):
    api._session.cache_clear()
    yield sandbox
    api._session.cache_clear()


@contextmanager
def api_with(**keys):
    with logged_in(login_of(read_settings(keys))):
        yield api.AwsApi("us-west-2")


def account_with(**keys):
    with api_with(**keys) as found:
        return found.account


def keys_of(profile, account):
    return f"[{profile}]\naws_access_key_id={account}\naws_secret_access_key=secret\n"


def assumed(account, since):
    return [call for call in account.calls()[since:] if call["operation"].startswith("AssumeRole")]


@pytest.fixture
def write(tmp_path):
    def written(name, text):
        (tmp_path / name).write_text(text)
        return str(tmp_path / name)

    return written


def test_a_configured_profile_beats_the_keys_in_the_environment_and_aws_profile_does_not(second, write, monkeypatch):
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", write("keys", keys_of("ops", SECOND) + keys_of("old", THIRD)))
    monkeypatch.setenv("AWS_PROFILE", "ops")
    assert (account_with(), account_with(profile="old")) == (FIRST, THIRD)

    api._session.cache_clear()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.setenv("AWS_DEFAULT_PROFILE", "old")
    assert account_with() == SECOND


def test_several_shared_files_are_merged_and_the_later_one_wins(second, write):
    role = second.role("from-files", trusts=THIRD)
    files = {
        "sharedConfigFiles": [
            write("a", f"[profile ops]\nrole_arn={role}\n"),
            write("b", "[profile ops]\nsource_profile=me\n"),
        ],
        "sharedCredentialsFiles": [
            write("c", keys_of("me", FIRST)),
            write("d", keys_of("me", THIRD)),
            write("e", ""),
            "none",
        ],
    }
    assert (account_with(profile="me", **files), account_with(profile="ops", **files)) == (THIRD, SECOND)


def test_roles_are_assumed_in_turn_after_a_web_identity_and_with_every_option(second, write):
    hub = f"arn:aws:iam::{THIRD}:role/hub"
    first = second.role("first", trusts=hub)
    last = {
        "roleArn": second.role("last", trusts=first, external_id="ours"),
        "externalId": "ours",
        "sessionName": "ci",
        "sourceIdentity": "alex",
        "duration": "45m",
        "policy": "{}",
        "policyArns": ["arn:aws:iam::aws:policy/ReadOnlyAccess"],
        "tags": {"team": "a"},
        "transitiveTagKeys": ["team"],
    }
    web, start = {"roleArn": hub, "webIdentityTokenFile": write("token", "a-token")}, len(second.calls())
    with mock.patch.object(
        credentials.AssumeRoleCredentialFetcher, "_add_account_id_to_response", autospec=True
    ) as spy:
        assert account_with(assumeRoleWithWebIdentity=web, assumeRoles=[{"roleArn": first}, last]) == SECOND
    assert [call["role"] for call in second.calls()[start:]] == ["", hub, first, last["roleArn"]]
    assert spy.call_args.args[0]._assume_role_kwargs() == {
        "RoleArn": last["roleArn"],
        "ExternalId": "ours",
        "RoleSessionName": "ci",
        "SourceIdentity": "alex",
        "DurationSeconds": 2700,
        "Policy": "{}",
        "PolicyArns": [{"arn": "arn:aws:iam::aws:policy/ReadOnlyAccess"}],
        "Tags": [{"Key": "team", "Value": "a"}],
        "TransitiveTagKeys": ["team"],
    }


def test_a_session_is_kept_while_it_lasts_and_renewed_before_it_ends(second, monkeypatch):
    ahead, start = [timedelta()], len(second.calls())
    monkeypatch.setattr(credentials, "_local_now", lambda: datetime.now(UTC) + ahead[0])
    with api_with(assumeRoles=[{"roleArn": second.role("brief"), "duration": "15m"}]) as found:
        keys = []
        for minutes in (0, 0, 12):
            ahead[0] = timedelta(minutes=minutes)
            found.call("sts", "get_caller_identity")
            keys.append(second.calls()[-1]["key"])
    assert keys[0] == keys[1] != keys[2]
    assert len(assumed(second, start)) == 2


def test_a_login_that_cannot_work_is_named_with_its_remedy(second, write):
    closed = second.role("closed", external_id="theirs")
    mfa = write("mfa", f"[profile mfa]\nrole_arn={closed}\nmfa_serial=1\ncredential_source=Environment\n")
    for keys, words in [
        ({"assumeRoles": [{"roleArn": closed}]}, f"AWS refused the role {closed} of aws:assumeRoles .AccessDenied"),
        ({"profile": "missing"}, "aws configure --profile missing"),
        ({"profile": "bare", "sharedConfigFiles": [write("bare", "[profile bare]\n")]}, "profile has no credentials"),
        ({"profile": "mfa", "sharedConfigFiles": [mfa]}, "needs an MFA code"),
        ({"assumeRoleWithWebIdentity": {"roleArn": closed, "webIdentityTokenFile": "none"}}, "Cannot read none"),
        ({"allowedAccountIds": [SECOND]}, f"account {FIRST}, which aws:allowedAccountIds lacks"),
        ({"forbiddenAccountIds": [FIRST]}, f"account {FIRST}, which aws:forbiddenAccountIds lists"),
    ]:
        with pytest.raises(Failure, match=words):
            account_with(**keys)
    with logged_in({"providerAccount": SECOND}), pytest.raises(Failure, match=f"provider acts in account {SECOND}"):
        _ = api.AwsApi("us-west-2").account


@pytest.mark.parametrize("through", ["keys", "profile"])
def test_a_silent_sts_is_named_early_while_a_role_is_assumed(second, write, monkeypatch, through):
    role = second.role(f"unanswered-{through}")
    file = write("config", f"[profile ops]\nrole_arn={role}\ncredential_source=Environment\n")
    keys = {"keys": {"assumeRoles": [{"roleArn": role}]}, "profile": {"profile": "ops", "sharedConfigFiles": [file]}}
    monkeypatch.setattr(api, "_CONFIG", api._CONFIG.merge(Config(read_timeout=1)))
    second.fault("AssumeRole", "silent", times=2)
    with pytest.raises(Outage, match=r"does not answer \(sts:AssumeRole"):
        account_with(**keys[through])


def test_clients_take_the_routes_of_the_provider(second, monkeypatch):
    """No client here is ever called."""

    def client(service, **keys):
        return RoutedSession(login_of(read_settings(keys))).create_client(service, "us-west-2")

    endpoints = [{"elasticloadbalancingv2": "http://127.0.0.1:9"}, {"servicequotas": "http://127.0.0.1:10"}]
    routed = [client(name, endpoints=endpoints, useFipsEndpoint=True) for name in ("elbv2", "service-quotas", "sts")]
    assert [each.meta.endpoint_url for each in routed] == ["http://127.0.0.1:9", "http://127.0.0.1:10", *second.urls]

    for name in [name for name in os.environ if name.lower().endswith("_proxy")] + ["AWS_ENDPOINT_URL"]:
        monkeypatch.delenv(name)
    assert client("sts", stsRegion="us-east-2", useFipsEndpoint=True).meta.endpoint_url.startswith(
        "https://sts-fips.us-east-2."
    )
    proxy = "http://127.0.0.1:9"
    assert client("sts", httpProxy=proxy).meta.config.proxies == {"http": proxy, "https": proxy}
    assert client("sts", httpsProxy=proxy, noProxy=".amazonaws.com").meta.config.proxies == {}
    monkeypatch.setenv("HOME", "/home/alex")
    verified = [
        client("sts", **keys)._endpoint.http_session._verify
        for keys in ({"customCaBundle": "~/ca"}, {"insecure": True})
    ]
    assert verified == ["/home/alex/ca", False]


def test_the_login_reaches_the_threads_of_a_listing():
    with logged_in({"profile": "ops"}):
        assert side_by_side([lambda: [current_login()]] * 2) == [{"profile": "ops"}] * 2


def test_what_the_program_announces_beats_what_a_resource_has_recorded():
    logins, old, new = Logins(), {"profile": "old"}, {"profile": "new"}
    ours, theirs = ({"actAs": {"ledger": name, "settings": old}} for name in ("ours", "theirs"))
    assert logins.settings_for(ours, {}) == old
    logins.announce({"ledger": "ours", "settings": new, "clusterId": "0123456789ab"})
    assert (logins.settings_for(ours, {}), logins.settings_for(theirs, {})) == (new, old)
    unrecorded = [logins.settings_for({}, {"scope": {"clusterId": key}}) for key in ("0123456789ab", "ba9876543210")]
    assert unrecorded == [new, {}]
