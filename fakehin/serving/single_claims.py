"""Scoring the single claims of many clients. Thirty cost little more than one, and none affects another."""

from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from fakehin.data.tables.in_memory import frame_of
from fakehin.data.tables.sheet import Sheet
from fakehin.errors import UserError
from fakehin.inference.predictor import Predictor
from fakehin.reports.predictions import DECIMALS
from fakehin.serving.privacy import Answer, privately
from fakehin.serving.submission import Row


class _Header(NamedTuple):
    """What a row's keys alone settle. `text` is None unless `predict_one` can take all the other cells."""

    notes: list[str]
    id: str | None
    text: str | None


class SingleClaims:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor, self._layout = predictor, predictor.dataset.layout()
        self._header = lru_cache(64)(self._read_header)

    @staticmethod
    def takes(row: Row) -> bool:
        """How an object is laid out in columns depends on the rows beside it."""
        cells = (item for cell in row.values() for item in (cell if isinstance(cell, list) else [cell]))
        return bool(row) and all(cell is None or isinstance(cell, str) for cell in cells)

    def score(self, rows: list[Row]) -> list[Answer[Row] | UserError]:
        """For each row, what it would get if it were a table of its own."""
        alike: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, row in enumerate(rows):
            alike[tuple(row)].append(place)
        answers: dict[int, Answer[Row] | UserError] = {}
        for places in alike.values():
            answers.update(zip(places, self._score_alike([rows[place] for place in places]), strict=True))
        return [answers[place] for place in range(len(rows))]

    def _score_alike(self, rows: list[Row]) -> list[Answer[Row] | UserError]:
        """An error or a note about some row belongs to one client, so then the rows are parted."""
        try:
            header = self._header(tuple(rows[0]))
            if len(rows) == 1 and (quick := self._quickly(rows[0], header)):
                return [quick]
            scores, notes = privately(lambda: self._as_table(rows))
            if len(rows) == 1 or notes == header.notes:
                return [Answer(_rounded(row if header.id else row | {"id": "1"}), notes) for row in scores]
        except UserError as error:
            if len(rows) == 1:
                return [error]
        return self._score_alike(rows[: len(rows) // 2]) + self._score_alike(rows[len(rows) // 2 :])

    def _as_table(self, rows: list[Row]) -> list[Row]:
        parts = list(self._predictor.read(frame_of(rows)))  # here, or another thread would get the notes
        return self._predictor.predict(parts).to_dicts()

    def _quickly(self, row: Row, header: _Header) -> Answer[Row] | None:
        """As `predict --text` does, with no table to read."""
        if header.text is None:
            return None
        nodes = dict(row)
        text, id_ = nodes.pop(header.text), nodes.pop(header.id) if header.id else "1"
        if not all(isinstance(cell, str) and cell.strip() for cell in (text, id_)) or not id_.isprintable():
            return None
        scores = privately(lambda: self._predictor.predict_one(text, nodes)).value
        return Answer(_rounded(scores | {"id": id_.strip()}), header.notes)

    def _read_header(self, keys: tuple[str, ...]) -> _Header:
        layout = self._layout
        empty = privately(lambda: frame_of([dict.fromkeys(keys)]).clear()).value
        notes = privately(lambda: list(self._predictor.read(empty))).notes
        ids = Sheet("", empty, pl.Series()).find(layout.id_column, "id")
        id_ = None if ids is None else ids.name
        texts = [key for key in keys if key == "text" or [key] == list(layout.text_columns)]
        nodes = [{node.column, node.node_type}.intersection(keys) for node in layout.nodes]
        plain = len(texts) == 1 and len(keys) == 1 + (id_ in keys) + sum(map(bool, nodes))
        plain &= not any(node.link_values for node in layout.nodes)  # a link without them gets a note
        return _Header(notes, id_, texts[0] if plain else None)


def _rounded(scores: Row) -> Row:
    return {
        key: round(value, DECIMALS) if isinstance(value, float) else value for key, value in scores.items()
    }
