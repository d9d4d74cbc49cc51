"""What a dataset holds, and what is wrong with it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from fakehin.config import SplitConfig
from fakehin.console import progress, warn
from fakehin.data.attributes import attribute_table
from fakehin.data.folds import exact_groups, merged
from fakehin.data.labels import Labels
from fakehin.data.loading import Data
from fakehin.data.records import ARTICLE, Records, Relation
from fakehin.data.splits import PARTS, Split, make_split, resolve_split
from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError
from fakehin.text.copies import near_copies
from fakehin.text.normal_forms import name_key

_EXAMPLES, _MOST_MATCHED = 5, 2000


def inspect_data(data: Data, config: SplitConfig) -> dict[str, Any]:
    """`inspect` for loaded data. Too few rows for the split is a warning, as the report may say why."""
    config = resolve_split(data.records, config)
    try:
        split = make_split(data.records, config)
    except UserError as error:
        warn(str(error))
        split = None
    records = replace(data.records, columns=_unused_columns(data))
    return {"data": data.name, "split_kind": config.kind, **inspect(records, data.dataset.labels, split)}


def _unused_columns(data: Data) -> pl.DataFrame:
    """The columns that were not read as the whole text, the label, the id, the date or a node type."""
    layout, sheet = data.dataset.layout(), Sheet(data.name, data.records.columns, pl.Series())
    used = [
        sheet.find(layout.label_column, "label"),
        *map(sheet.find, (layout.date_column, layout.id_column)),
    ]
    used += [sheet.find(*layout.text_columns)] if len(layout.text_columns) == 1 else []
    used += [node.cells(sheet) for node in layout.nodes]
    return sheet.cells.drop({cells.name for cells in used if cells is not None})


def inspect(records: Records, labels: Labels, split: Split | None) -> dict[str, Any]:
    """Counts, faults and a leak audit, ready for JSON. Without a split, what depends on one is empty."""
    from fakehin.data.audit.leaks import find_leaks

    parts = {name: getattr(split, name) for name in PARTS} if split else {}
    part_of_row = pl.repeat(None, len(records), dtype=pl.String, eager=True)
    for name, rows in parts.items():
        part_of_row.scatter(rows, name)
    articles = records.articles.with_columns(part=part_of_row, group=exact_groups(records.articles))
    copies = merged(articles["group"].to_numpy(), near_copies(articles["text"]))
    links = {node_type: _distinct_links(table) for node_type, table in records.links.items()}
    lengths = articles["text"].str.strip_chars().str.len_chars()
    return {
        "articles": len(records),
        "nodes": {node_type: table["key"].n_unique() for node_type, table in links.items()},
        "links": {node_type: table.height for node_type, table in links.items()},
        "labels": _label_counts(articles["label"], labels),
        "unlabelled": articles["label"].null_count(),
        "split": {name: len(rows) for name, rows in parts.items()},
        "labels_by_split": {
            name: _label_counts(articles["label"][rows], labels) for name, rows in parts.items()
        },
        "text_length": _spread(lengths.to_numpy()),
        "empty_texts": int((lengths == 0).sum()),
        "duplicates": _duplicates(articles, pl.col("group").is_duplicated()),
        "near_copies": _near_copies(articles, copies, split),
        "nearest_label": split and _nearest_label(articles, split),
        "degrees": {node_type: _degrees(table, len(records)) for node_type, table in links.items()},
        "unseen_in_test": {node_type: _unseen(table, split) for node_type, table in links.items() if split},
        "link_values": {kind: said for kind, table in records.links.items() if (said := _link_values(table))},
        "attributes": _attributes(records),
        "node_links": [_node_links(relation, table, links) for relation, table in records.node_links.items()],
        **find_leaks(records, labels, copies),
    }


def _distinct_links(links: pl.DataFrame) -> pl.DataFrame:
    names = links.select(pl.col("name").unique()).with_columns(key=name_key(pl.col("name")))
    keyed = (
        links.select("row", "name").join(names, on="name", maintain_order="left").filter(pl.col("key") != "")
    )
    return keyed.unique(["row", "key"], keep="first", maintain_order=True)


def _link_values(links: pl.DataFrame) -> dict[str, Any]:
    said = {name: _summary(links[name]) for name in ("weight", "time") if name in links}
    if "kind" in links:
        counts = links["kind"].drop_nulls().value_counts().sort("count", "kind", descending=[True, False])
        said["kind"] = {"missing": links["kind"].null_count(), "counts": dict(counts.iter_rows())}
    return said


def _attributes(records: Records) -> dict[str, dict[str, Any]]:
    """For `ARTICLE` and each node type that has any, a summary of each."""
    tables = [(ARTICLE, records.attributes)]
    tables += [
        (kind, of["attributes"].struct.unnest()) for kind, of in records.links.items() if "attributes" in of
    ]
    tables += [(kind, table.drop("name")) for kind, table in records.node_attributes.items()]
    found: dict[str, dict[str, Any]] = {}
    for owner, table in tables:
        for column in attribute_table(table):
            found.setdefault(owner, {})[column.name] = _summary(column)
    return found


def _summary(column: pl.Series) -> dict[str, Any]:
    """A vector's length, or the range of the finite numbers."""
    if isinstance(column.dtype, pl.Array):
        missing = np.isnan(column.to_numpy()).all(axis=1).sum()
        return {"missing": int(missing), "length": column.dtype.size}
    numbers = column.cast(pl.Float64).fill_nan(None)
    finite = numbers.filter(numbers.is_finite())
    return {
        "missing": numbers.null_count(),
        "min": finite.min(),
        "median": finite.median(),
        "max": finite.max(),
    }


def _node_links(relation: Relation, table: pl.DataFrame, links: dict[str, pl.DataFrame]) -> dict[str, Any]:
    """`touching` links have an end that an article links to. If none has, names may be misspelled."""
    touching = np.zeros(len(table), bool)
    for end, node_type in zip(("source", "target"), relation[::2], strict=True):
        if node_type in links:
            keys = links[node_type]["key"].unique().implode()
            touching |= (
                table.select(name_key(pl.col(end)).is_in(keys).fill_null(False)).to_series().to_numpy()
            )
    return {
        "relation": list(relation),
        "links": len(table),
        "touching": int(touching.sum()),
        **_link_values(table),
    }


def _label_counts(column: pl.Series, labels: Labels) -> dict[str, int]:
    counts = np.bincount(labels.codes(column.drop_nulls()), minlength=len(labels.names))
    return dict(zip(labels.names, counts.tolist(), strict=True))


def _spread(values: np.ndarray) -> dict[str, float]:
    values = values if len(values) else np.zeros(1)
    return {"median": float(np.median(values)), "mean": float(values.mean()), "max": int(values.max())}


def _duplicates(articles: pl.DataFrame, repeated: pl.Expr) -> dict[str, Any]:
    """The groups of texts that are `repeated`, with the ids of a few: the most harmful first."""
    conflicting, across = (pl.col(name).drop_nulls().n_unique() > 1 for name in ("label", "part"))
    texts = (
        articles.filter(repeated)
        .group_by("group", maintain_order=True)
        .agg(pl.col("id").head(_EXAMPLES), rows=pl.len(), conflicting=conflicting, across=across)
        .sort("conflicting", "across", descending=True, maintain_order=True)
    )
    counts = texts.select(
        texts=pl.len(),
        articles=pl.sum("rows"),
        across_splits=pl.sum("across"),
        conflicting_labels=pl.sum("conflicting"),
        conflicting_across_splits=(pl.col("conflicting") & pl.col("across")).sum(),
    )
    return {**counts.row(0, named=True), "examples": texts["id"].head(_EXAMPLES).to_list()}


def _near_copies(articles: pl.DataFrame, copies: np.ndarray, split: Split | None) -> dict[str, Any]:
    """As `_duplicates`, for groups with several wordings; and the test rows with any copy in training."""
    wordings = articles.with_columns(wording="group", group=copies)
    varied = pl.col("wording").min().over("group") != pl.col("wording").max().over("group")
    leaked = np.isin(copies[split.test], copies[split.train]).sum() if split else 0
    return _duplicates(wordings, varied) | {"test_rows_in_training": int(leaked)}


def _nearest_label(articles: pl.DataFrame, split: Split) -> dict[str, Any]:
    """How the test rows would score if each took the label of the likest training text."""
    from fakehin.text.inverted_index import NO_ITEM
    from fakehin.text.matching import PROBABLE, ClaimIndex

    train = articles[split.train].sort("text", "label")  # so that row order breaks no tie
    test = articles[split.test].sort("text", "label").gather_every(len(split.test) // _MOST_MATCHED + 1)
    with progress("Matching test rows to training rows"):
        rows, p_same, _ = (column[:, 0] for column in ClaimIndex(train["text"]).search(test["text"], 1))
    commonest, labels = str(train["label"].mode().min()), test["label"].to_numpy()
    right = np.where(rows == NO_ITEM, commonest, train["label"].to_numpy()[rows]) == labels
    matched = p_same >= PROBABLE
    return {
        "rows": len(test),
        "accuracy": right.mean().item(),
        "majority_accuracy": (labels == commonest).mean().item(),
        "matched_rows": int(matched.sum()),
        "matched_accuracy": right[matched].mean().item() if matched.any() else None,
    }


def _degrees(links: pl.DataFrame, articles: int) -> dict[str, Any]:
    per_article = np.bincount(links["row"].to_numpy(), minlength=articles)
    nodes = links.group_by("key", maintain_order=True).agg(pl.first("name"), pl.len())
    largest = nodes.sort("len", descending=True, maintain_order=True).head(_EXAMPLES)
    return {
        "articles_per_node": _spread(nodes["len"].to_numpy()),
        "nodes_per_article": _spread(per_article),
        "articles_without": int(np.count_nonzero(per_article == 0)),
        "largest": dict(largest.select("name", "len").iter_rows()),
    }


def _unseen(links: pl.DataFrame, split: Split) -> dict[str, float]:
    """The shares of the test articles' nodes, and of their links, that no training article has."""
    train, test = (links["key"].filter(np.isin(links["row"], rows)) for rows in (split.train, split.test))
    unseen = test.filter(~test.is_in(train.unique().implode()))
    return {"nodes": unseen.n_unique() / max(test.n_unique(), 1), "links": len(unseen) / max(len(test), 1)}
