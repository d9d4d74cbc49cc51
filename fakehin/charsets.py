"""A user's file as text, whatever encoding it was saved in."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TextIO

from fakehin import console
from fakehin.errors import UserError, clipped

_BLOCK, _SAMPLE_BLOCKS = 4096, 64
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, *, source: str | None = None, fix: str = "Save it as UTF-8."
) -> Iterator[TextIO]:
    """Open a file in the given encoding, or else in the likeliest, which is named unless it is Unicode.

    `source` is what messages call the file, and `fix` is what to do about a wrong encoding.
    """
    source = source or str(path)
    # A pipe gives its bytes only once.
    codec = codec_name(encoding or (_detect(path, source, fix) if path.is_file() else "utf-8"))
    try:
        with path.open(encoding="utf-8-sig" if codec == "utf-8" else codec) as text:
            if not encoding and not codec.startswith("utf"):
                console.note(
                    f"{source} is not UTF-8{_first_fault(path, 'utf-8')}, so its encoding is taken to be "
                    f"{codec}, which gives {_example(text)!r}. Is that wrong? {fix}"
                )
            yield text
    except UnicodeError:
        raise UserError(
            f"{source} is not text in the encoding {codec}{_first_fault(path, codec)}. It is damaged there, "
            f"or has another encoding. {fix}"
        ) from None


def codec_name(encoding: str) -> str:
    """Python's own name for an encoding of text."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding)
    except (LookupError, ValueError):
        raise UserError(
            f"Unknown encoding {encoding!r}. Use a name such as utf-8, windows-1250, gb18030 or mac-roman."
        ) from None
    return codecs.lookup(encoding).name


def whole_characters(text: str) -> str:
    """The text with `?` for each half of a character, as in a post that was cut short inside an emoji."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _detect(path: Path, source: str, fix: str) -> str:
    import chardet

    with path.open("rb") as file:
        telling = (block for block in iter(lambda: file.read(_BLOCK), b"") if not block.isascii())
        sample = b"".join(islice(telling, _SAMPLE_BLOCKS))
    if encoding := chardet.detect(sample, prefer_superset=True, compat_names=False)["encoding"]:
        return encoding
    raise UserError(f"{source} is not text in any known encoding. {fix}")


def _example(text: TextIO) -> str:
    """The first words that depend on the encoding, by which a reader can judge it."""
    line = next((line for line in iter(text.readline, "") if not line.isascii()), "")
    text.seek(0)
    start = next((place for place, character in enumerate(line) if not character.isascii()), 0)
    word = max(line.rfind(" ", 0, start) + 1, start - 20)
    return clipped(line[word:].strip(), 40)


def _first_fault(path: Path, codec: str) -> str:
    if not path.is_file():
        return ""
    try:
        with path.open(encoding=codec, errors="surrogateescape") as lines:
            return next(
                (f" (line {n:,})" for n, line in enumerate(lines, 1) if _ESCAPED_BYTE.search(line)), ""
            )
    except UnicodeError:  # UTF-16's faults cannot be escaped
        return ""
