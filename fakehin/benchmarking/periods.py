"""From a backtest's config to its runs: one for each period, which learns from the rows before it alone.

The rows are put in order of date, so that a period is a range of them, and its past is all before that.
"""

import datetime
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any, Literal, Self

import numpy as np
import polars as pl
import pydantic

from fakehin import console
from fakehin.benchmarking import identity
from fakehin.benchmarking.config import RunsConfig
from fakehin.benchmarking.plan import Moment, Period, Plan, RunSpec
from fakehin.config import Choice, Config, SplitConfig
from fakehin.config.layers import Settings
from fakehin.data.labels import Task
from fakehin.data.loading import Data, load_data
from fakehin.data.splits import Split, with_latest_validating
from fakehin.errors import UserError, counted
from fakehin.graph.link_values import UNIX_TIMES_FROM
from fakehin.training.experiment import Experiment
from fakehin.training.resolve import check_names

USUAL_PERIODS, MOST_PERIODS = 24, 520
LEAST_ROWS, LEAST_OF_A_CLASS = 50, 5
"""What a period needs before it. Two classes must each have the latter."""
GROWTH = 1.1
"""Validation is repeated once the past has grown by this factor, or after a year."""
_DAY = 86_400
_STEPS = {"week": "1w", "month": "1mo", "quarter": "1q", "year": "1y"}


class BacktestConfig(RunsConfig):
    data: Choice = Choice(name="demo")
    every: Literal["week", "month", "quarter", "year"] = "month"
    since: datetime.date | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        own, shared = cls.separate(settings)
        return cls.parse(own | {"shared": shared})

    @pydantic.field_validator("since", mode="before")
    @classmethod
    def _first_day(cls, since: Any) -> Any:
        if not (parts := re.match(r"(\d{4})(?:-(\d\d?))?(?:-(\d\d?))?(?:$|[ T]\d)", str(since))):
            raise ValueError("write it as 2024, 2024-03 or 2024-03-15.")
        return datetime.date(*map(int, parts.groups("1")))


def plan_backtest(backtest: BacktestConfig) -> tuple[Plan, Experiment, list[Period]]:
    asked = Config.layered(backtest.shared, {"data": backtest.data.model_dump(), "refit": False})
    check_names(asked)
    if asked.split.model_fields_set - {"seed"} and asked.split.kind != "time":
        console.note("A backtest is split by its periods, so the config's split is not used.")
    asked.split = SplitConfig(kind="time", seed=asked.split.seed)
    data = _in_order(load_data(asked.data))
    task = Task.choose(asked.task, data.dataset.labels)
    targets = task.targets(data.records.articles["label"])
    periods = _chosen(backtest, data.records.articles["date"], targets)

    @cache
    def validation(end: int) -> Split:
        articles = data.records.articles
        try:
            return with_latest_validating(articles[:end], targets[:end], asked.split.seed)
        except UserError as error:
            raise UserError(f"Before {articles['date'][end]}: {error} Or choose a later --since.") from None

    experiment = Experiment.plan(asked, data, validation(periods[0].validated.rows))
    settings, specs = (identity.of_settings(experiment.config), asked.split.seed, backtest.threads), []
    for period in periods:
        split = replace(validation(period.validated.rows), test=np.arange(period.start.rows, period.end.rows))
        # With nothing later in the key, the runs stay good as the archive grows.
        known = identity.of_data(replace(experiment, data=as_of(data, period.end)))
        key, fold = identity.digest(settings, known, repr(period), identity.of_split(split)), period.validated
        specs.append(RunSpec(key, period.name, data.name, str(fold), experiment.config, split, period=period))
    plan = Plan("backtest", backtest.settings(), {data.name: data}, specs, backtest.workers, backtest.threads)
    return plan, experiment, periods


def as_of(data: Data, moment: Moment) -> Data:
    """The rows before a moment, less their links whose time shows that they were made later."""
    records = data.records.take(np.arange(moment.rows))
    now, links = (moment.day - datetime.date(1970, 1, 1)).days * _DAY, dict(records.links)
    for node_type, table in records.links.items():
        if "time" in table:
            appeared = records.articles["date"].gather(table["row"]).cast(pl.Int64) * _DAY
            made = table["time"] + appeared * (table["time"] < UNIX_TIMES_FROM)
            links[node_type] = table.filter(~(made.is_finite() & (made >= now)).fill_null(False))
    return replace(data, records=replace(records, links=links))


def _in_order(data: Data) -> Data:
    """The rows that have a label and a date, the oldest first."""
    articles = data.records.articles.with_row_index("row")
    if articles["date"].is_null().all():
        raise UserError(f"A backtest needs dates, and {data.name} has none. Name them with --date-column.")
    labelled = articles.drop_nulls("label")
    if len(labelled) < len(articles) and data.choice.name != "table":  # a table's reader has said so
        console.note(f"Left out {counted(len(articles) - len(labelled), 'row')} with no label.")
    if undated := labelled["date"].null_count():
        console.warn(
            f"Left out {counted(undated, 'labelled row')} with no date, which might be the future's."
        )
    rows = labelled.drop_nulls("date").sort("date", maintain_order=True)["row"].to_numpy()
    return replace(data, records=data.records.take(rows))


def _chosen(backtest: BacktestConfig, dates: pl.Series, targets: np.ndarray) -> list[Period]:
    every, step = backtest.every, _STEPS[backtest.every]
    periods = list(_with_a_past(every, dates, targets))
    if not periods:
        span = f", from {dates.min()!s} to {dates.max()!s}" * bool(len(dates))
        raise UserError(
            f"No {every} has enough before it to train on: {LEAST_ROWS} rows, with {LEAST_OF_A_CLASS} of "
            f"each of two classes. The data has {counted(len(dates), 'row')} with a label and a date{span}. "
            f"Add rows{', or choose a shorter --every' * (every != 'week')}."
        )
    if backtest.since:
        since = pl.Series([backtest.since]).dt.truncate(step).item()
        if thin := max(periods[0].start.rows - int((dates < since).sum()), 0):
            console.note(
                f"The backtest begins with {periods[0].name}, the first {every} with enough before it to "
                f"train on, so the {counted(thin, 'earlier row')} since {since} only train."
            )
        if not (periods := [period for period in periods if period.start.day >= since]):
            raise UserError(f"The last labelled row is of {dates.max()!s}. Choose an earlier --since.")
    elif len(periods) > USUAL_PERIODS:
        console.note(
            f"Taking the last {USUAL_PERIODS} of {counted(len(periods), every)}. See --since for more."
        )
        periods = periods[-USUAL_PERIODS:]
    if len(periods) > MOST_PERIODS:
        raise UserError(
            f"That is {counted(len(periods), every)}, each with a model to train, and the limit is "
            f"{MOST_PERIODS}. Choose a longer --every, or --since {periods[-MOST_PERIODS].start.day}."
        )
    calendar = pl.date_range(periods[0].start.day, periods[-1].start.day, step, eager=True)
    if empty := len(calendar) - len(periods):
        console.note(f"Skipping {counted(empty, every)} with no labelled rows.")
    return periods


def _with_a_past(every: str, dates: pl.Series, targets: np.ndarray) -> Iterator[Period]:
    """Each period that has rows, and enough before them."""
    sizes, days = dates.dt.truncate(_STEPS[every]).rle().struct.unnest()
    validated, counts = Moment(datetime.date.min, 0), np.zeros(targets.max(initial=0) + 1, int)
    ends = days.dt.offset_by(_STEPS[every]).clip(upper_bound=datetime.date.max)
    for size, day, end in zip(sizes, days, ends, strict=True):
        start = Moment(day, int(counts.sum()))
        if start.rows >= LEAST_ROWS and np.count_nonzero(counts >= LEAST_OF_A_CLASS) >= 2:
            if start.rows >= GROWTH * validated.rows or (day - validated.day).days >= 365:
                validated = start
            yield Period(_name(every, day), validated, start, Moment(end, start.rows + size))
        np.add.at(counts, targets[start.rows : start.rows + size], 1)


def _name(every: str, start: datetime.date) -> str:
    names = {
        "year": f"{start:%Y}",
        "quarter": f"{start:%Y} Q{(start.month + 2) // 3}",
        "month": f"{start:%Y-%m}",
    }
    return names.get(every, str(start))
