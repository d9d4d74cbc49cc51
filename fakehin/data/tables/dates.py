"""Dates as people write them. Whether 01/02/2024 is in January is resolved for a column, never for a cell."""

import datetime
import re
import warnings
from typing import Literal

import polars as pl
from dateutil import parser

from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError

DateOrder = Literal["day-first", "month-first"]

_ISO = r"^\d{4}-\d\d-\d\d"
_ZONE = r"(?:\s*(?:GMT|UTC))?(?:\s*[+-]\d\d:?\d\d)?"
_TIME = r"(?i)[\sT,]+(?:at )?\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s*[ap]\.?m\.?)?" + _ZONE
_CLOCK = r"(?i)(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))?(?:\s*([ap])\.?m\b\.?)?(?:\s*([+-])(\d\d):?(\d\d))?"
_NUMERIC = r"\b(?P<first>[0-9]{1,2})[-/. ] ?(?P<second>[0-9]{1,2})[-/. ] ?(?P<year>[0-9]{4}|[0-9]{2})\b"
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
_NO_YEAR = datetime.datetime(4, 1, 1)
_MEND = "Write dates as 2024-01-31, or add --set data.date_order=day-first (or month-first)."
_SPANISH = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"


class _Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del"]
    MONTHS = [
        (*english, spanish, spanish[:3])
        for english, spanish in zip(parser.parserinfo.MONTHS, _SPANISH.split(), strict=True)
    ]


_in_words = parser.parser(_Words()).parse


def infer_order(sheet: Sheet, cells: pl.Series) -> DateOrder | None:
    """The order of day and month, as shown by a day above 12. None if the column's dates need no order."""
    unusual = cells.filter(~cells.str.contains(_ISO)).unique()
    if not unusual.str.contains(_NUMERIC).any():
        return None
    first, second, _ = cells.str.extract_groups(f"^[^0-9]*{_NUMERIC}").struct.unnest().cast(pl.Int32)
    day_first, month_first = (first > 12) & (second <= 12), (second > 12) & (first <= 12)
    if day_first.any() and month_first.any():
        raise UserError(
            f"{sheet.place(day_first)}: {cells.filter(day_first)[0]!r} has the day first, but "
            f"{cells.filter(month_first)[0]!r} in row {sheet.rows.filter(month_first)[0]} has the month "
            f"first. Write every date as 2024-01-31."
        )
    if day_first.any() or month_first.any():
        return "day-first" if day_first.any() else "month-first"
    if (unclear := (first != second) & (first <= 12)).any():
        raise UserError(
            f"{sheet.place(unclear)}: {cells.filter(unclear)[0]!r} could have the day or the month first, "
            f"and no date in {cells.name!r} shows which. {_MEND}"
        )
    return None


def parse_dates(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Each cell's day, as written and in no other time zone. Null if it is empty or cannot be read."""
    dates = cells.str.head(10).str.to_date("%Y-%m-%d", strict=False).set(~cells.str.contains(_ISO), None)
    if dates.null_count() == cells.null_count():
        return dates
    # Without their times, even a million cells are only a few thousand distinct days.
    days = cells.set(dates.is_not_null(), None).str.replace(_TIME, "").str.replace(r"^(\d{10})\d{3}$", "$1")
    stamps = days.str.extract(r"^(\d{9,10})(?:\.\d+)?$").cast(pl.Int64, strict=False)
    days = days.set(stamps.is_not_null(), None)
    distinct = days.drop_nulls().unique()
    parsed = pl.Series([_parse(day, order) for day in distinct], dtype=pl.Date)
    others = days.replace_strict(distinct, parsed, default=None, return_dtype=pl.Date)
    return dates.fill_null((stamps // 86_400).cast(pl.Date)).fill_null(others)


def parse_instants(cells: pl.Series, order: DateOrder | None) -> pl.Series:
    """Each cell's date and time in Unix seconds. By default it is in UTC, and at midnight."""
    clock = cells.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second, hours_off, minutes_off = (
        clock[group].cast(pl.Float64, strict=False).fill_null(0) for group in "12367"
    )
    half = clock["4"].str.to_lowercase().replace_strict({"a": 0, "p": 12}, default=None)
    offset = (hours_off * 60 + minutes_off) * clock["5"].replace_strict({"-": -1}, default=1)
    minutes = (hour % 12 + half).fill_null(hour) * 60 + minute - offset
    return parse_dates(cells, order).cast(pl.Float64) * 86_400 + minutes * 60 + second


def _parse(text: str, order: DateOrder | None) -> datetime.date | None:
    try:
        if re.fullmatch(r"\d{5}(\.\d+)?", text):
            return _SPREADSHEET_EPOCH + datetime.timedelta(days=int(float(text)))
        if numbers := re.match(f"[^0-9]*{_NUMERIC}", text):
            if order is None and int(numbers["first"]) != int(numbers["second"]):
                return None
            day, month = ("first", "second") if order == "day-first" else ("second", "first")
            year = _Words().convertyear(int(numbers["year"]))
            return datetime.date(year, int(numbers[month]), int(numbers[day]))
        if re.fullmatch(r"\d{6}|\d\d?\W\d\d?\W\d+", text):  # 010203, or other digits: the order is unknown
            return None
        with warnings.catch_warnings(action="ignore"):
            date = _in_words(text, default=_NO_YEAR, ignoretz=True).date()
    except (ValueError, ArithmeticError):
        return None
    return date if date.year >= 1000 else None
