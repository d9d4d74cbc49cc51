"""Which column of a table holds what, and the one translation of rows into records."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from fakehin import console
from fakehin.data.limits import MAX_NEIGHBOURS, check_limits
from fakehin.data.records import ARTICLE_COLUMNS, LINK_COLUMNS, Records
from fakehin.data.tables.cells import split_cells
from fakehin.data.tables.dates import DateOrder, parse_dates
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import listing, unknown
from fakehin.text.normal_forms import NameKey, name_key

Cells = Mapping[str, str | list[str]]
"""One row of a table, by plain names: the text, and a name or a list of them for each node type."""

_ARTICLES_OWN = ("text", "label", "id")


def plain_names(node_type: str) -> list[str]:
    """What a node type's column may be called, if nobody says: the type, or its plural or singular."""
    plurals = [f"{node_type}s", f"{node_type}es", f"{node_type.removesuffix('y')}ies"]
    names = [node_type, *plurals, node_type.removesuffix("s")]
    return [name for name in names if name.lower() not in _ARTICLES_OWN]


def joined(columns: Sequence[pl.Series]) -> pl.Series:
    """Several columns as one text, with no trace of the empty cells."""
    if len(columns) == 1:
        return columns[0].fill_null("")
    return pl.select(pl.concat_str(map(pl.lit, columns), separator=" ", ignore_nulls=True)).to_series()


def _evened(texts: pl.Series) -> pl.Series:
    """One spelling for texts that look the same: composed accents, and spaces that can break."""
    beyond_ascii = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    if beyond_ascii.is_empty():
        return texts
    evened = texts.gather(beyond_ascii).str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    return texts.clone().scatter(beyond_ascii, evened)


def _frame(schema: pl.Schema, **columns: Sequence[object]) -> pl.DataFrame:
    """A small table, quicker than from a dict. A column that is left out is one empty cell."""
    return pl.DataFrame([pl.Series(name, columns.get(name, [None]), dtype) for name, dtype in schema.items()])


@dataclass(frozen=True)
class NodeLayout:
    """Where one type's nodes are. `profiles` are those of a profile table, by `name_key`."""

    node_type: str
    separators: Sequence[str]
    column: str | None = None
    profile_columns: Sequence[str] = ()
    profiles: pl.DataFrame | None = None
    name_key: NameKey = name_key

    def cells(self, sheet: Sheet) -> pl.Series | None:
        return sheet.find(self.column, *plain_names(self.node_type))

    def links(self, sheet: Sheet, names: pl.DataFrame | None = None) -> pl.DataFrame:
        """The nodes in the sheet's cells, or else the given `row`s and `name`s, with their profiles."""
        if names is None:
            cells = self.cells(sheet)
            names = split_cells(sheet.blank() if cells is None else cells, self.separators)
        parts = [cells.gather(names["row"]) for cells in self._profile_cells(sheet)]
        if self.profiles is not None:
            distinct = names.select(pl.col("name").unique()).with_columns(key=self.name_key(pl.col("name")))
            known = distinct.join(self.profiles, on="key")
            parts.append(names.join(known, on="name", how="left", maintain_order="left")["profile"])
        return names.with_columns(profile=joined(parts) if parts else pl.lit("")).cast(LINK_COLUMNS)

    def links_of_cell(self, cell: str | list[str]) -> pl.DataFrame:
        """`links` for one cell that is not a list written as text, with no profiles."""
        if isinstance(cell, str):
            cell = re.split("|".join(map(re.escape, self.separators)), cell) if self.separators else [cell]
        names = [name for name in map(str.strip, cell) if name]
        return _frame(LINK_COLUMNS, row=[0] * len(names), name=names, profile=[""] * len(names))

    def _profile_cells(self, sheet: Sheet) -> list[pl.Series]:
        own = [cells for name in self.profile_columns if (cells := sheet.find(name)) is not None]
        plain = None if own else sheet.find(f"{self.node_type}_profile")
        return own if plain is None else [plain]


@dataclass(frozen=True)
class Layout:
    """Where a table keeps things. The plain names (text, id, label, a node's type) serve in their absence."""

    verdicts: Verdicts
    nodes: Sequence[NodeLayout]
    text_columns: Sequence[str] = ("text",)
    label_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    date_order: DateOrder | None = None
    _warned: set[str] = field(default_factory=set, init=False, repr=False)

    @property
    def headers(self) -> list[str]:
        """Names that the header is likely to have."""
        named = [*self.text_columns, self.label_column, self.id_column, self.date_column]
        named += [
            name for node in self.nodes for name in (node.column or node.node_type, *node.profile_columns)
        ]
        return [name for name in (*named, *_ARTICLES_OWN) if name]

    def read(self, sheets: Iterable[Sheet], labelled: bool) -> Iterator[Records]:
        """The records of a new table, a part at a time."""
        self._warned.clear()
        first_id = 1
        for sheet in sheets:
            records = self.records(sheet, labelled, first_id)
            for node in self.nodes:
                self._warn_of_missing_columns(sheet, node)
            yield records
            first_id += len(sheet)

    def adopt(self, sheet: Sheet, columns: Mapping[str, str]) -> Sheet:
        """The sheet under this layout's headers. `columns` has its own for "text", "id" or a node type."""
        headers = {"text": self.text_columns[0], "id": self.id_column or "id"}
        headers |= {node.node_type: node.column or node.node_type for node in self.nodes}
        for role in columns.keys() - headers:
            raise unknown("node type", role, [node.node_type for node in self.nodes])
        chosen = {headers[role]: sheet.column(name) for role, name in columns.items()}
        replaced = {cells.name for cells in (*chosen.values(), *map(sheet.find, chosen)) if cells is not None}
        return replace(sheet, cells=sheet.cells.with_columns(**chosen).drop(replaced - set(chosen)))

    def records(
        self,
        sheet: Sheet,
        labelled: bool,
        first_id: int = 1,
        linked: Mapping[str, pl.DataFrame] | None = None,
    ) -> Records:
        """`linked` has the rows and names of the node types that come from link tables."""
        columns = {
            "text": self._texts(sheet),
            "id": self._ids(sheet, first_id),
            "label": self._labels(sheet) if labelled else sheet.blank(),
            "date": self._dates(sheet),
            "split": sheet.blank(),
        }
        articles = pl.DataFrame(columns).select(ARTICLE_COLUMNS.names()).cast(ARTICLE_COLUMNS)
        links = {node.node_type: node.links(sheet, (linked or {}).get(node.node_type)) for node in self.nodes}
        records = Records(articles, links, sheet.cells)
        check_limits(records, sheet.source, sheet.rows)
        return records

    def rewrites(self, headers: Sequence[str]) -> bool:
        """Whether the cells under these headers may be changed before they are read."""
        return type(self) is not Layout

    def claim(self, cells: Cells) -> Records | None:
        """What `records` gives for one unlabelled row, ten times as fast. None if it is not a simple one."""
        written = {name: cell.strip() for name, cell in cells.items() if isinstance(cell, str)}
        if (
            not written["text"]
            or sum(map(len, cells.values())) > MAX_NEIGHBOURS
            or any(node.profiles is not None for node in self.nodes)
            or any(written.get(node.node_type, "").startswith("[") for node in self.nodes)
        ):
            return None
        text = written["text"] if written["text"].isascii() else _evened(pl.Series([written["text"]])).item()
        links = {node.node_type: node.links_of_cell(cells.get(node.node_type, "")) for node in self.nodes}
        row = {name: written.get(name, json.dumps(cell, ensure_ascii=False)) for name, cell in cells.items()}
        columns = pl.DataFrame([pl.Series(name, [cell or None], pl.String) for name, cell in row.items()])
        return Records(_frame(ARTICLE_COLUMNS, id=["1"], text=[text]), links, columns)

    def _texts(self, sheet: Sheet) -> pl.Series:
        found = {name: sheet.find(name) for name in self.text_columns}
        columns = [cells for cells in found.values() if cells is not None]
        if not columns:
            fix = "Name the texts' column with --text-column."
            columns = [sheet.column(self.text_columns[0], "text", fix=fix)]
        elif missing := [name for name, cells in found.items() if cells is None]:
            self._warn("texts", f"{sheet.source} has no {listing(missing)}, which was part of the text.")
        texts = _evened(joined(columns))
        if (empty := texts == "").any():
            self._warn("empty", f"{sheet.place(empty)}: the text is empty.")
        return texts

    def _ids(self, sheet: Sheet, first_id: int) -> pl.Series:
        numbers = pl.int_range(first_id, first_id + len(sheet), eager=True).cast(pl.String)
        ids = sheet.find(self.id_column, "id")
        if ids is not None and ids.null_count():
            self._warn("ids", f"{sheet.place(ids.is_null())}: no id, so the article's number stands in.")
        return numbers if ids is None else ids.fill_null(numbers)

    def _labels(self, sheet: Sheet) -> pl.Series:
        cells = sheet.column(
            self.label_column,
            "label",
            fix="Scoring needs each article's true label: name it with --label-column.",
        )
        return self.verdicts.read(sheet, cells)

    def _dates(self, sheet: Sheet) -> pl.Series:
        cells = sheet.find(self.date_column, "date") if self.date_column else None
        if cells is None:
            return sheet.blank()
        dates = parse_dates(cells, self.date_order)
        if (unread := dates.is_null() & cells.is_not_null()).any():
            example = cells.filter(unread)[0][:40]
            self._warn("dates", f"{sheet.place(unread)}: {example!r} is not a clear date, and is left empty.")
        return dates

    def _warn_of_missing_columns(self, sheet: Sheet, node: NodeLayout) -> None:
        kind = node.node_type
        if node.cells(sheet) is None:
            name = node.column or kind
            self._warn(
                f"no {kind}", f"{sheet.source} has no column {name!r}, so its articles link to no {kind}."
            )
        elif sheet.find(f"{kind}_profile") is None and (
            missing := [name for name in node.profile_columns if sheet.find(name) is None]
        ):
            self._warn(f"no {kind}", f"{sheet.source} has no {listing(missing)} to describe a new {kind}.")

    def _warn(self, topic: str, message: str) -> None:
        """Warn once for a file, not for each of its parts."""
        if topic not in self._warned:
            self._warned.add(topic)
            console.warn(message)
