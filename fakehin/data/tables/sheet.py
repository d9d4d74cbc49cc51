"""A table as text, whatever its format: named columns, and each row's place in its file."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

import polars as pl

from fakehin.charsets import whole_characters
from fakehin.errors import UserError, unknown
from fakehin.text.normal_forms import header_key

IN_MEMORY = "The table"
"""What messages call a table that is not a file."""
DecimalMark = Literal[".", ","]
check_width: ContextVar[Callable[[int], None]] = ContextVar("check_width", default=lambda columns: None)
"""Is told a table's width before its cells are read, so that a server can refuse it at once."""


def keys(names: Iterable[str | None]) -> list[str]:
    """The normalized form in which headers are compared."""
    return list(_keys_of(tuple(names)))


@lru_cache(maxsize=256)  # the same few are looked for in every table
def _keys_of(names: tuple[str | None, ...]) -> list[str]:
    whole = [name and whole_characters(name) for name in names]
    return pl.select(header_key(pl.lit(pl.Series(whole, dtype=pl.String)))).to_series().to_list()


@lru_cache(maxsize=1024)
def header_words(header: str) -> frozenset[str]:
    """The words of a header such as `is_true` or `zipCode`."""
    spaced = pl.lit(header).str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    return frozenset(pl.select(header_key(spaced).str.extract_all(r"\p{L}+")).item())


@dataclass(frozen=True, eq=False)
class Sheet:
    """Some or all rows of a table.

    cells: text with no outer spaces, or null. A cell that held a list holds it as JSON.
    rows: each row's number as a spreadsheet shows it, for messages.
    decimal: the file's decimal mark, if the user has given it.
    """

    source: str
    cells: pl.DataFrame
    rows: pl.Series
    decimal: DecimalMark | None = None

    @classmethod
    def of(cls, source: str, cells: pl.DataFrame, first_row: int = 1) -> "Sheet":
        """Trim and number the rows."""
        trimmed = pl.all().str.strip_chars_end("\0").str.strip_chars().replace("", None)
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
        return replace(sheets[0], cells=cells, rows=pl.concat([sheet.rows for sheet in sheets]))

    def __len__(self) -> int:
        return self.rows.len()

    def where(self, kept: pl.Series) -> "Sheet":
        return (
            self if kept.all() else replace(self, cells=self.cells.filter(kept), rows=self.rows.filter(kept))
        )

    def places(self, positions: pl.Series) -> "Sheet":
        """These rows with no cells, for messages about values that were taken from them."""
        return replace(self, cells=pl.DataFrame(), rows=self.rows.gather(positions))

    def blank(self) -> pl.Series:
        """A column of empty cells."""
        return pl.repeat(None, len(self), dtype=pl.String, eager=True)

    def find(self, *names: str | None) -> pl.Series | None:
        """The first of these columns that the table has, whatever its letter case, accents and spacing."""
        for name, key in zip(names, keys(names), strict=True):
            if name in self.cells.columns:
                return self._cells_of(str(name))
            matches = [header for header, other in self._keys.items() if other == key]
            if not matches and f"{key} (2)" in self._keys.values():
                matches = [header for header, other in self._keys.items() if other.startswith(f"{key} (")]
            if len(matches) > 1:
                raise UserError(
                    f"{self.source} has {len(matches)} columns called {name!r}. "
                    f"Rename one, or choose {' or '.join(map(repr, matches))}."
                )
            if matches:
                return self._cells_of(matches[0])
        return None

    def column(self, *names: str | None, fix: str = "") -> pl.Series:
        """As `find`, for a column that must be there."""
        cells = self.find(*names)
        if cells is None:
            wanted = next(name for name in names if name is not None)
            raise UserError(f"{self.source}: {unknown('column', wanted, self.cells.columns)} {fix}".strip())
        return cells

    def headers(self, names: Iterable[str | None]) -> set[str]:
        """The table's own spelling of each of these headers that it has."""
        return {cells.name for cells in map(self.find, names) if cells is not None}

    def quote(self, cells: pl.Series, at_fault: pl.Series) -> str:
        """`place`, and the first cell at fault."""
        return f"{self.place(at_fault)}: {cells.filter(at_fault)[0][:60]!r} in {cells.name!r}"

    def place(self, at_fault: pl.Series) -> str:
        """The file and the first row at fault, and how many more there are."""
        rows = self.rows.filter(at_fault)
        more = f" (and {rows.len() - 1:,} more)" if rows.len() > 1 else ""
        return f"{self.source}, row {rows[0]}{more}"

    def _cells_of(self, header: str) -> pl.Series:
        # Polars takes such a name for a pattern, and loses the column unless the pattern matches the name.
        is_pattern = header.startswith("^") and header.endswith("$")
        if is_pattern and not pl.Series([header]).str.contains(header, strict=False).item():
            raise UserError(f"{self.source}: rename the column {header!r}, without the ^ and $ around it.")
        return self.cells.get_column(header)

    @cached_property
    def _keys(self) -> dict[str, str]:
        return dict(zip(self.cells.columns, keys(self.cells.columns), strict=True))
