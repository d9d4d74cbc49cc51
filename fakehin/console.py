"""Messages and progress, on standard error. Results go to standard output, from the command line alone."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False)
_CONTROL_CODES = dict.fromkeys([*range(9), *range(11, 32), *range(127, 160)], "\N{REPLACEMENT CHARACTER}")
_bars: list[Progress] = []
_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


def printable(text: object) -> str:
    """Users' text with no control codes, so that it cannot drive the terminal."""
    return str(text).translate(_CONTROL_CODES)


def note(message: str, style: str | None = None) -> None:
    if (messages := _collected.get()) is not None:
        messages.append(printable(message))
    else:
        stderr.print(printable(message), style=style, soft_wrap=not stderr.is_terminal)


def warn(message: str) -> None:
    note(f"Warning: {message}", style="yellow")


@contextmanager
def collected() -> Iterator[list[str]]:
    """`silenced` for this thread alone, with its messages kept in a list."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """Show no messages and no progress."""
    before, stderr.quiet = stderr.quiet, True
    try:
        yield
    finally:
        stderr.quiet = before


@contextmanager
def without_logs(library: str) -> Iterator[None]:
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """A bar that leaves no trace. Yields `update(advance=, completed=, total=, description=, status=)`.

    Bars opened inside another are drawn beneath it.
    """
    if _collected.get() is not None:
        yield lambda **changes: None
        return
    outermost = not _bars
    bar = _new_bar() if outermost else _bars[0]
    task = bar.add_task(printable(description), total=total, status="")
    _bars.append(bar)
    try:
        if outermost:
            bar.start()
        yield lambda **changes: bar.update(task, **changes)
    finally:
        _bars.pop()
        bar.remove_task(task)
        if outermost and not bar.disable:
            bar.stop()


def shows_progress() -> bool:
    return not stderr.quiet and (stderr.is_terminal or stderr.is_jupyter)


def _new_bar() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=stderr,
        transient=True,
        refresh_per_second=4,
        redirect_stdout=False,
        disable=not shows_progress(),
    )
