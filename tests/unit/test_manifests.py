"""Manifests are read as kubectl reads them, however they were saved."""

import codecs

import pytest

from clusterwright.addons.objects import Key, keyed, objects_in
from clusterwright.addons.sources import read_manifests
from clusterwright.spec import SpecError

NAMED = "apiVersion: v1, kind: ConfigMap, metadata: {name: a}"


def test_lists_are_opened_and_values_are_read_as_kubectl_reads_them():
    values = "[22:22, 2026-01-01, =, 5, 0644, yes, 'yes', 1e3, ~, .inf]"
    text = f"---\n---\n{{kind: List, items: [{{{NAMED}}}]}}\n---\n{{{NAMED}, data: {values}, 8: x, 8: y0}}\n--- # end"
    first, second = objects_in(text, "a.yaml")
    assert "data" not in first
    assert (second["data"], second["8"]) == (
        ["22:22", "2026-01-01", "=", 5, 420, True, "yes", 1000, None, ".inf"],
        "y0",
    )


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "text", ["{", "words", "{kind: List, items: 3}", "{" + NAMED.replace("v1", "1") + "}", "a: !!binary QQ==", BOMB]
)
def test_what_is_no_object_is_refused_with_its_file(text):
    with pytest.raises(SpecError, match=r"- a\.yaml"):
        objects_in(text, "a.yaml")


def test_a_folder_is_read_in_order_and_in_any_encoding(tmp_path):
    text = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: é\n"
    saved = {
        "b/windows.yml": codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        "a.YAML": text.encode("utf-16"),
        "c.json": b'{\n\t"apiVersion": "v1",\n\t"kind": "ConfigMap",\n\t"metadata": {"name": "\\u00e9"}\n}',
        "README.md": b"Words.",
        ".hidden/d.yaml": b"{",
        "._a.yaml": b"\0",
    }
    for name, content in saved.items():
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    parts = read_manifests(tmp_path, "field", "app")
    assert [part["where"] for part in parts] == ["app/a.YAML", "app/b/windows.yml", "app/c.json"]
    assert [objects_in(part["text"], "") for part in parts] == [objects_in(text, "")] * 3


def test_an_objects_key_does_not_depend_on_how_its_place_is_written():
    def item(api, kind, **metadata):
        return {"apiVersion": api, "kind": kind, "metadata": {"name": "a:b", **metadata}}

    crd = item("apiextensions.k8s.io/v1", "CustomResourceDefinition") | {
        "spec": {"names": {"kind": "Zone"}, "scope": "Cluster"}
    }
    objects = [item("v1", "Secret"), item("v1", "Secret", namespace="shop"), item("x.io/v2", "Zone"), crd]
    keys = [
        key for key, _ in keyed([*objects, item("rbac.authorization.k8s.io/v1", "ClusterRole", namespace="x")], "shop")
    ]
    assert [str(key).replace("a:b", "A") for key in keys] == [
        *["Secret shop/A"] * 2,
        "Zone.x.io A",
        "CustomResourceDefinition.apiextensions.k8s.io A",
        "ClusterRole.rbac.authorization.k8s.io A",
    ]
    assert [Key.parse(str(key)) for key in keys] == keys
