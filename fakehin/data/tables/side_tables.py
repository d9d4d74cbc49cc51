"""The tables beside that of the articles: their links to nodes, and the nodes' profiles."""

from collections.abc import Sequence

import polars as pl

from fakehin import console
from fakehin.data.tables.cells import split_cells
from fakehin.data.tables.description import LinkTable, ProfileTable
from fakehin.data.tables.layout import NodeLayout, joined, plain_names
from fakehin.data.tables.reader import read_table
from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError
from fakehin.text.normal_forms import NameKey


def read_links(table: LinkTable, sheet: Sheet, id_column: str | None, node: NodeLayout) -> pl.DataFrame:
    """The `row` and `name` of each link to the articles in `sheet`."""
    ids = sheet.column(id_column or "id", fix="A link table needs the articles' ids.")
    if (again := ~ids.is_first_distinct() & ids.is_not_null()).any():
        raise UserError(
            f"{sheet.place(again)}: the id {ids.filter(again)[0]!r} was used before, so "
            f"{table.path} cannot tell those articles apart. Give each its own id."
        )
    id_names = [table.id_column] if table.id_column else ["article_id", "article", ids.name]
    names = [table.name_column] if table.name_column else _name_columns(node.node_type, node.column)
    links = read_table(table.path, [*id_names, *names], table.sheet, table.encoding)
    targets = links.column(*id_names, fix="Name the articles' ids with the link table's id_column.")
    cells = links.column(*names, fix="Name the nodes' column with the link table's name_column.")
    known = ids.is_not_null()
    rows = targets.replace_strict(ids.filter(known), known.arg_true(), default=None, return_dtype=pl.Int64)
    if rows.null_count():
        problem = (
            f"{links.place(rows.is_null())}: no article has the id {targets.filter(rows.is_null())[0]!r}"
        )
        if rows.null_count() == rows.len():
            raise UserError(f"{problem}. Write the ids as {sheet.source} does, such as {ids[0]!r}.")
        console.warn(f"{problem}, so the link is left out.")
    found = split_cells(cells, node.separators)
    return found.with_columns(row=rows.gather(found["row"])).drop_nulls().sort("row", maintain_order=True)


def read_profiles(table: ProfileTable, node_type: str, column: str | None, name_key: NameKey) -> pl.DataFrame:
    """Each node's `key` and `profile`."""
    headers = [table.name_column] if table.name_column else _name_columns(node_type, column)
    sheet = read_table(table.path, [*headers, *table.columns], table.sheet, table.encoding)
    names = sheet.column(*headers, fix="Name the nodes' column with the profile table's name_column.")
    columns = [sheet.column(name) for name in table.columns] or sheet.cells.drop(names.name).get_columns()
    if not columns:
        raise UserError(f"{sheet.source} has only names. Add a column that describes each {node_type}.")
    profiles = pl.DataFrame({"key": names, "profile": joined(columns)}).with_columns(name_key(pl.col("key")))
    repeated = profiles.select(~pl.col("key").is_first_distinct() & pl.col("key").is_not_null()).to_series()
    if repeated.any():
        console.warn(
            f"{sheet.place(repeated)}: {names.filter(repeated)[0]!r} is listed again. The first row holds."
        )
    return profiles.filter(~repeated).drop_nulls()


def _name_columns(node_type: str, column: str | None) -> Sequence[str]:
    return [*([column] if column else []), *plain_names(node_type), "name"]
