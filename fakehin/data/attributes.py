"""Attributes: the numbers and vectors that articles and nodes carry.

In a table, a number is a `Float64` column and a vector is a `Float32` array. Null or NaN means missing.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from fakehin.errors import UserError

Attributes = Mapping[str, float | Sequence[float] | np.ndarray | None]
"""One article's or node's, such as `{"followers": 120, "image": [0.3, 0.1]}`."""


def attribute_table(rows: Sequence[Attributes] | pl.DataFrame) -> pl.DataFrame:
    """Numbers and vectors in their proper types, from a mapping for each row or from any frame of them."""
    if isinstance(rows, pl.DataFrame):
        return pl.DataFrame([_typed(name, rows[name]) for name in rows.columns])
    names = dict.fromkeys(name for row in rows for name in row)
    return pl.DataFrame([_typed(name, [_plain(row.get(name)) for row in rows]) for name in names])


def attribute_names(schema: Mapping[str, Any], what: str) -> list[str]:
    """Which of a table's columns are numbers, or which are vectors, as `what` says."""
    return [name for name, dtype in schema.items() if dtype.is_nested() == (what == "vectors")]


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _typed(name: str, values: pl.Series | list[Any]) -> pl.Series:
    try:
        if isinstance(values, list):
            nested = any(isinstance(value, list | tuple) for value in values)
            values = pl.Series(name, values, pl.List(pl.Float32) if nested else pl.Float64)
        if not values.dtype.is_nested():
            return values.cast(pl.Float64)
        if isinstance(values.dtype, pl.Array):
            return values.cast(pl.Array(pl.Float32, values.dtype.size))
        values = values.to_frame().select(pl.when(pl.first().list.len() > 0).then(pl.first())).to_series()
        lengths = values.list.len().drop_nulls().unique().sort().to_list()
        if len(lengths) > 1:
            raise UserError(
                f"The vectors of {name!r} must all be of one length, but one has {lengths[0]:,} numbers "
                f"and another {lengths[-1]:,}."
            )
        return values.cast(pl.Array(pl.Float32, lengths[0])) if lengths else values.list.first().cast(float)
    except (TypeError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(f"{name!r} must hold numbers, or lists of numbers: {cause}") from error
