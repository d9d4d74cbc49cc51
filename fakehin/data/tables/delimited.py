"""CSV and TSV files, read a block at a time.

Polars parses the blocks that are well formed. It cannot say where a block is not, so those go through
the `csv` module row by row, which either reads them as they were meant or names the row at fault.
"""

import importlib.util
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, islice
from types import ModuleType
from typing import TextIO

import polars as pl

from fakehin import console
from fakehin.data.tables.header import HEAD_ROWS, check_header, find_header, under_header
from fakehin.data.tables.sheet import Sheet, check_width
from fakehin.errors import UserError

BLOCK_CHARACTERS = 4_000_000
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"  # in a file of one column, a comma is part of the text


def _own_csv() -> ModuleType:
    """A second instance of `csv`'s parser, whose limit on a cell's size is not the whole process's."""
    spec = importlib.util.find_spec("_csv")
    assert spec is not None
    assert spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


csv = _own_csv()


def read_delimited(source: str, stream: TextIO, expected: Sequence[str], or_lines: bool) -> Iterator[Sheet]:
    """With `or_lines`, a file that is plainly no table is taken as one claim a line."""
    sample = stream.read(100_000) + stream.readline()
    if "\0" in sample.partition("\n")[0].rstrip("\0"):
        raise UserError(
            f"{source} is not a table of text. Save it as CSV in UTF-8 or as xlsx, or add --encoding."
        )
    if not sample.strip():
        raise UserError(f"{source} is empty. It needs a header, and a row for each article.")
    delimiter = max(_DELIMITERS, key=lambda delimiter: _merit(_head(sample, delimiter), expected))
    head = _head(sample, delimiter)
    position, found = find_header(head, expected)
    stream.seek(0)
    if or_lines and not _is_table(head, position, bool(found), delimiter):
        yield from _read_lines(source, stream)
        return
    if expected and not found:
        check_header(source, head[position:])
    header = next(islice(csv.reader(iter(stream.readline, ""), delimiter=delimiter), position, None))
    check_width.get()(len(header))
    body = _Body(source, stream, delimiter if len(header) > 1 else _NO_DELIMITER, header, position + 1)
    yield from under_header(source, header, position + 2, body.grids())


def _is_table(head: list[list[str]], position: int, named: bool, delimiter: str) -> bool:
    """Whether the file is a table: most rows are as wide as a header that is expected or is not prose."""
    header, rows = head[position], [row for row in head if row]
    if named and position == 0 and not any(cell.startswith(" ") for cell in header):
        return True
    is_prose = delimiter != "\t" and any(cell.startswith(" ") or cell[:3].isdigit() for cell in header[1:])
    alike = sum(len(row) == len(header) for row in rows)
    return 2 * alike > len(rows) > 1 and (len(header) > 1 and (named or not is_prose))


def _read_lines(source: str, stream: TextIO) -> Iterator[Sheet]:
    console.note(f"{source} has no header, so each line is read as a claim.")
    first_row = 1
    while lines := stream.readlines(BLOCK_CHARACTERS):
        yield Sheet.tidy(source, pl.DataFrame({"text": [line.rstrip("\n") for line in lines]}), first_row)
        first_row += len(lines)


def _head(sample: str, delimiter: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(sample), delimiter=delimiter), HEAD_ROWS))


def _merit(head: list[list[str]], expected: Sequence[str]) -> tuple[int, bool, int, int]:
    """A sort key for delimiters. The best finds the expected headers, and gives most rows their width."""
    position, found = find_header(head, expected)
    width = len(head[position])
    return found, width > 1, Counter(map(len, head[position:]))[width], width


class _Body:
    """The rows below a header."""

    def __init__(self, source: str, stream: TextIO, delimiter: str, header: list[str], row: int) -> None:
        self.source, self.stream, self.delimiter, self.row = source, stream, delimiter, row
        self.width = width = len(header)
        self.spaced = all(name.startswith(" ") for name in header[1:])
        self.schema = pl.Schema({str(position): pl.String for position in range(width)})
        self.short_rows: list[int] = []
        self.joined_rows: list[int] = []
        between = f"\\x{ord(delimiter):02x}"
        inside = r'[^"\t]' if delimiter == "\t" else '[^"]'
        cell = f'(?:"(?:{inside}|"")*"|[^"\\n{between}]*)'
        self.well_formed = f"\\A(?:(?:{cell}{between}){{{width - 1}}}{cell}\\n)+\\z"

    def grids(self) -> Iterator[pl.DataFrame]:
        yield self._grid(self._block())
        while block := self._block():
            yield self._grid(block)
        self._warn(
            self.short_rows,
            f"fewer cells than the header's {self.width}, so the last are read as empty. "
            "If a text breaks across lines there, put it in quotes.",
        )
        self._warn(
            self.joined_rows,
            "quotes join lines that could each be a row, and they are read as one. If they are rows, "
            'put each cell that holds a quote in quotes, and write that quote twice ("").',
        )

    def _warn(self, rows: list[int], problem: str) -> None:
        if rows:
            more = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            console.warn(f"{self.source}, row {rows[0]}{more}: {problem}")

    def _block(self) -> str:
        """Whole lines, ending outside quotes if that is near."""
        lines = [self.stream.read(BLOCK_CHARACTERS) + self.stream.readline()]
        quotes = lines[0].count('"')
        while quotes % 2 and len(lines) < 1000 and (line := self.stream.readline()):
            lines.append(line)
            quotes += line.count('"')
        block = "".join(lines).replace("\0", "")  # the padding of fixed-width exports
        return block if block.endswith("\n") or not block else block + "\n"

    def _grid(self, block: str) -> pl.DataFrame:
        first_row = self.row + 1
        grid = self._parsed(block)
        broken = compress(grid, grid.select(pl.all().str.contains("\n", literal=True).any()).row(0))
        self.joined_rows += sorted({first_row + row for cells in broken for row in self._holding_rows(cells)})
        return grid

    def _holding_rows(self, cells: pl.Series) -> pl.Series:
        """The positions of the multi-line cells that hold enough delimiters to be several rows.

        Two stray quotes make such a cell, but it is also valid CSV, so the reader can only warn.
        """
        positions = cells.str.contains("\n", literal=True).arg_true()
        texts = cells.gather(positions)
        needed = texts.str.count_matches("\n+") * (self.width - 1)
        if not self.spaced:  # then a comma before a space or inside a number is part of the text
            texts = texts.str.replace_all(r"[,;|]\s|[0-9](?:,[0-9]{3})+", "")
        return positions.filter(texts.str.count_matches(self.delimiter, literal=True) >= needed)

    def _parsed(self, block: str) -> pl.DataFrame:
        if self.width > 200 or not pl.Series([block]).str.contains(self.well_formed).item():
            return pl.DataFrame(list(self._rows(block)), schema=self.schema, orient="row")
        # The added line stands for the header, so that empty rows at the start are kept and counted.
        text = self.delimiter.join(self.schema) + "\n" + block
        grid = pl.read_csv(text.encode(), separator=self.delimiter, infer_schema=False)
        self.row += grid.height
        return grid

    def _rows(self, block: str) -> Iterator[list[str]]:
        waiting = io.StringIO(block).readlines()[::-1]
        taken: list[str] = []

        def take() -> str:
            taken.append(waiting.pop() if waiting else self.stream.readline())
            return taken[-1]

        reader = csv.reader(iter(take, ""), delimiter=self.delimiter, strict=True, skipinitialspace=True)
        while waiting:
            self.row += 1
            taken.clear()
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            if cells is None or (len(taken) > 1 and self._swallowed_rows(taken, cells)):
                cells = self._with_plain_quotes(taken[0])
                waiting.extend(line for line in reversed(taken[1:]) if line)
                reader = csv.reader(iter(take, ""), reader.dialect)
            yield cells if len(cells) == self.width else self._fitted(cells)

    def _swallowed_rows(self, lines: list[str], cells: list[str]) -> bool:
        """Whether one parsed row is really several rows, joined by two unrelated quotes."""
        if self.width == 1 or (self.delimiter != "\t" and len(cells) == self.width):
            return False
        return all(line.count(self.delimiter) == self.width - 1 for line in lines if line.strip())

    def _with_plain_quotes(self, line: str) -> list[str]:
        cells = line.rstrip("\n").split(self.delimiter)
        if len(cells) != self.width:
            raise UserError(
                f"{self.source}, row {self.row}: a quote is not closed, or text follows it: {line[:80]!r}. "
                f'Put the whole cell in quotes, and write each quote inside it twice ("").'
            )
        return cells

    def _fitted(self, cells: list[str]) -> list[str]:
        if "".join(cells[self.width :]).strip():
            raise UserError(
                f"{self.source}, row {self.row}: {len(cells)} cells, where the header has {self.width}. "
                f"Put any cell that holds {self.delimiter!r} in quotes."
            )
        if len(cells) < self.width and "".join(cells).strip():
            self.short_rows.append(self.row)
        return list(islice(chain(cells, [""] * self.width), self.width))
