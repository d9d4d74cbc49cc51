"""What links say besides whom they join: their weights, kinds and times."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse

from fakehin import console
from fakehin.data.tables.values import kind_keys
from fakehin.errors import listing

HEAVIEST = 1e6
"""In typical weights. No link is stronger than one of this weight, which also stands in for infinity."""
UNIX_TIMES_FROM = 6e8
"""As a date this is in 1989. As a delay it is 19 years, which no article waits for its first link."""
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class LinkSpace:
    """What the training links of one type say, and on what scale.

    typical_weight: the median size of their weights, or None if they have none.
    time_scale: the mean and deviation of the asinh of their times, or None if they have none.
    """

    typical_weight: float | None = None
    kinds: Sequence[str] = ()
    time_scale: Sequence[float] | None = None

    @classmethod
    def fit(cls, links: pl.DataFrame) -> "LinkSpace":
        space = cls(kinds=sorted({*_kinds(links["kind"].unique()).drop_nulls()}) if "kind" in links else ())
        if "weight" in links and not np.isnan(sizes := np.abs(_floats(links["weight"]))).all():
            sizes = sizes[(sizes > 0) & (sizes < np.inf)]
            space = replace(
                space, typical_weight=float(np.median(sizes.clip(max=_FLOAT32_MAX))) if len(sizes) else 1.0
            )
        if "time" in links and not np.isnan(delays := _delays(links)).all():
            delays = np.arcsinh(delays[~np.isnan(delays)])
            space = replace(space, time_scale=[float(delays.mean()), max(float(delays.std()), 0.01)])
        return space

    @property
    def weighted(self) -> bool:
        return self.typical_weight is not None

    @property
    def timed(self) -> bool:
        return self.time_scale is not None

    @property
    def dim(self) -> int:
        """The width of `Edges.attributes`, which is 0 for links that say nothing."""
        return self.weighted + len(self.kinds) + 2 * self.timed

    def merge(
        self, links: pl.DataFrame, columns: np.ndarray, shape: tuple[int, int]
    ) -> tuple[scipy.sparse.csr_array, "LinkValues | None"]:
        """A matrix of ones with an entry for each distinct pair, and what the links of each pair say.

        Each link runs from its `row` to its place in `columns`. One with -1 there names no node.
        """
        named = columns >= 0
        rows, columns = links["row"].to_numpy()[named].astype(np.int32), columns[named].astype(np.int32)
        matrix = scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)
        matrix.data[:] = 1  # a node named twice in one cell is one link
        if not self.dim:
            return matrix, None
        entries = np.unique(rows.astype(np.int64) * shape[1] + columns, return_inverse=True)[1]
        weights = kinds = times = None
        if self.typical_weight is not None:
            given = _floats(links["weight"])[named] if "weight" in links else np.full(len(rows), np.nan)
            most = HEAVIEST * self.typical_weight
            given = np.nan_to_num(given, nan=self.typical_weight, posinf=most, neginf=-most)
            weights = np.bincount(entries, given, matrix.nnz).astype(float)
        if self.kinds:
            codes = np.full(len(rows), -1)
            if "kind" in links:
                spellings = links["kind"].unique()
                known = _kinds(spellings).cast(pl.Enum(self.kinds), strict=False).to_physical().cast(pl.Int32)
                if spellings.count() and not known.count():
                    console.warn(
                        f"These links, such as {spellings.drop_nulls().min()!r}, are of no kind that "
                        f"training saw: {listing(self.kinds)}."
                    )
                codes = links["kind"].replace_strict(spellings, known.fill_null(-1)).to_numpy()[named]
            places = (entries[codes >= 0].astype(np.int32), codes[codes >= 0].astype(np.int32))
            ones = np.ones(len(places[0]), np.float32)
            kinds = scipy.sparse.csr_array((ones, places), (matrix.nnz, len(self.kinds)))
        if self.timed:
            times = np.full(matrix.nnz, np.nan, np.float32)
            if "time" in links:
                np.fmin.at(times, entries, single(_delays(links)[named]))
        return matrix, LinkValues(self, weights, kinds, times)


@dataclass(frozen=True, eq=False)
class LinkValues:
    """A row for each entry of a matrix of links. `Edges` has the same as tensors, and describes them."""

    space: LinkSpace
    weights: np.ndarray | None
    kinds: scipy.sparse.csr_array | None
    times: np.ndarray | None

    def take(self, entries: np.ndarray) -> "LinkValues":
        weights, kinds, times = (
            None if each is None else each[entries] for each in (self.weights, self.kinds, self.times)
        )
        return LinkValues(self.space, weights, kinds, times)

    @cached_property
    def strengths(self) -> np.ndarray | None:
        if self.weights is None or self.space.typical_weight is None:
            return None
        typical = self.space.typical_weight
        return np.log2(1 + np.minimum(np.abs(self.weights), HEAVIEST * typical) / typical).astype(np.float32)

    @property
    def attributes(self) -> np.ndarray:
        columns = []
        if self.weights is not None:
            columns.append(np.sign(self.weights) * self.strengths)
        if self.kinds is not None:
            columns.append(np.log2(1 + self.kinds.toarray()))
        if self.times is not None and self.space.time_scale:
            mean, deviation = self.space.time_scale
            scaled = ((np.arcsinh(self.times) - mean) / deviation).clip(-5, 5)
            columns += [np.nan_to_num(scaled), np.isnan(self.times)]
        return np.column_stack(columns).astype(np.float32)


def single(numbers: np.ndarray) -> np.ndarray:
    """In single precision, with nothing rounded to infinity."""
    return numbers.clip(-_FLOAT32_MAX, _FLOAT32_MAX).astype(np.float32)


def _floats(column: pl.Series) -> np.ndarray:
    return column.cast(pl.Float64).to_numpy()


def _kinds(spellings: pl.Series) -> pl.Series:
    return kind_keys(spellings.cast(pl.String).str.strip_chars().replace("", None))


def _delays(links: pl.DataFrame) -> np.ndarray:
    """Unix times are counted from their article's first, since a date can stand for a label."""
    times, rows = _floats(links["time"]), links["row"].to_numpy()
    times = np.where(np.isfinite(times), times, np.nan)
    first = np.full(rows.max(initial=0) + 1, np.nan)
    np.fmin.at(first, rows, np.where(times > 0, times, np.nan))  # a zero may stand for an unknown date
    return np.where((first[rows] >= UNIX_TIMES_FROM) & (times > 0), times - first[rows], times)
