"""Which cases there are. They follow from the calls of an undisturbed life, so a new resource joins by itself."""

import math
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain, product

from clusterwright_sandbox import BadRequest
from tests.faults.lives import BASELINE, PHASES, life_on
from tests.support.account import counts

# The sandbox's modes for each fault. A kill comes while a reply is held, and a late listing matters after a lost reply.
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
SEQUELS = ("up", "destroy")  # `up` is followed by destroy too


@dataclass(frozen=True)
class Case:
    cloud: str
    phase: str
    operation: str
    nth: int  # of that operation's calls in the phase, from 1
    fault: str
    sequel: str

    def __str__(self):
        return f"{self.cloud}-{self.phase}-{self.operation}-{self.nth}-{self.fault}-{self.sequel}"


def survey(cloud, logs):
    """For each phase of a life without faults: its mutating calls, their faults, and what then exists."""
    phases = {}
    with life_on(cloud, logs) as life:
        for phase in PHASES[:1] if cloud == BASELINE else PHASES:
            start = len(life.account.calls())
            life.live(phase)
            calls = Counter(call["operation"] for call in life.account.writes(start))
            phases[phase] = {
                "calls": calls,
                "faults": {operation: _faults_of(life.account, operation) for operation in calls},
                "counts": counts(life.account.inventory()),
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
    """In the order to run them. The harshest faults meet each operation once, then each call; the rest follow.

    Where one case stands for several, one that is done is preferred.
    """

    def one_for_each(alike, cases):
        return list({replace(case, **alike): case for case in chain(cases, filter(is_done, cases))}.values())

    cases = [
        Case(cloud, phase, operation, nth, fault, sequel)
        for cloud, phases in sorted(surveys.items())
        for phase, seen in sorted(phases.items())
        for operation, count in sorted(seen["calls"].items())
        for nth, fault, sequel in product(range(1, count + 1), seen["faults"][operation], SEQUELS)
    ]
    # Not a shuffle, which another cloud or one more call would change throughout.
    cases.sort(key=lambda case: random.Random(f"{seed} {case}").random())
    calls = one_for_each({"sequel": ""}, [case for case in cases if case.fault in _HARSHEST])
    operations = one_for_each({"sequel": "", "nth": 0}, calls)
    return list(dict.fromkeys(chain(*[operations, calls, cases][: DEPTHS.index(depth) + 1])))


def batches_of(cases, jobs):
    """Those of one cloud and phase go together, to share the way there. Each job gets a part, in the cases' order."""
    size, batches, open_batches = min(_BATCH, math.ceil(len(cases) / jobs)), [], {}
    for case in cases:
        if not (batch := open_batches.get(key := (case.cloud, case.phase))) or len(batch) == size:
            batches.append(batch := [])
            open_batches[key] = batch
        batch.append(case)
    return batches
