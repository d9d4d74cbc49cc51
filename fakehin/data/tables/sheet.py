"""A table as text, whatever its format: named columns, and each row's place in its file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import polars as pl

from fakehin import console
from fakehin.errors import UserError, unknown
from fakehin.text.normal_forms import name_key

HEAD_ROWS = 50
"""How far down a file its header may be."""

Row = Sequence[str | None]


def keys(names: Iterable[str | None]) -> list[str]:
    """What headers and labels are matched by."""
    return pl.select(name_key(pl.lit(pl.Series(list(names), dtype=pl.String)))).to_series().to_list()


@dataclass(frozen=True, eq=False)
class Sheet:
    """Some or all rows of a table.

    cells: text with no outer spaces, or null. A cell that held a list holds it as JSON.
    rows: each row's number as a spreadsheet shows it, for messages.
    """

    source: str
    cells: pl.DataFrame
    rows: pl.Series

    @classmethod
    def of(cls, source: str, cells: pl.DataFrame, first_row: int = 1) -> "Sheet":
        """Trim and number the rows."""
        trimmed = pl.all().str.strip_chars().replace("", None)
        return cls(
            source, cells.select(trimmed), pl.int_range(first_row, first_row + cells.height, eager=True)
        )

    @classmethod
    def tidy(cls, source: str, cells: pl.DataFrame, first_row: int = 1) -> "Sheet":
        """As `of`, without the rows that hold nothing at all."""
        sheet = cls.of(source, cells, first_row)
        return sheet.where(sheet.cells.select(pl.any_horizontal(pl.all().is_not_null())).to_series())

    @classmethod
    def concat(cls, parts: Iterable["Sheet"]) -> "Sheet":
        sheets = list(parts)
        cells = pl.concat([sheet.cells for sheet in sheets], how="diagonal")
        return cls(sheets[0].source, cells, pl.concat([sheet.rows for sheet in sheets]))

    def __len__(self) -> int:
        return self.rows.len()

    def where(self, kept: pl.Series) -> "Sheet":
        return (
            self if kept.all() else replace(self, cells=self.cells.filter(kept), rows=self.rows.filter(kept))
        )

    def blank(self) -> pl.Series:
        """A column of empty cells."""
        return pl.repeat(None, len(self), dtype=pl.String, eager=True)

    def find(self, *names: str | None) -> pl.Series | None:
        """The first of these columns that the table has, whatever its letter case, accents and spacing."""
        for name, key in zip(names, keys(names), strict=True):
            if name in self.cells.columns:
                return self.cells.get_column(str(name))
            matches = [header for header, other in self._keys.items() if other == key]
            if not matches and f"{key} (2)" in self._keys.values():
                matches = [header for header, other in self._keys.items() if other.startswith(f"{key} (")]
            if len(matches) > 1:
                raise UserError(
                    f"{self.source} has {len(matches)} columns called {name!r}. "
                    f"Rename one, or choose {' or '.join(map(repr, matches))}."
                )
            if matches:
                return self.cells.get_column(matches[0])
        return None

    def column(self, *names: str | None, fix: str = "") -> pl.Series:
        """As `find`, for a column that must be there."""
        cells = self.find(*names)
        if cells is None:
            wanted = next(name for name in names if name is not None)
            raise UserError(f"{self.source}: {unknown('column', wanted, self.cells.columns)} {fix}".strip())
        return cells

    def place(self, at_fault: pl.Series) -> str:
        """The file and the first row at fault, and how many more there are."""
        rows = self.rows.filter(at_fault)
        more = f" (and {rows.len() - 1:,} more)" if rows.len() > 1 else ""
        return f"{self.source}, row {rows[0]}{more}"

    @cached_property
    def _keys(self) -> dict[str, str]:
        return dict(zip(self.cells.columns, keys(self.cells.columns), strict=True))


def find_header(head: Sequence[Row], expected: Iterable[str]) -> tuple[int, int]:
    """The header's position among a file's first rows, and how many of the `expected` names it has.

    Where no row has any, the header is the first row that is not much narrower than the widest.
    """
    wanted = set(keys(expected))
    cells = iter(keys(cell and cell[:200] for row in head for cell in row))
    filled = [{next(cells) for _ in row} - {None, ""} for row in head]
    widest = max(map(len, filled), default=0)
    merits = [(len(row & wanted), 2 * len(row) > widest) for row in filled]
    best = max(merits, default=None)
    return (0, 0) if best is None else (merits.index(best), best[0])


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
