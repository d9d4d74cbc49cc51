"""Articles as a dataset hands them over: one `Record` at a time, or many in columns as `Records`."""

import datetime
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import polars as pl

from fakehin.charsets import whole_characters
from fakehin.data.attributes import Attributes, attribute_table
from fakehin.errors import UserError
from fakehin.text.normal_forms import name_key_v1, text_key

ARTICLE = "article"
ARTICLE_COLUMNS = pl.Schema(
    {"id": pl.String, "text": pl.String, "label": pl.String, "date": pl.Date, "split": pl.String}
)
LINK_COLUMNS = pl.Schema({"row": pl.Int64, "name": pl.String, "profile": pl.String})
LINK_VALUES = pl.Schema({"weight": pl.Float64, "kind": pl.String, "time": pl.Float64})
"""Further columns that a table of links may have, as `Link` describes them. These may hold nulls."""
NODE_LINK_COLUMNS = pl.Schema({"source": pl.String, "target": pl.String, "weight": pl.Float64})

Relation = tuple[str, str, str]
"""Links between nodes, named as PyG names an edge type: `("user", "follows", "user")`."""


class Node(NamedTuple):
    """Something that an article links to. Its name identifies it, and its text is name and profile."""

    name: str
    profile: str = ""


class Link(Node):
    """A node, with what one link to it says. It still unpacks and compares as the pair of its node.

    weight: how strong the link is, on any scale.
    kind: what sort of link it is, such as "denies".
    time: when it was made, in seconds since the article appeared. Unix times will do too: those are
        counted from the article's first link of that type, so that no date becomes a feature.
    attributes: the node's own numbers and vectors.
    """

    weight: float | None
    kind: str | None
    time: float | None
    attributes: Attributes

    def __new__(
        cls,
        name: str,
        profile: str = "",
        *,
        weight: float | None = None,
        kind: str | None = None,
        time: float | None = None,
        attributes: Attributes | None = None,
    ) -> Self:
        link = super().__new__(cls, name, profile)
        link.weight, link.kind, link.time, link.attributes = weight, kind, time, attributes or {}
        return link

    def __repr__(self) -> str:
        said = "".join(f", {key}={value!r}" for key, value in vars(self).items() if value not in (None, {}))
        return f"Link({self.name!r}, {self.profile!r}{said})"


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
    attributes: Attributes = field(default_factory=dict)


def link_table(nodes_by_row: Iterable[Iterable[Node | str]]) -> pl.DataFrame:
    """Lay out each article's nodes as `LINK_COLUMNS`, with further columns for what any `Link` says."""
    found = [
        (row, Node(node) if isinstance(node, str) else node)
        for row, nodes in enumerate(nodes_by_row)
        for node in ([nodes] if isinstance(nodes, str | Node) else nodes)
    ]
    links = pl.DataFrame([(row, *map(_whole, node)) for row, node in found], LINK_COLUMNS, orient="row")
    if not any(isinstance(node, Link) for _, node in found):
        return links
    values = {name: [_whole(getattr(node, name, None)) for _, node in found] for name in LINK_VALUES}
    try:
        links = links.hstack([column for column in pl.DataFrame(values, LINK_VALUES) if column.count()])
    except TypeError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"A Link takes a weight, a kind as text and a time in seconds: {cause}") from error
    attributes = attribute_table([getattr(node, "attributes", {}) for _, node in found])
    return links.with_columns(attributes.to_struct("attributes")) if attributes.width else links


def _whole(value: Any) -> Any:
    return whole_characters(value) if isinstance(value, str) else value


def _node_link_table(links: pl.DataFrame | Iterable[Sequence[Any]]) -> pl.DataFrame:
    if not isinstance(links, pl.DataFrame):
        links = pl.DataFrame([(*link, None)[:3] for link in links], NODE_LINK_COLUMNS, orient="row")
    weighted = "weight" in links and links["weight"].count() > 0
    return links.select(
        pl.col("source", "target").cast(pl.String), *[pl.col("weight").cast(float)] * weighted
    )


def _node_table(nodes: pl.DataFrame | Mapping[str, Attributes]) -> pl.DataFrame:
    if isinstance(nodes, pl.DataFrame):
        return nodes.select(pl.col("name").cast(pl.String), *attribute_table(nodes.drop("name")))
    return pl.DataFrame([pl.Series("name", list(nodes), pl.String), *attribute_table(list(nodes.values()))])


@dataclass(frozen=True, eq=False)
class Records:
    """Many articles, in columns.

    articles: `ARTICLE_COLUMNS`. Id and text are never null. A null label means no verdict.
    links: `LINK_COLUMNS` for each node type, sorted by `row`, a position in `articles`. No nulls.
        Any of `LINK_VALUES` may follow, and `attributes`, a struct of the node's as that row gives them.
        An article may have several links to one node.
    columns: the source's own columns, as text, a row for each article; or no columns at all.
    attributes: the articles' numbers and vectors, a row for each article; or no columns at all.

    The last two belong to no article, so every selection of articles keeps them whole.

    node_attributes: for a node type, the column `name` and then its nodes' numbers and vectors.
    node_links: for a relation, the names `source` and `target`, and perhaps a `weight`.
    """

    articles: pl.DataFrame
    links: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)
    attributes: pl.DataFrame = field(default_factory=pl.DataFrame)
    node_attributes: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    node_links: Mapping[Relation, pl.DataFrame] = field(default_factory=dict)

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
            attribute_table([row.attributes for row in rows]),
        )

    @classmethod
    def join(cls, parts: "Iterable[Records]") -> "Records":
        """One after another: the parts of one file."""
        parts = list(parts)
        starts = np.cumsum([0, *map(len, parts)]).tolist()
        links = {
            node_type: _stacked(
                part.links[node_type].with_columns(pl.col("row") + start)
                for part, start in zip(parts, starts, strict=False)
            )
            for node_type in parts[0].links
        }
        return cls(
            pl.concat(part.articles for part in parts),
            links,
            pl.concat((part.columns for part in parts), how="diagonal"),
            _stacked(
                part.articles.select(pl.col("id").alias("")).hstack(part.attributes) for part in parts
            ).drop(""),
            _shared([part.node_attributes for part in parts]),
            _shared([part.node_links for part in parts]),
        )

    def with_nodes(
        self,
        attributes: Mapping[str, pl.DataFrame | Mapping[str, Attributes]] = {},
        links: Mapping[Relation, pl.DataFrame | Iterable[Sequence[Any]]] = {},
    ) -> "Records":
        """A copy with these `node_attributes` and `node_links`, which need not be tables yet.

        A type's attributes may be `{name: {"followers": 120}}`, and a relation's links may be pairs of
        names, or triples with a weight.
        """
        return replace(
            self,
            node_attributes={**self.node_attributes, **{k: _node_table(of) for k, of in attributes.items()}},
            node_links={**self.node_links, **{k: _node_link_table(of) for k, of in links.items()}},
        )

    @property
    def node_types(self) -> list[str]:
        """Those that articles link to, and then those that only other nodes link to."""
        return list(
            dict.fromkeys([*self.links, *(end for relation in self.node_links for end in relation[::2])])
        )

    def attribute_types(self, node_type: str) -> dict[str, pl.DataType]:
        """The numbers and vectors of a node type, or of `ARTICLE`, wherever they are given."""
        if node_type == ARTICLE:
            return dict(self.attributes.schema)
        links = self.links.get(node_type, pl.DataFrame())
        in_rows = links["attributes"].struct.schema if "attributes" in links else {}
        return {
            **in_rows,
            **self.node_attributes.get(node_type, pl.DataFrame()).drop("name", strict=False).schema,
        }

    def __len__(self) -> int:
        return self.articles.height

    def __iter__(self) -> Iterator[Record]:
        nodes: list[dict[str, list[Node]]] = [{kind: [] for kind in self.links} for _ in range(len(self))]
        for node_type, links in self.links.items():
            if further := [name for name in (*LINK_VALUES, "attributes") if name in links]:
                for link in links.select(*LINK_COLUMNS, *further).iter_rows(named=True):
                    nodes[link.pop("row")][node_type].append(Link(**link))
            else:
                for row, name, profile in links.select(*LINK_COLUMNS).iter_rows():
                    nodes[row][node_type].append(Node(name, profile))
        columns = self.columns.to_dicts() if self.columns.width else [{}] * len(self)
        attributes = self.attributes.to_dicts() if self.attributes.width else [{}] * len(self)
        for row, article in enumerate(self.articles.iter_rows(named=True)):
            yield Record(**article, nodes=nodes[row], columns=columns[row], attributes=attributes[row])

    def take(self, rows: np.ndarray) -> "Records":
        """The articles at the positions `rows`, in that order. One that is named twice comes twice."""
        links = {}
        for node_type, table in self.links.items():
            table = table if table["row"].is_sorted() else table.sort("row", maintain_order=True)
            offsets = np.searchsorted(table["row"].to_numpy(), np.arange(len(self) + 1))
            positions, counts = spans(offsets, rows)
            links[node_type] = table[positions].with_columns(row=np.repeat(np.arange(len(rows)), counts))
        columns, attributes = (
            table[rows] if table.width else table for table in (self.columns, self.attributes)
        )
        return replace(
            self, articles=self.articles[rows], links=links, columns=columns, attributes=attributes
        )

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
        for links in self.links.values() if empty.any() else ():
            links = links.filter(empty[links["row"].to_numpy()])
            names = links["name"].unique()
            of_name = _digests(names.to_frame().select(name_key_v1(pl.col("name"))).to_series())
            codes = links["name"].cast(pl.Enum(names)).to_physical().to_numpy()
            np.add.at(digests, links["row"].to_numpy(), of_name[codes])
        return digests


def spans(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where the entries of `rows` lie, if each row's start at its offset, and how many each row has."""
    rows = np.asarray(rows, np.int64)
    starts = offsets[rows]
    counts = offsets[rows + 1] - starts
    return np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum()), counts


def _stacked(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(tables, how="diagonal_relaxed")


def _shared(parts: Sequence[Mapping[Any, pl.DataFrame]]) -> dict[Any, pl.DataFrame]:
    """The parts' tables about nodes. One that several parts share counts once."""
    keys = dict.fromkeys(key for part in parts for key in part)
    return {
        key: _stacked({id(part[key]): part[key] for part in parts if key in part}.values()) for key in keys
    }


def _digests(texts: pl.Series) -> np.ndarray:
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts.cast(pl.Binary))
    return np.frombuffer(digests, dtype="<i8").copy()
