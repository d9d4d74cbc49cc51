"""The one way in for a table file: any format, as `Sheet`s of bounded size."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

import polars as pl

from fakehin import console
from fakehin.data.tables.delimited import read_delimited
from fakehin.data.tables.nested import as_text, read_json, read_json_lines
from fakehin.data.tables.sheet import HEAD_ROWS, Sheet, find_header, under_header
from fakehin.errors import UserError, listing, unknown

PART_ROWS = 50_000
FORMATS = "CSV, TSV, xlsx, JSON, JSON Lines or Parquet"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]


def read_table(path: Path, expected: Sequence[str] = (), sheet: str | None = None) -> Sheet:
    """The whole table at once."""
    return Sheet.concat(read_parts(path, expected, sheet))


def read_parts(path: Path, expected: Sequence[str] = (), sheet: str | None = None) -> Iterator[Sheet]:
    """The table in order, as one part or more.

    The `expected` column names tell the header from a title above it, and one worksheet from the others.
    """
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file. Name one that holds {FORMATS}.")
        with path.open("rb") as file:
            signature = file.read(4)
        if signature in _WORKBOOK_SIGNATURES:
            yield from _read_workbook(path, expected, sheet)
        elif signature == b"PAR1":
            yield from _read_parquet(path)
        else:
            yield from _read_text(path, expected)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from None


def _read_text(path: Path, expected: Sequence[str]) -> Iterator[Sheet]:
    try:
        with _open_text(path) as stream:
            opening = stream.read(1)
            stream.seek(0)
            match path.suffix.lower(), opening:
                case (".json", _) | (".jsonl", "["):
                    yield from read_json(str(path), stream)
                case ".jsonl" | ".ndjson", _:
                    yield from read_json_lines(str(path), stream)
                case _:
                    yield from read_delimited(str(path), stream, expected)
    except UnicodeError:
        raise _not_text(path) from None
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be a table. Save it as {FORMATS}.") from None


def _open_text(path: Path) -> TextIO:
    import charset_normalizer

    possible = charset_normalizer.from_bytes(
        _beyond_ascii(path), cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    # Not `possible.best()`, which takes some sound UTF-8 for Windows-1252.
    encoding = min((match.encoding for match in possible), key=_ENCODINGS.index, default=None)
    if encoding is None:
        raise _not_text(path)
    return path.open(encoding="utf_8_sig" if encoding == "utf_8" else encoding)


def _beyond_ascii(path: Path) -> bytearray:
    """The first stretch of a file that shows its encoding, with no character cut in two."""
    with path.open("rb") as file:
        while (block := bytearray(file.read(2**18))) and block.isascii():
            pass
        while not block[-2:].isascii() and (more := file.read(2)):
            block += more
    return block


def _not_text(path: Path) -> UserError:
    return UserError(f"{path} is not text in one encoding, or a table in {FORMATS}. Save it again as UTF-8.")


def _read_parquet(path: Path) -> Iterator[Sheet]:
    try:
        table = pl.scan_parquet(path, glob=False)
        for start in range(0, table.select(pl.len()).collect().item() or 1, PART_ROWS):
            yield Sheet.tidy(str(path), as_text(table.slice(start, PART_ROWS).collect()), start + 1)
    except pl.exceptions.PolarsError as error:
        raise UserError(f"{path} is not a whole Parquet file ({error}). Save it again.") from None


def _read_workbook(path: Path, expected: Sequence[str], name: str | None) -> Iterator[Sheet]:
    grids = _worksheets(path, name)
    headers = {name: find_header(grid.head(HEAD_ROWS).rows(), expected) for name, grid in grids.items()}
    most = max(found for _, found in headers.values())
    name, *rivals = [name for name, (_, found) in headers.items() if found == most]
    if rivals and most:
        raise UserError(
            f"{path} has several sheets with these columns: {listing([name, *rivals])}. "
            f"Save the one that you mean on its own or, to train on it, add --set data.sheet={name!r}."
        )
    if len(grids) > 1:
        console.note(f"{path}: reading the sheet {name!r}, of {listing(grids)}.")
    grid, (position, _) = grids[name], headers[name]
    starts = range(position + 1, max(grid.height, position + 2), PART_ROWS)
    parts = (grid.slice(start, PART_ROWS) for start in starts)
    yield from under_header(str(path), grid.row(position), position + 2, parts)


def _worksheets(path: Path, name: str | None) -> dict[str, pl.DataFrame]:
    """The named sheet, or else every visible one that holds anything."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if name is not None and name not in book.sheet_names:
            raise UserError(f"{path}: {unknown('sheet', name, book.sheet_names)}")
        sheets = (
            book.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
            for each in (book.sheet_names if name is None else [name])
        )
        grids = {s.name: s.to_polars() for s in sheets if s.width and (name or s.visible == "visible")}
    except fastexcel.FastExcelError:
        raise UserError(
            f"{path} cannot be opened as a workbook: it is damaged, has a password, or is something else. "
            f"Save it again as {FORMATS}."
        ) from None
    if not grids:
        raise UserError(f"{path} is empty. It needs a header, and a row for each article.")
    return grids
