"""For each cloud, the life that the faults interrupt, and the strangers that live beside it."""

import shutil
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from clusterwright_sandbox.metal import rack
from clusterwright_sandbox.session import Sandbox, running
from tests.faults.opentofu import TofuProject
from tests.support.account import Account, Observed
from tests.support.ibm_account import RSA_KEY, IbmAccount
from tests.support.project import Project
from tests.support.site import Site
from tests.support.specs import MACHINE, powervs_spec, spec

PHASES = ("create", "change", "destroy")
BASELINE = "opentofu"  # on AWS
_STRANGERS_HOST = 9
_NARROWED = {"allowedCidrs": ["203.0.113.0/24"]}


@dataclass
class Life:
    sandbox: Sandbox
    account: Observed
    project: Project | TofuProject
    specs: dict  # by the phase that applies it

    def __post_init__(self):
        self.strangers, self.strangers_past = self.objects(), self.strangers_history()
        self.first_call = len(self.account.calls())

    def begin(self, phase):
        if phase == "destroy":
            return self.project.begin("destroy")
        return self.project.configure(self.specs[phase]).begin("up")

    def live(self, phase):
        result = self.begin(phase).finish()
        assert result.status == 0, result.text

    def objects(self):
        return {f"{kind} {key}" for kind, keys in self.account.inventory().items() for key in keys}

    def strangers_history(self):
        """A host can be wiped and still be listed."""
        return self.account.host(_STRANGERS_HOST) if isinstance(self.account, Site) else None


def _aws(environment):
    (account := Account(environment)).look_alikes()
    return account, spec(1, 1), spec(1, api=_NARROWED, pools={"batch": {"count": 1, "machine": MACHINE}})


def _powervs(environment):
    (account := IbmAccount(environment)).look_alikes()
    keys = {"machineDefaults": {"sshKeys": [RSA_KEY]}}
    return account, powervs_spec(1, 1, **keys), powervs_spec(1, api=_NARROWED, pools={"batch": {"count": 1}}, **keys)


def _metal(environment):
    site = Site(environment)
    mark = {"clusterId": "0" * 12, "clusterName": "dev", "host": "host-01", "bootMac": rack.mac_of(_STRANGERS_HOST)}
    site.run_strangers_image(_STRANGERS_HOST, name=f"cw-{'0' * 12}-host-01", extra={"clusterwright": mark})
    return site, site.spec([1], [2]), site.spec([1], [3])


CLOUDS = {"aws": _aws, "powervs": _powervs, "metal": _metal}


@contextmanager
def life_on(cloud, logs):
    cloud, tool = ("aws", TofuProject) if cloud == BASELINE else (cloud, Project)
    with TemporaryDirectory() as folder, running([cloud]) as sandbox:
        account, first, changed = CLOUDS[cloud](sandbox.environment)
        project = tool(Path(folder, "fleet"), sandbox.environment)
        project.logs = logs
        try:
            yield Life(sandbox, account, project, {"create": first, "change": changed})
        finally:
            project.close()


class Lives(ExitStack):
    """Lives that have all come to one phase. Where the sandbox can rewind, the way there is lived only once."""

    def __init__(self, cloud, phase):
        super().__init__()
        self._cloud, self._phase, self._saved = cloud, phase, None

    @contextmanager
    def next(self, logs):
        """Its commands log into `logs`. After an error, nothing of the sandbox is used again."""
        saved, self._saved = self._saved, None
        try:
            life = saved or self._arrive(logs)
            life.project.logs = logs
            yield life
            if life.sandbox.can_rewind:
                self._rewind(life)
        finally:
            if not self._saved:
                self.close()

    def _arrive(self, logs):
        life = self.enter_context(life_on(self._cloud, logs))
        for phase in PHASES[: PHASES.index(self._phase)]:
            life.live(phase)
        if life.sandbox.can_rewind:
            life.sandbox.save()
            shutil.copytree(life.project.folder, life.project.folder.with_name("saved"), symlinks=True)
        return life

    def _rewind(self, life):
        project = life.project
        project.close()
        project.runs.clear()
        life.sandbox.rewind()
        shutil.rmtree(project.folder)
        shutil.copytree(project.folder.with_name("saved"), project.folder, symlinks=True)
        self._saved = life
