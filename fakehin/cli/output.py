"""Results, on standard output."""

import io
import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fakehin.console import printable
from fakehin.errors import clipped

stdout = Console(markup=False, highlight=False, emoji=False)
CHARACTERS_SHOWN = 300


def accept_any_text() -> None:
    """Redirected results are UTF-8 in any locale, as files are. A terminal shows `?` for what it lacks."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="replace")


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def cell(value: Any) -> Text:
    """A number, formatted, or text that stays text."""
    if isinstance(value, Text):
        return value
    if isinstance(value, float):
        return Text(f"{value:.4f}")
    return Text(f"{value:,}" if isinstance(value, int) else printable("" if value is None else value))


def shortened(text: str) -> str:
    return clipped(text, CHARACTERS_SHOWN)


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[Any]], left: int = 1) -> None:
    """A table whose first `left` columns are text and whose others are figures."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, name in enumerate(header):
        table.add_column(cell(name), justify="left" if position < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    stdout.print(Text(printable(title), style="bold"), table, "", sep="\n")
