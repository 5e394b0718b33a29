"""Runs a command to completion, and measures its time and peak memory."""

import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_DEADLINE_SECONDS, _PROGRESS_SECONDS, _SAMPLE_SECONDS = 2 * 60 * 60, 60, 0.5


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int  # resident memory, summed over the command and all its descendants


@dataclass(frozen=True)
class Shell:
    folder: Path
    environment: Mapping[str, str]

    def run(self, *command: str) -> Cost:
        log, label = self.folder.with_suffix(".log"), " ".join(command[:2])
        with log.open("a") as output:
            started, peak, last_reported = time.monotonic(), 0, 0.0
            process = psutil.Popen(
                command, cwd=self.folder, env=self.environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
            while (status := _status_within(process, _SAMPLE_SECONDS)) is None:
                processes = _process_tree(process)
                peak, elapsed = max(peak, _resident(processes)), time.monotonic() - started
                if elapsed > _DEADLINE_SECONDS:
                    _kill(processes)
                    sys.exit(f"`{label}` did not end in {_DEADLINE_SECONDS} s. Its output is in {log}.")
                if elapsed - last_reported > _PROGRESS_SECONDS:
                    print(f"  {label}: {(last_reported := elapsed):.0f} s so far", flush=True)
            cost = Cost(time.monotonic() - started, peak)
        if status:
            sys.exit(f"`{label}` exited {status}. Its output is in {log}.")
        print(f"  {label}: {cost.seconds:.2f} s", flush=True)
        return cost


def _status_within(process: psutil.Popen, seconds: float) -> int | None:
    """Returns the exit status, or None if the process is still running after `seconds`.

    This polls every 5 ms because psutil's own wait backs off to 40 ms, which would distort a short command's time.
    """
    until = time.monotonic() + seconds
    status: int | None
    while (status := process.poll()) is None and time.monotonic() < until:
        time.sleep(0.005)
    return status


def _process_tree(process: psutil.Process) -> list[psutil.Process]:
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _resident(processes: Sequence[psutil.Process]) -> int:
    total = 0
    for member in processes:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total


def _kill(processes: Sequence[psutil.Process]) -> None:
    for member in processes:
        with suppress(psutil.NoSuchProcess):
            member.kill()
