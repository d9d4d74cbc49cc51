"""Where fakehin keeps things, and writing that never leaves half a file or costs the user one."""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs

from fakehin.errors import RunError, UserError, clipped

STANDARD_INPUT = Path("-")
_WRONG_PLACE = (PermissionError, FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError)
_WRONG_NAME = (errno.EROFS, errno.ENAMETOOLONG, errno.ELOOP, errno.EINVAL)


def cache_dir() -> Path:
    return Path(os.environ.get("FAKEHIN_CACHE") or platformdirs.user_cache_dir("fakehin"))


def same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except (OSError, ValueError):
        return False


def check_writable(out: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse to replace a read-only file, one of the `inputs` under any name, or a file in such a folder.

    Commands call this before they do any work, with `data.inputs.files_read` as the inputs.
    """
    if (status := _status(out)) is None:
        return
    if not stat.S_ISREG(status.st_mode):
        what = "a folder" if stat.S_ISDIR(status.st_mode) else "not a plain file"
        raise UserError(f"Cannot write {out}: it is {what}. Name a file.")
    places = [status, *(folder.stat() for folder in out.resolve().parents)]
    for path in inputs:
        with suppress(OSError, ValueError):
            read = os.fstat(0) if path == STANDARD_INPUT else path.stat()
            if any(os.path.samestat(read, place) for place in places):
                which = "it" if path in (out, out.absolute(), STANDARD_INPUT) else path
                raise UserError(
                    f"Writing {out} would overwrite an input: this command or its model reads {which}. "
                    "Choose another --out."
                )
    # The bits as well, because the superuser has access to everything.
    if not status.st_mode & 0o222 or not os.access(out, os.W_OK):
        raise UserError(f"{out} is read-only, so it is not replaced. Choose another --out.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place and permissions of `path` once it is whole and on disk."""
    check_writable(path)
    target = path.resolve()  # a link stays a link
    scratch = target.with_name(f".{target.name[:40]}.{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if before := _status(target):
            scratch.touch(0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if before:
            give_permissions(scratch, before)
        scratch.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def give_permissions(path: Path, before: os.stat_result) -> None:
    """The owner, group and mode of the file that `path` replaces, as far as this user and disk allow."""
    for owner in (before.st_uid, -1) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(path, owner, before.st_gid)
    with suppress(OSError):
        path.chmod(stat.S_IMODE(before.st_mode))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise _cannot_write(path, error) from None


def _cannot_write(path: Path, error: OSError) -> UserError:
    kind = UserError if isinstance(error, _WRONG_PLACE) or error.errno in _WRONG_NAME else RunError
    return kind(f"Cannot write {clipped(str(path), 200)}: {error.strerror or error}.")
