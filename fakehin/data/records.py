"""Articles as a dataset hands them over: one `Record` at a time, or many in columns as `Records`."""

import datetime
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from fakehin.charsets import whole_characters
from fakehin.text.normal_forms import name_key_v1, text_key

ARTICLE = "article"
ARTICLE_COLUMNS = pl.Schema(
    {"id": pl.String, "text": pl.String, "label": pl.String, "date": pl.Date, "split": pl.String}
)
LINK_COLUMNS = pl.Schema({"row": pl.Int64, "name": pl.String, "profile": pl.String})


class Node(NamedTuple):
    """Something that an article links to. Its name identifies it, and its text is name and profile."""

    name: str
    profile: str = ""


@dataclass(frozen=True)
class Record:
    """One article. `columns` holds whatever else its source says, which no built-in default reads."""

    text: str
    label: str | None = None
    nodes: Mapping[str, Sequence[Node | str]] = field(default_factory=dict)
    id: str | None = None
    date: datetime.date | None = None
    split: Literal["train", "val", "test"] | None = None
    columns: Mapping[str, str | None] = field(default_factory=dict)


def link_table(nodes_by_row: Iterable[Iterable[Node | str]]) -> pl.DataFrame:
    """Lay out each article's nodes as `LINK_COLUMNS`."""
    links = [
        (row, *(whole_characters(part) if isinstance(part, str) else part for part in _as_node(node)))
        for row, nodes in enumerate(nodes_by_row)
        for node in ([nodes] if isinstance(nodes, str | Node) else nodes)
    ]
    return pl.DataFrame(links, schema=LINK_COLUMNS, orient="row")


def _as_node(node: Node | str) -> Node:
    return Node(node) if isinstance(node, str) else node


@dataclass(frozen=True, eq=False)
class Records:
    """Many articles, in columns.

    articles: `ARTICLE_COLUMNS`. Id and text are never null. A null label means no verdict.
    links: `LINK_COLUMNS` for each node type, sorted by `row`, a position in `articles`. No nulls.
    columns: the source's own columns, as text, a row for each article; or no columns at all.
    """

    articles: pl.DataFrame
    links: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)

    @classmethod
    def of(cls, records: "Iterable[Record] | Records") -> "Records":
        """Collect records. Those with no id take their row number, from 1."""
        if isinstance(records, Records):
            return records
        rows = list(records)
        articles = [
            (
                str(number if row.id is None else row.id),
                whole_characters(row.text or ""),
                row.label,
                row.date,
                row.split,
            )
            for number, row in enumerate(rows, start=1)
        ]
        node_types = dict.fromkeys(node_type for row in rows for node_type in row.nodes)
        names = dict.fromkeys((name for row in rows for name in row.columns), pl.String)
        return cls(
            pl.DataFrame(articles, schema=ARTICLE_COLUMNS, orient="row"),
            {kind: link_table(row.nodes.get(kind, ()) for row in rows) for kind in node_types},
            pl.DataFrame({name: [row.columns.get(name) for row in rows] for name in names}, schema=names),
        )

    @classmethod
    def join(cls, parts: "Iterable[Records]") -> "Records":
        """One after another: the parts of one file."""
        parts = list(parts)
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        links = {
            node_type: pl.concat(
                part.links[node_type].with_columns(pl.col("row") + start)
                for part, start in zip(parts, starts, strict=False)
            )
            for node_type in parts[0].links
        }
        columns = pl.concat((part.columns for part in parts), how="diagonal")
        return cls(pl.concat(part.articles for part in parts), links, columns)

    def __len__(self) -> int:
        return self.articles.height

    def __iter__(self) -> Iterator[Record]:
        nodes: list[dict[str, list[Node]]] = [{kind: [] for kind in self.links} for _ in range(len(self))]
        for node_type, links in self.links.items():
            for row, name, profile in links.iter_rows():
                nodes[row][node_type].append(Node(name, profile))
        columns = self.columns.to_dicts() if self.columns.width else [{}] * len(self)
        for article, linked, others in zip(self.articles.iter_rows(named=True), nodes, columns, strict=True):
            yield Record(**article, nodes=linked, columns=others)

    def take(self, rows: np.ndarray) -> "Records":
        """The articles at the distinct positions `rows`, in that order."""
        position = np.full(len(self), -1)
        position[rows] = np.arange(len(rows))
        links = {
            node_type: table.with_columns(row=position[table["row"].to_numpy()])
            .filter(pl.col("row") >= 0)
            .sort("row", maintain_order=True)
            for node_type, table in self.links.items()
        }
        return Records(self.articles[rows], links, self.columns[rows] if self.columns.width else self.columns)

    def without(self, *names: str) -> "Records":
        """A copy with these article columns blanked, for code that must not see them."""
        blanks = {name: pl.lit(None, ARTICLE_COLUMNS[name]) for name in names}
        return replace(self, articles=self.articles.with_columns(**blanks))

    def row_digests(self) -> np.ndarray:
        """A number by which to know each article again: from its text or, if it has none, from its nodes.

        Nothing else counts, since another file may lack a column, and a label or a tag may be corrected.
        Checkpoints store these numbers, so the keys that they are made from never change.
        """
        texts = self.articles.select(text_key(pl.col("text"))).to_series()
        digests, empty = _digests(texts), (texts == "").to_numpy()
        for links in self.links.values():
            links = links.filter(empty[links["row"].to_numpy()])
            names = links["name"].unique()
            of_name = _digests(names.to_frame().select(name_key_v1(pl.col("name"))).to_series())
            codes = links["name"].cast(pl.Enum(names)).to_physical().to_numpy()
            np.add.at(digests, links["row"].to_numpy(), of_name[codes])
        return digests


def _digests(texts: pl.Series) -> np.ndarray:
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts.cast(pl.Binary))
    return np.frombuffer(digests, dtype="<i8").copy()
