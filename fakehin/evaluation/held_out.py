"""Scoring a checkpoint: which rows count as held out, and the scores on them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from fakehin import console
from fakehin.config import Choice, SplitConfig
from fakehin.data.labels import Task
from fakehin.data.loading import data_name, load_data
from fakehin.data.new_table import is_new_table, read_new
from fakehin.data.records import Records
from fakehin.data.splits import make_split, resolve_split
from fakehin.errors import UserError, counted, listing, unknown
from fakehin.evaluation import metrics
from fakehin.evaluation.baselines import with_baselines
from fakehin.inference.checkpoint import Provenance
from fakehin.inference.fingerprint import ARTICLES, changes, fingerprint, of_articles
from fakehin.inference.predictor import Predictor
from fakehin.text.normal_forms import name_key

MOST_GROUPS = 50


def evaluate(
    predictor: Predictor,
    data: Choice | None = None,
    by: str | None = None,
    probabilities: Callable[[Predictor, Records], np.ndarray] | None = None,
) -> dict[str, Any]:
    """Score the checkpoint's own test rows, or the held-out rows of other data.

    `probabilities` stands in for the predictor's own, as when several devices share the rows.
    """
    checkpoint = predictor.checkpoint
    held_out = held_out_rows(predictor, data)
    if held_out is None:
        if by or checkpoint.metrics is None:
            raise UserError("This model was refitted on every row of its data. Name new rows with --data.")
        console.note("This model was refitted on every row. These are the held-out scores from before that.")
        return with_baselines(checkpoint.metrics) | {"recorded": True}
    records, targets = held_out
    groups = _groups(records, by) if by else None
    given = (probabilities or Predictor.probabilities)(predictor, records)
    scores = metrics.full_score(predictor.task, targets, given, checkpoint.provenance.class_counts)
    scores |= metrics.remarks(predictor.members)
    if groups is not None:
        predicted = predictor.task.decide(given)
        scores["by"] = {
            name: metrics.basic_scores(predictor.task, targets[rows], predicted[rows])
            for name, rows in groups
        }
    return scores


def held_out_rows(predictor: Predictor, data: Choice | None) -> tuple[Records, np.ndarray] | None:
    """Labelled articles that the model has not learned from, and their classes. None after a refit."""
    checkpoint, task = predictor.checkpoint, predictor.task
    source = checkpoint.provenance
    if data is None:
        records, other_task, whole = _recorded_data(predictor), task, False
    else:
        records, other_task, whole = _other_data(predictor, data)
    if data is None or of_articles(records) == source.fingerprint[ARTICLES]:
        if checkpoint.refitted:
            return None
        records, other_task = records.take(source.split.test), task
    else:
        if not whole:
            records = records.take(make_split(records, resolve_split(records, SplitConfig())).test)
        records = unused_rows(records, source)
    return records, other_task.targets(records.articles["label"])


def _recorded_data(predictor: Predictor) -> Records:
    recorded = predictor.checkpoint.config.data
    try:
        with console.silenced():
            records = load_data(recorded).records
    except UserError as error:
        raise UserError(
            f"The data that this model was trained on cannot be read. {error} Or use --data."
        ) from None
    checkpoint = predictor.checkpoint
    if changed := changes(checkpoint.provenance.fingerprint, fingerprint(records, checkpoint.config)):
        raise UserError(
            f"{data_name(recorded)} has changed since this model was trained ({listing(changed)}). "
            "Restore it, or name it with --data to score the rows that are new."
        )
    return records


def _other_data(predictor: Predictor, choice: Choice) -> tuple[Records, Task, bool]:
    """The records, the task that maps their labels to the model's classes, and whether all rows count."""
    task, recorded = predictor.task, predictor.checkpoint.config.data
    if is_new_table(choice):
        return Records.join(read_new(predictor.dataset, choice, labelled=True)), task, True
    same = choice.name == recorded.name and not choice.options
    data = load_data(recorded if same else choice, like=predictor.dataset.layout())
    whole = data.choice.name == "table" and not (data.records.articles["split"] == "test").any()
    labels = data.dataset.labels
    if task.name == "binary" and not set(labels.names) <= set(task.labels.names):
        return data.records, Task.choose("binary", labels), whole
    if strangers := [name for name in labels.names if name not in task.labels.names]:
        raise UserError(
            f"{data.name} has labels that this model cannot give: {listing(strangers)}. "
            "Only a model trained with --task binary can be tested across label scales."
        )
    return data.records, task, whole


def unused_rows(records: Records, source: Provenance) -> Records:
    labelled = records.articles["label"].is_not_null().to_numpy()
    used = np.isin(records.row_digests(), source.used_rows)
    copied = source.archive.near_copies(records.articles["text"]) & labelled & ~used
    if unlabelled := int((~labelled).sum()):
        console.note(f"Left out {counted(unlabelled, 'row')} with no label.")
    if used.any():
        console.note(f"Left out {counted(used.sum(), 'row')} that the model has learned from.")
    if copied.any():
        console.note(
            f"Left out {counted(copied.sum(), 'row')} with nearly the text of one that it has learned from."
        )
    used |= copied
    if not (labelled & ~used).any():
        raise UserError("No rows are left to score: the data needs labelled rows that are new to the model.")
    return records.take(np.flatnonzero(labelled & ~used))


def _groups(records: Records, by: str) -> list[tuple[str, np.ndarray]]:
    """The rows of each value of a node type or a column, largest group first."""
    tables = {column.name: column.to_frame("name").with_row_index("row") for column in records.columns}
    tables = {"label": records.articles.select(name="label").with_row_index("row"), **tables, **records.links}
    table = {name.casefold(): table for name, table in tables.items()}.get(by.casefold())
    if table is None:
        raise unknown("column", by, tables)
    table = table.select(pl.col("row").cast(pl.Int64), pl.col("name").str.strip_chars().replace("", None))
    rows = pl.DataFrame({"row": np.arange(len(records))}).join(table, on="row", how="left")
    named = rows.with_columns(pl.col("name").fill_null("(empty)")).sort("name")
    groups = named.group_by(key=name_key(pl.col("name"))).agg(pl.first("name"), pl.col("row").unique())
    groups = groups.sort(pl.col("row").list.len(), "name", descending=[True, False])
    found = [(name, np.array(members)) for _, name, members in groups.iter_rows()]
    if len(found) > MOST_GROUPS:
        rest = np.unique(np.concatenate([members for _, members in found[MOST_GROUPS:]]))
        found[MOST_GROUPS:] = [(f"({len(found) - MOST_GROUPS:,} others)", rest)]
    return found
