"""The claims in a request: a JSON list of rows, or a file that the command line could read."""

import bz2
import gzip
import json
import lzma
import re
import traceback
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fakehin import console
from fakehin.data.records import Records
from fakehin.data.tables.containers import plain_file
from fakehin.data.tables.description import is_description
from fakehin.data.tables.in_memory import frame_of
from fakehin.data.tables.sheet import check_width
from fakehin.errors import UserError, clipped
from fakehin.serving import limits
from fakehin.serving.limits import TooLarge

Row = dict[str, Any]
Reader = Callable[..., Iterator[Records]]
_MAX_DEPTH = 10
_EXAMPLE = 'such as [{"text": "..."}]'


@dataclass(frozen=True)
class Submission:
    """The body is a file if it has a `filename`. `columns` are the table flags, under their Python names."""

    body: bytes
    filename: str | None = None
    columns: dict[str, Any] = field(default_factory=dict)

    @property
    def is_small(self) -> bool:
        return (
            not self.filename and len(self.body) <= limits.SMALL_BYTES and len(self.rows) <= limits.SMALL_ROWS
        )

    @cached_property
    def rows(self) -> list[Row]:
        """Numbers stay as written, as they do in a JSON file."""
        try:
            rows = json.loads(self.body, parse_int=str, parse_float=str, parse_constant=lambda _: None)
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"The body is not valid JSON ({error}). Send a list of rows, {_EXAMPLE}. "
                "For a file, send its bytes, with ?filename= and its name."
            ) from None
        if not isinstance(rows, list):
            raise UserError(f"The body must be a list of rows, {_EXAMPLE}.")
        if len(rows) > limits.MAX_ROWS:
            raise TooLarge("The list", f"{limits.MAX_ROWS:,} rows")
        columns: set[tuple[str, ...]] = set()
        for number, row in enumerate(rows, start=1):
            if not isinstance(row, dict):
                raise UserError(f"Row {number} is not an object. Send a list of objects, {_EXAMPLE}.")
            for column in _columns(row):
                columns.add(column)
                if len(columns) > limits.MAX_COLUMNS:
                    raise TooLarge("The list", f"{limits.MAX_COLUMNS:,} columns")
        return rows

    def read(self, reader: Reader, most: int = limits.MAX_ROWS) -> list[Records]:
        """Its parts, from `Predictor.read` or the like."""
        if self.filename:
            return self._read_file(reader, most)
        if len(self.rows) > most:
            raise TooLarge("The list", f"{most:,} rows")
        return list(reader(frame_of(self.rows), **self.columns) if self.rows else reader([]))

    def _read_file(self, reader: Reader, most: int) -> list[Records]:
        """The readers need a path. The copy has a name of ours, and is gone before any claim is scored."""
        name = clipped(self.filename or "", 100)
        ending = re.search(r"(\.[a-z0-9]{1,8}){0,2}\Z", (self.filename or "")[-20:].lower())
        with TemporaryDirectory() as folder:
            path = Path(folder, f"upload{ending and ending[0]}")
            if is_description(path):  # it could name the server's own files
                raise UserError(f"{name} describes tables, and holds none. Send the table itself.")
            path.write_bytes(self.body)
            try:
                with console.collected() as notes:
                    _check_unpacked_size(path)
                    parts = _within_limits(reader(path, **self.columns), name, most)
            except UserError as error:
                traceback.clear_frames(error.__traceback__)  # they hold the reader, and so its unpacked copy
                error.args = (str(error).replace(str(path), name),)
                raise
        for note in notes:
            console.note(note.replace(str(path), name))
        return parts


def _columns(value: Any, column: tuple[str, ...] = (), depth: int = 0) -> Iterator[tuple[str, ...]]:
    """The columns that a JSON value would be laid out in, with repeats."""
    if depth > _MAX_DEPTH:
        raise TooLarge("A row", f"{_MAX_DEPTH} levels of nesting")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _columns(inner, (*column, key), depth + 1)
        return
    yield column
    for inner in value if isinstance(value, list) else ():
        if isinstance(inner, dict | list):
            yield from _columns(inner, column, depth + 1)


def _check_unpacked_size(path: Path) -> None:
    """Before the file is unpacked, and again after, since it may hold a workbook, which is compressed too."""
    too_large = TooLarge(f"Unpacked, {path}", f"{limits.MAX_UNPACKED_BYTES / 1e6:g} MB")
    if _unpacked_bytes(path) > limits.MAX_UNPACKED_BYTES:
        raise too_large
    with plain_file(path) as file:
        if _unpacked_bytes(file.path) > limits.MAX_UNPACKED_BYTES:
            raise too_large


def _unpacked_bytes(path: Path) -> int:
    """Counted only as far as the limit. 0 for a plain file, or a damaged one, which the reader refuses."""
    for unpack in (gzip.open, bz2.open, lzma.open):
        with suppress(Exception), unpack(path) as stream:
            return stream.seek(limits.MAX_UNPACKED_BYTES + 1)
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())
    return 0


def _within_limits(parts: Any, name: str, most: int) -> list[Records]:
    def narrow(columns: int) -> None:
        if columns > limits.MAX_COLUMNS:
            raise TooLarge(name, f"{limits.MAX_COLUMNS:,} columns")

    check_width.set(narrow)  # each request's work has a context of its own
    read: list[Records] = []
    size = 0
    with closing(parts):  # or a reader's own temporary files would wait for the garbage collector
        for part in parts:
            read.append(part)
            size += part.articles["text"].str.len_bytes().cast(float).sum()
            if sum(map(len, read)) > most:
                raise TooLarge(name, f"{most:,} rows")
            narrow(part.columns.width)
            if size > limits.MAX_UNPACKED_BYTES:
                raise TooLarge(name, f"{limits.MAX_UNPACKED_BYTES / 1e6:g} MB of text")
    return read
