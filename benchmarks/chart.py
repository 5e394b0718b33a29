"""Draws each ratio as a share of its target, if it shows whether that is met."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure as Canvas

from benchmarks.figures import Figure

_COLOURS = {"met": "#2a7ab0", "missed": "#d1701f"}


def draw(figures: Sequence[Figure], file: Path) -> None:
    shares = {
        figure: figure.ratio / figure.most for figure in reversed(figures) if figure.most and figure.verdict in _COLOURS
    }
    canvas = Canvas(figsize=(9, 0.9 + 0.35 * len(shares)), layout="constrained")
    axes = canvas.subplots()
    colours = [_COLOURS[figure.verdict] for figure in shares]
    bars = axes.barh([figure.measure for figure in shares], list(shares.values()), color=colours)
    backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.bar_label(bars, [f"{figure.ratio:.2f} (target {figure.most:g})" for figure in shares], padding=4, bbox=backing)
    axes.axvline(1, color="black", linestyle="--", linewidth=1)
    axes.set(xlabel="Ratio as a share of its target; shorter is better", xlim=(0, max([1, *shares.values()]) * 1.4))
    axes.spines[["top", "right"]].set_visible(False)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "same ids each time"}):
        canvas.savefig(file, metadata={"Date": None})
