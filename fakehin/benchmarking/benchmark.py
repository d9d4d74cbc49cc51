"""A whole benchmark, and the files that it leaves in its folder."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from fakehin import console
from fakehin.benchmarking.config import BenchmarkConfig
from fakehin.benchmarking.grid import ResultRow, plan_benchmark
from fakehin.benchmarking.session import JSON, PREDICTIONS, TABLE, carried_out
from fakehin.benchmarking.store import Store
from fakehin.benchmarking.summary import summarize
from fakehin.errors import UserError
from fakehin.files import write_text
from fakehin.inference.predictor import score_table
from fakehin.reports import leaderboard, typesetting
from fakehin.reports.leaderboard import Row
from fakehin.reports.predictions import write_predictions
from fakehin.reports.ratio_plots import PLOTS, draw_plots

MARKDOWN, LATEX = "results.md", "results.tex"


@dataclass(frozen=True)
class Benchmarked:
    """`rows` is what results.json holds: one for each dataset, training ratio and model."""

    folder: Path
    rows: list[Row]

    @property
    def failed(self) -> list[Row]:
        return [row for row in self.rows if row["error"]]


def run_benchmark(
    benchmark: BenchmarkConfig, out: str | Path | None, reuse: Iterable[str | Path], config_files: list[Path]
) -> Benchmarked:
    plan, planned = plan_benchmark(benchmark)
    with carried_out(plan, out, reuse, (MARKDOWN, LATEX, *PLOTS), [benchmark, config_files]) as session:
        folder, rows = session.folder, summarize(benchmark, planned, session.store, session.errors)
        tables = leaderboard.tables(rows)
        write_text(folder / JSON, json.dumps(rows, indent=2) + "\n")
        write_predictions([leaderboard.flat(rows)], folder / TABLE)
        write_text(folder / MARKDOWN, typesetting.markdown(tables))
        write_text(folder / LATEX, typesetting.latex(tables))
        write_predictions(_predictions(planned, session.store), folder / PREDICTIONS)
        try:
            draw_plots(rows, folder)
        except UserError as error:
            console.warn(f"There are no plots. {error}")
    return Benchmarked(folder, rows)


def _predictions(planned: list[ResultRow], store: Store) -> Iterator[pl.DataFrame]:
    """Each test article of each run, in `predict`'s columns. Another dataset's classes are left empty."""
    tasks, no_ids = dict.fromkeys(row.task for row in planned), pl.Series(dtype=pl.String)
    blanks = [score_table(task, no_ids, np.empty((0, len(task.classes)))) for task in tasks]
    finished = store.keys()
    for row in planned:
        for spec in (spec for spec in row.specs if spec.key in finished):
            scores, split = store.answers(spec.key).table(row.task), spec.config.split
            about = scores.select(
                data=pl.lit(row.data),
                model=pl.lit(row.model),
                train_ratio=pl.lit(split.train_ratio and f"{split.train_ratio:g}", pl.String),
                fold=pl.lit(split.fold, pl.Int64),
                seed=pl.lit(spec.config.seed, pl.Int64),
                label="label",
            )
            yield about.hstack(pl.concat([*blanks, scores.drop("label")], how="diagonal"))
