"""Runs one case, and judges it by the inventory."""

from contextlib import suppress

import psutil

from tests.faults.matrix import FAULTS
from tests.support.account import counts
from tests.support.project import Hang, wait_until

HARMS = ("leaks", "duplicates", "hangs", "trespasses", "failures")
_PLUGINS = ("clusterwright_provider", "clusterwright_sandbox.standin", "pulumi-resource-aws", "terraform-provider")


def run_case(case, expected, scenario):
    """Returns the case's verdict.

    `expected` is the number of objects of each kind that should exist after the case's phase. The verdict's "failures"
    are the commands that failed although they should have succeeded.
    """
    verdict = {"met": False} | {harm: [] for harm in HARMS}
    try:
        verdict["met"] = _run_with_fault(scenario, case)
        output = _recover(scenario, case, expected, verdict)
    except Hang as hang:
        output, verdict["hangs"] = "", [str(hang).splitlines()[0]]
    left = scenario.objects()
    verdict["leaks"] = sorted(
        item for item in left - scenario.foreign_objects if not _is_reported_unwiped(item, output)
    )
    verdict["trespasses"] = [
        *sorted(scenario.foreign_objects - left),
        *(["host"] if scenario.foreign_host() != scenario.initial_foreign_host else []),
        *_writes_naming(scenario.foreign_objects, scenario.account.writes(scenario.first_call)),
    ]
    return verdict


def _writes_naming(foreign_objects, writes):
    """Returns the writes that named a foreign object. The inventory would not show an update or a refused delete."""
    keys = [item.partition(" ")[2] for item in foreign_objects]
    return sorted({f"{call['operation']} {key}" for call in writes for key in keys if key in str(call["parameters"])})


def _run_with_fault(scenario, case):
    """Runs the phase with the fault armed, and returns whether the fault fired.

    It may not fire, because waits and retries make the number of calls vary a little.
    """
    account, modes = scenario.account, FAULTS[case.fault]
    for mode in modes:
        account.fault(case.operation, mode, skip=case.nth - 1)
    running = scenario.begin(case.phase)
    if "hold" in modes:
        try:
            wait_until(lambda: running.ended or account.met("hold"))
        except AssertionError:
            raise Hang(f"{running.process.args} neither makes the call nor ends") from None
    if "hold" in modes and not running.ended:
        (scenario.project.kill if case.fault == "kill-engine" else _kill_plugins)(running)
    running.finish()
    account.fault(case.operation, "off")
    return bool(account.met(modes[0]))


def _kill_plugins(running):
    for process in running.descendants():
        with suppress(psutil.NoSuchProcess):
            if any(name in word for word in process.cmdline() for name in _PLUGINS):
                process.kill()


def _recover(scenario, case, expected, verdict):
    """Runs `up` if the case asks for it, then destroy. Returns the output of all the project's commands."""
    if case.sequel == "up":
        # Once a destroy has removed the control plane, `up` is right to refuse, so that is not a failure.
        result = scenario.project.begin("up").finish()
        if result.status and case.phase != "destroy":
            verdict["failures"].append("up")
        if not result.status:
            found = counts(scenario.account.inventory())
            verdict["duplicates"] = sorted(kind for kind, count in found.items() if count > expected.get(kind, 0))
    if scenario.begin("destroy").finish().status:
        verdict["failures"].append("destroy")
    return "".join(running.text for running in scenario.project.runs)


def _is_reported_unwiped(item, output):
    """Returns whether the item is a disk that destroy reported as not wiped.

    By design, a host that was never recorded in state is released without a wipe, and destroy must say so.
    """
    kind, _, host = item.partition(" ")
    return kind == "written-disk" and f"{host} was not wiped" in output
