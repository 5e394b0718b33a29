"""`validate --against`, as a reviewer reads it."""

import pytest
from markdown_it import MarkdownIt

from tests.support.account import A, B
from tests.support.specs import metal_spec, powervs_spec, spec

WAITS = {"waitForReady": True}
HOSTILE = "````\n# [x](https://example.com) <img src=x> @team"


def blocks_of(markdown):
    tokens = MarkdownIt().parse(markdown)
    prose = "\n".join(token.content for token in tokens if token.type == "inline")
    return prose, {kind: "".join(t.content for t in tokens if t.info == kind) for kind in ("text", "mermaid")}


def test_it_says_what_is_added_and_rolled_and_draws_the_layout(run, stack):
    old = stack(spec(3, 1, kubernetes=WAITS, aws={"zones": [A, B]}), "old")
    pools = {"general": {"machine": {"type": "m6i.large"}}}
    new = stack(spec(3, 2, kubernetes=WAITS, aws={"zones": [A, B]}, pools=pools))
    _, code = blocks_of(run("validate", new, "--against", old).stdout)
    assert "* 1 machine in pools.general (general-1): m6i.large" in code["text"]
    assert "* general-0, because pools.general.machine.type changes from t3.large to m6i.large" in code["text"]
    assert code["text"].splitlines()[-2:] == [
        "pools.general.count  (Adds or removes machines)",
        "pools.general.machine.type  (Rolls the machines that use it)",
    ]
    assert code["mermaid"].splitlines()[:6] == [
        "flowchart TB",
        '  api(["API on port 6443<br/>public"])',
        '  subgraph zone0["us-west-2a 10.0.0.0/19"]',
        '    group0["control-plane: 2<br/>t3.large 1.34.3"]',
        '    group2["general: 1<br/>m6i.large 1.34.3"]',
        "  end",
    ]


def test_an_older_file_that_is_missing_is_no_verdict_on_the_edit(run, stack, tmp_path):
    result = run("validate", stack(spec()), "--against", tmp_path / "missing.yaml", status=2)
    assert "(--against)" in result.stderr
    assert "missing.yaml: cannot be read" in result.stderr
    assert not result.stdout


def test_it_names_the_hosts_that_are_wiped(run, stack):
    secret = {"bmcPassword": {"secure": "v1:a"}}
    old, new = stack(metal_spec([1], [2]), "old", **secret), stack(metal_spec([1], [3], [2]), **secret)
    report = run("validate", new, "--against", old).stdout
    assert "Wipes every disk of host-03, on entering" in report
    assert "Wipes every disk of host-02, on leaving" in report
    rolled = stack(metal_spec([1], [2], pools={"general": {"kubelet": {"maxPods": 50}}}), **secret)
    report = run("validate", rolled, "--against", old).stdout
    assert ("* host-02, because" in report, "Wipes" in report) == (True, False)


def test_the_edit_that_sets_a_missing_secret_can_be_reviewed(run, stack):
    old, new = stack(metal_spec(), "old"), stack(metal_spec(), bmcPassword={"secure": "v1:a"})
    assert "bmcPassword is not set" in run("validate", old, status=2).stderr
    assert "dev is valid" in run("validate", new, "--against", old).stdout


def test_the_edit_that_allows_http_can_be_reviewed(run, stack):
    secret, ironic = {"bmcPassword": {"secure": "v1:a"}}, {"ironic": {"url": "http://ironic.example.com"}}
    old = stack(metal_spec(metal=ironic), "old", **secret)
    new = stack(metal_spec(metal=ironic | {"allowHttp": True}), **secret)
    assert "set metal.allowHttp: true" in run("validate", old, status=2).stderr
    assert "dev is valid" in run("validate", new, "--against", old).stdout


@pytest.mark.parametrize(
    ("edit", "status"), [({HOSTILE: 1}, 2), ({"kubernetes": WAITS | {"apiServerArgs": {"a": "``` <img src=x>"}}}, 0)]
)
def test_users_text_stays_in_its_code_block(run, stack, edit, status):
    old, new = stack(powervs_spec(kubernetes=WAITS), "old"), stack(powervs_spec(**edit))
    prose, code = blocks_of(run("validate", new, "--against", old, status=status).stdout)
    assert "<img" in code["text"]
    assert "<img" not in prose + code["mermaid"]
