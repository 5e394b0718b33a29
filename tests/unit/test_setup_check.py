"""The workflows stop unless GitHub keeps their secrets from other branches."""

import pytest

from clusterwright_cli.ci.steps import choose_stacks
from clusterwright_cli.errors import UsageError
from clusterwright_provider.base.progress import Failure
from tests.support.repository import ONLY_MAIN, TOKEN, FakeGitHub


@pytest.fixture
def github(tmp_path, monkeypatch):
    fake = FakeGitHub()
    for name, value in fake.variables(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stacks").mkdir()
    for name in ("dev", "eu.prod"):
        (tmp_path / "stacks" / f"Pulumi.{name}.yaml").touch()
    yield fake
    fake.close()


def refusal(tmp_path):
    with pytest.raises(Failure) as caught:
        choose_stacks(None)
    assert not (tmp_path / "output").exists()
    assert TOKEN not in str(caught.value)
    return str(caught.value)


def test_every_stack_runs_when_only_main_may_deploy(github, tmp_path):
    others = {f"review-{number}": None for number in range(100)}
    github.environments = others | {"Preview": ONLY_MAIN, "drift": ONLY_MAIN, "apply": ONLY_MAIN}
    github.failures = [502]
    choose_stacks(None)
    assert (tmp_path / "output").read_text() == 'names=["dev", "eu.prod"]\n'


@pytest.mark.parametrize(
    ("name", "rules", "words"),
    [
        ("preview", None, "is open to every branch"),
        ("drift", None, "is open to every branch"),
        ("apply", None, "is open to every branch"),
        ("apply", "protected", "is open to every protected branch"),
        ("apply", [("branch", "main*")], "is open to the branch main*"),
        ("apply", [("tag", "main")], "is open to the tag main"),
        ("preview", [*ONLY_MAIN, ("branch", "refs/pull/*/merge")], "is open to the branch main and the branch refs/"),
        ("apply", [], "names no branch"),
    ],
)
def test_an_open_environment_stops_the_run(github, tmp_path, name, rules, words):
    github.environments[name] = rules
    text = refusal(tmp_path)
    assert f"The environment {name} {words}" in text
    assert text.count("with the branch main as the only rule") == 1


def test_a_missing_environment_stops_the_run_but_none_at_all_is_no_error(github, tmp_path):
    del github.environments["apply"]
    assert "apply does not exist" in refusal(tmp_path)
    github.environments = {"github-pages": None}
    choose_stacks(None)
    assert (tmp_path / "output").read_text() == "names=[]\n"
    assert "Pulumi runs once the environments" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize("has_environments", [True, False])
def test_a_secret_outside_the_environments_stops_the_run(github, tmp_path, monkeypatch, has_environments):
    github.environments = github.environments if has_environments else {}
    monkeypatch.setenv("OUTSIDE_ENVIRONMENTS", " PULUMI_CONFIG_PASSPHRASE  ")
    assert "PULUMI_CONFIG_PASSPHRASE is set for the repository" in refusal(tmp_path)


def test_another_branchs_workflow_stops(github, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/pull/7/merge")
    assert "Start it from the default branch, main" in refusal(tmp_path)


@pytest.mark.parametrize(("status", "words"), [(403, "answered 403"), (404, "answered 404"), (200, "not one of")])
def test_settings_that_cannot_be_read_are_not_taken_for_safe(github, tmp_path, status, words):
    github.failures = [status]
    text = refusal(tmp_path)
    assert words in text
    assert "actions: read" in text


def test_an_odd_stack_name_reaches_no_output(github, tmp_path):
    (tmp_path / "stacks" / "Pulumi.a\nnames=$(id).yaml").touch()
    with pytest.raises(UsageError, match=r"Pulumi\.a\\nnames.*Rename it"):
        choose_stacks(None)
    assert not (tmp_path / "output").exists()
