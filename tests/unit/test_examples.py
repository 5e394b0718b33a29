"""The examples for real accounts use versions that are in support, and that work together."""

import re

import pytest
import yaml

from clusterwright.clouds.plan import make_plan
from clusterwright.spec import parse_spec
from clusterwright_cli.init import write_project
from clusterwright_cli.init_production import production_example
from clusterwright_sandbox.control import MACHINES_VARIABLE, URL_VARIABLE
from tests.support.boot import addons_in
from tests.support.project import REPOSITORY
from tests.support.specs import EXAMPLES, example, spec

OLDEST_IN_SUPPORT = 35  # until February 2027
CALICO_IS_TESTED_WITH = {"v3.31": range(32, 36), "v3.32": range(34, 37)}  # from its system requirements


def calico_supports(parsed):
    release = addons_in(parsed)["kubernetes.cni"].manifests[0]["url"].split("/")[-3].rpartition(".")[0]
    return parsed.kubernetes.version.minor in CALICO_IS_TESTED_WITH[release]


def written_by_init(folder, cloud, *, for_sandbox):
    write_project(folder, cloud, for_sandbox=for_sandbox)
    return yaml.safe_load((folder / "stacks/Pulumi.dev.yaml").read_text())["config"]["clusterwright:cluster"]


def image_fits(document):
    """An image's name, where it has one, holds the version of its kubeadm."""
    image, version = document.get("machineDefaults", {}).get("image"), document["kubernetes"]["version"]
    return not image or version.replace(".", "-") in str(image).replace(".", "-")


@pytest.mark.parametrize("name", [*EXAMPLES, "init aws", "init powervs", "init metal"])
def test_an_example_is_in_support_and_its_cni_and_image_fit(name, tmp_path):
    cloud = name.removeprefix("init ")
    document = example(name) if name in EXAMPLES else written_by_init(tmp_path, cloud, for_sandbox=False)
    parsed = parse_spec(document)
    assert parsed.kubernetes.version.minor >= OLDEST_IN_SUPPORT
    assert parsed.kubernetes.cni != "calico" or calico_supports(parsed)
    assert image_fits(document)


@pytest.mark.parametrize("cloud", ["aws", "powervs", "metal"])
def test_a_production_example_is_valid_with_all_of_its_commented_keys_too(cloud):
    text = (REPOSITORY / "stacks" / f"Pulumi.{cloud}-production.yaml").read_text()
    document = yaml.safe_load(re.sub(r"#(?=\w)", "", text))["config"]["clusterwright:cluster"]
    assert {"proxy", "dns"} <= {*document["kubernetes"], *document["api"]}
    assert make_plan(parse_spec(document), REPOSITORY).warnings == []


def flattened(value, path=""):
    if not (isinstance(value, dict) and value):
        return {path: value}
    return {k: v for key, item in value.items() for k, v in flattened(item, f"{path}.{key}".lstrip(".")).items()}


BOOTED = r"kubernetes\.(version|cni|mirrors)|addons"
UNBOOTED = r"kubernetes\.(version|waitForReady)|addons|pools\.\w+\.labels"
ELSEWHERE = r"backup|machineDefaults\.image"
HOSTS = r"metal\.bmc|metal\.hosts\.[\w-]+\.(bmc|rootDevice)"


@pytest.mark.parametrize(
    ("cloud", "boots", "may_differ"),
    [
        ("aws", True, rf"{BOOTED}|pools\.general\.(count|machine\.dataDisks)|machineDefaults\.files"),
        ("aws", False, UNBOOTED),
        ("powervs", True, rf"{BOOTED}|{ELSEWHERE}|pools\.general\.count"),
        ("powervs", False, f"{UNBOOTED}|{ELSEWHERE}"),
        ("metal", True, f"{BOOTED}|{ELSEWHERE}|{HOSTS}"),
        ("metal", False, f"{UNBOOTED}|{ELSEWHERE}|{HOSTS}"),
    ],
)
def test_the_sandboxes_copy_of_a_production_example_differs_only_where_it_must(cloud, boots, may_differ, monkeypatch):
    for name in (URL_VARIABLE, "OS_ENDPOINT", MACHINES_VARIABLE):
        monkeypatch.setenv(name, "http://127.0.0.1:9")
    if not boots:
        monkeypatch.delenv(MACHINES_VARIABLE)
    text = production_example(cloud, "config:", for_sandbox=True)
    document = yaml.safe_load(text)["config"]["clusterwright:cluster"]
    ours, real = flattened(document), flattened(example(f"{cloud}-production"))
    assert [key for key in ours | real if ours.get(key) != real.get(key) and not re.match(may_differ, key)] == []
    assert (ours["kubernetes.version"], image_fits(document) or cloud == "metal") == ("1.33.4", True)
    assert "# raise it to rotate the key for Secrets" in text
    plan = make_plan(parse_spec(document), REPOSITORY)
    assert not boots or (plan.warnings == [] and document.get("backup", True))


@pytest.mark.parametrize("minor", range(32, 37))
def test_each_minor_gets_a_calico_that_is_tested_with_it(minor):
    assert calico_supports(parse_spec(spec(kubernetes={"version": f"1.{minor}.0"})))


@pytest.mark.parametrize("cloud", ["aws", "powervs"])
def test_the_sandboxes_example_stays_on_the_minor_that_it_can_boot(cloud, tmp_path, monkeypatch):
    monkeypatch.delenv(MACHINES_VARIABLE, raising=False)
    document = written_by_init(tmp_path, cloud, for_sandbox=True)
    assert (parse_spec(document).kubernetes.version.minor, image_fits(document)) == (34, True)
