"""The columns that give one type's nodes, with their profiles, attributes and link values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from fakehin.data.records import LINK_COLUMNS
from fakehin.data.tables.aliases import Aliases
from fakehin.data.tables.cells import joined, small_frame, split_cells
from fakehin.data.tables.sheet import Sheet, keys
from fakehin.data.tables.values import LINK_VALUE_COLUMNS, ValueColumn, read_for_links
from fakehin.errors import UserError

ARTICLES_OWN = ("text", "label", "id")


def plain_names(node_type: str) -> list[str]:
    """The default headers of a node type's column: the type's name, in the plural or the singular."""
    plurals = [f"{node_type}s", f"{node_type}es", f"{node_type.removesuffix('y')}ies"]
    names = [node_type, *plurals, node_type.removesuffix("s")]
    return [name for name in names if name.lower() not in ARTICLES_OWN]


@dataclass(frozen=True)
class NodeLayout:
    """Where one type's nodes are.

    profiles: those of a profile table, by the key of a name.
    link_values: the weight, kind and time that its links have. With None, a row's objects may give any.
    attributes: its nodes' numbers and vectors.
    """

    node_type: str
    separators: Sequence[str]
    column: str | None = None
    profile_columns: Sequence[str] = ()
    profiles: pl.DataFrame | None = None
    aliases: Aliases = field(default_factory=Aliases)
    link_values: Sequence[ValueColumn] | None = None
    attributes: Sequence[ValueColumn] = ()

    @property
    def has_words(self) -> bool:
        """Whether its nodes have a profile that is not all numbers."""
        values = keys(column.header for column in self.attributes if not column.in_side_table)
        return self.profiles is not None or not set(keys(self.profile_columns)) <= set(values)

    def cells(self, sheet: Sheet) -> pl.Series | None:
        return self._or_in_objects(sheet, "name", self.column, *plain_names(self.node_type))

    def value_cells(self, sheet: Sheet, column: ValueColumn) -> pl.Series | None:
        """The column's cells. A side table's header, such as `time`, may mean something else here."""
        header = None if column.in_side_table else column.header
        return self._or_in_objects(sheet, column.name, header, f"{self.node_type}_{column.name}")

    def links(self, sheet: Sheet, linked: pl.DataFrame | None = None) -> pl.DataFrame:
        """The links from the sheet's cells or from a link table, with their profiles and values."""
        if linked is None:
            cells = self.cells(sheet)
            linked = split_cells(sheet.blank() if cells is None else cells, self.separators)
            linked = linked.hstack(list(self._link_values(sheet, linked["row"])))
        linked = linked.with_columns(self.aliases.resolve(linked["name"]))
        parts = [cells.gather(linked["row"]) for cells in self._profile_cells(sheet)]
        if self.profiles is not None:
            key = self.aliases.name_key(pl.col("name"))
            known = linked.select(pl.col("name").unique()).with_columns(key=key).join(self.profiles, on="key")
            parts.append(
                linked.select("name").join(known, on="name", how="left", maintain_order="left")["profile"]
            )
        links = linked.with_columns(profile=joined(parts) if parts else pl.lit("")).cast(LINK_COLUMNS)
        links = links.select(*LINK_COLUMNS, pl.exclude(*LINK_COLUMNS))
        attributes = [
            self.read_values(column, sheet, cells, links["row"])
            for column in self.attributes
            if (cells := self.value_cells(sheet, column)) is not None
        ]
        return links.with_columns(pl.DataFrame(attributes).to_struct("attributes")) if attributes else links

    def read_values(self, column: ValueColumn, sheet: Sheet, cells: pl.Series, rows: pl.Series) -> pl.Series:
        """A value for each link, from the cell in its row."""
        if "," in self.separators and column.holds != "vectors":
            unclear = rows.is_duplicated() & cells.str.contains(r"^[^\[;|]*,[^;|]*$").gather(rows)
            if unclear.any():
                quoted = sheet.places(rows).quote(cells.gather(rows), unclear & rows.is_first_distinct())
                raise UserError(f"{quoted} could be one value or several. Separate the values with ';'.")
        return read_for_links(column, sheet, cells, rows)

    def links_of_cell(self, cell: str | list[str]) -> pl.DataFrame:
        """`links` for one cell that is not a list written as text, with no profiles or values."""
        if isinstance(cell, str):
            cell = re.split("|".join(map(re.escape, self.separators)), cell) if self.separators else [cell]
        names = self.aliases.resolve(
            pl.Series([name for name in map(str.strip, cell) if name], dtype=pl.String)
        )
        return small_frame(LINK_COLUMNS, row=[0] * len(names), name=names, profile=[""] * len(names))

    def _link_values(self, sheet: Sheet, rows: pl.Series) -> Iterator[pl.Series]:
        declared = self.link_values is not None
        for column in LINK_VALUE_COLUMNS.values() if self.link_values is None else self.link_values:
            cells = self.value_cells(sheet, column) if declared else self._or_in_objects(sheet, column.name)
            if cells is not None:
                yield self.read_values(column, sheet, cells, rows)

    def _or_in_objects(self, sheet: Sheet, key: str, *headers: str | None) -> pl.Series | None:
        """The first of these columns, with empty cells filled from `key` if the nodes are JSON objects."""
        cells = sheet.find(*headers)
        if not any("." in header for header in sheet.cells.columns):
            return cells
        objects = [(self.column or self.node_type).removesuffix(".name"), *plain_names(self.node_type)]
        inner = sheet.find(*(f"{name}.{key}" for name in objects))
        return cells if inner is None else inner if cells is None else cells.fill_null(inner)

    def _profile_cells(self, sheet: Sheet) -> list[pl.Series]:
        own = [cells for name in self.profile_columns if (cells := sheet.find(name)) is not None]
        if own and self.attributes:
            values = sheet.headers(column.header for column in self.attributes if not column.in_side_table)
            own = [cells for cells in own if cells.name not in values]
        plain = None if own else self._or_in_objects(sheet, "profile", f"{self.node_type}_profile")
        return own if plain is None else [plain]
