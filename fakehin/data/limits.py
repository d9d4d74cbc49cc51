"""Limits far above real use. Passing one means that a file was misread or a wrong column was named."""

import polars as pl

from fakehin.data.records import Records
from fakehin.errors import UserError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_NEIGHBOURS = 100_000
MAX_CLASSES = 100


def check_limits(records: Records, source: str, rows: pl.Series | None = None) -> None:
    """Refuse records past a limit. `rows` are their numbers in the file, if not simply from 1."""

    def place(position: int) -> str:
        return f"{source}, row {position + 1 if rows is None else rows[position]}"

    texts = records.articles["text"]
    for position in (texts.str.len_bytes() > MAX_TEXT_CHARACTERS).arg_true():
        if (length := len(texts[position])) > MAX_TEXT_CHARACTERS:
            raise UserError(
                f"{place(position)}: the text has {length:,} characters, and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}. Shorten it, or look there for a quote that is not closed."
            )
    for node_type, links in records.links.items():
        runs = links["row"].rle().struct.unnest()
        for count, position in runs.filter(pl.col("len") > MAX_NEIGHBOURS).iter_rows():
            raise UserError(
                f"{place(position)}: the article links to {count:,} nodes of the type {node_type!r}, and "
                f"the limit is {MAX_NEIGHBOURS:,}. Keep a sample of them."
            )
    _check_class_count(records.articles["label"], source, rows)


def check_label_column(cells: pl.Series, source: str, rows: pl.Series) -> None:
    """Refuse a column of free text or ids, picked by mistake as the labels to train on."""
    _check_class_count(cells.str.to_lowercase(), source, rows)
    labels = cells.drop_nulls()
    if labels.len() >= 20 and labels.n_unique() > 0.9 * labels.len():
        raise UserError(
            f"{source}: {labels.len():,} rows have {labels.n_unique():,} different labels, such as "
            f"{labels[0][:60]!r}. {_wrong_column(cells)}"
        )


def _check_class_count(labels: pl.Series, source: str, rows: pl.Series | None) -> None:
    if (count := labels.drop_nulls().n_unique()) > MAX_CLASSES:
        position = (labels.is_first_distinct() & labels.is_not_null()).arg_true()[MAX_CLASSES]
        raise UserError(
            f"{source}, row {position + 1 if rows is None else rows[position]}: there are {count:,} different "
            f"labels, such as {labels[position][:60]!r}, and the limit is {MAX_CLASSES} classes. "
            f"{_wrong_column(labels)}"
        )


def _wrong_column(labels: pl.Series) -> str:
    return (
        f"The column {labels.name!r} looks like free text. Name the column of verdicts with --label-column."
    )
