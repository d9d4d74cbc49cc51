"""The worksheet of an xlsx file that holds the table."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree

import polars as pl

from fakehin import console
from fakehin.data.tables.containers import ZIP, PlainFile
from fakehin.data.tables.header import HEAD_ROWS, check_header, find_header, under_header
from fakehin.data.tables.sheet import Sheet, check_width
from fakehin.errors import UserError, listing, unknown

SIGNATURES = (ZIP, b"\xd0\xcf\x11\xe0")
MAX_EMPTY_CELLS, MAX_EMPTY_FOR_EACH_FILLED = 10_000_000, 20
XLSX_COLUMNS = 16_384
_FILLED_CELL = r"<(?:\w+:)?c\s[^>]*[^/>]>\s*<[^/]"


def read_workbook(
    file: PlainFile, expected: Sequence[str], name: str | None, part_rows: int
) -> Iterator[Sheet]:
    grids = _worksheets(file, name)
    heads = {name: grid.head(HEAD_ROWS).rows() for name, grid in grids.items()}
    headers = {name: find_header(head, expected) for name, head in heads.items()}
    most = max(found for _, found in headers.values())
    name, *rivals = [name for name, (_, found) in headers.items() if found == most]
    if rivals and most:
        raise UserError(
            f"{file.source} has several sheets with these columns: {listing([name, *rivals])}. "
            f"Save the one that you mean on its own or, to train on it, add --set data.sheet={name!r}."
        )
    if len(grids) > 1:
        console.note(f"{file.source}: reading the sheet {name!r}, of {listing(grids)}.")
    grid, (position, _) = grids[name], headers[name]
    check_width.get()(grid.width)
    if expected and not most:
        check_header(file.source, heads[name][position:])
    starts = range(position + 1, max(grid.height, position + 2), part_rows)
    parts = (grid.slice(start, part_rows) for start in starts)
    yield from under_header(file.source, grid.row(position), position + 2, parts)


def _worksheets(file: PlainFile, name: str | None) -> dict[str, pl.DataFrame]:
    """The named sheet, or else every visible one that holds anything."""
    import fastexcel

    damage = (
        zipfile.BadZipFile,
        zlib.error,
        ElementTree.ParseError,
        KeyError,
        ValueError,
        EOFError,
        RuntimeError,
    )
    try:
        book = fastexcel.read_excel(file.path.read_bytes())
        if name is not None and name not in book.sheet_names:
            raise UserError(f"{file.source}: {unknown('sheet', name, book.sheet_names)}")
        hidden = _check_sheets(file, name) if file.starts_with(ZIP) else set()
        sheets = (
            book.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
            for each in (book.sheet_names if name is None else [name])
            if each not in hidden
        )
        grids = {
            s.name: _filled_columns(s.to_polars())
            for s in sheets
            if s.width and (name or s.visible == "visible")
        }
    except (fastexcel.FastExcelError, *damage):
        raise UserError(
            f"{file.source} cannot be opened as a workbook: it is damaged, has a password, or is something "
            "else. Save it again as xlsx or CSV."
        ) from None
    grids = {name: grid for name, grid in grids.items() if grid.width}
    if not grids:
        raise UserError(f"{file.source} is empty. It needs a header, and a row for each article.")
    return grids


def _filled_columns(grid: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column for column in grid if column.count()])


def _check_sheets(file: PlainFile, wanted: str | None) -> set[str]:
    """Check the extent of each sheet that is to be loaded, and give the names of the others."""
    others = set()
    with zipfile.ZipFile(file.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return set()
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            about = {key.rpartition("}")[2]: value for key, value in sheet.items()}
            if about["name"] == wanted or (wanted is None and about.get("state", "visible") == "visible"):
                member = str(PurePosixPath("/xl", targets[about["id"]])).lstrip("/")
                with archive.open(member) as xml:
                    _check_extent(f"{file.source}, sheet {about['name']!r}", xml)
            else:
                others.add(about["name"])
    return others


def _check_extent(place: str, xml: IO[bytes]) -> None:
    """Refuse a sheet with a far stray cell, since it is loaded as the rectangle around its filled cells."""
    filled, corners, rest = 0, [], b""
    while block := xml.read(2**22):
        whole, _, rest = (rest[-(2**22) :] + block).rpartition(b"row>")
        cells = (
            pl.Series([whole.decode(errors="replace")]).str.extract_all(_FILLED_CELL).explode().drop_nulls()
        )
        names = cells.str.extract(r"""\sr=["']([A-Za-z]{1,9}[0-9]{1,18})["']""").drop_nulls()
        if names.len():
            filled += names.len()
            letters = names.str.strip_chars_end("0123456789")
            corners.append(names[names.str.extract(r"(\d+)").cast(pl.Int64).arg_max() or 0])
            corners.append(names[letters.str.pad_start(9, "0").arg_max() or 0])
    if not corners:
        return
    lowest, rightmost = max(corners, key=_row), max(corners, key=_column)
    height, width = _row(lowest), _column(rightmost)
    if width > XLSX_COLUMNS or height * width > MAX_EMPTY_CELLS + MAX_EMPTY_FOR_EACH_FILLED * filled:
        furthest = " and ".join(sorted({lowest, rightmost}))
        raise UserError(
            f"{place}: its {filled:,} filled cells reach as far as {furthest}, "
            "with almost nothing between. Delete what has strayed from the table, and save the file again."
        )


def _row(cell: str) -> int:
    return int(re.sub(r"\D", "", cell))


def _column(cell: str) -> int:
    letters = re.sub(r"\d", "", cell).upper()
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
