"""The files that a benchmark leaves in its folder."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from fakehin import console
from fakehin.benchmarking.plan import Plan
from fakehin.benchmarking.store import FINISHED, Store
from fakehin.data.inputs import files_read
from fakehin.errors import UserError
from fakehin.files import check_writable, write_text
from fakehin.inference.predictor import score_table
from fakehin.reports import leaderboard
from fakehin.reports.leaderboard import Row
from fakehin.reports.predictions import write_predictions
from fakehin.reports.ratio_plots import PLOTS, draw_plots

CONFIG, PREDICTIONS, FAILURES = "benchmark.yaml", "predictions.csv", "failures.log"
_PATTERNS = (
    CONFIG,
    PREDICTIONS,
    FAILURES,
    "results.json",
    "results.csv",
    "results.md",
    "results.tex",
    *PLOTS,
)


def begin(folder: Path, plan: Plan, config_file: Path | None) -> dict[Path, os.stat_result]:
    """Clear away an earlier benchmark's tables, which may be of other settings. Its runs stay.

    Returns how each file stood, so that its successor can take its permissions.
    """
    earlier = [path for pattern in _PATTERNS for path in folder.glob(pattern)]
    if earlier and not (folder / FINISHED).is_dir():
        raise UserError(f"{earlier[0]} is not from a benchmark, and would be replaced. Choose another --out.")
    settings = plan.benchmark.to_yaml()
    unchanged = folder / CONFIG in earlier and (folder / CONFIG).read_text("utf-8", "replace") == settings
    for path in earlier:
        if not (unchanged and path.name == CONFIG):
            check_writable(
                path, files_read(plan.benchmark, [data.choice for data in plan.data.values()], config_file)
            )
    before = {path: path.stat() for path in earlier if path.exists()}
    (folder / FINISHED).mkdir(exist_ok=True)
    for path in (*earlier, *(folder / FINISHED).glob(".*.partial")):
        if path.name != CONFIG:
            path.unlink()
    if not unchanged:
        write_text(folder / CONFIG, settings)
    return before


def write_results(folder: Path, plan: Plan, store: Store, rows: list[Row]) -> None:
    write_text(folder / "results.json", json.dumps(rows, indent=2) + "\n")
    write_predictions([leaderboard.flat(rows)], folder / "results.csv")
    write_text(folder / "results.md", leaderboard.markdown(rows))
    write_text(folder / "results.tex", leaderboard.latex(rows))
    write_predictions(_predictions(plan, store), folder / PREDICTIONS)
    try:
        draw_plots(rows, folder)
    except UserError as error:
        console.warn(f"There are no plots. {error}")


def _predictions(plan: Plan, store: Store) -> Iterator[pl.DataFrame]:
    """Each test article of each run, in `predict`'s columns. Another dataset's classes are left empty."""
    tasks = dict.fromkeys(entry.task for entry in plan.entries)
    no_ids = pl.Series(dtype=pl.String)
    blanks = [score_table(task, no_ids, np.empty((0, len(task.classes)))) for task in tasks]
    finished = store.keys()
    for entry in plan.entries:
        classes, parts = pl.Series(entry.task.classes), []
        for spec in entry.specs:
            if spec.key in finished:
                articles, split = store.test_articles(spec.key), spec.config.split
                about = articles.select(
                    data=pl.lit(entry.data),
                    model=pl.lit(entry.model),
                    train_ratio=pl.lit(split.train_ratio and f"{split.train_ratio:g}", pl.String),
                    fold=pl.lit(split.fold, pl.Int64),
                    seed=pl.lit(spec.config.seed, pl.Int64),
                    label=classes.gather(articles["class"]),
                )
                scores = score_table(entry.task, articles["id"], articles["probabilities"].to_numpy())
                scores = scores.with_columns(predicted=classes.gather(articles["predicted"]))
                parts.append(about.hstack(pl.concat([*blanks, scores], how="diagonal")))
        if parts:
            yield pl.concat(parts)
