"""Runs one case, and judges it by the inventory."""

from contextlib import suppress

import psutil

from tests.faults.matrix import FAULTS
from tests.support.account import counts
from tests.support.project import Hang, wait_until

HARMS = ("leaks", "duplicates", "hangs", "trespasses", "failures")
_PLUGINS = ("clusterwright_provider", "clusterwright_sandbox.standin", "pulumi-resource-aws", "terraform-provider")


def run_case(case, expected, life):
    """`expected` is how many of each kind exist after the case's phase. A failure is a run that should have passed."""
    verdict = {"met": False} | {harm: [] for harm in HARMS}
    try:
        verdict["met"] = _disturb(life, case)
        words = _recover(life, case, expected, verdict)
    except Hang as hang:
        words, verdict["hangs"] = "", [str(hang).splitlines()[0]]
    left = life.objects()
    verdict["leaks"] = sorted(item for item in left - life.strangers if not _is_declared(item, words))
    verdict["trespasses"] = [
        *sorted(life.strangers - left),
        *(["host"] if life.strangers_history() != life.strangers_past else []),
        *_aimed_at(life.strangers, life.account.writes(life.first_call)),
    ]
    return verdict


def _aimed_at(strangers, writes):
    """A change, or a delete that the cloud refused, would not show in the inventory."""
    keys = [item.partition(" ")[2] for item in strangers]
    return sorted({f"{call['operation']} {key}" for call in writes for key in keys if key in str(call["parameters"])})


def _disturb(life, case):
    """Returns whether the call was made. Waits and retries make their number vary a little."""
    account, modes = life.account, FAULTS[case.fault]
    for mode in modes:
        account.fault(case.operation, mode, skip=case.nth - 1)
    running = life.begin(case.phase)
    if "hold" in modes:
        try:
            wait_until(lambda: running.ended or account.met("hold"))
        except AssertionError:
            raise Hang(f"{running.process.args} neither makes the call nor ends") from None
    if "hold" in modes and not running.ended:
        (life.project.kill if case.fault == "kill-engine" else _kill_plugins)(running)
    running.finish()
    account.fault(case.operation, "off")
    return bool(account.met(modes[0]))


def _kill_plugins(running):
    for process in running.descendants():
        with suppress(psutil.NoSuchProcess):
            if any(name in word for word in process.cmdline() for name in _PLUGINS):
                process.kill()


def _recover(life, case, expected, verdict):
    """One `up`, if any, and one destroy. Returns all that the project's commands have said."""
    if case.sequel == "up":
        # Once a destroy has taken the control plane, `up` rightly refuses.
        result = life.project.begin("up").finish()
        if result.status and case.phase != "destroy":
            verdict["failures"].append("up")
        if not result.status:
            found = counts(life.account.inventory())
            verdict["duplicates"] = sorted(kind for kind, count in found.items() if count > expected.get(kind, 0))
    if life.begin("destroy").finish().status:
        verdict["failures"].append("destroy")
    return "".join(running.text for running in life.project.runs)


def _is_declared(item, words):
    """A host that state never recorded is let go unwiped, by design, and destroy must say so."""
    kind, _, host = item.partition(" ")
    return kind == "written-disk" and f"{host} was not wiped" in words
