"""Doing one client's work, so that its messages go to that client, and nothing of it stays behind."""

import re
import traceback
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

import polars as pl

from fakehin import console
from fakehin.errors import RunError, UserError
from fakehin.featurizers.encoder import cache

Value = TypeVar("Value")
_FLAG = re.compile(r"--(text-column|id-column|encoding|node|top)\b")


class Answer(NamedTuple, Generic[Value]):
    """`notes` are what the command line would have printed beside it."""

    value: Value
    notes: list[str]


def privately(work: Callable[[], Value]) -> Answer[Value]:
    try:
        with console.collected() as notes, cache.read_only():
            return Answer(work(), notes)
    except UserError:
        raise
    except (Exception, pl.exceptions.PanicException) as error:
        # A library's message may quote the claim, so only the place is logged.
        place = "".join(traceback.format_tb(error.__traceback__))
        console.note(f"Error: A request failed with {type(error).__name__}.\n{place}", style="red")
        raise RunError("The server failed on this request. Its log says where.") from None


def for_http(message: str) -> str:
    """With the query's parameters in place of the command line's flags."""
    return _FLAG.sub(lambda flag: f"?{flag[1].replace('-', '_')}=", message)
