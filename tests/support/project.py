"""A Pulumi project, driven through the real engine as a user would drive it."""

import json
import os
import re
import signal
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import psutil
import yaml

from clusterwright_cli.init import write_project

REPOSITORY = Path(__file__).parents[2]
RUN_SECONDS = 900
_CRASH = re.compile("Traceback|This is a fault of Clusterwright")
_UNATTENDED = ("--yes", "--skip-preview")


@dataclass(frozen=True)
class Result:
    status: int
    text: str  # both streams, as a terminal shows them


class Hang(AssertionError):
    pass


def wait_until(condition, seconds=RUN_SECONDS, pause=0.25):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(pause)
    return value


class Running:
    """A command under way. Its output goes to a file, as plugins that outlive a killed engine would hold a pipe."""

    def __init__(self, command, folder, environment, log, typed=""):
        self._log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                text=True,
                start_new_session=True,
            )
        self.process.stdin.write(typed)
        self.process.stdin.close()

    @property
    def text(self):
        return self._log.read_text()

    @property
    def ended(self):
        return self.process.poll() is not None

    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self):
        try:
            return Result(self.process.wait(RUN_SECONDS), self.text)
        except subprocess.TimeoutExpired:
            self.kill()
            raise Hang(f"{self.process.args} hangs:\n{self.text}") from None

    def interrupt(self):
        os.killpg(self.process.pid, signal.SIGINT)

    def kill(self):
        """As when the runner loses power."""
        if self.ended:
            return
        doomed = self.descendants()
        self.process.kill()
        for process in doomed:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()


class Project:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, dict(environment)
        self.runs, self._backend = [], Path(environment["PULUMI_BACKEND_URL"].removeprefix("file://"))
        cloud = "aws" if "AWS_REGION" in environment else "metal" if "OS_ENDPOINT" in environment else "powervs"
        with mock.patch.dict(os.environ, environment):
            write_project(folder, cloud, for_sandbox=True)
        self.stack_file, self.logs = folder / "stacks" / "Pulumi.dev.yaml", folder.parent
        self.pulumi("stack", "init", "dev")

    def configure(self, spec):
        stack = yaml.safe_load(self.stack_file.read_text())
        stack["config"]["clusterwright:cluster"] = spec
        self.stack_file.write_text(yaml.safe_dump(stack))
        return self

    def use_program(self, name):
        (self.folder / "__main__.py").write_text((REPOSITORY / name).read_text())
        return self

    def start(self, *command, typed=""):
        log = self.logs / f"{self.folder.name}-{len(self.runs):02}-{command[1]}.log"
        self.runs.append(Running(command, self.folder, self.environment, log, typed))
        return self.runs[-1]

    def run(self, *command, fails=False, typed=""):
        """Returns the output, and asserts the outcome unless `fails` is None."""
        result = self.start(*command, typed=typed).finish()
        assert not _CRASH.search(result.text), result.text
        assert fails is None or bool(result.status) == fails, f"{command} exited {result.status}:\n{result.text}"
        return result.text

    def pulumi(self, *arguments, fails=False):
        return self.run("pulumi", *arguments, "--non-interactive", fails=fails)

    def preview(self, *arguments, fails=False):
        return self.pulumi("preview", *arguments, fails=fails)

    def up(self, *arguments, fails=False):
        return self.pulumi("up", *_UNATTENDED, *arguments, fails=fails)

    def preview_and_up(self, *arguments, fails=False):
        """As people run it. Most tests skip the preview to save time."""
        return self.pulumi("up", "--yes", *arguments, fails=fails)

    def refresh(self, *arguments):
        return self.pulumi("refresh", *_UNATTENDED, *arguments)

    def destroy(self, *arguments, fails=False):
        return self.pulumi("destroy", *_UNATTENDED, *arguments, fails=fails)

    def begin(self, verb):
        return self.start("pulumi", verb, *_UNATTENDED, "--non-interactive")

    def attempt(self, verb, *arguments):
        """For a command that may pass or fail."""
        result = self.start("pulumi", verb, *_UNATTENDED, *arguments, "--non-interactive").finish()
        assert not _CRASH.search(result.text), result.text
        return result

    def kill(self, running):
        running.kill()
        for attributes in self._backend.rglob("*.attrs"):  # as docs/recovery.md says
            if not attributes.stat().st_size:
                attributes.unlink()
        self.pulumi("cancel", "--yes")

    def expect_no_changes(self):
        text = self.preview("--expect-no-changes")
        assert "warning" not in text, text

    def json(self, *command):
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=RUN_SECONDS,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def outputs(self):
        return self.json("pulumi", "stack", "output", "--json", "--show-secrets")

    def state(self, *arguments):
        return self.json("pulumi", "stack", "export", *arguments)

    def import_state(self, state):
        path = self.folder.with_name("imported.json")
        path.write_text(json.dumps(state))
        self.pulumi("stack", "import", "--file", str(path))

    def import_resources(self, resources, fails=False):
        """Takes them as the state lists them."""
        parents = {r["parent"]: f"parent{index}" for index, r in enumerate(resources) if "parent" in r}
        entries = [
            {
                "type": r["type"],
                "name": r["urn"].rpartition("::")[2],
                "id": r["id"],
                "parent": parents.get(r.get("parent"), ""),
            }
            for r in resources
        ]
        path = self.folder.with_name("resources.json")
        path.write_text(json.dumps({"nameTable": {name: urn for urn, name in parents.items()}, "resources": entries}))
        quiet = ("--protect=false", "--generate-code=false")
        return self.pulumi("import", "--file", str(path), *quiet, *_UNATTENDED, fails=fails)

    def resources(self):
        return self.state()["deployment"].get("resources", [])

    def urn(self, kind, name):
        (urn,) = [r["urn"] for r in self.resources() if r["urn"].endswith(f":{kind}::{name}")]
        return urn

    def rename_guard_in_state(self, name):
        """The state that an earlier release, with another name for this guard, would have left."""
        urn = self.urn("Guard", name)
        self.import_state(json.loads(json.dumps(self.state()).replace(urn, f"{urn}-old")))
        return urn

    def previewed_urns(self):
        steps = self.json("pulumi", "preview", "--json")["steps"]
        return sorted(step["urn"].removeprefix("urn:pulumi:dev::fleet::") for step in steps)

    def stored_text(self):
        """Everything that the backend holds, and that any command has printed."""
        return "".join(
            [*(path.read_text() for path in self._backend.rglob("*") if path.is_file()), *(r.text for r in self.runs)]
        )

    def close(self):
        for running in self.runs:
            running.kill()


def pinned_urns(example):
    """URNs are public: a change to one replaces that resource in every user's stack. Only ever add lines."""
    return (REPOSITORY / "tests" / "urns" / f"{example}.txt").read_text().splitlines()


def conditions_in(outputs):
    return {condition["type"]: (condition["status"], condition["reason"]) for condition in outputs["conditions"]}
