"""A table as a Python program holds it: a data frame, dicts or plain texts."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from fakehin.data.tables.nested import flat_columns
from fakehin.errors import UserError

_MISSING = ("None", "nan", "NaT", "<NA>")


class InMemory:
    """A caller's table, which travels among the settings in place of a path and is never stored."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame


def frame_of(table: Any) -> pl.DataFrame:
    """From a Polars or pandas frame, a dict of columns, one dict or several, or texts alone."""
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if hasattr(table, "iloc") and table.ndim == 2:  # Polars itself would need pyarrow for this
        table = (table.reset_index() if table.index.name else table).to_dict("list")
    if isinstance(table, Mapping) and all(map(_is_collection, table.values())):
        if len(set(map(len, table.values()))) > 1:
            raise UserError("These columns differ in length. Give each a value for every article.")
        columns = {str(name): list(map(written, cells)) for name, cells in table.items()}
    else:
        rows = [_row(row) for row in (table if _is_collection(table) else [table])]
        names = dict.fromkeys(name for row in rows for name in row)
        columns = {name: [row.get(name) for row in rows] for name in names}
    return pl.DataFrame([flat for name, cells in columns.items() for flat in flat_columns(name, cells)])


def written(value: Any) -> Any:
    """A Python value as a JSON file's reader gives it: text, a list, a dict, or None for any kind of gap."""
    if isinstance(value, str):
        return value
    if isinstance(value, Mapping):
        return {str(key): written(inner) for key, inner in value.items()}
    if _is_collection(value):
        return [item for item in map(written, value) if item is not None]
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return None if text in _MISSING else text.removesuffix(".0")


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _row(article: Any) -> dict[str, Any]:
    row = written(article)
    if isinstance(row, list):
        raise UserError(f'An article is a text, or a dict such as {{"text": "..."}}, not {str(row)[:80]}.')
    return row if isinstance(row, dict) else {"text": row}
