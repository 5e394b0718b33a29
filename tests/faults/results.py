"""Runs surveys and cases, and stores each result beside a folder of its commands' logs."""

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

from tests.faults.matrix import survey
from tests.faults.scenarios import Scenarios
from tests.faults.trial import HARMS, run_case

_stopped = threading.Event()


def stop_on_signals():
    """Turns SIGINT and SIGTERM into one clean exit.

    Commands run in their own process sessions, so only our cleanup stops them. A second signal is ignored, so that it
    cannot interrupt that cleanup.
    """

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
            print(f"{cloud}: recording the calls of a run without faults, which takes a few minutes", flush=True)
            logs = self._logs_for(cloud)
            with redirect_stdout(StringIO()):
                self._save(cloud, survey(cloud, logs))
        return self.get(cloud)

    def run(self, batch, deadline):
        """Runs cases that share a cloud and phase. Returns whether every case that was started got a verdict."""
        cloud, phase = batch[0].cloud, batch[0].phase
        expected = self.get(cloud)["create" if phase == "create" else "change"]["counts"]
        judged = True
        with Scenarios(cloud, phase) as scenarios:
            for case in takewhile(lambda _: time.time() < deadline and not _stopped.is_set(), batch):
                try:
                    with redirect_stdout(StringIO()), scenarios.next(self._logs_for(case)) as scenario:
                        self._save(case, verdict := run_case(case, expected, scenario))
                    outcome = harms_in(verdict) or ("ok" if verdict["met"] else "the call was not made")
                except Exception as error:
                    judged, outcome = False, f"could not be run: {error!r:.300}"
                print(f"{case}: {outcome}", flush=True)
        return judged

    def _logs_for(self, name):
        """Returns a log folder. Only our old logs are deleted, as the user may have their own `aws` folder there."""
        (logs := self.folder / str(name)).mkdir(parents=True, exist_ok=True)
        for earlier in logs.glob("fleet-[0-9][0-9]-*.log"):
            earlier.unlink()
        return logs

    def _save(self, name, found):
        (draft := self.folder / f"{name}.json.draft").write_text(json.dumps(found))
        draft.rename(self.folder / f"{name}.json")


def harms_in(verdict):
    return {harm: verdict[harm] for harm in HARMS if verdict[harm]}
