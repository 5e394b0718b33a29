"""Runs the benchmarks and prints the figures. A part that is skipped keeps the figures of its last run."""

import argparse
import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path

from benchmarks import aws, backups, chart, powervs, scale, validate
from benchmarks.figures import HEADINGS, Figure
from clusterwright_cli.tables import table

_PARTS: dict[str, Callable[[Path, argparse.Namespace], Iterator[Figure]]] = {
    "aws": lambda folder, arguments: aws.measure(folder, arguments.rounds),
    "powervs": lambda folder, arguments: powervs.measure(folder, arguments.time_scale),
    "validate": lambda folder, _: validate.measure(folder),
    "aws-scale": lambda folder, _: scale.measure(folder, "aws"),
    "powervs-scale": lambda folder, _: scale.measure(folder, "powervs"),
    "restore": lambda folder, _: backups.measure_restore(folder),
    "agent": lambda folder, _: backups.measure_agent(folder),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--part", choices=_PARTS, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, choices=range(1, 10), default=3, help="rounds of the AWS comparison")
    parser.add_argument("--time-scale", type=float, default=1, help="scales IBM's delays, which take about 50 minutes")
    parser.add_argument("--folder", type=Path, default=Path("results/bench"))
    arguments = parser.parse_args()
    if not 0 < arguments.time_scale <= 1:
        parser.error(f"--time-scale is {arguments.time_scale}; give a number above 0, and at most 1")

    results: Path = arguments.folder.absolute()
    for part in arguments.part or _PARTS:
        print(f"Measuring {part}, with logs in {results / part}", flush=True)
        shutil.rmtree(results / part, ignore_errors=True)
        (results / part).mkdir(parents=True)
        measured = [asdict(figure) for figure in _PARTS[part](results / part, arguments)]
        (results / part / "figures.json").write_text(json.dumps(measured, indent=2))
    files = [file for part in _PARTS if (file := results / part / "figures.json").exists()]
    figures = [Figure(**fields) for file in files for fields in json.loads(file.read_text())]
    chart.draw(figures, results / "chart.svg")
    print("", *table(HEADINGS, [figure.row() for figure in figures]), f"Chart: {results / 'chart.svg'}", sep="\n")


main()
