"""The engine reads the stack file itself, so preview must agree with `validate` on each way of saving it."""

import json

import pytest
import yaml

from clusterwright_sandbox.session import running
from tests.support.project import Project
from tests.support.saved import (
    KEY,
    REWRITTEN,
    UNCHANGED,
    WAYS,
    anchors,
    config_paths,
    from_windows,
    quoted_numbers,
    version_with_v,
    with_tabs,
)
from tests.support.site import Site
from tests.support.specs import example


def all_at_once(text):
    return from_windows(with_tabs(anchors(version_with_v(quoted_numbers(text)))))


class Forms:
    def __init__(self, project, cluster):
        self.project, stack = project, yaml.safe_load(project.configure(cluster).stack_file.read_text())
        self._salt = f"encryptionsalt: {stack.pop('encryptionsalt')}\n"
        self.clean = yaml.safe_dump(stack, sort_keys=False)

    def save(self, text):
        self.project.stack_file.write_bytes((text + self._salt).encode())

    def meaning(self):
        steps = self.project.json("pulumi", "preview", "--json")["steps"]
        report = self.project.json("clusterwright", "validate", str(self.project.stack_file), "--json")
        return {step["urn"]: step["newState"].get("inputs") for step in steps}, report


@pytest.fixture
def forms(request, tmp_path):
    with running([cloud := request.param]) as sandbox:
        cluster = Site(sandbox.environment).spec([1], [2]) if cloud == "metal" else example(cloud)
        yield Forms(Project(tmp_path / "fleet", sandbox.environment), cluster)


@pytest.mark.parametrize("forms", ["powervs"], indirect=True)
def test_a_file_with_many_quirks_means_the_same_and_an_ambiguous_one_is_named(forms):
    expected = forms.meaning()
    forms.save(all_at_once(forms.clean))
    assert forms.meaning() == expected

    line = forms.clean[: forms.clean.index("count: 2")].count("\n") + 1
    forms.save(forms.clean.replace("count: 2", "count: 010"))
    assert f"line {line}, YAML reads 010 as a number and drops its zero" in forms.project.preview(fails=True)
    forms.save(forms.clean.replace("count: 2", "count: 2\n        count: 3"))
    assert f'"count" already defined at line {line}' in forms.project.preview(fails=True)


@pytest.mark.slow
@pytest.mark.parametrize("forms", ["powervs"], indirect=True)
def test_preview_refuses_what_the_engine_would_pass_over(forms):
    forms.save(f"{forms.clean}protect: true\n")
    assert "protect: would be ignored" in forms.project.preview(fails=True)
    forms.save(forms.clean)
    forms.project.pulumi("config", "set", f"{KEY}.pools.general.count", "5")
    forms.project.pulumi("config", "set", "--path", "cluster.protect", "true")
    text = forms.project.preview(fails=True)
    assert f"{KEY}.pools.general.count: would be ignored" in text
    assert "fleet:cluster: would be ignored" in text


@pytest.mark.slow
@pytest.mark.parametrize("forms", ["aws"], indirect=True)
def test_validate_and_preview_refuse_the_same_text(forms):
    def refusals():
        validate = forms.project.run("clusterwright", "validate", str(forms.project.stack_file), fails=True)
        texts = (validate.replace(f"{forms.project.folder}/", ""), forms.project.preview(fails=True))
        ours, engines = (
            [line.strip() for line in text.splitlines() if line.strip().startswith("- ")] for text in texts
        )
        assert ours == engines
        return ours

    stack = yaml.safe_load(forms.clean)
    scalars = {f"s{index}": text for index, text in enumerate([*REWRITTEN, *UNCHANGED])}
    stack["config"][KEY]["aws"]["tags"] = {"Until": "DATE"}
    stack["config"]["fleet:scalars"] = "SCALARS"
    text = yaml.safe_dump(stack).replace("SCALARS", "".join(f"\n    {key}: {text}" for key, text in scalars.items()))
    forms.save(text.replace("DATE", "2027-01-31"))
    passed = json.loads(forms.project.json("pulumi", "config", "--json")["fleet:scalars"]["value"])
    assert passed == {key: REWRITTEN.get(text, text) for key, text in scalars.items()}
    assert "YAML reads 2027-01-31 as a date" in refusals()[0]
    forms.project.pulumi("config", "set", "note", "This command rewrites the file.")
    assert "aws.tags.Until" in refusals()[0]
    forms.save(text.replace("DATE", "True"))
    assert "YAML reads True as true" in refusals()[0]
    forms.save(f"{forms.clean}\N{NO-BREAK SPACE}\N{NO-BREAK SPACE}protect: true\n")
    assert "a key holds a no-break space" in refusals()[0]


@pytest.mark.slow
@pytest.mark.parametrize("forms", ["aws", "powervs", "metal"], indirect=True)
def test_each_way_means_the_same(forms):
    expected = forms.meaning()
    for way in WAYS:
        forms.save(way(forms.clean))
        assert forms.meaning() == expected, way.__name__

    forms.save(forms.clean)
    forms.project.pulumi("config", "rm", KEY)
    forms.project.pulumi("config", "set-all", "--path", *config_paths(yaml.safe_load(forms.clean)["config"][KEY]))
    assert forms.meaning() == expected
