import polars as pl

from fakehin import console
from fakehin.data.records import Records, link_table
from fakehin.errors import unknown
from fakehin.nodes.base import NodeType
from fakehin.plugins import base


class Column(NodeType):
    """A node for each value in one of a dataset's other columns, such as LIAR's party."""

    class Options(base.Options):
        column: str | None = None
        """The column, if it is not called what the node type is."""
        separator: str | None = None
        """What joins several nodes in one cell."""
        optional: bool = False
        """Whether new articles may lack the column without a warning."""

    def fit(self, records: Records) -> None:
        if self._cells(records) is None:
            raise unknown("column", self._column, records.columns.columns)

    def columns(self, records: Records) -> list[str]:
        return [] if (cells := self._cells(records)) is None else [cells.name]

    def links(self, records: Records) -> pl.DataFrame:
        cells = self._cells(records)
        if cells is None:
            if not self.options.optional:
                console.warn(
                    f"There is no column {self._column!r}, so these articles link to no {self.name}."
                )
            return link_table([])
        links = cells.to_frame("name").with_row_index("row")
        if self.options.separator:
            links = links.with_columns(pl.col("name").str.split(self.options.separator)).explode("name")
        return links.drop_nulls().select(pl.col("row").cast(pl.Int64), "name", profile=pl.lit(""))

    @property
    def _column(self) -> str:
        return self.options.column or self.name

    def _cells(self, records: Records) -> pl.Series | None:
        wanted = self._column.casefold()
        return next((cells for cells in records.columns if cells.name.strip().casefold() == wanted), None)
