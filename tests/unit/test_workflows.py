"""The GitHub workflows. GitHub cannot be run here, so they are linted, and their scripts are run."""

import os
import re
import shutil
import subprocess
import sys
from importlib.resources import files

import pytest
import yaml

from clusterwright_cli.errors import UsageError
from clusterwright_cli.init import write_project
from clusterwright_cli.validate import validate_file
from clusterwright_cli.workflows import TEMPLATES, update_workflows
from tests.support import checkers
from tests.support.project import REPOSITORY
from tests.support.repository import FakeGitHub, Repository, stack_text
from tests.support.specs import spec

DEV = "stacks/Pulumi.dev.yaml"
TEXTS = {path: (files("clusterwright_cli") / "template" / source).read_text() for path, source in TEMPLATES.items()}
VALIDATE, PREVIEW, UP, PULUMI = (
    f".github/workflows/clusterwright-{name}.yml" for name in ("validate", "preview", "up", "pulumi")
)
# The part of the first release's preview workflow that gave a branch the secrets.
OLDER_PREVIEW = """\
on: pull_request
jobs:
  preview:
    if: github.event.pull_request.head.repo.full_name == github.repository
    uses: ./.github/workflows/clusterwright-pulumi.yml
    secrets: inherit
"""


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "fleet").mkdir()
    project = {"Pulumi.yaml": "name: fleet\n", ".gitignore": "/venv/\n", DEV: stack_text(spec(workers=1))}
    (repository := Repository(folder)).commit(project | TEXTS)
    (folder / "venv").symlink_to(sys.prefix)
    (folder / ".git" / "info" / "exclude").write_text("venv\n")
    return repository


def workflow(path):
    document = yaml.safe_load(TEXTS[path])
    return document[True], document["jobs"]  # YAML reads `on` as true


def run_step(repository, job, words, **variables):
    (step,) = [step for step in job["steps"] if words in step.get("run", "")]
    assert step.get("env", {}).keys() <= variables.keys()
    command = ["bash", "-ec", step["run"]]
    return subprocess.run(command, cwd=repository.folder, env=os.environ | variables, check=False).returncode


def test_init_writes_them_all(tmp_path):
    write_project(tmp_path, "aws", for_sandbox=False)
    assert {str(path.relative_to(tmp_path)): path.read_text() for path in tmp_path.glob(".github/**/*.yml")} == TEXTS


def test_actionlint_passes_theirs_and_ours(repository):
    for root, count in ((repository.folder, 5), (REPOSITORY, 1)):
        found = list((root / ".github" / "workflows").iterdir())
        done = subprocess.run([*checkers.actionlint(), *found], cwd=root, capture_output=True, text=True, check=False)
        assert (len(found), done.returncode, done.stdout) == (count, 0, "")


def test_a_branchs_own_code_runs_with_no_secret_and_no_token():
    (own,) = [path for path in TEXTS if "/workflows/" in path and workflow(path)[0] == "pull_request"]
    for words in ("secrets", "id-token", "environment", "write", "clusterwright-pulumi"):
        assert words not in yaml.safe_dump(yaml.safe_load(TEXTS[own]))


def test_secrets_meet_only_the_default_branchs_code_and_only_after_the_check():
    trigger, jobs = workflow(PREVIEW)
    assert trigger == "pull_request_target"
    assert "head.repo.full_name == github.repository &&" in jobs["preview"]["if"]
    stacks, pulumi = workflow(PULUMI)[1].values()
    assert ("environment" in stacks, pulumi["needs"]) == (False, "stacks")
    for step in [*stacks["steps"], *pulumi["steps"]]:
        assert "pull_request" not in str(step.get("with"))
        assert "${{" not in step.get("run", "")


def test_the_check_covers_every_secret_and_variable_that_pulumi_is_given():
    stacks, pulumi = workflow(PULUMI)[1].values()
    used = set(re.findall(r"\b(secrets|vars)\.(\w+)", str(pulumi["steps"])))
    checked = re.findall(r"(secrets|vars)\.(\w+) != '' && '\2'", stacks["steps"][-1]["env"]["OUTSIDE_ENVIRONMENTS"])
    assert set(checked) == used


def test_the_steps_lead_from_a_pull_request_to_its_spec_and_stop_at_an_open_environment(repository, tmp_path, request):
    request.addfinalizer((github := FakeGitHub()).close)
    commit = repository.propose({DEV: stack_text(spec(workers=2)), "stacks/Pulumi.new.yaml": stack_text(spec())})
    given = github.variables(tmp_path) | {"COMMIT": commit, "STACK": "dev", "OUTSIDE_ENVIRONMENTS": "  "}
    stacks, pulumi = workflow(PULUMI)[1].values()
    assert run_step(repository, stacks, "ci stacks", **given) == 0
    assert run_step(repository, stacks, "ci stacks", **given | {"COMMIT": ""}) == 0
    github.environments["apply"] = None
    assert run_step(repository, stacks, "ci stacks", **given) == 1
    assert (tmp_path / "output").read_text() == 'names=["dev"]\n' * 2
    assert "Pulumi.new.yaml: the stack is new" in (tmp_path / "summary").read_text()
    assert run_step(repository, pulumi, "ci take", **given) == 0
    assert r"\"count\": 2" in (repository.folder / DEV).read_text()
    (tmp_path / "preview.txt").write_text("Diagnostics:\n    What `up` does to dev:\n      Nothing is destroyed.\n")
    assert run_step(repository, pulumi, "ci comment", **given, NUMBER="7", RUNNER_TEMP=str(tmp_path)) == 0
    assert f"## Preview of `dev` at {given['COMMIT']}\n" in github.comments[0]["body"]
    assert "```text\nWhat `up` does to dev:\n  Nothing is destroyed.\n```" in github.comments[0]["body"]


def test_the_summary_covers_changed_refused_new_and_removed_stacks(repository):
    folder = repository.folder
    stacks, text = folder / "stacks", (folder / DEV).read_text()
    for name in ("refused", "gone"):
        (stacks / f"Pulumi.{name}.yaml").write_text(text)
    (stacks / "Pulumi.fixed.yaml").write_text("config: [")
    shutil.copytree(stacks, folder / ".base" / "stacks")
    (folder / DEV).write_text(stack_text(spec(workers=2)))
    (stacks / "Pulumi.refused.yaml").write_text(stack_text(spec(workers=1, name="other")))
    (stacks / "Pulumi.gone.yaml").unlink()
    for name in ("new", "fixed", "[odd](x)"):
        (stacks / f"Pulumi.{name}.yaml").write_text(text)

    job = workflow(VALIDATE)[1]["validate"]
    assert run_step(repository, job, "ci validate", GITHUB_STEP_SUMMARY="summary.md") == 2
    sections = dict(part.split("\n", 1) for part in (folder / "summary.md").read_text().split("\n# stacks/")[1:])
    assert "* 1 machine in pools.general (general-1): t3.large" in sections["Pulumi.dev.yaml"]
    assert "name: changes from dev to other" in sections["Pulumi.refused.yaml"]
    assert "* 1 machine in controlPlane (control-plane-0): " in sections["Pulumi.new.yaml"]
    assert "no edit is checked" in sections["Pulumi.fixed.yaml"]
    assert "Rename the file" in sections["Pulumi.?odd??x?.yaml"]
    assert "its cluster stays" in sections["Pulumi.gone.yaml"]


def test_an_older_projects_workflows_stop_until_they_are_updated(repository, monkeypatch, capsys):
    folder = repository.folder
    repository.commit({PREVIEW: OLDER_PREVIEW, PULUMI: "older", VALIDATE: None, UP: None})
    monkeypatch.delenv("GITHUB_EVENT_NAME", raising=False)
    assert validate_file(folder / DEV, None, as_json=False) == 0
    assert "Run `clusterwright ci update`" in capsys.readouterr().out
    monkeypatch.setenv("GITHUB_EVENT_NAME", "pull_request")
    with pytest.raises(UsageError, match="clusterwright ci update"):
        validate_file(folder / DEV, None, as_json=False)

    (folder / PULUMI).write_text("edited")
    with pytest.raises(UsageError, match=r"clusterwright-pulumi\.yml\. Commit it"):
        update_workflows(folder)
    assert (folder / PREVIEW).read_text() == OLDER_PREVIEW
    repository.commit({})
    update_workflows(folder)
    assert "Let only the default branch deploy" in capsys.readouterr().out
    written = {path: (folder / path).read_text() for path in TEXTS if (folder / path).exists()}
    assert written == {path: text for path, text in TEXTS.items() if path != UP}
    assert validate_file(folder / DEV, None, as_json=False) == 0
    update_workflows(folder)
    assert "up to date" in capsys.readouterr().out
