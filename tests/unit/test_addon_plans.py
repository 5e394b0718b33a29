"""What is refused in `addons`, which add-ons an edit applies, and which versions they get."""

import json

import pytest

from clusterwright.addons import cni, listing
from clusterwright.addons.system import coredns_version
from clusterwright.clouds.plan import make_plan
from clusterwright.contract.addons import ADDON
from clusterwright.spec import SpecError, parse_spec
from clusterwright_cli.validate import validate_file
from clusterwright_sandbox import tools
from tests.support.addons import config_map, write_chart, write_objects
from tests.support.planned import WAITING, Stack
from tests.support.repository import stack_text
from tests.support.specs import merged, metal_spec, powervs_spec, spec

CNI = "kubernetes.cni"
REMOTE = {"repository": "https://charts.example.com", "name": "shop", "version": "1.0.0"}
AWS, METAL = spec(1, 1, **WAITING), metal_spec([1], [2], **WAITING)


@pytest.fixture
def folder(tmp_path):
    write_chart(tmp_path / "shop")
    write_objects(tmp_path / "app" / "a.yaml", config_map("a", "both"), config_map("b"))
    write_objects(tmp_path / "twice.yaml", config_map("a"), config_map("a", x="1"))
    write_objects(tmp_path / "kustomized" / "kustomization.yaml", {"resources": []})
    (tmp_path / "empty").mkdir()
    return tmp_path


def versioned(version, **more):
    return {"kubernetes": {"version": version, **more}}


@pytest.mark.parametrize(
    ("base", "addons", "words"),
    [
        (AWS, {"metric-server": {}}, "addons.metric-server: has no chart and no manifest; did you mean metrics-server"),
        (AWS, {"a": {"chart": "shop", "manifest": "app"}}, "addons.a.manifest: does not go with a chart"),
        (AWS, {"a": {"chart": "shop", "version": "1.0.0"}}, "addons.a.version: .* move it into chart"),
        (AWS, {"a": {"manifest": "app", "values": {"a": 1}}}, "addons.a.values: does not go with a manifest"),
        (AWS, {"a": {"chart": "missing"}}, 'addons.a.chart = "missing": cannot be read'),
        (AWS, {"a": {"chart": "bitnami/redis"}}, "For a chart in a repository, write {repository"),
        (AWS, {"a": {"manifest": "shop"}}, "is a Helm chart; give it as an add-on's chart"),
        (AWS, {"a": {"chart": "app"}}, "is no chart; name the folder that holds Chart.yaml"),
        (AWS, {"a": {"chart": "../shop"}}, "is outside the project"),
        (AWS, {"a": {"chart": "oci://example.com/shop"}}, "needs its version"),
        (AWS, {"a": {"chart": REMOTE | {"version": "^1.0"}}}, "must be one exact version"),
        (AWS, {"a": {"chart": REMOTE | {"name": "--help"}}}, "must be the chart's name alone"),
        (AWS, {"a": {"chart": REMOTE | {"repository": "https://me:pw@example.com"}}}, "repository: must be an https"),
        (AWS, {"a": {"chart": "shop", "valuesFile": "none.yaml"}}, "addons.a.valuesFile .* cannot be read"),
        (AWS, {"a": {"chart": "shop", "values": "password"}}, "addons.a.values: must be a map"),
        (AWS, {"a": {"manifest": "https://example.com/a.yaml"}}, "needs its checksum"),
        (AWS, {"a": {"manifest": "empty"}}, "has no file that ends in .yaml"),
        (AWS, {"a": {"manifest": "kustomized"}}, "is for Kustomize"),
        (AWS, {"a": {"manifest": "twice.yaml"}}, "addons.a: has two different objects called ConfigMap a/a"),
        (
            AWS,
            {"a": {"manifest": "app"}, "b": {"manifest": "app"}},
            "addons.b: has ConfigMap both/a, and so has addons.a",
        ),
        (AWS, {"shop": {"chart": "shop", "after": ["shops"]}}, "is no add-on; did you mean shop"),
        (AWS, {"a": {"chart": "shop", "after": ["b"]}, "b": {"manifest": "app", "after": ["a"]}}, "a after b after a"),
        (AWS, {"a" * 54: {"chart": "shop"}}, "longer than the 53 characters"),
        (AWS, {"metrics-server": {"values": {"replica": 2}}}, "values.replica: unknown key; did you mean replicas"),
        (
            merged(AWS, versioned("1.33.4")),
            {"metrics-server": {"version": "0.9.0"}},
            "supports Kubernetes 1.34 and later",
        ),
        (powervs_spec(**WAITING), {"ebs-csi": {}}, "works only on aws"),
        (spec(), {"ebs-csi": {}}, "addons: are installed through the API; set kubernetes.waitForReady: true"),
        (spec(0, **WAITING), {"ebs-csi": {}}, "there is no cluster to install them in"),
        (METAL, {"metallb": {}}, "addresses: is required"),
        (METAL, {"metallb": {"addresses": ["192.0.2.5-192.0.2.20"]}}, "includes 192.0.2.10, which is api.vip"),
        (METAL, {"metallb": {"addresses": ["192.0.2.96/28"]}}, "which is metal.hosts.host-01.address"),
        (METAL, {"metallb": {"addresses": ["192.0.3.0/28"]}}, "is not inside metal.network.cidr"),
        (METAL, {"metallb": {"addresses": ["192.0.2.220-192.0.2.200"]}}, "must be a range"),
    ],
)
def test_a_mistake_is_named_without_helm_or_a_network(folder, base, addons, words):
    with pytest.raises(SpecError, match=words) as raised:
        make_plan(parse_spec(base | {"addons": addons}), folder)
    assert ("pw" in str(raised.value), "password" in str(raised.value)) == (False, False)


def test_only_what_is_edited_is_applied_again_and_so_is_an_edit_that_is_undone(folder):
    addons = {"shop": {"chart": "shop", "values": {"password": {"secret": "key"}}}, "app": {"manifest": "app"}}
    stack = Stack(spec(addons=addons), {"key": "first"}, folder)
    assert stack.is_settled()
    assert stack.up({"addons": {"shop": {"timeout": "1m", "after": ["app"]}}}).addons.edited == []
    for path in (folder / "shop").rglob("*.yaml"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert stack.is_settled()

    write_chart(folder / "shop", "1.0.1")
    assert stack.up().addons.edited == ["addons.shop"]
    stack.secrets["key"] = "second"
    changed = stack.up().addons
    stack.secrets["key"] = "first"
    assert (changed.edited, stack.up().addons.serial("addons.shop")) == (
        ["addons.shop"],
        changed.serial("addons.shop") + 1,
    )
    assert "first" not in json.dumps(stack.stored)
    with pytest.raises(
        SpecError, match="changes from the release shop/shop to other/shop, which cannot be done in place"
    ):
        stack.plan({"addons": {"shop": {"namespace": "other"}}})
    with pytest.raises(SpecError, match=r"addons\.app: is removed, which needs the API"):
        stack.plan({"addons": None, "kubernetes": {"waitForReady": False}})


def test_a_new_release_of_clusterwright_upgrades_nothing(monkeypatch):
    stack = Stack(spec(addons={"metrics-server": {}}))
    for catalogue in (cni.CATALOGUES["calico"], listing.metrics_server.CATALOGUE):
        monkeypatch.setitem(catalogue.defaults, 34, "9.9.9")
    monkeypatch.setattr(listing.metrics_server, "objects", lambda *_: [config_map("new")])
    assert stack.is_settled()


def test_the_cni_stays_until_kubernetes_leaves_it_behind():
    stack = Stack(spec())
    versions = [stack.up(versioned(version)).addons.wanted[CNI].version for version in ("1.34.3", "1.35.0", "1.36.0")]
    assert versions == ["3.31.3", "3.31.3", "3.32.1"]
    assert stack.is_settled()


@pytest.mark.parametrize(
    ("first", "edit", "words"),
    [
        (
            "1.35.0",
            versioned("1.36.0", cni={"name": "calico", "version": "3.31.3"}),
            "supports Kubernetes 1.31 to 1.35",
        ),
        (
            "1.33.4",
            versioned("1.34.3", cni={"name": "calico", "version": "3.32.1"}),
            "while the cluster still runs 1.33",
        ),
        (
            "1.34.3",
            versioned("1.34.3", cni={"name": "calico", "version": "3.31.9"}),
            "checksum of Calico 3.31.9 is not",
        ),
        (
            "1.34.3",
            versioned("1.34.3", cni={"name": "flannel", "version": "0.28.9"}),
            "from calico to flannel, which would",
        ),
        ("1.34.3", versioned("1.34.3", cni={"url": "https://example.com/a", "sha256": "a" * 64}), "would rebuild"),
    ],
)
def test_a_cni_that_cannot_work_is_refused(first, edit, words):
    with pytest.raises(SpecError, match=words):
        Stack(spec(**versioned(first))).plan(edit)


def test_a_record_that_is_older_than_add_ons_applies_only_what_the_edit_changes(folder):
    def older():
        stack = Stack(spec(backup=False, **versioned("1.36.8", manifests=["app/a.yaml"])), project=folder)
        del stack.stored["addons"]
        return stack

    plan = older().plan()
    assert (plan.addons.edited, plan.addons.wanted[CNI].version) == ([], "3.31.3")
    newer = {"kubernetes": {"cni": {"name": "calico", "version": "3.32.1"}}}
    assert older().plan(newer).addons.edited == [CNI, "kubernetes.manifests"]
    assert older().plan({"kubernetes": {"manifests": ["twice.yaml"]}}).addons.edited == ["kubernetes.manifests"]
    assert "kubernetes.coredns" in older().plan(versioned("1.36.9")).addons.edited


@pytest.mark.parametrize("version", ["1.33.4", "1.34.3"])
def test_coredns_follows_kubeadm(version):
    kubeadm = tools.fetch({"kubernetes-node": version}) / "bin" / "kubeadm"
    assert f"v{coredns_version(int(version.split('.')[1]))}".encode() in kubeadm.read_bytes()


def test_validate_names_the_objects_that_a_changed_file_changes(folder, tmp_path_factory, capsys):
    older = tmp_path_factory.mktemp("older")
    write_objects(older / "app" / "a.yaml", config_map("a", "both", x="1"), config_map("gone"))
    for project, addons in ((older, {"metrics-server": {}}), (folder, {"shop": {"chart": "shop"}})):
        (project / "Pulumi.yaml").write_text("name: fleet")
        (project / "Pulumi.dev.yaml").write_text(
            stack_text(AWS | {"addons": {"app": {"manifest": "app"}, **addons}}, {})
        )
    assert validate_file(folder / "Pulumi.dev.yaml", older / "Pulumi.dev.yaml", as_json=True) == 0
    pruned, removed, installed, changed = (
        line.removeprefix("    * ") for line in json.loads(capsys.readouterr().out)["summary"] if "addons." in line
    )
    assert pruned == "Takes objects out of addons.app. It removes ConfigMap app/gone."
    assert changed.endswith(" It adds ConfigMap app/b. It changes ConfigMap both/a.")
    assert installed == "The add-on addons.shop (a chart of the project)."
    assert removed.startswith("Uninstalls addons.metrics-server.")
    assert "Deployment kube-system/metrics-server" in removed


def test_a_run_that_targets_only_an_add_on_hides_no_later_edit(folder):
    stack = Stack(spec(addons={"shop": {"chart": "shop"}}), project=folder)

    def target(name, entry):
        """The record is not written."""
        serial = stack.plan({"addons": {name: entry}}).addons.serial(field := f"addons.{name}")
        stack.records[ADDON.token, f"c-{field}"] = [{"addon": field, "serial": float(serial)}]
        return serial

    assert target("shop", {"values": {"greeting": "one"}}) != target("shop", {"values": {"greeting": "two"}})
    target("app", {"manifest": "app"})
    assert stack.plan({"addons": {"app": None}}).addons.record["removal"]


def test_an_add_on_with_nothing_after_its_name_is_told_what_to_write():
    with pytest.raises(SpecError, match=r"metrics-server = null: is empty; write \{\} for a built-in"):
        parse_spec(AWS | {"addons": {"metrics-server": None}})


def test_manifests_are_applied_again_after_the_cni_whose_objects_they_may_change(folder):
    stack = Stack(merged(AWS, versioned("1.34.3", manifests=["app/a.yaml"])), project=folder)
    plan = stack.up({"kubernetes": {"cni": {"name": "calico", "version": "3.32.1"}}})
    assert (plan.addons.edited, stack.is_settled()) == ([CNI, "kubernetes.manifests"], True)
