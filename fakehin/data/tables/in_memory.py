"""A table as a Python program holds it: a data frame, dicts or plain texts."""

import re
from collections.abc import Iterable, Mapping
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from fakehin.charsets import whole_characters
from fakehin.data.tables.nested import Fields, as_text
from fakehin.data.tables.numbers import TWO_WAYS
from fakehin.data.tables.sheet import IN_MEMORY, Sheet
from fakehin.errors import UserError

_MISSING = ("None", "nan", "NaT", "<NA>")


class InMemory:
    """An in-memory table. It takes the place of a path in the settings, and is never saved."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame


def frame_of(table: Any) -> pl.DataFrame:
    """From a Polars or pandas frame, a dict of columns, one dict or several, or texts alone."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if hasattr(table, "iloc"):
        table = _pandas_columns(table)
    if isinstance(table, Mapping) and all(map(_is_collection, table.values())):
        if len(set(map(len, table.values()))) > 1:
            raise UserError("These columns differ in length. Give each a value for every article.")
        fields = Fields()
        columns = (fields.columns(str(name), list(map(written, cells))) for name, cells in table.items())
        return pl.DataFrame({column.name: column for column in chain.from_iterable(columns)})
    return Fields().frame([_row(row) for row in (table if _is_collection(table) else [table])])


def sheet_of(frame: pl.DataFrame) -> Sheet:
    """With a row for each of the frame's, even an empty one."""
    return Sheet.of(IN_MEMORY, as_text(frame))


def _pandas_columns(table: Any) -> dict[str, list[Any]]:
    """A frame's columns or a series' texts, with the named levels of the index. Polars would need pyarrow."""
    levels = {
        name: list(table.index.get_level_values(at)) for at, name in enumerate(table.index.names) if name
    }
    if table.ndim == 1:
        return levels | frame_of(list(table)).to_dict(as_series=False)
    if table.columns.has_duplicates:
        twin = table.columns[table.columns.duplicated()][0]
        raise UserError(f"The table has several columns called {twin!r}. Rename all but one.")
    return levels | table.to_dict("list")


def written(value: Any) -> Any:
    """A Python value as the JSON reader would give it: text, a list, a dict, or None if it is missing."""
    if isinstance(value, str):
        return whole_characters(value)
    if isinstance(value, Mapping):
        return {str(key): written(inner) for key, inner in value.items()}
    if hasattr(value, "detach") or (isinstance(value, np.ndarray) and not value.ndim):  # a tensor, say
        return written(value.tolist())
    if _is_collection(value):
        items = list(value)
        cells = list(map(written, items))
        in_place = any(cells) and any(isinstance(item, Real) for item in items)  # a vector keeps its gaps
        return cells if in_place else [cell for cell in cells if cell is not None]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if isinstance(value, Real) and re.match(TWO_WAYS, text):
        return f"{text}0"  # as in `as_text`
    return None if text in _MISSING else text.removesuffix(".0")


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _row(article: Any) -> dict[str, Any]:
    row = written(article)
    if isinstance(row, list):
        raise UserError(f'An article is a text, or a dict such as {{"text": "..."}}, not {str(row)[:80]}.')
    return row if isinstance(row, dict) else {"text": row}
