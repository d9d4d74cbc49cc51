"""Where fakehin keeps things, and writing that never leaves half a file."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from fakehin.errors import RunError, UserError

_WRONG_PLACE = (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)


def cache_dir() -> Path:
    return Path(os.environ.get("FAKEHIN_CACHE") or platformdirs.user_cache_dir("fakehin"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once it is whole and on disk."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        wrong_place = isinstance(error, _WRONG_PLACE) or error.errno == errno.EROFS
        raise (UserError if wrong_place else RunError)(
            f"Cannot write {path}: {error.strerror or error}."
        ) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
