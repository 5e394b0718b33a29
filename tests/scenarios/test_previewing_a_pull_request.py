"""The engine reads the stack file that `clusterwright ci take` writes as it would read the pull request's own."""

import pytest

from tests.support.project import Project
from tests.support.repository import Repository
from tests.support.sandboxes import sandbox_for
from tests.support.specs import merged, powervs_spec

MANIFEST = "{apiVersion: v1, kind: Namespace, metadata: {name: app}}"


@pytest.mark.slow
def test_the_preview_shows_the_edit_and_nothing_else(request, tmp_path):
    pool = {"files": [{"path": "/etc/token", "content": {"secret": "token"}}], "preKubeadm": ["echo 'é \U0001f600'"]}
    cluster = powervs_spec(1, 1, kubernetes={"manifests": ["app.yaml"]}, pools={"general": pool})
    with sandbox_for(request, "powervs") as sandbox:
        project = Project(tmp_path / "fleet", sandbox.environment).configure(cluster)
        request.addfinalizer(project.close)
        project.pulumi("config", "set", "--secret", "token", "hunter2")
        (repository := Repository(project.folder)).commit({"app.yaml": MANIFEST})
        project.up()

        edit = {"kubernetes": {"manifests": ["moved/app.yaml"]}, "pools": {"general": {"count": 2}}}
        project.configure(merged(cluster, edit))
        commit = repository.propose({"app.yaml": None, "moved/app.yaml": MANIFEST})
        project.run("clusterwright", "ci", "take", "dev", "--commit", commit)

        steps = project.json("pulumi", "preview", "--json")["steps"]
        machines = [(s["op"], s["urn"].rpartition("::")[2]) for s in steps if ":PowerVsMachine::" in s["urn"]]
        assert [step for step in machines if step[0] != "same"] == [("create", "cluster-general-1")]
        assert "hunter2" not in str(steps)
