"""Runs the matrix, or a part of it. What a folder already holds is not run again."""

import argparse
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clusterwright_cli.tables import table
from tests.faults.lives import BASELINE, CLOUDS
from tests.faults.matrix import DEPTHS, batches_of, cases_of
from tests.faults.results import Results, harms_in
from tests.faults.trial import HARMS


def _report(cases, verdicts):
    """Each column counts cases, of this run and of those before it."""
    rows = []
    for cloud in sorted({case.cloud for case in cases}):
        done = [verdict for case, verdict in verdicts.items() if case.cloud == cloud]
        totals = [sum(case.cloud == cloud for case in cases), len(done), sum(verdict["met"] for verdict in done)]
        rows.append((cloud, *map(str, [*totals, *(sum(bool(verdict[harm]) for verdict in done) for harm in HARMS)])))
    print("\n".join(table(("CLOUD", "CASES", "RUN", "FAULT MET", *map(str.upper, HARMS)), rows)))


def main():
    parser = argparse.ArgumentParser(prog="make faults ARGS=", description=__doc__)
    parser.add_argument("--cloud", choices=[*CLOUDS, BASELINE], action="append", help="default: our three")
    parser.add_argument("--depth", choices=DEPTHS, default="all", help="the first two have only the harshest faults")
    parser.add_argument("--only", type=re.compile, default="", help="a pattern in the names of the cases to run")
    parser.add_argument("--most", type=int, help="how many cases to take, in the seed's order")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="after which no case is begun")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=4)
    parser.add_argument("--folder", type=Path, default=Path("results/faults"))
    given = parser.parse_args()
    results, deadline = Results(given.folder.absolute()), time.time() + 60 * given.minutes

    with ProcessPoolExecutor(given.jobs) as pool:
        print(f"Recording the calls of an undisturbed life, in {results.folder}", flush=True)
        clouds = list(dict.fromkeys(given.cloud or CLOUDS))
        surveys = dict(zip(clouds, pool.map(results.survey, clouds), strict=True))
        cases = cases_of(surveys, given.seed, given.depth, results.get)
        cases = [case for case in cases if given.only.search(str(case))][: given.most]
        left = [case for case in cases if not results.get(case)]
        print(f"{len(left)} of {len(cases)} cases are still to run", flush=True)
        broken = False in list(pool.map(partial(results.run, deadline=deadline), batches_of(left, given.jobs)))
    everything = cases_of(surveys, given.seed)
    verdicts = {case: verdict for case in everything if (verdict := results.get(case))}
    harmed = {case: harms for case, verdict in verdicts.items() if (harms := harms_in(verdict))}
    print(*(f"{case}: {harms}" for case, harms in harmed.items()), sep="\n")
    _report(everything, verdicts)
    return broken or not verdicts.keys() & cases or any(case.cloud != BASELINE for case in harmed)


if __name__ == "__main__":
    sys.exit(main())
