"""Runs surveys and cases, and keeps what they found, each with a folder of its commands' logs."""

import json
import shutil
import signal
import sys
import threading
import time
from contextlib import redirect_stdout
from dataclasses import dataclass
from io import StringIO
from itertools import takewhile
from pathlib import Path

from tests.faults.lives import Lives
from tests.faults.matrix import survey
from tests.faults.trial import HARMS, run_case

_stopped = threading.Event()


def stop_on_signals():
    """Commands run in sessions of their own, so they end only if we unwind. A second signal must not cut that short."""

    def stop(number, _frame):
        if not _stopped.is_set():
            _stopped.set()
            sys.exit(128 + number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)


@dataclass(frozen=True)
class Results:
    folder: Path

    def get(self, name):
        file = self.folder / f"{name}.json"
        return json.loads(file.read_text()) if file.exists() else None

    def survey(self, cloud):
        if not self.get(cloud) and not _stopped.is_set():
            print(f"{cloud}: recording the calls of an undisturbed life, which takes a few minutes", flush=True)
            logs = self._emptied(cloud)
            with redirect_stdout(StringIO()):
                self._keep(cloud, survey(cloud, logs))
            shutil.rmtree(logs / "fleet")
        return self.get(cloud)

    def run(self, batch, deadline):
        """The cases of a batch share their cloud and phase. Returns whether each that was begun got a verdict."""
        cloud, phase = batch[0].cloud, batch[0].phase
        expected = self.get(cloud)["create" if phase == "create" else "change"]["counts"]
        judged = True
        with Lives(cloud, phase) as lives:
            for case in takewhile(lambda _: time.time() < deadline and not _stopped.is_set(), batch):
                try:
                    with redirect_stdout(StringIO()), lives.next(self._emptied(case)) as life:
                        self._keep(case, verdict := run_case(case, expected, life))
                    outcome = harms_in(verdict) or ("ok" if verdict["met"] else "the call was not made")
                except Exception as error:
                    judged, outcome = False, f"could not be run: {error!r:.300}"
                print(f"{case}: {outcome}", flush=True)
        return judged

    def _emptied(self, name):
        shutil.rmtree(logs := self.folder / str(name), ignore_errors=True)
        logs.mkdir(parents=True)
        return logs

    def _keep(self, name, found):
        (draft := self.folder / str(name) / "result").write_text(json.dumps(found))
        draft.rename(self.folder / f"{name}.json")


def harms_in(verdict):
    return {harm: verdict[harm] for harm in HARMS if verdict[harm]}
