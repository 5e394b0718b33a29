"""The benchmarks' OpenTofu project, with the interface that the fault matrix uses for our own projects.

It is only a baseline for comparison, so the harm that it does never fails a run.
"""

from benchmarks.opentofu import UNATTENDED, Tofu
from tests.support.project import Running


class TofuProject:
    def __init__(self, folder, environment):
        self.runs, self.folder, self.logs = [], folder, folder.parent
        self._environment = Tofu(folder, environment, zones=["us-west-2a"], control_planes=1, workers=1).environment

    def configure(self, _spec):
        return self

    def begin(self, verb):
        log = self.logs / f"{self.folder.name}-{len(self.runs):02}-{verb}.log"
        command = ["tofu", "apply" if verb == "up" else verb, *UNATTENDED]
        self.runs.append(Running(command, self.folder, self._environment, log))
        return self.runs[-1]

    def kill(self, running):
        """Kills the command. OpenTofu's state lock ends with the process, so nothing needs unlocking."""
        running.kill()

    def close(self):
        for running in self.runs:
            running.kill()
