"""The role of each column in a table, and the conversion of its rows into records."""

import json
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import polars as pl

from fakehin import console
from fakehin.data.limits import MAX_NEIGHBOURS, check_limits
from fakehin.data.records import ARTICLE, ARTICLE_COLUMNS, Records
from fakehin.data.tables.cells import joined, small_frame
from fakehin.data.tables.dates import DateOrder, parse_dates
from fakehin.data.tables.node_layout import ARTICLES_OWN, NodeLayout
from fakehin.data.tables.sheet import IN_MEMORY, Sheet
from fakehin.data.tables.values import ValueColumn
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError, listing, unknown

Cells = Mapping[str, Any]
"""One row of a table, by plain names: the text, one name or several for each node type, and any values."""


def _is_names(cell: Any) -> bool:
    return isinstance(cell, str) or (isinstance(cell, list) and all(isinstance(name, str) for name in cell))


def _evened(texts: pl.Series) -> pl.Series:
    """Normalize texts that look the same, by composing accents and replacing non-breaking spaces."""
    beyond_ascii = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
    if beyond_ascii.is_empty():
        return texts
    evened = texts.gather(beyond_ascii).str.normalize("NFC").str.replace_all("[\u00a0\u202f]", " ")
    return texts.clone().scatter(beyond_ascii, evened)


@dataclass(frozen=True)
class Layout:
    """A table's columns by role. If one is absent, its standard name (text, id, label or a type) is used."""

    verdicts: Verdicts
    nodes: Sequence[NodeLayout]
    text_columns: Sequence[str] = ("text",)
    label_column: str | None = None
    id_column: str | None = None
    date_column: str | None = None
    date_order: DateOrder | None = None
    attributes: Sequence[ValueColumn] = ()
    _warned: set[str] = field(default_factory=set, init=False, repr=False)

    @property
    def headers(self) -> list[str]:
        """Names that the header is likely to have."""
        named = [*self.text_columns, self.label_column, self.id_column, self.date_column]
        named += [
            name for node in self.nodes for name in (node.column or node.node_type, *node.profile_columns)
        ]
        named += [column.header for column in self._values if not column.in_side_table]
        return [name for name in (*named, *ARTICLES_OWN) if name]

    @property
    def _values(self) -> list[ValueColumn]:
        of_nodes = [column for node in self.nodes for column in (*(node.link_values or ()), *node.attributes)]
        return [*self.attributes, *of_nodes]

    def read(
        self,
        sheets: Iterable[Sheet],
        labelled: bool,
        linked: Mapping[str, pl.DataFrame] = {},
        vectors: Mapping[str, pl.Series] = {},
    ) -> Iterator[Records]:
        """The records of a table, a part at a time. With `linked` or `vectors` it must be one part."""
        self._warned.clear()
        first_id = 1
        for sheet in sheets:
            records = self.records(sheet, labelled, first_id, linked, vectors)
            for node in self.nodes:
                self._warn_of_missing_columns(sheet, node, node.node_type in linked)
            yield records
            first_id += len(sheet)

    def adopt(self, sheet: Sheet, columns: Mapping[str, str]) -> Sheet:
        """Rename a sheet's columns to this layout's. `columns` maps "text", "id" or a type to a header."""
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
        linked: Mapping[str, pl.DataFrame] = {},
        vectors: Mapping[str, pl.Series] = {},
    ) -> Records:
        """`linked` has the links that come from link tables, and `vectors` those that come from files."""
        columns = {
            "text": self._texts(sheet),
            "id": self._ids(sheet, first_id),
            "label": self._labels(sheet) if labelled else sheet.blank(),
            "date": self._dates(sheet),
            "split": sheet.blank(),
        }
        articles = pl.DataFrame(columns).select(ARTICLE_COLUMNS.names()).cast(ARTICLE_COLUMNS)
        links = {node.node_type: node.links(sheet, linked.get(node.node_type)) for node in self.nodes}
        attributes = pl.DataFrame(list(self._attributes(sheet, vectors)))
        records = Records(articles, links, sheet.cells.drop(self._vector_headers(sheet)), attributes)
        check_limits(records, sheet.source, sheet.rows)
        return records

    def needing(
        self, attributes: Mapping[str, Container[str]], link_values: Mapping[str, Container[str]]
    ) -> Self:
        """The layout for a model that reads only these values, by node type. The others may be absent."""

        def marked(columns: Sequence[ValueColumn], read: Container[str]) -> list[ValueColumn]:
            return [replace(column, needed=column.name in read) for column in columns]

        nodes = [
            replace(
                node,
                link_values=node.link_values
                and marked(node.link_values, link_values.get(node.node_type, ())),
                attributes=marked(node.attributes, attributes.get(node.node_type, ())),
            )
            for node in self.nodes
        ]
        return replace(self, nodes=nodes, attributes=marked(self.attributes, attributes.get(ARTICLE, ())))

    def texts_only(self) -> Self:
        """The layout for a reader that needs only the text."""
        return replace(self, nodes=[], attributes=[])

    def rewrites(self, headers: Sequence[str]) -> bool:
        """Whether the cells under these headers may be changed before they are read."""
        return type(self) is not Layout

    def claim(self, cells: Cells) -> Records | None:
        """A fast path of `records` for one unlabelled row. It returns None unless the row is simple."""
        written = {name: cell.strip() for name, cell in cells.items() if isinstance(cell, str)}
        if (
            not written["text"]
            or any(column.needed for column in self._values)
            or not all(map(_is_names, cells.values()))
            or any("." in name for name in cells)
            or sum(map(len, cells.values())) > MAX_NEIGHBOURS
            or any(node.profiles is not None for node in self.nodes)
            or any(written.get(node.node_type, "").startswith("[") for node in self.nodes)
        ):
            return None
        text = written["text"] if written["text"].isascii() else _evened(pl.Series([written["text"]])).item()
        links = {node.node_type: node.links_of_cell(cells.get(node.node_type, "")) for node in self.nodes}
        row = {name: written.get(name, json.dumps(cell, ensure_ascii=False)) for name, cell in cells.items()}
        columns = pl.DataFrame([pl.Series(name, [cell or None], pl.String) for name, cell in row.items()])
        return Records(small_frame(ARTICLE_COLUMNS, id=["1"], text=[text]), links, columns)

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
            self._warn("ids", f"{sheet.place(ids.is_null())}: no id, so the article's number is used.")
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

    def _attributes(self, sheet: Sheet, vectors: Mapping[str, pl.Series]) -> Iterator[pl.Series]:
        for column in self.attributes:
            if column.name in vectors:
                yield vectors[column.name]
            elif (cells := sheet.find(column.header, column.name)) is not None:
                yield column.read(sheet, cells)
            elif column.needed and sheet.source == IN_MEMORY:  # a dict may leave out what is unknown
                self._warn(f"no {column.name}", f"No {column.name!r} is given, so it counts as unknown.")
            elif column.needed:
                raise UserError(f"{sheet.source} {column.absent()}")

    def _vector_headers(self, sheet: Sheet) -> set[str]:
        """The vector columns, which are not kept as text because they are large and unreadable."""
        found = [sheet.find(column.header, column.name) for column in self.attributes if column.width]
        found += [
            node.value_cells(sheet, each) for node in self.nodes for each in node.attributes if each.width
        ]
        return {cells.name for cells in found if cells is not None}

    def _warn_of_missing_columns(self, sheet: Sheet, node: NodeLayout, from_link_table: bool) -> None:
        kind, cells = node.node_type, node.cells(sheet)
        if cells is None and not from_link_table:
            name = node.column or kind
            self._warn(
                f"no {kind}", f"{sheet.source} has no column {name!r}, so its articles link to no {kind}."
            )
            return
        described = sheet.find(f"{kind}_profile") is not None
        missing = [name for name in node.profile_columns if not described and sheet.find(name) is None]
        missing += [
            str(column.header)
            for column in node.attributes
            if column.needed and not column.in_side_table and node.value_cells(sheet, column) is None
        ]
        if missing:
            shown = listing(dict.fromkeys(missing))
            self._warn(f"no {kind}", f"{sheet.source} has no {shown} to describe a new {kind}.")
        if from_link_table or cells is None or not cells.count():
            return
        needed = [column for column in node.link_values or () if column.needed]
        if unsaid := [column.name for column in needed if node.value_cells(sheet, column) is None]:
            self._warn(
                f"bare {kind}",
                f"{sheet.source} gives its {kind} links no {listing(unsaid)}, which they had in training. "
                f"Add {listing(f'{kind}_{name}' for name in unsaid)}.",
            )

    def _warn(self, topic: str, message: str) -> None:
        """Warn once for a file, not for each of its parts."""
        if topic not in self._warned:
            self._warned.add(topic)
            console.warn(message)
