"""The `clusterwright` command, run as a user runs it."""

import json
import os
import re

import pytest
import yaml

from tests.support.account import A, B
from tests.support.project import REPOSITORY
from tests.support.specs import spec


def test_validate_prints_the_layout(run, stack):
    file = stack(spec(workers=2, aws={"zones": [A, B]}))
    report = json.loads(run("validate", file, "--json").stdout)
    assert report["subnets"][B] == {"private": "10.0.32.0/19", "public": "10.0.228.0/22", "nat": B}
    assert report["machines"]["general-1"]["zone"] == B
    assert "10.0.32.0/19" in run("validate", file).stdout


def test_validate_lists_every_mistake_and_exits_2(run, stack):
    files = [{"path": "/etc/token", "content": {"secret": "token"}}]
    file = stack(spec(control_planes=2, name="Dev"), **{"aws:region": "us-east-1"})
    report = json.loads(run("validate", file, "--json", status=2).stdout)
    assert {problem["field"] for problem in report["problems"]} == {"name", "controlPlane.count", "aws:region"}
    plain = stack(spec(controlPlane={"files": files}), token="hunter2")
    assert "the key token is not encrypted" in run("validate", plain, status=2).stderr
    assert "cannot be read" in run("validate", "missing.yaml", status=2).stderr


def test_a_block_that_slipped_out_of_the_spec_is_refused(run, stack):
    slipped = stack(spec(), pools={"general": {"count": 2}})
    assert "pools: would be ignored; indent it under clusterwright:cluster" in run("validate", slipped, status=2).stderr
    assert "general-0" in run("validate", stack(spec(workers=1), **{"monitoring:api": "https://example.com"})).stdout


def test_validate_says_what_changes_from_an_older_file(run, stack):
    old = stack(spec(workers=2), "old")
    assert (
        "from 2 machines to 1: removes general-1." in run("validate", stack(spec(workers=1)), "--against", old).stdout
    )
    renamed = stack(spec(workers=2, name="other"))
    assert "name: changes from dev to other" in run("validate", renamed, "--against", old, status=2).stdout


def test_init_writes_a_portable_valid_project_and_keeps_what_exists(run, tmp_path):
    project = tmp_path / "my #1 fleet"
    run("init", project, "--cloud", "aws")
    run("validate", project / "stacks/Pulumi.dev.yaml")
    written = [path for path in project.rglob("*") if path.is_file() and "venv" not in path.relative_to(project).parts]
    assert not [path for path in written if str(REPOSITORY) in path.read_text() or str(tmp_path) in path.read_text()]

    (project / "stacks/Pulumi.dev.yaml").write_text("mine")
    run("init", project, "--cloud", "aws")
    assert (project / "stacks/Pulumi.dev.yaml").read_text() == "mine"


def test_init_adds_the_production_example_to_a_project_and_asks_for_its_backups(run, tmp_path):
    assert "Add --cloud" in run("init", ".", "--production", status=2).stderr
    run("init", ".", "--cloud", "powervs")
    steps = run("init", ".", "--cloud", "powervs", "--production").stdout
    assert "pulumi stack init prod" in steps
    problems = run("validate", file := tmp_path / "stacks/Pulumi.prod.yaml", status=2).stderr
    asked, unset = (sorted(re.findall(r"config set --secret (\w+)", text)) for text in (steps, problems))
    assert asked == unset == ["backupAccessKey", "backupPassphrase", "backupSecretKey"]
    file.write_text("mine")
    assert "stack init" not in run("init", ".", "--cloud", "powervs", "--production").stdout
    assert file.read_text() == "mine"


def test_init_in_a_clone_brings_back_nothing_that_the_team_deleted(run, tmp_path):
    run("init", ".", "--cloud", "aws")
    example, workflow = tmp_path / "stacks/Pulumi.dev.yaml", tmp_path / ".github/workflows/clusterwright-up.yml"
    renamed = example.rename(example.with_name("Pulumi.prod.yaml"))
    workflow.unlink()
    assert "wrote" not in (text := run("init", ".", "--cloud", "aws").stdout)
    assert "stack init" not in text
    renamed.unlink()
    run("init", ".", "--cloud", "aws")
    assert (example.exists(), workflow.exists()) == (True, False)


@pytest.mark.parametrize("key", ["clusterwright:cluster.pools.general.count", "my.fleet:cluster", "cluster.protect"])
def test_a_key_that_config_set_put_beside_the_spec_is_refused(run, stack, tmp_path, key):
    (tmp_path / "Pulumi.yaml").write_text("name: my.fleet\t\n")
    run("validate", stack(spec(), **{"other:cluster": "a", "my.fleet:clusterOwner": "b"}))
    assert f"{key}: would be ignored" in run("validate", stack(spec(), **{key: "5"}), status=2).stderr


def test_init_and_validate_work_for_powervs(run, tmp_path):
    run("init", "power", "--cloud", "powervs")
    file = tmp_path / "power/stacks/Pulumi.dev.yaml"
    unset = re.findall(r"`pulumi config set --secret (\w+)`", run("validate", file, status=2).stderr)
    assert sorted(unset) == ["backupAccessKey", "backupPassphrase", "backupSecretKey"]
    file.write_text(file.read_text() + "".join(f"  power:{key}: {{secure: ciphertext}}\n" for key in unset))
    report = json.loads(run("validate", file, "--json").stdout)
    assert (report["cloud"], len(report["machines"]), report["warnings"]) == ("powervs", 5, [])
    assert report["parts"]["transit gateway"] == {"whose": "owned", "detail": "local, in us-east"}
    file.write_text(file.read_text().replace("zone: wdc06", "zone: us-east\n      vpc: {region: eu-de}"))
    text = run("validate", file).stdout
    assert "global, in eu-de" in text
    assert "us-east is known to offer s922, e980, and not s1022" in text


def test_the_repository_is_the_project_that_init_writes(run, tmp_path):
    run("init", "clusterwright", "--cloud", "aws")
    for name in ("__main__.py", "plugins/clusterwright-provider/pulumi-resource-clusterwright-provider"):
        assert (tmp_path / "clusterwright" / name).read_text() == (REPOSITORY / name).read_text()
    ours, written = (
        yaml.safe_load((at / "Pulumi.yaml").read_text()) for at in (REPOSITORY, tmp_path / "clusterwright")
    )
    assert ours | {"description": ""} == written | {"description": ""}


def test_init_refuses_a_folder_that_it_cannot_use(run, tmp_path):
    assert "Choose a path without ':'" in run("init", "a:b", "--cloud", "aws", status=2).stderr
    (tmp_path / "__main__.py").write_text("print('mine')")
    assert "belongs to another program" in run("init", ".", "--cloud", "aws", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["__main__.py"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--delete"], "one cluster at a time"), (["--id", "dev"], "is not a cluster id"), (["--yes"], "with --delete")],
)
def test_audit_refuses_vague_requests(run, account, arguments, words):
    assert words in run("audit", *arguments, status=2, environment=account.environment).stderr
    assert account.calls() == []


def test_sandbox_run_hides_the_users_account_and_exits_as_its_command_did(run):
    script = "clusterwright sandbox fault CreateVpc hold && clusterwright sandbox inventory && env; exit 7"
    theirs = {"AWS_PROFILE": "production", "PULUMI_ACCESS_TOKEN": "production", "AWS_ENDPOINT_URL_EC2": "production"}
    theirs |= {"IC_API_KEY": "production", "IBMCLOUD_API_KEY": "production"}
    text = run("sandbox", "run", "--", "sh", "-c", script, status=7, environment=os.environ | theirs).stdout
    assert text.startswith("{}")
    assert "AWS_ENDPOINT_URL=http://127.0.0.1:" in text
    assert "IBMCLOUD_IAM_API_ENDPOINT=http://127.0.0.1:" in text
    assert "=production" not in text


def test_sandbox_commands_say_where_they_work(run, account):
    assert "only inside a sandbox" in run("sandbox", "inventory", status=1).stderr
    assert "only inside a sandbox" in run("sandbox", "kill", "general-0", status=1).stderr
    typo = run("sandbox", "fault", "CreateVPC", "hold", status=2, environment=account.environment)
    assert "did you mean CreateVpc?" in typo.stderr
    assert (
        "has no fault slow"
        in run("sandbox", "fault", "CreateVpc", "slow", status=2, environment=account.environment).stderr
    )


def test_a_misspelt_key_is_one_mistake(run, stack):
    misspelt = {"controlplane" if key == "controlPlane" else key: value for key, value in spec(workers=1).items()}
    (problem,) = json.loads(run("validate", stack(misspelt), "--json", status=2).stdout)["problems"]
    assert problem["message"] == "unknown key; did you mean controlPlane?"
