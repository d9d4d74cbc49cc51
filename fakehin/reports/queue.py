"""The queue as an editor reads it, with each claim beside its score."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import polars as pl

from fakehin.data.records import Records
from fakehin.files import replacing
from fakehin.inference.cases import unused_name
from fakehin.reports.predictions import write_workbook

if TYPE_CHECKING:
    from fakehin.inference.predictor import Predictor

CLAIM = f"claim {uuid4()}"
"""No header of a user's is called this."""
_AFTER_THE_CLAIM = ("reason", "nearest_verdict", "nearest_claim", "flags", "story", "story_size")
_WIDTHS = {"rank": 7, "p_fake": 8, "reason": 42, "nearest_claim": 42, "flags": 26}


def queue_with_claims(
    predictor: "Predictor", parts: Iterable[Records], top: int | None = None, stories: bool = False
) -> pl.DataFrame:
    """The queue with one more column, `CLAIM`: the text that was scored, from whichever columns it came."""
    claims = (
        replace(part, columns=pl.DataFrame([*part.columns, part.articles["text"].alias(CLAIM)]))
        for part in parts
    )
    return predictor.predict(claims, rank=True, top=top, stories=stories)


def write_queue(queue: pl.DataFrame, out: Path) -> None:
    """A workbook of `queue_with_claims`, which opens on rank, score, claim, reason and past check."""
    claims, queue = queue[CLAIM], queue.drop(CLAIM)
    given = queue[:, queue.columns.index("story_size") + 1 : queue.columns.index("flags")]
    same = {column.name: (column.alias("cells").fill_null("") == claims).sum() for column in given}
    name = max(same, key=same.__getitem__, default=None)
    if name is None or 2 * same[name] < len(queue):  # as when a title and a body were joined
        name = unused_name("text", "whole_", queue.columns)
        queue = queue.with_columns(claims.alias(name))
    first = ["rank", "p_fake", name, *_AFTER_THE_CLAIM]
    rest = [column for column in queue.columns if column not in first]
    with replacing(out) as scratch:
        write_workbook([queue[first + rest]], scratch, {name: 50, **_WIDTHS})
