"""Runs `convert` in process, on manifests that a test has edited as data."""

import io
import os
import re
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import yaml

from clusterwright.clouds.plan import make_plan
from clusterwright.spec.spelling import parse_as_written
from clusterwright.spec.stack_file import read_stack_file
from clusterwright.spec.yaml_text import load_manifest
from clusterwright_cli.convert.command import convert_files
from clusterwright_cli.convert.variables import Variables
from tests.support.project import REPOSITORY

_VARIABLES = {"NAME": "shop", "CHECKSUM": "ab" * 32}


@dataclass(frozen=True)
class Converted:
    cluster: dict
    remarks: str
    files: dict  # the text of each file that was written, by its path
    unset_secrets: tuple

    def lines(self, start):
        return [line.removeprefix(f"{start}: ") for line in self.remarks.splitlines() if line.startswith(start)]


def manifests(*names):
    """Returns the documents of these files in tests/manifests, with their variables filled in."""
    text = "\n---\n".join((REPOSITORY / "tests" / "manifests" / f"{name}.yaml").read_text() for name in names)
    documents = [load_manifest(part, "", 1) for part in re.split("(?m)^---\n", Variables(_VARIABLES).expand(text))]
    return [document for document in documents if document and document["kind"] not in ("Secret", "List")]


def spec_of(documents, kind, name=None):
    """Returns the part of a manifest that holds its settings, for the test to edit."""
    (spec,) = [d["spec"] for d in documents if d["kind"] == kind and name in (None, d["metadata"]["name"])]
    if kind == "KubeadmControlPlane":
        return spec.setdefault("kubeadmConfigSpec", {})
    return spec["template"]["spec"] if "template" in spec else spec


def converted(documents, folder, cluster=None, *, addons=Path("addons")):
    """Converts in a new project below `folder`. Also checks that `validate` would accept the result."""
    (source := folder / "manifests.yaml").write_text(yaml.dump_all(documents, Dumper=yaml.CSafeDumper))
    project = Path(tempfile.mkdtemp(dir=folder))
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err, mock.patch.dict(os.environ):
        os.environ.clear()
        with chdir(project):
            convert_files([source], cluster, expand=False, addons=addons)
    files = {str(path.relative_to(project)): path.read_text() for path in project.rglob("*") if path.is_file()}
    (result := folder / "Pulumi.converted.yaml").write_text(out.getvalue())
    stack = read_stack_file(result)
    spec = parse_as_written(stack.cluster, stack.written)
    if spec.addons:
        make_plan(spec, project)
    return Converted(stack.cluster, err.getvalue(), files, stack.unset_secrets)
