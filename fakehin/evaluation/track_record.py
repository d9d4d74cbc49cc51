"""What a desk knows without a model: how its earlier verdicts on the same speaker went."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from fakehin.data.folds import numbered
from fakehin.data.records import Records
from fakehin.text.normal_forms import name_key

SPEAKERS = ("creator", "speaker", "author", "publisher", "source")
PRIOR_ROWS = 2
"""A record begins with this many average verdicts, so that a single one does not settle it."""


def speaker_type(records: Records) -> str | None:
    """The node type that says who made a claim."""
    present = {name.casefold(): name for name in records.links}
    return next((present[name] for name in SPEAKERS if name in present), None)


def track_record(
    links: pl.DataFrame, targets: np.ndarray, classes: int, ranges: Iterable[tuple[int, int]]
) -> Iterator[np.ndarray]:
    """For each range of rows, [rows, classes]: the classes' shares in their speakers' rows before it."""
    edges = links["row"].to_numpy(), numbered(links["name"], name_key)
    shape = len(targets), edges[1].max(initial=0) + 1
    speakers, verdicts = csr_array((np.ones(len(links), bool), edges), shape), np.eye(classes)[targets]
    for first, end in ranges:
        counts = speakers[first:end] @ (speakers[:first].T @ verdicts[:first])
        counts += PRIOR_ROWS * verdicts[:first].mean(axis=0)
        yield counts / counts.sum(axis=1, keepdims=True)
