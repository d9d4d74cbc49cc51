"""Finding the header among a file's first rows, and naming the columns below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count

import polars as pl

from fakehin import console
from fakehin.data.tables.sheet import Sheet, keys
from fakehin.errors import UserError, clipped

HEAD_ROWS, HEAD_COLUMNS = 50, 20_000
"""How far down a file its header may be, and how far across it is looked at."""

Row = Sequence[str | None]
_NUMBER = re.compile(r"(?!(19|20)\d\d$)\d[\d.:/-]*")  # a year may well head a column
_SENTENCE = re.compile(r"\s\w{4,}[.!]$|[\u3002\uff01]")


def find_header(head: Sequence[Row], expected: Iterable[str]) -> tuple[int, int]:
    """The header's position among a file's first rows, and how many of the `expected` names it has.

    Where no row has any, the header is the first row that is not much narrower than the widest.
    """
    wanted, head = set(keys(expected)), [row[:HEAD_COLUMNS] for row in head]
    cells = iter(keys(cell and cell[:200] for row in head for cell in row))
    filled = [{next(cells) for _ in row} - {None, ""} for row in head]
    widest = max(map(len, filled), default=0)
    merits = [(len(row & wanted), 2 * len(row) > widest) for row in filled]
    best = max(merits, default=None)
    return (0, 0) if best is None else (merits.index(best), best[0])


def check_header(source: str, head: Sequence[Row]) -> None:
    """Raise if the first row has none of the expected names and looks like a row of data."""
    first, *rest = head
    for position, cell in enumerate(cell.strip() if cell else "" for cell in first):
        recurs = cell and any(cell == (row[position] or "").strip() for row in rest if len(row) > position)
        is_prose = not cell.endswith(("?", ":", ")")) and (
            len(cell) > 60 or len(cell.split()) > 6 or _SENTENCE.search(cell)
        )
        if recurs or is_prose or _NUMBER.fullmatch(cell):
            start = clipped(", ".join(filter(None, first)), 60)
            raise UserError(
                f"{source} seems to have no header: it starts with {start!r}. "
                "Add a first row that names the columns, such as text and label. "
                "If that row does name them, choose among them with flags such as --text-column."
            )


def under_header(source: str, header: Row, first_row: int, grids: Iterable[pl.DataFrame]) -> Iterator[Sheet]:
    """Name the columns of the `grids` that follow a header, the first of which starts at `first_row`."""
    written = [(cell or "").strip().lstrip("\ufeff") for cell in header]
    names = [name or f"column {number}" for number, name in enumerate(written, start=1)]
    for twin in [name for name, times in Counter(names).items() if times > 1]:
        numbered = (f"{twin} ({number})" for number in count(1))
        names = [
            next(new for new in numbered if new not in names) if name == twin else name for name in names
        ]
    is_header = [pl.nth(position).eq_missing(name) for position, name in enumerate(written) if name]
    for grid in grids:
        sheet = Sheet.tidy(source, grid.rename(dict(zip(grid.columns, names, strict=True))), first_row)
        first_row += grid.height
        if len(is_header) > 1 and (repeats := sheet.cells.select(pl.all_horizontal(is_header))[:, 0]).any():
            console.note(f"{sheet.place(repeats)}: skipped, as it repeats the header.")
            sheet = sheet.where(~repeats)
        yield sheet
