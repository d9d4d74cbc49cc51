"""What the built-in datasets share."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from fakehin.data.records import ARTICLE_COLUMNS, LINK_COLUMNS, Records
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.sheet import Sheet


@dataclass(frozen=True)
class About:
    """What `fakehin data list` says of a dataset that has one as its `about`."""

    articles: int
    source: str
    licence: str
    citation: str


def assemble(
    table: pl.DataFrame,
    nodes: Mapping[str, pl.Expr],
    columns: Sequence[str],
    profiles: Mapping[str, pl.Expr] = {},
) -> Records:
    """Records from a table with some of `ARTICLE_COLUMNS`. `nodes` gives a name or a list of them a row."""
    articles = table.select(
        (pl.col(name) if name in table else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in ARTICLE_COLUMNS.items()
    )
    links = {}
    for node_type, names in nodes.items():
        linked = table.select(name=names, profile=profiles.get(node_type, pl.lit(""))).with_row_index("row")
        if linked.schema["name"] == pl.List:
            linked = linked.explode("name")
        links[node_type] = linked.cast(LINK_COLUMNS).filter(pl.col("name").str.strip_chars() != "")
    return Records(articles.with_columns(pl.col("text").fill_null("")), links, table.select(columns))


def digest_of_id(source_id: str) -> str:
    """What stands for an id that would give the label away."""
    return hashlib.sha256(source_id.encode()).hexdigest()[:12]


def anonymous(table: pl.DataFrame) -> pl.DataFrame:
    """The table with digests for ids, in their order, which says nothing. `source_id` has the old ids."""
    ids = pl.Series(map(digest_of_id, table["id"]), dtype=pl.String)
    return table.with_columns(source_id="id", id=ids).sort("id")


def links_by_id(links: pl.DataFrame, ids: pl.Series) -> pl.DataFrame:
    """A link table with the `row` among `ids` in place of each article's `id`."""
    rows = ids.to_frame("id").with_row_index("row")
    linked = rows.join(links, on="id", maintain_order="left_right").with_columns(profile=pl.lit(""))
    return linked.cast(LINK_COLUMNS).select(*LINK_COLUMNS, pl.exclude("id", *LINK_COLUMNS))


def with_headline(headline: pl.Expr, body: pl.Expr) -> pl.Expr:
    """One text with the headline once, and no mark where it ends or where it is missing."""
    headline, body = (part.fill_null("").str.strip_chars() for part in (headline, body))
    repeated = body.str.to_lowercase().str.starts_with(headline.str.to_lowercase())
    return pl.when(repeated).then(body).otherwise((headline + " " + body).str.strip_chars())


@dataclass(frozen=True)
class RewritingLayout(Layout):
    """Brings every new table, and so every new claim, into the form that the training articles have."""

    rewrite: Callable[[Sheet], Sheet] = field(kw_only=True)

    def rewrites(self, headers: Sequence[str]) -> bool:
        sheet = Sheet("", pl.DataFrame(schema=dict.fromkeys(headers, pl.String)), pl.Series())
        return self.rewrite(sheet) is not sheet

    def records(self, sheet: Sheet, *arguments: Any, **named: Any) -> Records:
        return replace(super().records(self.rewrite(sheet), *arguments, **named), columns=sheet.cells)


def rewritten(sheet: Sheet, names: Sequence[str], change: Callable[[pl.Expr], pl.Expr]) -> Sheet:
    """The sheet with the first of these columns changed, if it has any."""
    cells = sheet.find(*names)
    if cells is None:
        return sheet
    return replace(sheet, cells=sheet.cells.with_columns(change(pl.lit(cells)).alias(cells.name)))
