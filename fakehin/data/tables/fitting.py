"""Learns a training table's value columns and their formats, and finds those columns in a later table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fakehin import console
from fakehin.data.tables.description import NodeSource, ProfileTable, ValueColumns
from fakehin.data.tables.layout import Layout
from fakehin.data.tables.node_layout import NodeLayout
from fakehin.data.tables.numbers import holds_amounts
from fakehin.data.tables.sheet import Sheet
from fakehin.data.tables.side_tables import SideTables
from fakehin.data.tables.values import LINK_VALUE_COLUMNS, ValueColumn, listed_values
from fakehin.data.tables.vectors import is_vector_file, load_vectors
from fakehin.data.tables.verdicts import Verdicts
from fakehin.errors import UserError, listing


def fit_attributes(
    told: ValueColumns, sheet: Sheet, verdicts: Verdicts, of_nodes: bool = False
) -> Iterator[ValueColumn]:
    """Fit the number and vector columns of one table. With `of_nodes`, a cell may list several values."""
    named = [ValueColumn(name, "numbers", name) for name in told.number_columns]
    named += [ValueColumn(name, "vectors", source) for name, source in told.vectors.items()]
    for column in named:
        if column.holds == "vectors" and is_vector_file(source := str(column.header)):
            yield replace(column, header=None, width=len(load_vectors(Path(source), sheet, None)[0]))
            continue
        cells = sheet.column(column.header)
        if verdicts.tallied_in(cells):
            console.warn(
                f"{cells.name!r} seems to count verdicts. If it counts the article's own, scores will be "
                "inflated. Check with `fakehin data inspect`."
            )
        yield _fit_listed(column, sheet, cells) if of_nodes else column.fit(sheet, cells)


def fit_node(
    node: NodeLayout, source: NodeSource, sheet: Sheet, sides: SideTables, verdicts: Verdicts
) -> NodeLayout:
    """Fit a node type's link values and attributes. Numeric profile columns become attributes too."""
    given = [(column, header, sheet) for column, header in source.value_headers.items()]
    if table := source.link_table:
        given = [(*named, sides.link_sheet(table, node)) for named in table.value_headers.items()]
    link_values = [
        _fit_listed(
            replace(
                LINK_VALUE_COLUMNS[name],
                header=header,
                in_side_table=bool(table),
                date_order=sides.told.date_order,
            ),
            among,
            among.column(header),
        )
        for name, header, among in given
    ]
    attributes = _attributes(source, sheet, [*map(sheet.column, source.profile_columns)], verdicts)
    if profiles := source.profile_table:
        columns = sides.describing(profiles, node, verdicts)
        found = _attributes(profiles, sides.profile_sheet(profiles, node)[0], columns, verdicts)
        attributes += [replace(column, in_side_table=True) for column in found]
    names = [column.name for column in attributes]
    for name in names:
        if names.count(name) > 1 or name in ("name", "profile", *source.value_headers):
            raise UserError(f"{node.node_type} has two values called {name!r}. Rename one of the columns.")
    return replace(node, link_values=link_values, attributes=attributes)


def adapted(layout: Layout, sides: SideTables) -> Layout:
    """A trained model's layout, changed to match the description of a new table."""
    told = sides.told
    return replace(
        layout,
        nodes=[
            with_profiles(
                adapted_node(node, told.nodes.get(node.node_type, NodeSource())), sides, layout.verdicts
            )
            for node in layout.nodes
        ],
        text_columns=told.text_column if len(told.text_column) > 1 else layout.text_columns,
        label_column=told.label_column or layout.label_column,
        date_column=told.date_column or layout.date_column,
        date_order=told.date_order or layout.date_order,
        attributes=moved(layout.attributes, told),
    )


def adapted_node(node: NodeLayout, source: NodeSource) -> NodeLayout:
    headers = source.value_headers | (source.link_table.value_headers if source.link_table else {})
    link_values = node.link_values
    if link_values is None and headers:
        link_values = [LINK_VALUE_COLUMNS[name] for name in headers]
    return replace(
        node,
        separators=node.separators if source.separators is None else source.separators,
        profile_columns=source.profile_columns or node.profile_columns,
        aliases=node.aliases.extended(source.aliases),
        link_values=link_values
        and [_under(column, source.value_headers.get(column.name)) for column in link_values],
        attributes=moved(node.attributes, source, source.profile_table),
    )


def with_profiles(node: NodeLayout, sides: SideTables, verdicts: Verdicts) -> NodeLayout:
    return replace(node, profiles=sides.profiles(node, verdicts))


def moved(
    columns: Sequence[ValueColumn], told: ValueColumns, side: ProfileTable | None = None
) -> list[ValueColumn]:
    """The same numbers and vectors, under the headers that are given for them now."""
    named = [name for each in (told, side) if each for name in (*each.number_columns, *each.vectors)]
    known = {column.name.casefold() for column in columns}
    if strangers := [name for name in named if name.casefold() not in known]:
        console.note(f"This model was trained without {listing(strangers)}, so that is not read.")
    return [
        _under(_under(column, side.vector(column.name) if side else None, True), told.vector(column.name))
        for column in columns
    ]


def _under(column: ValueColumn, header: str | None, in_side_table: bool = False) -> ValueColumn:
    if header is None or is_vector_file(header):
        return column
    return replace(column, header=header, in_side_table=in_side_table)


def _attributes(
    told: NodeSource | ProfileTable, sheet: Sheet, profile: list[pl.Series], verdicts: Verdicts
) -> list[ValueColumn]:
    """The attributes that the user named, and the numeric columns of a `profile`."""
    named = list(fit_attributes(told, sheet, verdicts, of_nodes=isinstance(told, NodeSource)))
    settled = sheet.headers([*(column.header for column in named), *told.word_columns])
    amounts = []
    for cells in profile if verdicts.text_version > 1 else ():  # release 0.1.0 read them all as words
        if cells.name in settled:
            continue
        if verdicts.tallied_in(cells):
            console.warn(
                f"{cells.name!r} seems to count verdicts, perhaps the article's own, so it is not read as "
                "numbers. Even as words it may inflate scores: take it out of the profile."
            )
        elif holds_amounts(sheet, cells):
            amounts.append(ValueColumn(cells.name, "numbers", cells.name).fit(sheet, cells))
    if amounts:
        console.note(f"Read as numbers: {listing(repr(column.name) for column in amounts)}.")
    return [*named, *amounts]


def _fit_listed(column: ValueColumn, sheet: Sheet, cells: pl.Series) -> ValueColumn:
    places, values, _ = listed_values(column, sheet, cells)
    return column.fit(places, values)
