"""`init` in a clone of a project, where `venv/` may be missing or may have been made by something else."""

import subprocess
import venv

import pytest

from clusterwright_cli.errors import UsageError
from clusterwright_cli.init import prepare_clone, write_project


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text("name: clusterwright-fleet")
    return tmp_path


def packages_of(clone):
    return next(clone.glob("venv/lib/python*/site-packages"))


def test_the_empty_environment_that_pulumi_install_leaves_is_linked(clone):
    venv.create(clone / "venv", symlinks=True)
    (packages_of(clone) / "theirs.py").write_text("")
    write_project(clone, "aws", for_sandbox=False)
    subprocess.run([clone / "venv/bin/python", "-Ic", "import theirs, pulumi, clusterwright"], check=True, timeout=300)


def test_an_environment_with_its_own_clusterwright_is_left_alone(clone):
    venv.create(clone / "venv", symlinks=True)
    (packages_of(clone) / "clusterwright-0.1.0.dist-info").mkdir()
    prepare_clone(clone)
    assert not list(packages_of(clone).glob("*.pth"))


def test_an_environment_of_another_python_is_kept_and_the_remedy_is_named(clone):
    venv.create(clone / "venv", symlinks=True)
    packages_of(clone).parent.rename(clone / "venv/lib/python3.1")
    with pytest.raises(UsageError, match="Delete it, and run this command again"):
        prepare_clone(clone)
    assert packages_of(clone).parent.name == "python3.1"


def test_only_a_clone_needs_no_cloud(run, clone):
    assert "linked" in run("init", ".").stdout
    assert "add --cloud" in run("init", "new", status=2).stderr
    assert sorted(path.name for path in clone.iterdir()) == ["Pulumi.yaml", "venv"]
