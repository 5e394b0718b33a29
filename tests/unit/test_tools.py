"""The sandbox fetches each set of programs once."""

import re
from pathlib import Path

import pytest

from clusterwright.aws.cloud_controller import aws_image
from clusterwright.spec.values import Version
from clusterwright_sandbox import SandboxError, tools, upstream
from clusterwright_sandbox.boot import KUBERNETES


def test_a_set_of_packages_is_not_taken_for_another_that_begins_alike(tmp_path, monkeypatch):
    fetched = []

    def install(command, **_):
        fetched.append(command[-1])
        (tmp_path / command[-2]).mkdir()

    monkeypatch.setenv("CLUSTERWRIGHT_TOOLS", str(tmp_path))
    monkeypatch.setattr(tools.subprocess, "run", install)
    for packages in ({"server": "1"}, {"server": "1", "node": "1"}, {"server": "1"}):
        tools.fetch(packages)
    assert fetched == ['{"server": "1"}', '{"server": "1", "node": "1"}']


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "`go` is not on the path"),
        ("echo go1.22.3", "Go 1.26.6 or later, and the `go` on the path is go1.22.3"),
        ('[ "$1" = env ] && echo go1.27.0', "could not build etcd 3.6.5.*Go module proxy"),
    ],
)
def test_a_failed_build_says_what_is_missing_and_is_not_kept(tmp_path, monkeypatch, script, words):
    monkeypatch.setenv("CLUSTERWRIGHT_TOOLS", str(tmp_path / "tools"))
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "go").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "go").chmod(0o755)
    for _ in range(2):
        with pytest.raises(SandboxError, match=words):
            upstream.built(upstream.ETCD["3.6"])


@pytest.mark.parametrize("program", [upstream.ENGINE, *upstream.IN_MACHINES], ids=lambda program: program.module)
def test_each_program_is_kept_under_the_version_that_its_module_pins(program):
    pinned = Path(upstream.__file__).with_name(program.module).joinpath("go.mod").read_text()
    modules = re.findall(rf"(\S+) v{re.escape(program.version)}\s", pinned)
    assert any(program.package.startswith(module) for module in modules)


def test_the_cloud_controller_is_the_release_that_a_cluster_gets():
    assert aws_image(Version(*map(int, KUBERNETES.split(".")))).endswith(f":v{upstream.CLOUD_CONTROLLER.version}")
