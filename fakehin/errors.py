"""Errors that a user can fix. The command line prints them with no traceback."""

import difflib
import importlib
import shlex
import signal
import sys
from collections.abc import Iterable
from types import ModuleType


class UserError(Exception):
    """A mistake in a command, a config or a file. The message gives the cause and the fix."""

    exit_status = 2


class RunError(UserError):
    """A sound request that could not be carried through, as on a full disk."""

    exit_status = 1


class Diverged(RunError):
    """The loss is no longer a number."""


class Interrupted(BaseException):
    """A signal stopped a command. Only the command line's own handlers raise it."""

    def __init__(self, number: int) -> None:
        super().__init__(f"Stopped by {signal.Signals(number).name}.")
        self.exit_status = 128 + number


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def listing(names: Iterable[object], most: int = 20) -> str:
    """Join names for a message, cutting a long list short."""
    shown = [clipped(str(name), 100) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(what: str, name: str, valid: Iterable[str]) -> UserError:
    """The error for a wrong name, with the nearest valid one and all the others."""
    names = list(valid)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f"Choose from: {listing(names, 40)}." if names else "There are none to choose from."
    return UserError(f"Unknown {what} {clipped(name, 100)!r}.{hint} {choices}")


def require(module: str, extra: str) -> ModuleType:
    """Import a library that only one of fakehin's extras installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise UserError(
            f"This needs the package {error.name}, which comes with the {extra!r} extra. Run:\n"
            # This Python's pip finds fakehin installed, wherever it came from, and adds only the extra.
            f'{shlex.quote(sys.executable)} -m pip install "fakehin[{extra}]"'
        ) from error
