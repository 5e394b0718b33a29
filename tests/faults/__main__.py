"""Runs the fault matrix, or part of it. Cases that already have a result in the results folder are skipped."""

import argparse
import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from clusterwright_cli.tables import table
from tests.faults.matrix import DEPTHS, FAULTS, batches_of, cases_of
from tests.faults.results import Results, harms_in, stop_on_signals
from tests.faults.scenarios import BASELINE, CLOUDS
from tests.faults.trial import HARMS


def _report(cases, verdicts):
    """Prints a table. Each column counts cases, from this run and from earlier runs in the same folder."""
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
        "--depth", choices=DEPTHS, default="all", help="default: all; the others use only fail-after and kill-engine"
    )
    names = f"CLOUD-PHASE-OPERATION-NTH-FAULT-SEQUEL, where FAULT is one of {', '.join(FAULTS)}"
    option("--only", type=re.compile, default="", help=f"a regular expression to find in the cases' names: {names}")
    option("--most", type=int, help="run at most this many cases, in the order that --seed gives")
    option("--minutes", type=float, default=float("inf"), help="start no new case after this many minutes")
    option("--seed", type=int, default=1, help="sets the order of the cases; default: %(default)s")
    option("--jobs", type=int, default=4, help="cases to run in parallel; default: %(default)s")
    option("--folder", type=Path, default=Path("results/faults"), help="where results are kept; default: %(default)s")
    return parser.parse_args()


def main():
    arguments = _arguments()
    stop_on_signals()
    results, deadline = Results(arguments.folder.absolute()), time.time() + 60 * arguments.minutes

    with ProcessPoolExecutor(arguments.jobs, initializer=stop_on_signals) as pool:
        clouds = list(dict.fromkeys(arguments.cloud or CLOUDS))
        surveys = dict(zip(clouds, pool.map(results.survey, clouds), strict=True))
        cases = cases_of(surveys, arguments.seed, arguments.depth, results.get)
        cases = [case for case in cases if arguments.only.search(str(case))][: arguments.most]
        left = [case for case in cases if not results.get(case)]
        print(f"{len(left)} of {len(cases)} cases are still to run, in {results.folder}", flush=True)
        broken = False in list(pool.map(partial(results.run, deadline=deadline), batches_of(left, arguments.jobs)))
    everything = cases_of(surveys, arguments.seed)
    verdicts = {case: verdict for case in everything if (verdict := results.get(case))}
    harmed = {case: harms for case, verdict in verdicts.items() if (harms := harms_in(verdict))}
    print(*(f"{case}: {harms}" for case, harms in harmed.items()), sep="\n")
    _report(everything, verdicts)
    return broken or not verdicts.keys() & cases or any(case.cloud != BASELINE for case in harmed)


if __name__ == "__main__":
    sys.exit(main())
