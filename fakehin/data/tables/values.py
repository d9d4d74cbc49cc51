"""The columns that hold values, not words: numbers, vectors, and the weights, kinds and times of links."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import polars as pl

from fakehin import console
from fakehin.data.tables.cells import SEPARATORS, split_cells
from fakehin.data.tables.dates import DateOrder, infer_order, parse_instants
from fakehin.data.tables.numbers import NumberStyle, infer_style, read_numbers, without_placeholders
from fakehin.data.tables.sheet import Sheet, keys
from fakehin.data.tables.vectors import read_vectors, usual_width
from fakehin.errors import UserError, counted

_LIKE_A_DATE = r"(?i)\d[-/:]\d|[a-df-z%]|^\d\d?\.\d\d?\.\d"
_BARE_DATE = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?$"
_MOST_SECONDS = 1e11  # thousands of years
_DAY_OF_1970, _DAY_NUMBERS = 25_569, (35_000, 55_000)  # from 1995 to 2050


@dataclass(frozen=True)
class ValueColumn:
    """One such column, with all that the training file decided about it, so that each row is read alone.

    name: what the records call it.
    header: what it was called in training, in the articles' table or else in a side table.
    day_numbers: whether its times are a spreadsheet's, which count the days since 1900.
    needed: whether the model reads it, so that a table without it calls for a message.
    """

    name: str
    holds: Literal["numbers", "vectors", "kinds", "times"]
    header: str | None = None
    in_side_table: bool = False
    width: int = 0
    style: NumberStyle = NumberStyle()  # noqa: RUF009  # a tuple
    date_order: DateOrder | None = None
    day_numbers: bool = False
    needed: bool = True

    @classmethod
    def of(cls, types: Mapping[str, pl.DataType]) -> list["ValueColumn"]:
        """Columns called as the attributes of `Records.attribute_types` are."""
        return [
            cls(name, "vectors", name, width=dtype.size)
            if isinstance(dtype, pl.Array)
            else cls(name, "numbers", name)
            for name, dtype in types.items()
        ]

    def state(self) -> dict[str, Any]:
        return asdict(self) | {"style": list(self.style)}

    @classmethod
    def restore(cls, saved: Mapping[str, Any]) -> "ValueColumn":
        return replace(cls(**saved), style=NumberStyle(*saved["style"]))

    def absent(self) -> str:
        """The error message for a file that lacks the column."""
        name = self.header or self.name
        file = f", or give a file with --vector {self.name}=FILE.npy" * (
            self.holds == "vectors" and not self.in_side_table
        )
        return (
            f"has no column {name!r}, which the model reads. Add it, empty where the value is unknown{file}."
        )

    def fit(self, sheet: Sheet, cells: pl.Series) -> "ValueColumn":
        """Learn the column's format. The first vectors set the width, and `read` checks the rest."""
        if self.holds == "vectors":
            return replace(self, width=usual_width(sheet, cells))
        if self.holds == "times":
            cells, dates = _numbers_and_dates(cells)
            if cells.count() and dates.count():
                rarer = min(cells, dates, key=pl.Series.count)
                raise UserError(
                    f"{sheet.quote(rarer, rarer.is_not_null())} is unlike the other times. "
                    "Write all of them as seconds, or all as 2024-01-31 14:05:00."
                )
            if cells.count() and cells.drop_nulls().head(1000).str.contains(_BARE_DATE).all():
                raise UserError(
                    f"{sheet.quote(cells, cells.is_not_null())} looks like a date, not like seconds. "
                    "Write it as 2024-01-31 14:05:00."
                )
            order = self.date_order or infer_order(sheet, dates)
            style = infer_style(sheet, cells)
            numbers = read_numbers(sheet, cells, style)
            if days := numbers.n_unique() > 3 and numbers.is_between(*_DAY_NUMBERS).all():
                console.note(f"The times in {cells.name!r} are read as a spreadsheet's day numbers.")
            return replace(self, style=style, date_order=order, day_numbers=days)
        return replace(self, style=infer_style(sheet, cells)) if self.holds == "numbers" else self

    def read(self, sheet: Sheet, cells: pl.Series) -> pl.Series:
        if self.holds == "vectors":
            values = read_vectors(sheet, cells, self.width)
        elif self.holds == "numbers":
            values = read_numbers(sheet, cells, self.style)
        elif self.holds == "times":
            values = self._seconds(sheet, cells)
        else:
            values = kind_keys(cells)
        return values.alias(self.name)

    def _seconds(self, sheet: Sheet, cells: pl.Series) -> pl.Series:
        numbers, dates = _numbers_and_dates(cells)
        seconds = read_numbers(sheet, numbers, self.style)
        for _ in ("milliseconds", "microseconds", "nanoseconds"):
            seconds = (seconds / 1000).zip_with((seconds > _MOST_SECONDS).fill_null(False), seconds)
        if self.day_numbers:
            days = seconds.is_between(*_DAY_NUMBERS).fill_null(False)
            seconds = ((seconds - _DAY_OF_1970) * 86_400).zip_with(days, seconds)
        if not dates.count():
            return seconds
        instants = parse_instants(dates, self.date_order)
        if (unread := instants.is_null() & dates.is_not_null()).any():
            raise UserError(
                f"{sheet.quote(cells, unread)} is not a time. Write seconds, or 2024-01-31 14:05:00."
            )
        return seconds.fill_null(instants)


LINK_VALUE_COLUMNS = {
    "weight": ValueColumn("weight", "numbers"),
    "kind": ValueColumn("kind", "kinds"),
    "time": ValueColumn("time", "times"),
}


def listed_values(column: ValueColumn, sheet: Sheet, cells: pl.Series) -> tuple[Sheet, pl.Series, pl.Series]:
    """The values in cells that may list one for each of a row's nodes, with their places and rows."""
    if not (lists := _lists(column, cells)).any():
        return sheet, cells, pl.int_range(cells.len(), eager=True)
    separators = [] if column.holds == "vectors" else SEPARATORS
    rows, values = split_cells(cells.set(~lists, None), separators, keep_empty=True).get_columns()
    return sheet.places(rows), values.fill_null(cells.gather(rows)).replace("", None).alias(cells.name), rows


def read_for_links(column: ValueColumn, sheet: Sheet, cells: pl.Series, link_rows: pl.Series) -> pl.Series:
    """A value for each link, given its row. A cell lists one for each of its nodes, or has one for all."""
    places, texts, rows = listed_values(column, sheet, cells)
    values = column.read(places, texts)
    if places is sheet:
        return values.gather(link_rows)
    lists = _lists(column, cells).gather(link_rows)
    given = rows.rle().struct.field("len").cast(pl.Int64)
    links = link_rows.to_frame("row").select(
        given=given.gather(link_rows),
        first=(given.cum_sum() - given).gather(link_rows),
        nodes=pl.len().over("row"),
        place=pl.int_range(pl.len()).over("row"),
    )
    if (odd := lists & (links["given"] != links["nodes"]) & (links["place"] == 0)).any():
        found, _, nodes, _ = links.filter(odd).row(0)
        raise UserError(
            f"{sheet.places(link_rows).place(odd)}: {cells.name!r} lists {counted(found, 'value')} for "
            f"{counted(nodes, 'node')}. Give one for each, in their order, or one for all."
        )
    return values.gather(links["first"] + links["place"] * lists)


def _lists(column: ValueColumn, cells: pl.Series) -> pl.Series:
    return cells.str.contains(r"(?s)^\[.*\[" if column.holds == "vectors" else r"[;|]|^\[").fill_null(False)


def kind_keys(cells: pl.Series) -> pl.Series:
    """One spelling for each: `Support neutral.` is `support_neutral`."""
    spellings = cells.drop_nulls().unique()
    kinds = pl.Series(keys(spellings), dtype=pl.String).str.strip_chars_end(".").str.replace_all(" ", "_")
    return cells.replace_strict(spellings, kinds.replace("", None).fill_null(spellings), default=None)


def _numbers_and_dates(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    cells = without_placeholders(cells)
    dated = cells.str.contains(_LIKE_A_DATE).fill_null(False)
    return cells.set(dated, None), cells.set(~dated, None)
