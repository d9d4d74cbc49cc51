"""Which of a source's own columns a node type may see. None may tell an article's label, split or id."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from fakehin.config import Choice
from fakehin.data.records import Records
from fakehin.data.tables.sheet import keys

_ROLES = ("label", "split", "id")
_ROWS_FOR_EACH_VALUE = 10
"""With fewer, a column could agree with the labels by chance."""


def harmless_columns(training: Records, asked_for: Collection[str]) -> list[str]:
    """Those that are not the label or the split under another name, and those that the user has asked for."""
    labels = training.articles["label"]

    def tells(cells: pl.Series) -> bool:
        values = cells.n_unique()
        decides = (
            1 < values <= len(cells) / _ROWS_FOR_EACH_VALUE
            and pl.DataFrame({"a": cells, "b": labels}).n_unique() == values
        )
        return (
            decides
            or cells.equals(labels)
            or (values == 1 and cells.equals(training.articles["split"], null_equal=False))
        )

    return [cells.name for cells in training.columns if cells.name in asked_for or not tells(cells)]


def blinded(records: Records, data: Choice, harmless: Collection[str] | None) -> Records:
    """Without ids and splits. A column that training lacked goes too, since nothing is known of it."""
    names = [] if harmless == [] else records.columns.columns
    kept = []
    if names:
        private = keys(filter(None, [*_ROLES, *(data.options.get(f"{role}_column") for role in _ROLES)]))
        allowed = set(keys(names if harmless is None else harmless)).difference(private)
        kept = [name for name, key in zip(names, keys(names), strict=True) if key in allowed]
    return replace(records, columns=records.columns.select(kept)).without("id", "split")
