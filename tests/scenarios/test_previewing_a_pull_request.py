"""The engine reads the stack file that `clusterwright ci take` writes as it would read the pull request's own."""

import pytest
from markdown_it import MarkdownIt

from clusterwright.changes.summary.text import summaries_in
from clusterwright_cli.ci.comment import comment_of
from tests.support.ibm_account import IbmAccount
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


def first_block(markdown):
    return next(token.content for token in MarkdownIt().parse(markdown) if token.type == "fence").splitlines()


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["pinned", pytest.param("current", marks=pytest.mark.upstream)])
def test_the_engine_the_comment_and_validate_give_the_same_summary(request, tmp_path, engine):
    cluster = powervs_spec(1, 1, api={"allowedCidrs": ["203.0.113.0/24", "198.51.100.0/24"]}, backup=False)
    with sandbox_for(request, "powervs") as sandbox:
        project = Project(tmp_path / "fleet", sandbox.environment).configure(cluster)
        request.addfinalizer(project.close)
        project.up()
        (old := tmp_path / "Pulumi.old.yaml").write_text(project.stack_file.read_text())
        assert "What `up` does" not in project.preview("--expect-no-changes")

        pools = {"general": {"count": 0}, "batch": {"count": 2}}
        edit = {"api": {"allowedCidrs": ["203.0.113.0/24"]}, "pools": pools}
        flag = {"kubernetes": {"waitForReady": True, "apiServerArgs": {"a": "</pre> ``` <{%reset%}> 5%d"}}}
        project.configure(merged(cluster, edit | flag))
        summary = first_block(project.run("clusterwright", "validate", str(project.stack_file), "--against", str(old)))
        for words in ("to zero", "SHUTS OUT 198.51.100.0/24", "2 machines in pools.batch", "control-plane-0, because"):
            assert words in "".join(summary)
        default, diff = project.preview(), project.preview("--diff")
        assert summaries_in(default.splitlines()) == summaries_in(diff.splitlines()) == summary
        assert first_block("\n".join(comment_of("dev", "0" * 40, default))) == summary
        is_current = engine == "current"
        assert ("controlPlane.machine.type" in diff, "without --target" in diff) == (not is_current, not is_current)

        # An edit in place stays in the summary until an `up` has finished.
        project.configure(merged(cluster, edit))
        IbmAccount(sandbox.environment).fault("CreateMachine", "quota", times=100)
        project.up(fails=True)
        assert "api.allowedCidrs loses 198.51.100.0/24" in project.preview()
        IbmAccount(sandbox.environment).fault("CreateMachine", "off")
        project.up()
        assert "What `up` does" not in project.preview("--expect-no-changes")
