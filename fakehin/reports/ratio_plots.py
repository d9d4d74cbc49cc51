"""A benchmark's plots: a figure for each dataset, with each metric against the training ratio."""

import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fakehin.console import printable
from fakehin.errors import require
from fakehin.files import replacing
from fakehin.metric_names import METRICS, NAMES
from fakehin.reports.leaderboard import CONSTANT, Row, data_title

PLOTS = ("plot-*.png", "plot-*.pdf")
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#000000", "#999999", "#e6194b"),
)
_MARKERS = "osD^vPX<>*h"  # one fewer than the colours, so that pairs do not soon repeat
_DASHED = {"color": "#666666", "linestyle": "--", "linewidth": 1}
_TITLE_CHARACTERS = 90  # matplotlib's own wrapping would read a $ in a name as mathematics


def draw_plots(rows: Iterable[Row], folder: Path) -> None:
    matplotlib = require("matplotlib", "baselines")
    from matplotlib.figure import Figure

    datasets: dict[str, dict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        if not row["error"]:
            datasets[row["data"]][row["model"]].append(row)
    styles = list(dict.fromkeys(model for models in datasets.values() for model in models))
    used: set[str] = set()
    with matplotlib.rc_context({"text.parse_math": False, "font.size": 9}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        for name, models in datasets.items():
            figure = Figure(figsize=(9, 6.4), layout="constrained")
            _draw(figure, models, styles)
            stem = "plot-" + re.sub(r"[^\w-]+", "-", name.lower()).strip("-")[:100]
            while stem in used:
                stem += "_"
            used.add(stem)
            for kind in ("png", "pdf"):
                with replacing(folder / f"{stem}.{kind}") as scratch:
                    figure.savefig(scratch, format=kind, dpi=120)
                figure.set_layout_engine("none")  # laying out takes longer than drawing


def _possible(low: float, high: float) -> tuple[float, float]:
    """A bar may reach beyond what a score can be. The margin keeps a marker at 0 or 1 whole."""
    return max(low, -0.02), min(high, 1.02)


def _draw(figure: Any, models: dict[str, list[Row]], styles: list[str]) -> None:
    """With one ratio there is no curve, so the models stand side by side instead."""
    first = next(iter(models.values()))[0]
    ratios = sorted({row["train_ratio"] or 0 for rows in models.values() for row in rows})
    labels = [printable(model) for model in models]
    constants = {row["train_ratio"] or 0: row["best_constant"] for rows in models.values() for row in rows}
    figure.suptitle(
        f"{textwrap.fill(printable(data_title(first)), _TITLE_CHARACTERS)}\n"
        f"Test means, with bars of one standard deviation and the {CONSTANT} answer dashed"
    )
    panels = figure.subplots(2, 2, sharex=len(ratios) > 1, sharey=len(ratios) == 1)
    for axes, metric, title in zip(panels.flat, METRICS, map(NAMES.get, METRICS), strict=True):
        drawn = []
        for place, (model, rows) in enumerate(models.items()):
            number = styles.index(model)
            style = {"color": _COLOURS[number % len(_COLOURS)], "marker": _MARKERS[number % len(_MARKERS)]}
            means, spreads = [row[metric] for row in rows], [row["std"][metric] or 0 for row in rows]
            if len(ratios) == 1:
                axes.errorbar(means, [place], xerr=spreads, **style)
                continue
            # Models stand a little apart, so that their bars do not hide each other.
            shift = (
                (place - (len(models) - 1) / 2) * 0.015 * (ratios[-1] - ratios[0]) * min(1, 6 / len(models))
            )
            along = [row["train_ratio"] + shift for row in rows]
            axes.errorbar(along, means, spreads, fmt="none", color=style["color"], alpha=0.3, elinewidth=1)
            drawn += axes.plot(along, means, markersize=4.5, linewidth=1.3, **style)
        marks = [constants[ratio][metric] for ratio in ratios]
        if len(ratios) == 1:
            axes.axvline(marks[0], **_DASHED)
        else:
            axes.plot(ratios, marks, **_DASHED)
        macro = first["task"] != "binary" and metric != "accuracy"
        axes.set_title(f"macro {title}" if macro else title)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        if len(ratios) == 1:
            axes.set_yticks(range(len(models)), labels)
            axes.set_ylim(len(models) - 0.5, -0.5)
            axes.set_xlim(*_possible(*axes.get_xlim()))
        else:
            axes.set_ylim(*_possible(*axes.get_ylim()))
            axes.set_xticks(ratios, [f"{ratio * 100:g}%" for ratio in ratios])
    if len(ratios) > 1:
        figure.supxlabel("training ratio", fontsize=9)
        figure.legend(drawn, labels, loc="outside right center", frameon=False)
