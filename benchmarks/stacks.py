"""A Clusterwright project in a sandbox, driven through the Pulumi CLI as a user would drive it."""

import io
import os
import subprocess
from collections.abc import Mapping
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from unittest import mock

import yaml

from benchmarks.commands import Cost, Shell
from clusterwright.spec.parse import CONFIG_KEY
from clusterwright_cli.init import write_project

_EXAMPLES = Path(__file__).parents[1] / "stacks"


def example(cloud: str, workers: int | None = None) -> dict[str, Any]:
    spec: dict[str, Any] = yaml.safe_load((_EXAMPLES / f"Pulumi.{cloud}.yaml").read_text())["config"][CONFIG_KEY]
    if workers is not None:
        spec["pools"]["general"]["count"] = workers
    return spec


class Stack:
    def __init__(self, folder: Path, environment: Mapping[str, str], spec: Mapping[str, Any]) -> None:
        with mock.patch.dict(os.environ, environment), redirect_stdout(io.StringIO()):
            write_project(folder, "aws" if "aws" in spec else "powervs", for_sandbox=True)
        self._shell, self._file = Shell(folder, environment), folder / "stacks" / "Pulumi.dev.yaml"
        self._pulumi("stack", "init", "dev")
        self.for_this_sandbox: dict[str, Any] = yaml.safe_load(self._file.read_text())["config"][CONFIG_KEY]
        self.configure(spec)

    def configure(self, spec: Mapping[str, Any]) -> None:
        self._file.write_text(yaml.safe_dump(yaml.safe_load(self._file.read_text()) | {"config": {CONFIG_KEY: spec}}))

    def ask(self, *command: str, typed: str = "") -> str:
        """Returns what a command in the project's folder prints."""
        folder, environment = self._shell.folder, self._shell.environment
        return subprocess.check_output(command, cwd=folder, env=environment, input=typed, text=True, timeout=1800)

    def preview(self) -> Cost:
        return self._pulumi("preview")

    def up(self, *arguments: str) -> Cost:
        return self._pulumi("up", "--yes", *arguments)

    def empty_preview(self) -> Cost:
        return self._pulumi("preview", "--expect-no-changes")

    def destroy(self, *arguments: str) -> Cost:
        return self._pulumi("destroy", "--yes", *arguments)

    def state_bytes(self) -> int:
        """Returns the size of the state as the file backend stores it, including indentation."""
        backend = Path(self._shell.environment["PULUMI_BACKEND_URL"].removeprefix("file://"))
        return next(backend.glob(".pulumi/stacks/*/dev.json")).stat().st_size

    def _pulumi(self, *arguments: str) -> Cost:
        return self._shell.run("pulumi", *arguments, "--non-interactive")
