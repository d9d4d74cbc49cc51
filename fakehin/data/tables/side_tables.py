"""The files that a description names beside the table of articles."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fakehin import console
from fakehin.data.records import Records, Relation
from fakehin.data.tables.cells import SEPARATORS, joined, split_cells
from fakehin.data.tables.description import (
    Description,
    LinkTable,
    NodeLinkTable,
    ProfileTable,
    SideTable,
    ValueColumns,
)
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout, plain_names
from fakehin.data.tables.numbers import infer_style, read_numbers
from fakehin.data.tables.reader import read_table
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.values import ValueColumn
from fakehin.data.tables.vectors import is_vector_file, load_vectors
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError, listing


class SideTables:
    """Link tables, profile tables, links between nodes and vector files. Each table is read once."""

    def __init__(self, told: Description) -> None:
        self.told = told
        self._sheets: dict[int, Sheet] = {}

    def read(self, layout: Layout, sheets: Iterable[Sheet], labelled: bool) -> Iterator[Records]:
        """The articles with their links and vectors. With a link table or vector file, in one part."""
        told = self.told
        sheets = (replace(sheet, decimal=told.decimal) for sheet in sheets)
        tables = {kind: source.link_table for kind, source in told.nodes.items() if source.link_table}
        if tables or any(map(is_vector_file, told.vectors.values())):
            sheets = iter([sheet := Sheet.concat(sheets)])
            linked = {
                node.node_type: self._links(tables[node.node_type], sheet, layout, node)
                for node in layout.nodes
                if node.node_type in tables
            }
            return layout.read(sheets, labelled, linked, _loaded(told, sheet, layout.attributes))
        return layout.read(sheets, labelled)

    def node_attributes(self, layout: Layout) -> dict[str, pl.DataFrame]:
        """The numbers and vectors in the profile tables."""
        found = {}
        for node in layout.nodes:
            if node.attributes and (table := self.profile_table(node)):
                sheet, names = self.profile_sheet(table, node)
                values = _loaded(table, sheet, node.attributes)
                for column in node.attributes:
                    cells = None if column.name in values else sheet.find(column.header, column.name)
                    if cells is not None:
                        values[column.name] = column.read(sheet, cells)
                    elif column.name not in values and column.in_side_table and column.needed:
                        raise UserError(f"{sheet.source} {column.absent()}")
                if values:
                    found[node.node_type] = pl.DataFrame({"name": names, **values}).filter(
                        _firsts(names, node)
                    )
        return found

    def node_links(self, layout: Layout) -> dict[Relation, pl.DataFrame]:
        return {
            (table.source_type, relation, table.target_type or table.source_type): self._between(
                table, layout
            )
            for relation, table in self.told.node_links.items()
        }

    def profiles(self, node: NodeLayout, verdicts: Verdicts) -> pl.DataFrame | None:
        """Each node's `key` and `profile`: the words in its row of the profile table, if there are any."""
        if (table := self.profile_table(node)) is None:
            return node.profiles
        sheet, names = self.profile_sheet(table, node)
        columns = self.describing(table, node, verdicts)
        if not table.columns and (
            tallies := [cells.name for cells in sheet.cells if verdicts.tallied_in(cells)]
        ):
            named = sheet.headers([*table.number_columns, names.name])
            if left_out := [name for name in tallies if name not in named]:
                console.warn(
                    f"{sheet.source}: left out {listing(left_out)}. A count of verdicts usually includes the "
                    "article's own, which inflates scores. To use one anyway, list it in number_columns."
                )
        if not (columns or node.attributes):
            raise UserError(
                f"{sheet.source} has only names. Add a column that describes each {node.node_type}."
            )
        firsts = _firsts(names, node)
        if (again := ~firsts & names.is_not_null()).any():
            console.warn(
                f"{sheet.place(again)}: {names.filter(again)[0]!r} is listed again. The first row is used."
            )
        values = sheet.headers(name for column in node.attributes for name in (column.header, column.name))
        if not (words := [cells for cells in columns if cells.name not in values]):
            return None
        profiles = pl.DataFrame({"key": names, "profile": joined(words)}).filter(firsts)
        return profiles.with_columns(node.aliases.name_key(pl.col("key")))

    def describing(self, table: ProfileTable, node: NodeLayout, verdicts: Verdicts) -> list[pl.Series]:
        """The profile table's `columns`: by default, all that neither name the nodes nor count verdicts."""
        sheet, names = self.profile_sheet(table, node)
        others = sheet.cells.drop(names.name)
        return [*map(sheet.column, table.columns)] or [
            cells for cells in others if not verdicts.tallied_in(cells)
        ]

    def profile_table(self, node: NodeLayout) -> ProfileTable | None:
        source = self.told.nodes.get(node.node_type)
        return source.profile_table if source else None

    def profile_sheet(self, table: ProfileTable, node: NodeLayout) -> tuple[Sheet, pl.Series]:
        """The table, and its nodes' names."""
        headers = self._name_columns(table, node)
        sheet = self._open(table, [*headers, *table.columns, *table.number_columns])
        names = sheet.column(*headers, fix="Name the nodes' column with the profile table's name_column.")
        return sheet, node.aliases.resolve(names)

    def link_sheet(self, table: LinkTable, node: NodeLayout) -> Sheet:
        ids = [table.id_column] if table.id_column else ["article_id", "article", self.told.id_column or "id"]
        return self._open(table, [*ids, *self._name_columns(table, node), *table.value_headers.values()])

    def _links(self, table: LinkTable, sheet: Sheet, layout: Layout, node: NodeLayout) -> pl.DataFrame:
        """The `row`, `name` and values of each link to the articles in `sheet`."""
        ids = sheet.column(layout.id_column, "id", fix="A link table needs the articles' ids.")
        if (again := ~ids.is_first_distinct() & ids.is_not_null()).any():
            raise UserError(
                f"{sheet.place(again)}: the id {ids.filter(again)[0]!r} was used before, so "
                f"{table.path} cannot tell those articles apart. Give each its own id."
            )
        links = self.link_sheet(table, node)
        id_names = (
            [table.id_column] if table.id_column else ["article_id", "article", self.told.id_column, ids.name]
        )
        targets = links.column(*id_names, fix="Name the articles' ids with the link table's id_column.")
        fix = "Name the nodes' column with the link table's name_column."
        names = links.column(*self._name_columns(table, node), fix=fix)
        if names.null_count():
            console.warn(
                f"{links.place(names.is_null())}: the link has no {node.node_type}, so it is left out."
            )
        found = split_cells(names, node.separators)
        known = ids.is_not_null()
        rows = targets.replace_strict(
            ids.filter(known), known.arg_true(), default=None, return_dtype=pl.Int64
        )
        if rows.null_count():
            problem = (
                f"{links.place(rows.is_null())}: no article has the id {targets.filter(rows.is_null())[0]!r}"
            )
            if rows.null_count() == rows.len():
                raise UserError(f"{problem}. Write the ids as {sheet.source} does, such as {ids[0]!r}.")
            console.warn(f"{problem}, so the link is left out.")
        for column in node.link_values or ():
            headers = table.value_headers.get(column.name, column.header), column.name
            fix = f"The model reads the links' {column.name}s: name them with {column.name}_column."
            cells = links.column(*headers, fix=fix) if column.needed else links.find(*headers)
            if cells is not None:
                found = found.with_columns(node.read_values(column, links, cells, found["row"]))
        found = found.with_columns(row=rows.gather(found["row"])).drop_nulls("row")
        return found.sort("row", maintain_order=True)

    def _between(self, table: NodeLinkTable, layout: Layout) -> pl.DataFrame:
        sources = [table.source_column] if table.source_column else ["source", "from"]
        targets = [table.target_column] if table.target_column else ["target", "to"]
        sheet = self._open(table, [*sources, *targets, *filter(None, [table.weight_column])])
        ends = {
            end: sheet.column(*headers, fix=f"Name that end of the links with {end}_column.")
            for end, headers in (("source", sources), ("target", targets))
        }
        if (loose := ends["source"].is_null() | ends["target"].is_null()).any():
            console.warn(f"{sheet.place(loose)}: the link lacks an end, so it is left out.")
        nodes = {node.node_type: node for node in layout.nodes}
        source, target = (
            nodes.get(kind) or NodeLayout(kind, SEPARATORS)
            for kind in (table.source_type, table.target_type or table.source_type)
        )
        found = split_cells(ends["target"], target.separators)
        links = {
            "source": source.aliases.resolve(ends["source"]).gather(found["row"]),
            "target": target.aliases.resolve(found["name"]),
        }
        if table.weight_column:
            cells = sheet.column(table.weight_column)
            links["weight"] = read_numbers(sheet, cells, infer_style(sheet, cells)).gather(found["row"])
        return pl.DataFrame(links).drop_nulls("source")

    def _open(self, table: SideTable, expected: Sequence[str]) -> Sheet:
        if id(table) not in self._sheets:
            sheet = read_table(table.path, expected, table.sheet, table.encoding)
            self._sheets[id(table)] = replace(sheet, decimal=table.decimal or self.told.decimal)
        return self._sheets[id(table)]

    def _name_columns(self, table: ProfileTable | LinkTable, node: NodeLayout) -> list[str]:
        if table.name_column:
            return [table.name_column]
        own = filter(None, (self.told.nodes[node.node_type].column, node.column))
        return [*own, *plain_names(node.node_type), "name"]


def _loaded(told: ValueColumns, sheet: Sheet, columns: Sequence[ValueColumn]) -> dict[str, pl.Series]:
    """Those of the vectors that are in files."""
    return {
        column.name: load_vectors(Path(source), sheet, column.width).alias(column.name)
        for column in columns
        if column.holds == "vectors" and is_vector_file(source := told.vector(column.name) or "")
    }


def _firsts(names: pl.Series, node: NodeLayout) -> pl.Series:
    keys = pl.select(node.aliases.name_key(pl.lit(names))).to_series()
    return keys.is_first_distinct() & keys.is_not_null()
