"""The stack's `aws:*` keys: each is followed, passed on, or refused with a remedy."""

import inspect
import json
from pathlib import Path

import pytest
import yaml

from clusterwright.aws.login import login_of
from clusterwright.contract.ownership import IDENTITY
from clusterwright.spec.aws_keys import aws_key_problems, aws_keys, read_settings
from clusterwright.spec.aws_provider import ProviderSettings
from clusterwright.spec.config_keys import margin_problems, stack_problems
from clusterwright_cli import stack_login
from clusterwright_cli.ci.pull_request import judge
from clusterwright_cli.errors import UsageError
from clusterwright_cli.git import Git
from clusterwright_cli.stack_login import find_login
from clusterwright_sandbox.standin.settings import terraform_settings
from clusterwright_sandbox.standin.shapes import Field
from clusterwright_sandbox.standin.terraform import TerraformError
from tests.support.project import REPOSITORY
from tests.support.repository import Repository, stack_text
from tests.support.specs import powervs_spec, spec

ROLE = "arn:aws:iam::444455556666:role/deployer"
HIDDEN, ENCRYPTED = "never-shown", {"secure": "v1:abc"}


def problems(cluster=None, secret=(), **keys):
    config = {f"aws:{key}": value for key, value in keys.items()}
    return [str(found) for found in aws_key_problems(config, [f"aws:{key}" for key in secret], cluster or spec())]


def test_every_argument_of_the_aws_provider_is_decided_and_documented():
    from pulumi_aws import ProviderArgs
    from pydantic.alias_generators import to_camel

    arguments = set(inspect.signature(ProviderArgs).parameters)
    assert set(ProviderSettings.model_fields) == arguments - {"access_key", "secret_key", "token"}
    manual = (REPOSITORY / "docs" / "aws-credentials.md").read_text()
    assert [name for name in arguments if f"`{to_camel(name)}`" not in manual] == []


@pytest.mark.parametrize(
    "text",
    [
        f"aws:assumeRoles: [{{roleArn: '{ROLE}', duration: 1h30m}}]",
        f"aws:assumeRoles:\n- roleArn: {ROLE}\n  duration: 90m\naws:profile:\naws:region: us-west-2",
        f"""aws:assumeRoles: '[{{"roleArn": "{ROLE}", "duration": "1.5h"}}]'\naws:profile: ''""",
        f"aws:config:assumeRoles: [{{role_arn: '{ROLE}', duration: 5400s}}]\naws:useFipsEndpoint: 'false'",
        f"aws:assumeRoles: [{{roleArn: '{ROLE}', duration: 1h30m0s}}]\naws:maxRetries: '3'\naws:defaultTags: {{}}",
    ],
)
def test_the_ways_of_writing_a_key_all_mean_the_same(text):
    login = login_of(read_settings(aws_keys(yaml.safe_load(text))))
    assert login == {"roles": [{"RoleArn": ROLE, "DurationSeconds": 5400}]}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        *(({key: HIDDEN}, f"aws:{key}: is a credential") for key in ("accessKey", "secretKey", "token")),
        ({"secretKey": ENCRYPTED}, "name a profile in aws:profile"),
        (
            {"assumeRoleWithWebIdentity": {"roleArn": ROLE, "webIdentityTokenFile": "t", "webIdentityToken": HIDDEN}},
            "webIdentityToken: is a credential",
        ),
        ({"httpsProxy": f"http://me:{HIDDEN}@proxy.test"}, "holds a login"),
        ({"assumeRoles": json.dumps([{"externalId": HIDDEN}])[:-1]}, "is text, but not JSON"),
        ({"assumeRole": {"roleArn": ROLE}}, "aws:assumeRoles: [{roleArn: ARN}]"),
        ({"assumeRoles": {"roleArn": ROLE, "externalId": HIDDEN}}, "aws:assumeRoles: must be a list"),
        ({"assumeRoles": [{"externalId": HIDDEN}]}, "aws:assumeRoles[0].roleArn: is required"),
        ({"assumeRoles": [{"roleArn": "deployer"}]}, 'roleArn = "deployer": must be a role\'s ARN'),
        ({"assumeRoles": [{"roleArn": ROLE, "duration": 3600}]}, "from 15m to 12h, with its unit"),
        ({"assumeRoles": [{"roleArn": ROLE, "policy": {"Version": "1"}}]}, "as JSON text"),
        ({"assumeRoles[0].roleArn": ROLE}, "pulumi config set --path"),
        ({"profil": "ops"}, "did you mean profile?"),
        (
            {"region": "us-east-1"},
            'aws:region = "us-east-1": contradicts the cluster\'s region; change it to us-west-2',
        ),
        ({"allowedAccountIds": [12345]}, "12 digits"),
        ({"assumeRoles": [{"roleArn": ROLE}], "allowedAccountIds": [111122223333]}, "lacks 444455556666"),
        ({"assumeRoles": [{"roleArn": ROLE}], "forbiddenAccountIds": ["444455556666"]}, "lists 444455556666"),
        ({"defaultTags": {"team": "a"}}, "aws:defaultTags.team: is one level too high"),
        ({"defaultTags": {"tags": {"clusterwright/cluster-id": "a"}}}, "choose another key"),
        ({"defaultTags": {"tags": {"team": "a&b"}}}, "aws:defaultTags.tags.team: must be"),
        ({"defaultTags": {"tags": {f"t{n}": "" for n in range(43)}}}, "remove 1"),
        ({"endpoints": [{"ec2": "localhost"}]}, "must be a URL"),
        ({"skipCredentialsValidation": True, "skipRequestingAccountId": "true"}, "aws:skipRequestingAccountId: "),
    ],
)
def test_a_key_that_cannot_work_is_refused_with_its_remedy(keys, words):
    (problem,) = problems(**keys)
    assert words in problem
    assert HIDDEN not in problem


def test_a_key_is_compared_with_the_spec():
    cluster = spec(aws={"accountId": "111122223333", "tags": {"Team": "a"}})
    role, tags = problems(cluster, assumeRoles=[{"roleArn": ROLE}], defaultTags={"tags": {"team": "b"}})
    assert "ends in account 444455556666, but aws.accountId is 111122223333" in role
    assert "two keys differ only in case" in tags
    assert problems(cluster, region="us-west-2", defaultTags={"tags": {"Team": "b", "Name": "any"}}) == []
    assert "not on AWS" in problems(powervs_spec(), profile="ops")[0]


def test_an_encrypted_value_is_left_to_preview_and_a_decrypted_one_is_never_shown():
    roles = [{"roleArn": ROLE, "externalId": ENCRYPTED}, ENCRYPTED]
    assert problems(secret=["assumeRoles", "profile"], assumeRoles=roles, profile=ENCRYPTED) == []
    (problem,) = problems(secret=["assumeRoles"], assumeRoles=[{"roleArn": HIDDEN}])
    assert HIDDEN not in problem
    assert "set it as plain text" in problems(secret=["defaultTags"], defaultTags={"tags": {"a": "b"}})[0]


def test_a_key_that_the_engine_would_not_pass_on_is_refused():
    assert [found.field for found in stack_problems(["fleet:aws", "aws.profile", "aws:profile"], [], "fleet")] == [
        "aws.profile",
        "fleet:aws",
    ]
    assert [found.field for found in margin_problems({"config": {}, "aws:profile": "ops"})] == ["aws:profile"]


def test_validate_checks_the_keys(run, stack):
    run("validate", stack(spec(), **{"aws:profile": "ops", "aws:region": "us-west-2"}))
    assert "aws:secretKey: is a credential" in run("validate", stack(spec(), **{"aws:secretKey": "x"}), status=2).stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"aws:profile": ENCRYPTED}, {}),
        ({}, {"aws:assumeRoles": [{"roleArn": ROLE}]}),
        ({"aws:profile": "preview"}, {"aws:profile": "apply"}),
    ],
)
def test_a_pull_request_that_edits_a_key_gets_no_preview(tmp_path, monkeypatch, before, after):
    monkeypatch.chdir(tmp_path)
    repository, file = Repository(tmp_path), "stacks/Pulumi.dev.yaml"
    repository.commit({file: stack_text(spec(), before)})
    verdict = judge(Git(Path()), repository.propose({file: stack_text(spec(workers=1), after)}))
    assert not verdict.previews
    assert f"{next(iter(before | after))!a} changes" in verdict.objections[0]


def test_audit_takes_the_login_that_the_stacks_share_and_never_guesses(tmp_path, monkeypatch):
    def write(name, cluster, keys):
        Path("stacks", f"Pulumi.{name}.yaml").write_text(stack_text(cluster, keys))

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stack_login, "_resources", lambda _: [])
    Path("stacks").mkdir()
    Path("stacks/Pulumi.dev.yaml").write_text("config: [")
    assert find_login(None, None) is None

    Path("Pulumi.yaml").write_text("name: fleet\nstackConfigDir: stacks\nconfig:\n  aws:profile: {value: shared}\n")
    write("dev", spec(), {})
    write("ibm", powervs_spec(), {})
    found = find_login(None, None)
    assert (found.settings, found.region) == ({"profile": "shared"}, "us-west-2")

    write("prod", spec(), {"aws:profile": "prod"})
    with pytest.raises(UsageError, match="Give --stack, with one of dev, prod"):
        find_login(None, None)
    assert find_login("acme/prod", None).settings == {"profile": "prod"}


@pytest.fixture
def own_project(tmp_path, monkeypatch):
    """A project with Pulumi's default layout. Returns the logins in its state, by cluster id."""
    logins = {}

    def identity(key):
        outputs = {"cloud": "aws", "clusterId": key}
        return {"type": IDENTITY.token, "inputs": {"actAs": {"settings": logins[key]}}, "outputs": outputs}

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(stack_login, "_resources", lambda _: [identity(key) for key in logins])
    Path("Pulumi.yaml").write_text("name: own\n")
    return logins


def test_audit_finds_the_stacks_of_a_project_that_init_did_not_write(own_project):
    with pytest.raises(UsageError, match=r"there is no Pulumi\.dev\.yaml"):
        find_login("dev", None)
    own_project["a"] = {"profile": "recorded"}
    assert find_login("dev", None).settings == {"profile": "recorded"}
    Path("Pulumi.dev.yaml").write_text("config: {'aws:profile': edited}")
    assert find_login(None, None).settings == find_login("dev", None).settings == {"profile": "edited"}


def test_audit_prefers_an_explicit_provider_to_the_stacks_keys(own_project):
    explicit = {"roles": [{"RoleArn": ROLE}], "providerAccount": "444455556666"}
    own_project |= {"a": explicit, "b": {"profile": "recorded"}}
    Path("Pulumi.yaml").write_text("name: own\nstackConfigDir: stacks\n")
    Path("stacks").mkdir()
    (file := Path("stacks/Pulumi.dev.yaml")).write_text("config: {'aws:profile': edited}")
    assert [find_login("dev", key).settings for key in "ab"] == [explicit, {"profile": "edited"}]
    with pytest.raises(UsageError, match="Give --id, with one of a, b"):
        find_login("dev", None)
    file.write_text("config: {'aws:accessKey': for-other-resources}")
    assert find_login("dev", "a").settings == explicit


BLOCKS = {"inner": {name: Field(name) for name in ("ec2", "sts")}, "is_list": True, "is_block": True}
SETTINGS = {
    "endpoints": Field("endpoints", **BLOCKS),
    "assume_role": Field("assumeRole", **BLOCKS),
    "https_proxy": Field("httpsProxy"),
}
SANDBOX, ELSEWHERE = "http://127.0.0.1:9", "http://127.0.0.1:10"


@pytest.mark.parametrize(
    "given", [{"endpoints": json.dumps([{"ec2": ELSEWHERE}])}, {"httpsProxy": ELSEWHERE}, {"assumeRole": "[]"}]
)
def test_the_stand_in_refuses_settings_that_lead_out_of_the_sandbox_or_that_pulumi_lacks(given):
    with pytest.raises(TerraformError, match=next(iter(given))):
        terraform_settings(SETTINGS, given, SANDBOX)


def test_the_stand_in_keeps_the_calls_that_fetch_credentials_in_the_sandbox():
    settings = terraform_settings(SETTINGS, {}, SANDBOX)
    assert (settings["endpoints"][0]["sts"], settings["https_proxy"]) == (SANDBOX, SANDBOX)
