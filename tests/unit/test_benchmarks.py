"""What the benchmarks report. Nothing is measured here."""

import sys

import pytest

from benchmarks import __main__ as bench
from benchmarks.figures import Figure


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    for part in bench._PARTS:
        monkeypatch.setitem(bench._PARTS, part, lambda *_, part=part: [Figure(f"<{part}>", 1, 2, "s", 1)])

    def printed(*arguments):
        monkeypatch.setattr(sys, "argv", ["bench", "--folder", str(tmp_path), *arguments])
        bench.main()
        tables = capsys.readouterr().out.partition("From earlier runs")[::2]
        return [{part for part in bench._PARTS if f"<{part}>" in text} for text in tables]

    return printed


def test_the_long_parts_run_only_when_asked_for_and_old_figures_are_set_apart(run):
    default = {"aws", "powervs", "validate"}
    assert run() == [default, set()]
    assert run("--part", "restore") == [{"restore"}, default]
    assert run("--all") == [set(bench._PARTS), set()]


@pytest.mark.parametrize(
    ("ours", "is_upper_bound", "verdict"), [(104, True, "met"), (106, True, "undecided"), (106, False, "missed")]
)
def test_a_figure_that_overstates_its_ratio_never_misses_a_target(ours, is_upper_bound, verdict):
    assert Figure("up", ours, 100, "s", 1.05, is_upper_bound).row()[-1] == f"1.05 ({verdict})"
