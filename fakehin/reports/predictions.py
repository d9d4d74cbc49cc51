"""Predictions as a file that is safe to open in a spreadsheet."""

import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from fakehin import console
from fakehin.errors import UserError, listing
from fakehin.files import check_writable, replacing

DECIMALS = 6
WIDEST_COLUMN, WRAPPED_ROW_POINTS = 70, 62
XLSX_ROWS, XLSX_COLUMNS, XLSX_CELL_CHARACTERS = 1_048_576, 16_384, 32_767
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])"
_NUMBER = r"^-\d+(?:\.\d+)?$"

Parts = Iterable[pl.DataFrame]


def write_predictions(parts: Parts, out: Path | None) -> None:
    """Write one table, a part at a time: as CSV on standard output, or in the format that `out` ends in."""
    if out is None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # the same bytes as a file, in any locale
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        for text in _delimited(parts, ","):
            sys.stdout.write(console.printable(text) if sys.stdout.isatty() else text)
        sys.stdout.flush()
        return
    check_destination(out)
    with replacing(out) as scratch:
        _WRITERS[out.suffix.lower()](parts, scratch)


def check_destination(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a file that could not or must not be written, before any work is done for it."""
    check_writable(out, inputs)
    if out.suffix.lower() not in _WRITERS:
        raise UserError(f"Cannot tell the format of {out}. End its name in one of {listing(_WRITERS)}.")


def _inert(text: pl.Expr) -> pl.Expr:
    """Put an apostrophe before anything that a spreadsheet would run."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text)


def _delimited(parts: Parts, separator: str) -> Iterator[str]:
    for number, part in enumerate(parts):
        if number == 0:
            header = pl.select(_inert(pl.lit(pl.Series(part.columns)))).transpose()
            yield header.write_csv(separator=separator, include_header=False)
        texts = pl.col(pl.String, pl.Categorical, pl.Enum).cast(pl.String)
        for rows in part.with_columns(_inert(texts).name.keep()).iter_slices(50_000):
            yield rows.write_csv(separator=separator, include_header=False, float_precision=DECIMALS)


def _write_delimited(parts: Parts, path: Path, separator: str) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.writelines(_delimited(parts, separator))


def rounded(part: pl.DataFrame) -> pl.DataFrame:
    return part.with_columns(pl.col(pl.Float32, pl.Float64).cast(pl.Float64).round(DECIMALS).fill_nan(None))


def _write_json_lines(parts: Parts, path: Path) -> None:
    with path.open("wb") as file:
        for part in parts:
            for rows in rounded(part).iter_slices(50_000):
                file.write(rows.write_ndjson().encode())


def write_workbook(parts: Parts, path: Path, wrapped: Mapping[str, int] = {}) -> None:
    """With the widths of some `wrapped` columns, it is laid out to be read: four lines to a row."""
    import xlsxwriter

    with TemporaryDirectory() as spool, path.open("wb") as file:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": spool, "use_zip64": True})
        sheet = book.add_worksheet("predictions")
        # Left to itself, `write` would make formulas and links of some texts.
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        sheet.freeze_panes(1, 0)
        sheet.set_row(0, 18, book.add_format({"bold": True, "bottom": 1}))
        if wrapped:
            sheet.set_default_row(WRAPPED_ROW_POINTS)
        try:
            for number, row in enumerate(_worksheet_rows(parts, partial(_lay_out, book, sheet, wrapped))):
                sheet.write_row(number, 0, row)
        except BaseException:
            sheet.row_data_fh.close()
            raise
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None


def _worksheet_rows(parts: Parts, lay_out: Callable[[pl.DataFrame], None]) -> Iterator[Iterable[object]]:
    written = 0
    for part in parts:
        if max(written, 1) + part.height > XLSX_ROWS or part.width > XLSX_COLUMNS:
            raise UserError(
                f"An xlsx sheet holds at most {XLSX_ROWS - 1:,} rows and {XLSX_COLUMNS:,} columns. "
                f"Write .csv or .jsonl, or keep the top rows with --top."
            )
        if not written:
            written = 1
            lay_out(part)
            yield part.columns
        written += part.height
        yield from rounded(part).with_columns(map(_cut_to_fit, part.select(pl.col(pl.String)))).iter_rows()


def _lay_out(book: Any, sheet: Any, wrapped: Mapping[str, int], first: pl.DataFrame) -> None:
    for position, column in enumerate(first.head(1000)):
        style = {"valign": "top", "text_wrap": column.name in wrapped, "align": "left"}
        style |= {"num_format": "0.00"} if column.dtype.is_float() else {}
        width = wrapped.get(column.name) or _width(column)
        sheet.set_column(position, position, width, book.add_format(style) if wrapped else None)


def _width(cells: pl.Series) -> int:
    """In characters: room for the header, and for a text up to about a sentence."""
    lengths = _lengths(cells).drop_nulls() if cells.dtype == pl.String else [DECIMALS + 2]
    return min(max([len(cells.name), *lengths]) + 2, WIDEST_COLUMN)


def _lengths(texts: pl.Series) -> pl.Series:
    return texts.alias("").str.len_chars()  # Polars would take a header such as ^a$ for a pattern


def _cut_to_fit(texts: pl.Series) -> pl.Series:
    too_long = _lengths(texts) > XLSX_CELL_CHARACTERS
    if not too_long.any():
        return texts
    console.warn(
        f"An xlsx cell holds {XLSX_CELL_CHARACTERS:,} characters, so some in {texts.name!r} are cut."
    )
    return (texts.str.head(XLSX_CELL_CHARACTERS - 1) + "\N{HORIZONTAL ELLIPSIS}").zip_with(too_long, texts)


_WRITERS: dict[str, Callable[[Parts, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".jsonl": _write_json_lines,
    ".ndjson": _write_json_lines,
    ".xlsx": write_workbook,
}
