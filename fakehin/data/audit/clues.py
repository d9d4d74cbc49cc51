"""Everything in a dataset from which a label might be guessed, each with a quick model to guess it by."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from fakehin.data.attributes import attribute_table
from fakehin.data.records import LINK_VALUES, Records
from fakehin.text.normal_forms import name_key
from fakehin.text.terms import tally
from fakehin.text.tokens import TOKENIZER, Tokens, find

Kind = Literal[
    "text",
    "node_type",
    "column",
    "columns",
    "vectors",
    "links",
    "attributes",
    "date",
    "id",
    "row_order",
    "missing",
]

_CHARACTERS = 2000  # read from each end of a long cell; a verdict is as often last as first
_PROSE_WORDS = 8
_NUMERIC_SHARE = 0.9
_DIMENSIONS = 32  # of a node's vector, which is copied for each of its links
_PENALTIES = (1e1, 1e3, 1e5)


@dataclass(frozen=True, eq=False)
class Clue:
    """Features of each row, and a regressor from them to the labels' indicators."""

    kind: Kind
    names: tuple[str, ...]
    features: Any
    model: BaseEstimator
    is_prose: bool = False


def text_clue(records: Records) -> Clue:
    return _from_words("text", "text", records.articles["text"])


def single_clues(records: Records, positions: np.ndarray) -> Iterator[Clue]:
    """A clue for each node type and column, and for what should say nothing at all."""
    for node_type, links in records.links.items():
        keys = links.group_by("row").agg(name_key(pl.col("name")))
        by_row = dict(keys.iter_rows())
        yield _from_tokens("node_type", node_type, [by_row.get(row, []) for row in range(len(records))])
        if said := [name for name in LINK_VALUES if name in links]:
            yield _from_means("links", node_type, _link_values(links.select("row", *said)), len(records))
    for node_type in records.links:
        if records.attribute_types(node_type):
            yield _from_means("attributes", node_type, _node_attributes(records, node_type), len(records))
    for column in attribute_table(records.attributes).select(pl.selectors.array()):
        vectors = np.arcsinh(np.nan_to_num(column.to_numpy(), posinf=0, neginf=0))
        yield Clue("vectors", (column.name,), vectors, make_pipeline(StandardScaler(), RidgeCV(_PENALTIES)))
    numeric = numeric_columns(records)
    yield from (_from_number("column", name, values) for name, values in numeric.items())
    for name, cells in _own_columns(records):
        if name not in numeric:
            yield _from_words("column", name, cells)
    if records.articles["date"].is_not_null().any():
        yield _from_number("date", "date", records.articles["date"].to_physical().to_numpy())
    yield _from_number("row_order", "row order", positions)
    ids = records.articles["id"]
    numbers = ids.str.extract(r"(\d{1,15})").cast(pl.Float64, strict=False).to_numpy()
    if not np.array_equal(numbers, positions + 1):
        yield _from_number("id", "id", numbers)
    yield _from_tokens("id", "id", ids.str.to_lowercase().str.extract_all(r"[^\W\d_]+").to_list())


def numeric_columns(records: Records) -> dict[str, np.ndarray]:
    """The columns that hold numbers, with NaN for their other cells."""
    found = {}
    for name, cells in _own_columns(records):
        numbers = cells.str.replace(",", ".", literal=True).cast(pl.Float32, strict=False)
        finite = numbers.is_finite().fill_null(False).to_numpy()
        if finite.sum() >= _NUMERIC_SHARE * cells.count():
            found[name] = np.where(finite, numbers.to_numpy(), np.nan)
    given = attribute_table(records.attributes).select(pl.selectors.float())
    return found | {column.name: _bounded(column.to_numpy()) for column in given}


def families(names: Sequence[str]) -> list[tuple[str, ...]]:
    """Columns whose names end or begin with the same word."""
    found = defaultdict(list)
    for name in names:
        words = re.findall(r"[^\W\d_]+", name.lower()) or [""]
        found["last", words[-1]].append(name)
        found["first", words[0]].append(name)
    groups = {tuple(group) for group in found.values() if len(group) > 1}
    return sorted(group for group in groups if not any(set(group) < set(other) for other in groups))


def joint_clue(columns: dict[str, np.ndarray]) -> Clue:
    """Numeric columns together. Their shares of the row's total expose tallies that count the verdict."""
    values = np.nan_to_num(np.column_stack(list(columns.values()))).astype(np.float64)
    shares = values / np.maximum(np.abs(values).sum(axis=1, keepdims=True), 1e-9)
    return Clue("columns", tuple(columns), np.hstack([values, shares]), _forest())


def gaps(records: Records) -> dict[str, np.ndarray]:
    """Which rows lack a text, a date, a value in each column, and a node of each type."""
    rows = np.arange(len(records))
    return {
        "text": (records.articles["text"].str.strip_chars() == "").to_numpy(),
        "date": records.articles["date"].is_null().to_numpy(),
        **{name: cells.is_null().to_numpy() for name, cells in _own_columns(records)},
        **{column.name: column.is_null().to_numpy() for column in records.attributes},
        **{node_type: ~np.isin(rows, links["row"]) for node_type, links in records.links.items()},
    }


def _own_columns(records: Records) -> Iterator[tuple[str, pl.Series]]:
    """The columns that are not blank, nor a repeat of the text, the id, a node type or an attribute."""
    for column in records.columns:
        cells = column.alias("").str.strip_chars().replace("", None)  # Polars takes ^x$ for a pattern
        repeats = any(cells.equals(records.articles[name].str.strip_chars()) for name in ("text", "id"))
        if cells.count() and not repeats and column.name not in {*records.links, *records.attributes.columns}:
            yield column.name, cells


def _link_values(links: pl.DataFrame) -> tuple[pl.Series, np.ndarray]:
    """Each link's row, and its weight, time and kind as numbers."""
    values = links.drop("row").to_dummies("kind") if "kind" in links else links.drop("row")
    return links["row"], values.cast(pl.Float64).to_numpy()


def _node_attributes(records: Records, node_type: str) -> tuple[pl.Series, np.ndarray]:
    """Each link's row, and its node's numbers and the start of its vectors."""
    links = records.links[node_type]
    columns = list(_short(links["attributes"].struct.unnest())) if "attributes" in links else []
    if (table := records.node_attributes.get(node_type)) is not None:
        table = (
            _short(table.drop("name"))
            .hstack(table.select(name_key(pl.col("name"))))
            .unique("name", keep="first")
        )
        named = links.select(name_key(pl.col("name")))
        columns.extend(named.join(table, on="name", how="left", maintain_order="left").drop("name"))
    return links["row"], np.column_stack([column.to_numpy() for column in columns])


def _short(attributes: pl.DataFrame) -> pl.DataFrame:
    return attribute_table(
        attribute_table(attributes).with_columns(pl.selectors.array().arr.head(_DIMENSIONS))
    )


def _from_means(kind: Kind, name: str, of_links: tuple[pl.Series, np.ndarray], articles: int) -> Clue:
    rows, values = of_links[0].to_numpy(), np.arcsinh(np.nan_to_num(of_links[1], posinf=0, neginf=0))
    sums = np.column_stack([np.bincount(rows, column, articles) for column in values.T])
    return Clue(kind, (name,), sums / np.bincount(rows, minlength=articles).clip(1)[:, None], _forest())


def _forest() -> BaseEstimator:
    return ExtraTreesRegressor(25, min_samples_leaf=3, max_features=0.5, random_state=0)


def _bounded(values: np.ndarray) -> np.ndarray:
    """Trees take nothing beyond single precision."""
    return values.clip(-1e30, 1e30)


def _from_number(kind: Kind, name: str, values: np.ndarray) -> Clue:
    ranks = pl.Series(values).cast(pl.Float64).fill_nan(None).rank("dense").fill_null(0).to_numpy()
    tree = DecisionTreeRegressor(
        max_leaf_nodes=32, min_samples_leaf=max(2, len(values) // 200), random_state=0
    )
    return Clue(kind, (name,), ranks[:, None], tree)


def _from_words(kind: Kind, name: str, cells: pl.Series) -> Clue:
    cell = pl.lit(cells.fill_null(""))
    ends = cell.str.head(_CHARACTERS) + " " + cell.str.tail(_CHARACTERS)
    clipped = pl.when(cell.str.len_chars() > 2 * _CHARACTERS).then(ends).otherwise(cell)
    folded = TOKENIZER.fold(pl.select(clipped).to_series())
    words, pairs = find(folded, TOKENIZER.words), TOKENIZER.pairs(folded)
    # Without spaces, a word is about two characters, so each pair makes the count half a word too high.
    is_prose = len(words.rows) - len(pairs.rows) / 2 >= _PROSE_WORDS * len(cells)
    wholes = np.flatnonzero(folded == "") if is_prose else np.arange(len(cells))
    counts = tally([words, pairs, Tokens(wholes, folded.gather(wholes))], len(cells))[0]
    return _from_presence(kind, name, counts.sign().astype(np.float64), is_prose)


def _from_tokens(kind: Kind, name: str, tokens: list[list[str]]) -> Clue:
    counter = CountVectorizer(analyzer=lambda row: row or [""], binary=True)
    return _from_presence(kind, name, counter.fit_transform(tokens))


def _from_presence(kind: Kind, name: str, present: Any, is_prose: bool = False) -> Clue:
    ridge = Ridge(alpha=1.0, tol=1e-2)
    return Clue(kind, (name,), present, make_pipeline(TfidfTransformer(), ridge), is_prose)
