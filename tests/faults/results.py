"""Runs surveys and cases, and keeps what they found, each with a folder of its commands' logs."""

import json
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
            logs = self._logs_for(cloud)
            with redirect_stdout(StringIO()):
                self._keep(cloud, survey(cloud, logs))
        return self.get(cloud)

    def run(self, batch, deadline):
        """The cases of a batch share their cloud and phase. Returns whether each that was begun got a verdict."""
        cloud, phase = batch[0].cloud, batch[0].phase
        expected = self.get(cloud)["create" if phase == "create" else "change"]["counts"]
        judged = True
        with Lives(cloud, phase) as lives:
            for case in takewhile(lambda _: time.time() < deadline and not _stopped.is_set(), batch):
                try:
                    with redirect_stdout(StringIO()), lives.next(self._logs_for(case)) as life:
                        self._keep(case, verdict := run_case(case, expected, life))
                    outcome = harms_in(verdict) or ("ok" if verdict["met"] else "the call was not made")
                except Exception as error:
                    judged, outcome = False, f"could not be run: {error!r:.300}"
                print(f"{case}: {outcome}", flush=True)
        return judged

    def _logs_for(self, name):
        """The user chose the folder, and may keep an `aws` of their own in it."""
        (logs := self.folder / str(name)).mkdir(parents=True, exist_ok=True)
        for earlier in logs.glob("fleet-[0-9][0-9]-*.log"):
            earlier.unlink()
        return logs

    def _keep(self, name, found):
        (draft := self.folder / f"{name}.json.draft").write_text(json.dumps(found))
        draft.rename(self.folder / f"{name}.json")


def harms_in(verdict):
    return {harm: verdict[harm] for harm in HARMS if verdict[harm]}
