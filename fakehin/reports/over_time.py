"""A backtest's results as a table and as one HTML page that loads nothing and runs nothing."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fakehin.config import Config
from fakehin.errors import counted
from fakehin.metric_names import name_of
from fakehin.reports.cautions import FEW_ARTICLES
from fakehin.reports.rendering import render
from fakehin.reports.typesetting import Table

Scores = dict[str, Any]
RIVALS = {"best_constant": "constant", "speaker_record": "record"}
"""What stands beside the model, with the prefix of its columns."""
_MOST_TICKS = 6
_MOST_DAYS = {"week": 7, "month": 31, "quarter": 92, "year": 366}


class About(NamedTuple):
    """`speaker` is the node type whose record stands beside the model, if there is one."""

    config: Config
    data: str
    every: str
    speaker: str | None

    @property
    def title(self) -> str:
        model = "An ensemble" if self.config.ensemble.members else self.config.model.name
        data = self.data + " (synthetic)" * (self.config.data.name == "demo")
        return f"{model} on {data}, {self.every} by {self.every}"


def flat(periods: list[Scores], overall: Scores) -> pl.DataFrame:
    """A row for each period, and a last one for all of them."""
    rows = []
    for scores in (*periods, {"name": "overall"} | overall):
        row = {key: value for key, value in scores.items() if key not in (*RIVALS, "versus_record")}
        for rival, prefix in RIVALS.items():
            row |= {f"{prefix}_{key}": value for key, value in (scores[rival] or {}).items() if key != "n"}
        rows.append(row)
    return pl.DataFrame(rows, infer_schema_length=None)


def table(about: About, periods: list[Scores], overall: Scores) -> Table:
    """The chief figures, for a terminal."""
    columns = {"fake_share": "fakes", "mean_p_fake": "p_fake", "roc_auc": "AUC", "record_roc_auc": "record"}
    columns |= {"accuracy": "accuracy", "record_accuracy": "record", "constant_accuracy": "const."}
    columns |= {"f1": "F1"}
    figures = flat(periods, overall)
    columns = {key: name for key, name in columns.items() if key in figures and figures[key].count()}
    rows = [
        [name, f"{n:,}", *("" if value is None else f"{value:.3f}" for value in values)]
        for name, n, *values in figures.select("name", "n", *columns).iter_rows()
    ]
    meanings = {
        "fake_share": "fakes, p_fake: the actual share of fakes, and the model's mean probability.",
        "record_accuracy": f"record: the score to its left, from the {about.speaker}'s past verdicts alone.",
        "constant_accuracy": "const.: the accuracy of the best single answer for those rows.",
    }
    legend = [meaning for key, meaning in meanings.items() if key in columns]
    title, header = f"{about.title} ({about.config.task})", [about.every, "rows", *columns.values()]
    return Table(title, header, rows, legend, [*findings(about, periods, overall)])


def findings(about: About, periods: list[Scores], overall: Scores) -> Iterator[str]:
    """What the figures come to, in words."""
    if overall["beats_chance"] is False:
        yield f"The model's ranking is not clearly better than chance (ROC AUC {overall['roc_auc']:.3f})."
    metric = "accuracy" if overall["roc_auc"] is None else "roc_auc"
    if record := overall["speaker_record"]:
        lead = overall["versus_record"][metric]
        low, high = lead["interval"]
        verdict = "beats" if low > 0 else "is worse than" if high < 0 else "is not clearly different from"
        judged = [one for one in periods if one[metric] is not None]
        won = sum(one[metric] > one["speaker_record"][metric] for one in judged)
        yield (
            f"In {name_of(metric)} the model {verdict} the {about.speaker}'s record alone: "
            f"{overall[metric]:.3f} against {record[metric]:.3f}, a difference of {lead['difference']:+.3f} "
            f"(95% interval {low:+.3f} to {high:+.3f}). "
            f"It is ahead in {won} of {counted(len(judged), about.every)}."
        )
    won = sum(one["accuracy"] > one["best_constant"]["accuracy"] for one in periods)
    hedge = "" if overall["beats_constant"] else ", which it does not clearly beat"
    yield (
        f"The model's accuracy is {overall['accuracy']:.3f}, "
        f"against {overall['best_constant']['accuracy']:.3f} for the best constant answer{hedge}. "
        f"In {won} of {counted(len(periods), about.every)} it beats that {about.every}'s own best constant."
    )
    if overall["mean_gap"] is not None:
        yield (
            f"It expected {overall['mean_p_fake']:.1%} of the claims to be fake, "
            f"and {overall['fake_share']:.1%} were. "
            f"The average gap in a {about.every} is {100 * overall['mean_gap']:.1f} percentage points."
        )
    if thin := sum(one["n"] < FEW_ARTICLES for one in periods):
        yield (
            f"With under {FEW_ARTICLES} rows, the scores of {counted(thin, about.every)} are mostly chance. "
            "Read the overall ones."
        )


def page(about: About, periods: list[Scores], overall: Scores) -> str:
    # However long a gap is, it takes one step, or one mistyped year would squeeze all the rest together.
    days = np.array([one["start"] for one in periods], "datetime64[D]").astype(int)
    apart = np.diff(days, prepend=days[0]) > _MOST_DAYS[about.every]
    steps = np.arange(len(periods)) + apart.cumsum()
    places = steps / steps[-1] if steps[-1] else [0.5]
    ticks: list[tuple[float, str]] = []
    for place, one in zip(places, periods, strict=True):
        if not ticks or place - ticks[-1][0] > 1 / _MOST_TICKS:
            ticks.append((place, one["name"]))
    axis = {"places": places, "ticks": ticks, "apart": apart}
    results = {"periods": periods, "overall": overall, "findings": findings(about, periods, overall)}
    return render("backtest.html", {"scale": _scale}, about=about, **results, **axis)


def _scale(values: list[float]) -> list[float]:
    """Round marks, at least two, that hold all the values."""
    step = 0.05 if max(values) - min(values) < 0.25 else 0.1 if max(values) - min(values) < 0.6 else 0.25
    low = min(math.floor(min(values) / step), round(1 / step) - 1)
    return [step * mark for mark in range(low, max(math.ceil(max(values) / step), low + 1) + 1)]
