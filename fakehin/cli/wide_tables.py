"""Tables of many columns, in a terminal of any width."""

from collections.abc import Iterable, Iterator

from rich import box
from rich.table import Table as Grid
from rich.text import Text

from fakehin import console
from fakehin.cli.output import cell, stdout
from fakehin.reports.typesetting import Bold, Table

_WIDEST_NAME, _GAP = 30, 2


def print_wide(tables: Iterable[Table]) -> None:
    """Columns that do not fit the terminal go in a further block. A legend is given only once."""
    explained: set[str] = set()
    for table in tables:
        stdout.print(cell(table.title), style="bold")
        for block in [range(len(table.header))] if table.words else _blocks(table):
            grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
            for place in block:
                left = table.words or not place
                grid.add_column(
                    cell(_stacked(table.header[place])), justify="left" if left else "right", overflow="fold"
                )
            for row in table.rows:
                grid.add_row(*(_tight(row[place]) for place in block))
            stdout.print(grid, "", sep="\n")
        if lines := [*(line for line in table.legend if line not in explained), *table.notes]:
            stdout.print(*map(cell, lines), "", sep="\n")
        explained.update(table.legend)


def _blocks(table: Table) -> Iterator[list[int]]:
    """The places of the columns in each block, which begins with the names."""
    columns = zip(map(_stacked, table.header), *table.rows, strict=True)
    names, *widths = (
        max(line.cell_len for text in column for line in _tight(text).split()) for column in columns
    )
    block, room = [0], stdout.width - min(names, _WIDEST_NAME)
    for place, width in enumerate(widths, start=1):
        if block[1:] and width + _GAP + sum(widths[other - 1] + _GAP for other in block[1:]) > room:
            yield block
            block = [0]
        block.append(place)
    yield block


def _stacked(header: str) -> str:
    return header.replace(" (", "\n(")


def _tight(text: str) -> Text:
    return Text(console.printable(text).replace(" ± ", "±"), style="bold" * isinstance(text, Bold))
