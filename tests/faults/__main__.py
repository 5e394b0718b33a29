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
from tests.faults.matrix import DEPTHS, FAULTS, batches_of, cases_of
from tests.faults.results import Results, harms_in, stop_on_signals
from tests.faults.trial import HARMS


def _report(cases, verdicts):
    """Each column counts cases, of this run and of those before it."""
    rows = []
    for cloud in sorted({case.cloud for case in cases}):
        done = [verdict for case, verdict in verdicts.items() if case.cloud == cloud]
        totals = [sum(case.cloud == cloud for case in cases), len(done), sum(verdict["met"] for verdict in done)]
        rows.append((cloud, *map(str, [*totals, *(sum(bool(verdict[harm]) for verdict in done) for harm in HARMS)])))
    print("\n".join(table(("CLOUD", "CASES", "RUN", "FAULT MET", *map(str.upper, HARMS)), rows)))


def _arguments():
    parser = argparse.ArgumentParser(prog="faults", description=__doc__)
    option = parser.add_argument
    option("--cloud", choices=[*CLOUDS, BASELINE], action="append", help=f"default: {', '.join(CLOUDS)}")
    option(
        "--depth", choices=DEPTHS, default="all", help="only the default, all, goes beyond fail-after and kill-engine"
    )
    names = f"CLOUD-PHASE-OPERATION-NTH-FAULT-SEQUEL, where FAULT is one of {', '.join(FAULTS)}"
    option("--only", type=re.compile, default="", help=f"a regular expression to find in the cases' names: {names}")
    option("--most", type=int, help="how many cases to take, in the seed's order")
    option("--minutes", type=float, default=float("inf"), help="after which no case is begun")
    option("--seed", type=int, default=1, help="decides the order; default: %(default)s")
    option("--jobs", type=int, default=4, help="cases at once; default: %(default)s")
    option("--folder", type=Path, default=Path("results/faults"), help="keeps the results; default: %(default)s")
    return parser.parse_args()


def main():
    given = _arguments()
    stop_on_signals()
    results, deadline = Results(given.folder.absolute()), time.time() + 60 * given.minutes

    with ProcessPoolExecutor(given.jobs, initializer=stop_on_signals) as pool:
        clouds = list(dict.fromkeys(given.cloud or CLOUDS))
        surveys = dict(zip(clouds, pool.map(results.survey, clouds), strict=True))
        cases = cases_of(surveys, given.seed, given.depth, results.get)
        cases = [case for case in cases if given.only.search(str(case))][: given.most]
        left = [case for case in cases if not results.get(case)]
        print(f"{len(left)} of {len(cases)} cases are still to run, in {results.folder}", flush=True)
        broken = False in list(pool.map(partial(results.run, deadline=deadline), batches_of(left, given.jobs)))
    everything = cases_of(surveys, given.seed)
    verdicts = {case: verdict for case in everything if (verdict := results.get(case))}
    harmed = {case: harms for case, verdict in verdicts.items() if (harms := harms_in(verdict))}
    print(*(f"{case}: {harms}" for case, harms in harmed.items()), sep="\n")
    _report(everything, verdicts)
    return broken or not verdicts.keys() & cases or any(case.cloud != BASELINE for case in harmed)


if __name__ == "__main__":
    sys.exit(main())
