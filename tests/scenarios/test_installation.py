"""Installed as users install it: into a clean environment, with nothing of this checkout in reach."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from clusterwright_sandbox.tools import tools_folder
from tests.support.project import REPOSITORY

pytestmark = pytest.mark.slow

_GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
_LIFE = f"""
clusterwright init second --cloud aws --production
clusterwright validate second/stacks/Pulumi.prod.yaml
clusterwright init first --cloud aws --sandbox
cd first
pulumi stack init dev
pulumi up --yes --skip-preview
clusterwright sandbox inventory >../built.json
git init --quiet && git add . && {" ".join(_GIT)} commit --quiet --message=start
git clone --quiet . "../cloned elsewhere"
cd "../cloned elsewhere" && rm -rf ../first
if pulumi destroy --stack dev --yes --skip-preview >../without-venv.log 2>&1; then exit 1; fi
clusterwright init . --cloud aws
git diff --exit-code
pulumi preview --stack dev --expect-no-changes
pulumi destroy --stack dev --yes --skip-preview
clusterwright sandbox inventory >../left.json
"""


def run(*command, cwd):
    environment = {key: value for key, value in os.environ.items() if key not in ("PYTHONPATH", "VIRTUAL_ENV")}
    environment |= {"CLUSTERWRIGHT_TOOLS": str(tools_folder()), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=3000, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def from_a_wheel(source):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "../dist", ".", cwd=source)
    shutil.rmtree(source)
    return f"{next(source.with_name('dist').glob('*.whl'))}[sandbox]"


def from_a_git_url(source):
    for arguments in (["init"], ["add", "."], ["commit", "--message=release"]):
        run(*_GIT, *arguments, cwd=source)
    return f"clusterwright[sandbox] @ git+file://localhost{source}"  # pip 23 wants a host


@pytest.mark.parametrize("requirement_for", [from_a_wheel, from_a_git_url])
def test_an_installation_builds_a_cluster_that_a_clone_of_its_project_destroys(requirement_for, tmp_path):
    source = tmp_path / "source"
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=REPOSITORY).splitlines():
        if (REPOSITORY / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, source / name)
    pins = [line for line in (REPOSITORY / "requirements.txt").read_text().splitlines() if "==" in line]
    (tmp_path / "pins.txt").write_text("\n".join(pins))
    run(sys.executable, "-m", "venv", "clean", cwd=tmp_path)
    run("clean/bin/pip", "install", "--constraint", "pins.txt", requirement_for(source), cwd=tmp_path)

    run("clean/bin/clusterwright", "sandbox", "run", "--cloud", "aws", "--", "sh", "-ec", _LIFE, cwd=tmp_path)

    assert len(json.loads((tmp_path / "built.json").read_text())["instance"]) == 5
    assert "This project has no venv/" in (tmp_path / "without-venv.log").read_text()
    assert json.loads((tmp_path / "left.json").read_text()) == {}
    named = (tmp_path / "cloned elsewhere" / "requirements.txt").read_text().splitlines()[-1]
    assert named.startswith("clusterwright @ git+" if requirement_for is from_a_git_url else "# clusterwright @")
