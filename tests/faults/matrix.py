"""Lists the cases. They are derived from the calls of a fault-free run, so a new resource is covered automatically."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, product

from clusterwright_sandbox import BadRequest
from tests.faults.scenarios import BASELINE, PHASES, scenario_on
from tests.support.account import counts

# The sandbox modes that each fault arms. A kill happens while the reply is held. A late listing matters only after a
# lost reply, so it arms fail-after too.
FAULTS = {
    "fail-after": ("fail-after",),
    "kill-engine": ("hold",),
    "kill-plugin": ("hold",),
    "fail-before": ("fail-before",),
    "throttle": ("throttle",),
    "list-late": ("fail-after", "list-late"),
}
_HARSHEST = ("fail-after", "kill-engine")
_BATCH = 12
DEPTHS = ("operations", "calls", "all")
SEQUELS = ("up", "destroy")  # what runs after the fault; `up` is followed by a destroy too


@dataclass(frozen=True)
class Case:
    cloud: str
    phase: str
    operation: str
    nth: int  # which call to this operation in the phase gets the fault, counting from 1
    fault: str
    sequel: str

    def __str__(self):
        return f"{self.cloud}-{self.phase}-{self.operation}-{self.nth}-{self.fault}-{self.sequel}"


def survey(cloud, logs):
    """Runs the scenario without faults.

    Returns, for each phase, its mutating calls, the faults that each supports, and the object counts afterwards.
    """
    phases = {}
    with scenario_on(cloud, logs) as scenario:
        for phase in PHASES[:1] if cloud == BASELINE else PHASES:
            start = len(scenario.account.calls())
            scenario.run_phase(phase)
            calls = Counter(call["operation"] for call in scenario.account.writes(start))
            phases[phase] = {
                "calls": calls,
                "faults": {operation: _faults_of(scenario.account, operation) for operation in calls},
                "counts": counts(scenario.account.inventory()),
            }
    return phases


def _faults_of(account, operation):
    def is_offered(mode):
        try:
            account.fault(operation, mode, times=0)
        except BadRequest:
            return False
        return True

    return [fault for fault, modes in FAULTS.items() if all(map(is_offered, modes))]


def cases_of(surveys, seed, depth="all", is_done=lambda case: False):
    """Returns the cases in the order in which to run them.

    The harshest faults come first, on one call of each operation and then on every call. The other cases follow.
    When one case is picked to represent several, a case that already has a result is preferred.
    """

    def one_for_each(ignored_fields, cases):
        return list({replace(case, **ignored_fields): case for case in chain(cases, filter(is_done, cases))}.values())

    cases = [
        Case(cloud, phase, operation, nth, fault, sequel)
        for cloud, phases in sorted(surveys.items())
        for phase, seen in sorted(phases.items())
        for operation, count in sorted(seen["calls"].items())
        for nth, fault, sequel in product(range(1, count + 1), seen["faults"][operation], SEQUELS)
    ]
    # Sort by a random key for each case. With a shuffle, adding a cloud or a call would change the whole order.
    cases.sort(key=lambda case: random.Random(f"{seed} {case}").random())
    calls = one_for_each({"sequel": ""}, [case for case in cases if case.fault in _HARSHEST])
    operations = one_for_each({"sequel": "", "nth": 0}, calls)
    return list(dict.fromkeys(chain(*[operations, calls, cases][: DEPTHS.index(depth) + 1])))


def batches_of(cases, jobs):
    """Groups cases of the same cloud and phase, so that they share one setup.

    The cases keep their order, and batches are small enough for every job to get one.
    """
    size, batches, open_batches = min(_BATCH, math.ceil(len(cases) / jobs)), [], {}
    for case in cases:
        if not (batch := open_batches.get(key := (case.cloud, case.phase))) or len(batch) == size:
            batches.append(batch := [])
            open_batches[key] = batch
        batch.append(case)
    return batches
