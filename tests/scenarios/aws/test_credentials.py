"""The stack's `aws:*` keys and explicit providers decide where a cluster goes, for both plugins and for `audit`."""

import pytest
import yaml

from clusterwright.contract.base import PACKAGE
from clusterwright.contract.login import ACT_AS
from tests.support.account import A, objects
from tests.support.policies import DEPLOYER, policy, statement
from tests.support.roles import ASSUME, FIRST, SECOND, THIRD, SecondAccount, deployers
from tests.support.specs import spec

HERE = ("--region", "us-west-2")
EXTERNAL_ID = "only-the-two-accounts-know-this"


@pytest.fixture
def second(account):
    account.limit(account.environment["AWS_ACCESS_KEY_ID"], [*DEPLOYER, ASSUME])
    return SecondAccount(account.environment)


def set_keys(project, **keys):
    stack = yaml.safe_load(project.stack_file.read_text())
    kept = {key: value for key, value in stack["config"].items() if not key.startswith("aws:")}
    stack["config"] = kept | {f"aws:{key}": value for key, value in keys.items()}
    project.stack_file.write_text(yaml.safe_dump(stack))


def tags_in(listed):
    return {tag["Key"]: tag["Value"] for tag in listed}


def marked_vpcs(account):
    return {vpc["CidrBlock"]: tags_in(vpc["Tags"]) for vpc in account.ec2.describe_vpcs()["Vpcs"] if vpc.get("Tags")}


def leave_stray(account, cluster_id, vpc):
    """A subnet as a create whose reply was lost leaves it."""
    marks = {"clusterwright/cluster-id": cluster_id, "clusterwright/slot": "subnet/lost"}
    return account.subnet(vpc, A, "10.0.200.0/24", marks)


def test_a_cluster_is_built_and_destroyed_in_the_account_of_its_role(account, second, project):
    role = second.role("deployer", external_id=EXTERNAL_ID)
    account.limit(account.environment["AWS_ACCESS_KEY_ID"], [policy(statement("sts:AssumeRole", role))])
    account.look_alikes()
    first_before, second_before, start = account.inventory(FIRST), second.inventory(), len(account.calls())
    set_keys(
        project.configure(spec(aws={"tags": {"team": "own"}})),
        region="us-west-2",
        assumeRoles=[{"roleArn": role, "externalId": EXTERNAL_ID, "sessionName": "ci", "duration": "15m"}],
        defaultTags={"tags": {"cost-centre": 42, "team": "default"}},
        allowedAccountIds=[SECOND],
    )
    assert "warning" not in project.up()
    assert account.inventory(FIRST) == first_before
    ours = [item for item in project.resources() if item["type"].startswith(f"{PACKAGE}:")]
    assert ours
    assert [item["urn"] for item in ours if ACT_AS not in item["inputs"]] == []

    (instance,) = second.instances().values()
    (secret,) = second.secrets.list_secrets()["SecretList"]
    (disk,) = second.ec2.describe_volumes()["Volumes"]
    pages = [{"ResourceType": "Parameter", "ResourceId": page} for page in second.inventory()["parameter"]]
    receipts = [second.ssm.list_tags_for_resource(**page)["TagList"] for page in pages]
    for tags in (instance["Tags"], disk["Tags"], secret["Tags"], *receipts):
        assert tags_in(tags).items() >= {"cost-centre": "42", "team": "own"}.items()

    # The first account's subnet has the very marks that make the second account's a stray.
    outputs = project.outputs()
    stray = leave_stray(second, outputs["clusterId"], outputs["network"]["vpcId"])
    twin = leave_stray(account, outputs["clusterId"], account.vpc("10.0.0.0/16"))
    first_before = account.inventory(FIRST)
    (found,) = project.json("clusterwright", "audit", "--json", *HERE)["clusters"]
    assert {item["id"] for item in found["objects"]} & {stray, twin} == {stray}

    project.destroy()
    assert second.inventory() == second_before
    assert account.inventory(FIRST) == first_before
    assert deployers(account, start) == {role}


@pytest.mark.slow
def test_the_login_can_change_after_the_old_one_has_stopped_working(account, second, project, tmp_path):
    old, new = second.role("old"), second.role("new", external_id=EXTERNAL_ID)
    reader = second.role("reader", trusts=THIRD)
    before, tags = second.inventory(), {"tags": {"kept": "1", "dropped": "1", "handed-over": "1"}}
    set_keys(project.configure(spec(workers=1)), assumeRoles=[{"roleArn": old}], defaultTags=tags)
    project.up()
    project.preview("--refresh", "--expect-no-changes")
    built = second.inventory()
    second.revoke(old)
    assert f"AWS refused the role {old} of aws:assumeRoles" in project.destroy(fails=True)

    # A preview may use another role. This one trusts only a profile, which must beat the keys in the environment.
    (file := tmp_path / "keys").write_text(f"[look]\naws_access_key_id={THIRD}\naws_secret_access_key=secret\n")
    profile = {"profile": "look", "sharedCredentialsFiles": [str(file)], "skipCredentialsValidation": True}
    set_keys(project, **profile, assumeRoles=[{"roleArn": reader}], defaultTags=tags)
    start = len(account.calls())
    steps = project.json("pulumi", "preview", "--json")["steps"]
    assert [step["newState"]["type"] for step in steps if step["op"] != "same"] == ["pulumi:providers:aws"]
    assert deployers(account, start) == {reader}

    set_keys(project, defaultTags=tags)
    assert f"credentials are for account {FIRST}, but the cluster is in {SECOND}" in project.up(fails=True)

    # The same run deletes a worker's payload, whose recorded login is the old one.
    set_keys(
        project.configure(spec()),
        assumeRoles=[{"roleArn": new}],
        defaultTags={"tags": {"kept": "2"}},
        ignoreTags={"keys": ["handed-over"], "keyPrefixes": ["kubernetes.io/", "clusterwright/"]},
    )
    project.pulumi("config", "set", "--secret", "--path", "aws:assumeRoles[0].externalId", EXTERNAL_ID)
    start = len(account.calls())
    assert "replace" not in project.up()
    assert objects(second.inventory()) < objects(built)
    assert len(second.inventory()["secret"]) == 1
    now = marked_vpcs(second)["10.0.0.0/16"]
    assert (now["kept"], now["handed-over"], "dropped" in now) == ("2", "1", False)
    project.refresh()
    project.expect_no_changes()
    assert len(project.json("clusterwright", "audit", "--json", *HERE)["clusters"]) == 1
    project.destroy()
    assert deployers(account, start) == {new}
    assert (second.inventory(), account.inventory(FIRST)) == (before, {})
    assert EXTERNAL_ID not in project.stored_text()


@pytest.mark.slow
def test_each_ledger_of_a_program_follows_its_own_provider(account, second, project):
    role = second.role("deployer", external_id=EXTERNAL_ID)
    before = second.inventory()
    set_keys(project.use_program("tests/programs/explicit_providers.py"), defaultTags={"tags": {"team": "stack"}})
    project.pulumi("config", "set", "role", role)
    project.pulumi("config", "set", "--secret", "externalId", EXTERNAL_ID)
    for mistake, words in {
        "unknown": "the AWS provider mine: assumeRoles: is not known yet",
        "region": 'the AWS provider mine: region = "eu-west-1": contradicts the cluster\'s region',
        "keys": "the AWS provider mine: accessKey: is a credential",
        "part": 'Give it to the ledger instead, as in AwsLedger("stack-keys", provider=…)',
        "nested": "misplaced belongs to the ledger stack-keys, but is declared in the `with` block of a ledger",
    }.items():
        assert words in project.preview("--config", f"mistake={mistake}", fails=True)
    project.pulumi("config", "rm", "mistake")

    project.preview_and_up()
    teams = [{cidr: tags["team"] for cidr, tags in marked_vpcs(each).items()} for each in (account, second)]
    assert teams == [{"10.3.0.0/16": "stack"}, {"10.1.0.0/16": "mine", "10.2.0.0/16": "mine"}]
    project.expect_no_changes()
    cluster_id = marked_vpcs(second)["10.2.0.0/16"]["clusterwright/cluster-id"]
    audit = ("clusterwright", "audit", "--json", "--stack", "dev", *HERE)
    assert "use different AWS credentials. Give --id" in project.run(*audit, fails=True)
    assert len(project.json(*audit, "--id", cluster_id)["clusters"]) == 1
    project.destroy()
    assert (second.inventory(), account.inventory(FIRST)) == (before, {})
    assert EXTERNAL_ID not in project.stored_text()


@pytest.mark.slow
@pytest.mark.upstream
def test_a_destroy_that_runs_the_program_takes_the_new_login(account, second, project, tmp_path):
    old, new = second.role("old"), f"arn:aws:iam::{SECOND}:role/federated"
    before = second.inventory()
    set_keys(project.configure(spec()), assumeRoles=[{"roleArn": old}])
    project.up()
    second.revoke(old)
    (token := tmp_path / "token").write_text("a-web-identity-token")
    set_keys(project, assumeRoleWithWebIdentity={"roleArn": new, "webIdentityTokenFile": str(token)})
    start = len(account.calls())
    project.destroy("--run-program")
    assert deployers(account, start) == {new}
    assert (second.inventory(), account.inventory(FIRST)) == (before, {})
    assert token.read_text() not in project.stored_text()
