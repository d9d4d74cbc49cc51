"""Past fact-checks as one table, from a checkpoint's training rows or straight from a desk's archive.

Its columns are id, text, label and date, then the names of each type's nodes, then the kept columns.
"""

from collections.abc import Container, Iterable

import polars as pl

from fakehin.data.records import Records
from fakehin.data.tables.sheet import Sheet

NODE, KEPT = "node/", "kept/"
"""Before a column's name, since a user may call either anything."""
MOST_NAMES = 5


def cases_of(records: Records, node_types: Iterable[str], keep_columns: Iterable[str]) -> pl.DataFrame:
    """The newest first, so that of two checks of one claim, the later is the better match."""
    cases = records.articles.select("id", "text", "label", "date").with_columns(
        *(_names(records.links[name], len(records)).alias(NODE + name) for name in node_types),
        *(cells.alias(KEPT + cells.name) for cells in kept_columns(records, keep_columns)),
    )
    if cases.schema["date"] != pl.Date:
        return cases
    return cases.sort("date", descending=True, nulls_last=True, maintain_order=True)


def kept_columns(records: Records, names: Iterable[str]) -> list[pl.Series]:
    sheet = Sheet("--keep-column", records.columns, pl.Series())
    return list({cells.name: cells for cells in map(sheet.column, names)}.values())


def unused_name(name: str, prefix: str, taken: Container[str]) -> str:
    """What to call a user's column among ours."""
    return unused_name(prefix + name, prefix, taken) if name in taken else name


def _names(links: pl.DataFrame, articles: int) -> pl.Series:
    """Each article's first few nodes."""
    place = pl.int_range(pl.len()) - pl.col("row").search_sorted(pl.col("row"), "left")
    shown = links.select("row", "name", place=place).filter(pl.col("place") <= MOST_NAMES)
    name = pl.when(pl.col("place") < MOST_NAMES).then("name").otherwise(pl.lit("\N{HORIZONTAL ELLIPSIS}"))
    named = shown.with_columns(name).group_by("row").agg("name").with_columns(pl.col("name").list.join("; "))
    rows = pl.DataFrame({"row": pl.int_range(articles, eager=True)})
    return rows.join(named, on="row", how="left", maintain_order="left")["name"]
