"""Limits far above real use. Passing one means that a file was misread or a wrong column was named."""

import polars as pl

from fakehin.data.records import ARTICLE, Records
from fakehin.errors import UserError

MAX_TEXT_CHARACTERS = 1_000_000
MAX_NEIGHBOURS = 100_000
MAX_CLASSES = 100
MAX_KINDS = 100
MAX_VECTOR_LENGTH = 100_000


def check_limits(records: Records, source: str, rows: pl.Series | None = None) -> None:
    """Refuse records past a limit. `rows` are their numbers in the file, if not simply from 1."""
    if rows is None:
        rows = pl.int_range(1, len(records) + 1, eager=True)
    texts = records.articles["text"]
    for position in (texts.str.len_bytes() > MAX_TEXT_CHARACTERS).arg_true():
        if (length := len(texts[position])) > MAX_TEXT_CHARACTERS:
            raise UserError(
                f"{source}, row {rows[position]}: the text has {length:,} characters, and the limit is "
                f"{MAX_TEXT_CHARACTERS:,}. Shorten it, or look there for a quote that is not closed."
            )
    for node_type, links in records.links.items():
        if links.height <= MAX_NEIGHBOURS:
            continue
        count, position = links["row"].rle().struct.unnest().top_k(1, by="len").row(0)
        if count > MAX_NEIGHBOURS:
            raise UserError(
                f"{source}, row {rows[position]}: the article links to {count:,} nodes of the type "
                f"{node_type!r}, and the limit is {MAX_NEIGHBOURS:,}. Keep a sample of them."
            )
    _check_class_count(records.articles["label"], source, rows, MAX_CLASSES)
    _check_graph(records, source)


def _check_graph(records: Records, source: str) -> None:
    if records.attributes.width and records.attributes.height != len(records):
        raise UserError(f"{source}: `attributes` needs a row for each of the {len(records):,} articles.")
    for relation in records.node_links:
        named = isinstance(relation, tuple) and len(relation) == 3
        if not named or ARTICLE in relation[::2] or relation[1].startswith("rev_"):
            raise UserError(
                f"{source}: {relation!r} cannot name links between nodes. Give a node type, a word that does "
                "not start with rev_ and a node type, such as ('user', 'follows', 'user')."
            )
    for node_type, links in records.links.items():
        if "kind" in links and (count := links["kind"].drop_nulls().n_unique()) > MAX_KINDS:
            raise UserError(
                f"{source}: the links to {node_type!r} are of {count:,} kinds, and the limit is {MAX_KINDS}. "
                "A kind is a word such as share or reply, so check which column is named."
            )
    for owner in (ARTICLE, *records.node_types):
        for name, dtype in records.attribute_types(owner).items():
            if isinstance(dtype, pl.Array) and dtype.size > MAX_VECTOR_LENGTH:
                raise UserError(
                    f"{source}: the vectors of {name!r} have {dtype.size:,} numbers, and the limit is "
                    f"{MAX_VECTOR_LENGTH:,}. Give an embedding rather than raw data."
                )


def check_label_column(cells: pl.Series, source: str, rows: pl.Series) -> None:
    """Refuse a column of free text or ids, picked by mistake as the labels to train on."""
    labelled = cells.count()
    most = MAX_CLASSES if labelled < 20 else min(MAX_CLASSES, int(0.9 * labelled))
    _check_class_count(cells.str.to_lowercase(), source, rows, most)


def _check_class_count(labels: pl.Series, source: str, rows: pl.Series, most: int) -> None:
    if (count := labels.drop_nulls().n_unique()) > most:
        position = (labels.is_first_distinct() & labels.is_not_null()).arg_true()[most]
        raise UserError(
            f"{source}, row {rows[position]}: {labels.name!r} looks like free text, with {count:,} different "
            f"labels in {labels.count():,} rows, such as {labels[position][:60]!r}. The limit is "
            f"{MAX_CLASSES} classes, of several rows each. Name the column of verdicts with --label-column."
        )
