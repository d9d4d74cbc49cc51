"""Cells that name several nodes: `economy; jobs` is two, `Smith, John` is one."""

import ast
import json
import re
import warnings
from collections.abc import Sequence

import polars as pl

from fakehin.charsets import whole_characters
from fakehin.text.normal_forms import name_key

SEPARATORS = (";", "|")
"""The separators that always split names, unless the user sets others. Only a comma is ambiguous."""

_LIST = r"(?s)^\[.*\]$"
_BREAK = "\x1f"
_LIKE_TAGS = re.compile(r"(?<![a-z])(hash)?tag|subject|topic|categor|keyword|theme|tema|etiqueta")
_LIKE_PEOPLE = re.compile("creator|speaker|author|autor|claimant|person|name|publisher|source|byline")


def usual_separators(*headers: str) -> list[str]:
    """The separators for a column, judging by its header alone."""
    return infer_separators(pl.Series(dtype=pl.String), *headers)


def infer_separators(cells: pl.Series, *headers: str) -> list[str]:
    """The separators for a whole column, which is called `headers`."""
    return [*SEPARATORS, ","] if _commas_separate(cells, " ".join(headers).lower()) else [*SEPARATORS]


def split_cells(cells: pl.Series, separators: Sequence[str], keep_empty: bool = False) -> pl.DataFrame:
    """The `row` and `name` of every node in a column. A list, as JSON or Python writes it, is taken as is."""
    joined = cells.str.replace_many(list(separators), [_BREAK], leftmost=True) if separators else cells
    written = cells.filter(cells.str.contains(_LIST)).unique()
    if lists := {cell: names for cell in written if (names := _listed(cell)) is not None}:
        joined = cells.replace_strict(lists, default=None, return_dtype=pl.String).fill_null(joined)
    return (
        joined.str.split(_BREAK)
        .to_frame("name")
        .select(row=pl.int_range(pl.len()), name="name")
        .explode("name")
        .with_columns(pl.col("name").str.strip_chars())
        .filter(keep_empty or pl.col("name") != "")
    )


def _listed(cell: str) -> str | None:
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                items = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        names = _BREAK.join("" if item is None else str(item) for item in items)
        return whole_characters(names)  # an escape may stand for half a character
    return None


def _commas_separate(cells: pl.Series, called: str) -> bool:
    like_people = bool(_LIKE_PEOPLE.search(called)) and not _LIKE_TAGS.search(called)
    distinct = cells.filter(~cells.str.contains(_LIST)).unique()
    has_comma = distinct.str.contains(",", literal=True)
    if not has_comma.any():
        return bool(_LIKE_TAGS.search(called))
    names = split_cells(distinct, SEPARATORS)["name"].unique()
    joined = names.filter(names.str.contains(",", literal=True))
    if like_people:
        return joined.len() >= 3 and _share_of_free_parts(names) > 0.75
    if _share_of_free_parts(names) > 0.5:
        return True
    if distinct.str.contains_any(list(SEPARATORS)).sum() >= has_comma.sum():
        return False  # the column has a separator already
    long_or_lower = (joined.str.count_matches(",") > 1) | (joined == joined.str.to_lowercase())
    short_parts = ~joined.str.contains(r"(?:[^,\s]+\s+){3}")
    return bool(_LIKE_TAGS.search(called)) or 2 * (long_or_lower & short_parts).sum() > joined.len()


def _share_of_free_parts(names: pl.Series) -> float:
    """The share of the parts between commas that also occur alone, or both first and last in a cell.

    This is high for tags. It is low for names, since surnames and given names stay on their own sides.
    """
    part, opens, closes = pl.col("name"), pl.col("row").is_first_distinct(), pl.col("row").is_last_distinct()
    parts = split_cells(names, [","]).select(name_key(part), opens=opens, closes=closes)
    free = (pl.col("opens").any() & pl.col("closes").any()).over("name")
    alone = pl.col("opens") & pl.col("closes")
    return parts.select(free.filter(~alone).mean()).item() or 0.0


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """Several columns joined into one text, skipping the empty cells."""
    if len(columns) == 1:
        return columns[0].fill_null("")
    return pl.select(pl.concat_str(map(pl.lit, columns), separator=" ", ignore_nulls=True)).to_series()


def small_frame(schema: pl.Schema, **columns: Sequence[object] | pl.Series) -> pl.DataFrame:
    """A small table, quicker than from a dict. A column that is left out is one empty cell."""
    return pl.DataFrame([pl.Series(name, columns.get(name, [None]), dtype) for name, dtype in schema.items()])
