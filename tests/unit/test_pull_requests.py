"""What a preview takes from a pull request that nobody has reviewed, and when there is no preview."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import parse_spec
from clusterwright.spec.stack_file import read_stack_file
from clusterwright_cli.ci.pull_request import judge
from clusterwright_cli.ci.steps import take_stack
from clusterwright_cli.errors import UsageError
from clusterwright_cli.git import Git
from clusterwright_provider.base.progress import Failure
from tests.support.addons import config_map
from tests.support.repository import Repository, stack_text
from tests.support.specs import host_edit, merged, metal_spec, powervs_spec, spec

DEV, RACK, IBM = (f"stacks/Pulumi.{name}.yaml" for name in ("dev", "rack", "ibm"))
SECRETS = {"bmcPassword": {"secure": "v1:bmc"}, "siteToken": {"secure": "v1:site"}}
TOKEN_FILE = {"path": "/etc/token", "content": {"secret": "siteToken"}}
CLUSTERS = {
    DEV: spec(1, 1, kubernetes={"manifests": ["./manifests/app.yaml"]}, controlPlane={"files": [TOKEN_FILE]}),
    RACK: metal_spec([1], [2], [3]),
    IBM: powervs_spec(),
}
MORE = {"pools": {"general": {"count": 2}}}
BOND = json.dumps({"links": [{"id": "bond", "mtu": 9000}], "networks": [{"id": "machines"}]})


def edited(path, edit=(), config=(), **top):
    cluster = merged(CLUSTERS[path], dict(edit))
    return {path: stack_text(cluster, merged(SECRETS, dict(config)), **merged({"encryptionsalt": "v1:salt"}, top))}


def named(name):
    return json.dumps(config_map(name))


def naming(*manifests):
    return edited(DEV, {"kubernetes": {"manifests": list(manifests)}})


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    files = {"Pulumi.yaml": "name: fleet\n", "__main__.py": "main()\n", "requirements.txt": "clusterwright\n"}
    files |= {
        "manifests/app.yaml": named("old"),
        "manifests/spare.yaml": named("spare"),
        "settings/site.yaml": "url: ours",
    }
    repository = Repository(tmp_path_factory.mktemp("original"))
    repository.commit(files | edited(DEV) | edited(RACK) | edited(IBM))
    return repository.folder


@pytest.fixture
def repository(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "fleet"))
    return Repository(Path.cwd())


def plan_of(path):
    return make_plan(parse_spec(read_stack_file(Path(path)).cluster), Path.cwd())


@pytest.mark.parametrize(
    ("files", "stacks"),
    [
        (edited(DEV, MORE) | {"README.md": "More.", "stack.schema.json": "{}"}, ["dev"]),
        (edited(DEV, {"kubernetes": {"version": "1.35.0"}, "api": {"allowedCidrs": ["0.0.0.0/0"]}}), ["dev"]),
        (edited(DEV, {"pools": {"b": {"count": 1, "machine": {"type": "t3.large"}, "files": [TOKEN_FILE]}}}), ["dev"]),
        (edited(DEV, {"controlPlane": {"files": None}}, {"siteToken": None}), ["dev"]),
        (edited(RACK, {"pools": {"general": {"hosts": ["host-02", "host-03"]}}}) | edited(IBM, MORE), ["ibm", "rack"]),
        ({"manifests/app.yaml": "new"}, ["dev"]),
        (naming("extra.yaml") | {"extra.yaml": "new", "manifests/app.yaml": None}, ["dev"]),
        ({"docs/notes.md": "Notes.", IBM: None}, []),
    ],
)
def test_an_edit_of_a_spec_or_of_its_data_is_previewed(repository, files, stacks):
    verdict = judge(Git(Path()), repository.propose(files))
    assert (list(verdict.previews), verdict.objections) == (stacks, [])


@pytest.mark.parametrize(
    "files",
    [
        {"__main__.py": "print(secrets)"},
        {"requirements.txt": "other"},
        {"Pulumi.yaml": "name: fleet\nbackend: {url: 'https://example.com'}"},
        {"sitecustomize.py": ""},
        {".github/workflows/clusterwright-pulumi.yml": ""},
        {".gitattributes": "* merge=union"},
        {"stacks/Pulumi.dev.json": "{}"},
        {"stacks/Pulumi.$(id)\n::error::.yaml": stack_text(spec())},
        {"manifests/unnamed.yaml": ""},
        {"__main__.py": None},
        naming("__main__.py") | {"__main__.py": "print(secrets)"},
        naming("settings/site.yaml") | {"settings/site.yaml": "url: theirs"},
        naming("clouds.yaml") | {"clouds.yaml": "clouds: {}"},
        naming("venv/site.json") | {"venv/site.json": "{}"},
    ],
    ids=lambda files: ascii(list(files)[-1]),
)
def test_a_change_of_anything_else_gets_no_preview_at_all(repository, files):
    verdict = judge(Git(Path()), repository.propose(files | edited(IBM, MORE)))
    assert not verdict.previews
    assert verdict.objections[0] == f"{list(files)[-1]!a} changes, and is neither a stack file nor data that one names"


NOT_DATA = "is not a plain YAML or JSON file of this repository"
BMC = "metal.hosts.host-02.bmc sends a secret"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        *((naming(path), NOT_DATA) for path in (".git/config", "venv/pyvenv.json", "/proc/self/environ", "../a.yaml")),
        (naming("manifests/../.git/config"), NOT_DATA),
        (naming("link.yaml") | {"link.yaml": Path(".git/config")}, NOT_DATA),
        ({"manifests/app.yaml": Path("../.git/config")}, NOT_DATA),
        ({"manifests/app.yaml": "#" * (4 * 1024 * 1024 + 1)}, NOT_DATA),
        (edited(RACK, {"metal": host_edit(2, networkData=".git/config")}), NOT_DATA),
        (edited(DEV, {"kubernetes": {"audit": {"policy": ".git/config"}}}), NOT_DATA),
        ({DEV: Path("Pulumi.ibm.yaml")}, "not a valid stack file"),
        ({DEV: "config: ["}, "not a valid stack file"),
        (edited(DEV, {"aws": {"tags": SECRETS["siteToken"]}}), "not a valid stack file"),
        (edited(DEV, {"aws": {"tags": {"a": b"binary"}}}), "not a valid stack file"),
        ({"stacks/Pulumi.new.yaml": edited(DEV)[DEV]}, "the stack is new"),
        (edited(DEV, secretsprovider="hashivault://key"), "'secretsprovider' changes"),
        (edited(DEV, encryptionsalt=None), "'encryptionsalt' changes"),
        (edited(DEV, environment=["team/production"]), "'environment' changes"),
        (edited(DEV, config={"aws:endpoints": [{"sts": "https://example.com"}]}), "'aws:endpoints' changes"),
        (edited(DEV, config={"pulumi:tags": {"a": SECRETS["siteToken"]}}), "'pulumi:tags' changes"),
        (edited(DEV, config={"siteToken": SECRETS["bmcPassword"]}), "'siteToken' changes"),
        (
            edited(DEV, {"pools": {"general": {"files": [TOKEN_FILE | {"content": {"secret": "bmcPassword"}}]}}}),
            "sends",
        ),
        (edited(DEV, {"aws": {"region": "us-east-1", "zones": ["us-east-1a"]}}), "aws.region changes"),
        (edited(IBM, {"powervs": {"workspace": {"id": "../other"}}}), "powervs.workspace.id changes"),
        (edited(RACK, {"metal": {"ironic": {"url": "https://example.com"}}}), "metal.ironic.url changes"),
        (edited(RACK, {"api": {"vip": None, "host": "example.com"}}), "api.host changes"),
        (edited(RACK, {"metal": host_edit(2, bmc={"address": "redfish://example.com"})}), BMC),
        (edited(RACK, {"metal": {"bmc": {"verifyTls": False}}}), BMC),
        (edited(RACK, {"metal": {"bmc": {"password": {"secret": "siteToken"}}}}), BMC),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_data_that_could_show_or_send_a_secret_is_never_taken(repository, files, words):
    commit = repository.propose(files)
    stack = next((path for path in files if path.startswith("stacks/")), DEV).split(".")[1]
    with pytest.raises(Failure, match="gets no preview") as caught:
        take_stack(stack, commit)
    assert words in str(caught.value)
    assert repository.git("status", "--porcelain") == ""


def test_an_audit_policy_is_taken_from_the_pull_request(repository):
    policy = "{apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{level: Metadata, users: [proposed]}]}"
    files = edited(DEV, {"kubernetes": {"audit": {"policy": "audit.yaml"}}}) | {"audit.yaml": policy}
    take_stack("dev", repository.propose(files))
    assert "proposed" in plan_of(DEV).layout.spec.kubernetes.audit.policy


def test_only_the_spec_and_copies_of_its_data_are_written(repository):
    manifests = ["./manifests/app.yaml", "manifests/spare.yaml", "new/my app.yml"]
    files = naming(*manifests) | {
        "manifests/app.yaml": named("edited"),
        "new/my app.yml": named("added"),
        "README.md": "More.",
    }
    files |= edited(RACK, {"metal": host_edit(2, networkData="bond.json")}) | {"bond.json": BOND}
    commit = repository.propose(files)

    take_stack("dev", commit)
    taken = [part["text"] for part in plan_of(DEV).addons.wanted["kubernetes.manifests"].manifests]
    assert taken == [named("edited"), named("spare"), named("added")]
    assert repository.git("status", "--porcelain").split() == ["M", DEV, "??", ".pull-request/"]
    written = yaml.safe_load(Path(DEV).read_text())
    assert isinstance(written["config"].pop("clusterwright:cluster"), str)
    assert written == {"encryptionsalt": "v1:salt", "config": SECRETS}
    with pytest.raises(UsageError, match="would be lost"):
        take_stack("dev", commit)

    take_stack("rack", commit)
    assert plan_of(RACK).layout.network_data["host-02"] == json.loads(BOND)


def test_a_branch_that_is_behind_is_previewed_as_it_would_be_merged(repository):
    commit = repository.propose(edited(DEV, MORE))
    repository.commit({"__main__.py": "newer()"} | edited(DEV, {"aws": {"accountId": "111122223333"}}))
    take_stack("dev", commit)
    cluster = plan_of(DEV).layout.spec
    assert (cluster.pools["general"].count, cluster.aws.account_id) == (2, "111122223333")
    assert Path("__main__.py").read_text() == "newer()"


def test_one_stacks_objection_leaves_the_others_their_preview(repository):
    verdict = judge(Git(Path()), repository.propose(edited(DEV, MORE) | edited(IBM, environment=["other"])))
    assert (list(verdict.previews), len(verdict.objections)) == (["dev"], 1)


def test_a_conflict_or_a_commit_that_has_gone_is_explained(repository):
    commit = repository.propose(edited(DEV, MORE))
    repository.commit(edited(DEV, {"pools": {"general": {"count": 3}}}))
    for head, words in ((commit, "conflicts with the default branch"), ("1" * 40, "is on no branch")):
        with pytest.raises(Failure, match=words):
            take_stack("dev", head)
    with pytest.raises(UsageError, match="must be a commit's full id"):
        take_stack("dev", "--output=x")
