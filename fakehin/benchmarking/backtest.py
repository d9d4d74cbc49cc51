"""A whole backtest: each period's scores beside what a desk knows without a model, and their files."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.benchmarking.periods import BacktestConfig, plan_backtest
from fakehin.benchmarking.plan import Period
from fakehin.benchmarking.session import JSON, PREDICTIONS, TABLE, carried_out
from fakehin.benchmarking.store import Answers
from fakehin.data.labels import Task
from fakehin.errors import RunError, counted
from fakehin.evaluation import baselines, metrics, significance
from fakehin.evaluation.track_record import speaker_type, track_record
from fakehin.files import write_text
from fakehin.inference.cases import kept_columns, unused_name
from fakehin.reports import over_time
from fakehin.reports.predictions import write_predictions
from fakehin.training.experiment import Experiment
from fakehin.training.reading import remarks

PAGE = "backtest.html"
Scores = dict[str, Any]


@dataclass(frozen=True)
class Backtested:
    """`periods` and `overall` are what results.json holds. `about` names the data, the model and the task."""

    folder: Path
    periods: list[Scores]
    overall: Scores
    about: over_time.About

    @property
    def results(self) -> dict[str, Any]:
        return {"periods": self.periods, "overall": self.overall}


def run_backtest(
    backtest: BacktestConfig, out: str | Path | None, reuse: Iterable[str | Path], config_files: list[Path]
) -> Backtested:
    plan, experiment, periods = plan_backtest(backtest)
    task, records = experiment.task, experiment.data.records
    for remark in remarks(experiment.config, records):
        console.note(remark)
    if not (speaker := speaker_type(records)):
        console.note("There is no speaker's record to compare with. For one, add --node creator=COLUMN.")
    with carried_out(plan, out, reuse, [PAGE], [backtest, config_files]) as session:
        if failed := [spec for spec in plan.specs if spec.key in session.errors]:
            raise RunError(
                f"{counted(len(failed), backtest.every)} failed, the last being {failed[-1].title}: "
                f"{session.errors[failed[-1].key]} The other runs are kept in {session.folder}."
            )
        model = [session.store.answers(spec.key) for spec in plan.specs]
        record = _records(experiment, speaker, periods, model) if speaker else []
        scores = [
            {"start": str(period.start.day), "name": period.name, "n_train": period.start.rows}
            | _scores(task, model[place], record[place] if record else None)
            for place, period in enumerate(periods)
        ]
        pooled = Answers.join(model), Answers.join(record) if record else None
        overall = _scores(task, *pooled) | _over_all(task, scores, *pooled)
        about = over_time.About(experiment.config, experiment.data.name, backtest.every, speaker)
        done = Backtested(session.folder, metrics.rounded(scores), metrics.rounded(overall), about)
        write_text(done.folder / JSON, json.dumps(done.results, indent=2) + "\n")
        write_predictions([over_time.flat(done.periods, done.overall)], done.folder / TABLE)
        write_predictions([_predictions(experiment, periods, *pooled)], done.folder / PREDICTIONS)
        write_text(done.folder / PAGE, over_time.page(about, done.periods, done.overall))
    return done


def _records(
    experiment: Experiment, speaker: str, periods: list[Period], model: list[Answers]
) -> list[Answers]:
    """What the speakers' earlier verdicts say of each period's rows."""
    records, classes = experiment.data.records, len(experiment.task.classes)
    targets = experiment.targets(np.arange(len(records)))
    ranges = [(period.start.rows, period.end.rows) for period in periods]
    shares = track_record(records.links[speaker], targets, classes, ranges)
    return [
        Answers(answers.ids, answers.targets, own.argmax(axis=1), own)
        for answers, own in zip(model, shares, strict=True)
    ]


def _scores(task: Task, model: Answers, record: Answers | None) -> Scores:
    def of(answers: Answers) -> Scores:
        scores = metrics.compared_scores(task, answers.targets, answers.predicted, answers.probabilities)
        return scores | {"mean_p_fake": _p_fake(task, answers).mean() if task.fake_classes else None}

    return of(model) | {
        "fake_share": np.isin(model.targets, task.fake_classes).mean() if task.fake_classes else None,
        "best_constant": metrics.constant_scores(task, model.targets),
        "speaker_record": record and of(record),
    }


def _over_all(task: Task, periods: list[Scores], model: Answers, record: Answers | None) -> Scores:
    """How far `p_fake` is from the share of fakes in a period, and whether the model's leads are real."""
    gaps = [abs(one["mean_p_fake"] - one["fake_share"]) for one in periods if task.fake_classes]
    area, leads = metrics.roc_auc(task, model.targets, model.probabilities), {}
    if record:
        for metric in ["accuracy", "f1", *["roc_auc"] * (area is not None)]:
            ours, theirs = (
                significance.Jackknife.of(task, metric, model.targets, [answers.judged_by(metric)])
                for answers in (model, record)
            )
            leads[metric] = significance.on_one_split(ours, theirs).figures()
    confusion = metrics.confusion_matrix(task, model.targets, model.predicted)
    return {
        "mean_gap": np.mean(gaps) if gaps else None,
        "beats_constant": baselines.beats_constant(confusion),
        "beats_chance": baselines.beats_chance(area, confusion.sum(axis=1)),
        "versus_record": leads or None,
    }


def _p_fake(task: Task, answers: Answers) -> np.ndarray:
    return answers.probabilities[:, task.fake_classes].sum(axis=1)


def _predictions(
    experiment: Experiment, periods: list[Period], model: Answers, record: Answers | None
) -> pl.DataFrame:
    task, records, first = experiment.task, experiment.data.records, periods[0].start.rows
    starts = [period.start.day for period in periods for _ in range(period.start.rows, period.end.rows)]
    table = pl.DataFrame({"start": starts, "date": records.articles["date"][first:]}).hstack(
        model.table(task)
    )
    if record:
        table = table.with_columns(record_predicted=pl.Series(task.classes).gather(record.predicted))
    if record and task.fake_classes:
        table = table.with_columns(record_p_fake=_p_fake(task, record))
    for cells in kept_columns(records, experiment.config.keep_columns):
        table = table.with_columns(cells[first:].alias(unused_name(cells.name, "input_", table.columns)))
    return table
