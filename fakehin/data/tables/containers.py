"""Copies a piped or compressed table to a plain file, which can be read more than once."""

import bz2
import gzip
import lzma
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

from fakehin.errors import UserError, listing
from fakehin.files import STANDARD_INPUT

MAX_EXPANSION, ALWAYS_UNPACKED_BYTES = 200, 2**27
ZIP = b"PK\x03\x04"
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"\xfd7zXZ\0": lzma}
_COMPRESSIONS |= {b"BZh%d1AY" % level: bz2 for level in range(1, 10)}
_PARTS_OF_A_WORKBOOK = {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}
_DAMAGE = (
    zipfile.BadZipFile,
    gzip.BadGzipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
)


@dataclass(frozen=True)
class PlainFile:
    """`source` is what messages call it, and `suffix` is how its own name ended, if it had one."""

    path: Path
    source: str
    suffix: str

    def starts_with(self, *signatures: bytes) -> bool:
        with self.path.open("rb") as file:
            return file.read(8).startswith(signatures)


@contextmanager
def plain_file(path: Path) -> Iterator[PlainFile]:
    """The file itself, or a temporary copy of what it holds."""
    if "\0" in str(path):
        raise UserError(f"{str(path)!r} cannot be the name of a file.")
    with ExitStack() as copies:
        file = PlainFile(path, str(path), path.suffix.lower())
        if path == STANDARD_INPUT or path.is_fifo():
            file = _drained(path, Path(copies.enter_context(TemporaryDirectory()), "table"))
        elif path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file. Name one that holds a table.")
        if file.starts_with(*_COMPRESSIONS) or _is_zipped(file):
            file = _unpacked(file, path.stem, Path(copies.enter_context(TemporaryDirectory()), "table"))
        yield file


def _drained(pipe: Path, copy: Path) -> PlainFile:
    with copy.open("wb") as kept:
        if pipe != STANDARD_INPUT:
            with pipe.open("rb") as stream:
                shutil.copyfileobj(stream, kept)
            return PlainFile(copy, str(pipe), pipe.suffix.lower())
        if sys.stdin is None or sys.stdin.isatty():
            raise UserError("`-` stands for standard input, but nothing is piped in. Name a file.")
        shutil.copyfileobj(sys.stdin.buffer, kept)
    return PlainFile(copy, "Standard input", "")


def _is_zipped(file: PlainFile) -> bool:
    """A workbook is a zip archive too."""
    if not file.starts_with(ZIP, b"PK\x05\x06"):
        return False
    try:
        with zipfile.ZipFile(file.path) as archive:
            return _PARTS_OF_A_WORKBOOK.isdisjoint(archive.namelist())
    except _DAMAGE:
        return file.suffix == ".zip"


def _unpacked(file: PlainFile, name: str, copy: Path) -> PlainFile:
    limit = max(MAX_EXPANSION * file.path.stat().st_size, ALWAYS_UNPACKED_BYTES)
    try:
        with ExitStack() as opened, copy.open("wb") as kept:
            if module := next(
                (m for signature, m in _COMPRESSIONS.items() if file.starts_with(signature)), None
            ):
                packed = opened.enter_context(module.open(file.path))
            else:
                archive = opened.enter_context(zipfile.ZipFile(file.path))
                name = _only_member(archive, file.source)
                packed = opened.enter_context(archive.open(name))
            while block := packed.read(2**20):
                kept.write(block)
                if kept.tell() > limit:
                    raise UserError(
                        f"{file.source} unpacks to over {MAX_EXPANSION} times its size. "
                        "If it really is a table, unpack it yourself."
                    )
    except _DAMAGE:
        raise UserError(
            f"{file.source} cannot be unpacked: it is cut short, is damaged or has a password. "
            "Copy it again, or unpack it yourself."
        ) from None
    return PlainFile(copy, file.source, PurePosixPath(name).suffix.lower())


def _only_member(archive: zipfile.ZipFile, source: str) -> str:
    """Folders and hidden files, such as those that macOS adds, do not count."""
    names = [name for name in archive.namelist() if name.rpartition("/")[2][:1] not in ("", ".")]
    if len(names) != 1:
        held = f"{len(names):,} files ({listing(names, 5)})" if names else "no file"
        raise UserError(f"{source} holds {held}. Unpack it, and name the one table that you mean.")
    return names[0]
