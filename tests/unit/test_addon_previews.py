"""A preview looks into charts and downloads with the real Helm, and needs no cluster."""

import base64
import subprocess

import pytest

from clusterwright.contract.addons import Chart
from clusterwright.spec import SpecError
from clusterwright_provider.addons import helm
from clusterwright_provider.addons.charts import render
from clusterwright_provider.addons.keep import marked
from tests.support.addon_runs import AddonStack, with_helm
from tests.support.addons import config_map, crd, serving, write_chart, write_objects

SECRET = "Correct Horse 9"


@pytest.fixture
def stack(tmp_path):
    write_chart(tmp_path / "shop")
    with with_helm(tmp_path):
        yield AddonStack(tmp_path)


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "served") as started:
        yield started


@pytest.mark.parametrize("source", ["folder", "archive", "repository", "oci"])
def test_a_chart_from_any_source_is_named_with_its_objects(stack, server, tmp_path, source):
    remote = {
        "repository": server.url,
        "name": "shop",
        "version": "1.0.0",
        "sha256": server.publish(tmp_path / "shop", "1.0.0"),
    }
    oci = f"{server.url.replace('http', 'oci')}/charts/shop:1.0.0"
    chart = {"folder": "shop", "archive": "served/shop-1.0.0.tgz", "repository": remote, "oci": oci}[source]
    write_objects(tmp_path / "values.yaml", {"extra": True, "storage": True})
    *_, added = stack.preview(
        {"addons": {"shop": {"chart": chart, "valuesFile": "values.yaml", "values": {"storage": False}}}}
    ).splitlines()
    assert added.startswith("    * The add-on addons.shop (")
    assert added.endswith(
        "). It adds ConfigMap shop/extra, ConfigMap shop/installed, ConfigMap shop/settings, "
        "CustomResourceDefinition shelfs.shop.example.com, Secret shop/keys, "
        "Shelf.shop.example.com shop/first."
    )


def test_every_mistake_that_takes_helm_or_a_download_is_found_at_once(stack, server, tmp_path):
    server.publish(tmp_path / "shop", "1.0.0")
    remote, download = (
        {"repository": server.url, "name": "shop", "version": "1.0.0"},
        server.download("a.yaml", config_map("a")),
    )
    stack.secrets["key"] = SECRET
    addons = {
        "missing": {"chart": remote | {"version": "2.0.0"}},
        "altered": {"chart": remote | {"sha256": "a" * 64}},
        "mistyped": {"chart": "shop", "values": {"greeting": 5, "password": {"secret": "key"}}},
        "swapped": {"manifest": download | {"sha256": "a" * 64}},
        "gone": {"manifest": download | {"url": f"{server.url}/b.yaml"}},
    }
    with pytest.raises(SpecError) as raised:
        stack.preview({"addons": addons})
    found = {problem.field: problem.message for problem in raised.value.problems}
    assert found["addons.missing.chart"].startswith("cannot be fetched")
    assert ("has the checksum" in found["addons.altered.chart"], download["sha256"] in found["addons.swapped"]) == (
        True,
        True,
    )
    assert ("/greeting" in found["addons.mistyped"], "[secret]" in found["addons.mistyped"]) == (True, True)
    assert ("404" in found["addons.gone"], SECRET in str(raised.value)) == (True, False)


def test_an_object_of_both_a_chart_and_a_manifest_is_refused(stack, tmp_path):
    write_objects(tmp_path / "a.yaml", config_map("settings", "shop"))
    with pytest.raises(SpecError, match="has ConfigMap shop/settings, and so has addons"):
        stack.preview({"addons": {"shop": {"chart": "shop"}, "app": {"manifest": "a.yaml"}}})


def test_a_chart_sees_the_kinds_of_the_add_ons_before_it(stack, tmp_path):
    write_objects(tmp_path / "kinds.yaml", crd("Monitor", "watch.example.com"))
    needs = (
        '{{ if not (.Capabilities.APIVersions.Has "watch.example.com/v1/Monitor") }}{{ fail "no monitors" }}{{ end }}'
    )
    (tmp_path / "shop" / "templates" / "needs.yaml").write_text(needs)
    with pytest.raises(SpecError, match="no monitors"):
        stack.preview({"addons": {"shop": {"chart": "shop"}, "kinds": {"manifest": "kinds.yaml"}}})
    assert "The add-on addons.shop" in stack.preview({"addons": {"shop": {"after": ["kinds"]}}})


def test_only_a_chart_needs_helm(stack, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    helm.major_version.cache_clear()
    assert "Deployment kube-system/metrics-server" in stack.preview({"addons": {"metrics-server": {}}})
    with pytest.raises(
        SpecError, match=r"addons\.shop: A chart needs Helm 3\.13 or later, and `helm` is not on the path"
    ):
        stack.preview({"addons": {"shop": {"chart": "shop"}}})


def test_the_post_renderer_touches_only_what_holds_data():
    other = "# Source: a\nkind: ConfigMap\ndata:\n  kind: Namespace   # as it is\n  n: 010\n"
    before, after = marked(f"---\n{other}---\nkind: Namespace\nmetadata: {{name: a, annotations: null}}\n").rsplit(
        "---\n", 1
    )
    assert (before, '"helm.sh/resource-policy": "keep"' in after) == (f"---\n{other}", True)


def test_a_private_repository_is_reached_with_the_login_of_helm_repo_add(stack, server, tmp_path):
    server.publish(tmp_path / "shop", "1.0.0")
    server.login = f"Basic {base64.b64encode(b'me:horse').decode()}"
    login = ["helm", "repo", "add", "ours", f"{server.url}/", "--username=me", "--password-stdin"]
    subprocess.run(login, input=b"horse", check=True, capture_output=True)
    write_chart(tmp_path / "shop", "1.1.0")
    server.publish(tmp_path / "shop", "1.1.0")
    chart = {"repository": server.url, "name": "shop", "version": "1.1.0"}
    assert "ConfigMap shop/settings" in stack.preview({"addons": {"shop": {"chart": chart}}})


def test_a_crd_that_helm_once_wrote_is_still_of_the_crds_folder(stack, tmp_path):
    path = tmp_path / "shop" / "crds" / "shelf.yaml"
    path.write_text(f"---\n# Source: shop/templates/shelf.yaml\n{path.read_text()}")
    chart = Chart(
        release="shop", location=str(tmp_path / "shop"), valuesFile="", values="{}", secrets=[], kubeVersion="1.34.3"
    )
    with helm.helm() as program:
        rendered = render(program, "addons.shop", chart, "shop", [])
    assert ([item["kind"] for item in rendered.crds], len(rendered.objects)) == (["CustomResourceDefinition"], 4)


def test_a_helm_that_is_slow_to_start_still_gets_all_its_values(tmp_path, monkeypatch):
    (program := tmp_path / "helm").write_text("#!/bin/sh\nsleep 0.3\nexec wc -c\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(helm, "_POLL_SECONDS", 0.05)
    assert int(helm.Helm(tmp_path, "", ()).run("template", typed="x" * 200_000, seconds=5)) == 200_000


def test_a_secret_in_an_objects_name_is_not_shown(stack, tmp_path):
    write_chart(tmp_path / "named")
    write_objects(tmp_path / "named" / "templates" / "more.yaml", config_map("for-{{ .Values.password }}"))
    stack.secrets["key"] = "correct-horse"
    text = stack.preview({"addons": {"a": {"chart": "named", "values": {"password": {"secret": "key"}}}}})
    assert ("ConfigMap a/for-[secret]" in text, "correct-horse" in text) == (True, False)
