"""Counting runs of tokens. A run is known by a hash of its tokens' hashes, and few are ever spelled out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import scipy.sparse

from fakehin.text.csr import count_matrix, stacked
from fakehin.text.terms import Counts, in_threads
from fakehin.text.tokens import Tokens
from fakehin.text.vocabulary import UNKNOWN, HashTable, Vocabulary

Sizes = tuple[int, int]
"""The shortest and the longest run."""
Runs = tuple[int, np.ndarray, np.ndarray]
"""A size, where each run of that size starts, and what each is known by."""

_BASE = np.uint64(0x9E3779B97F4A7C15)


class NGramVocabulary(Vocabulary):
    """Runs of tokens, with a space between each two."""

    @cached_property
    def table(self) -> HashTable:
        words = self.terms.str.split(" ")
        sizes = words.list.len().to_numpy().astype(np.int64)
        tokens, starts = words.explode(empty_as_null=False).hash().to_numpy(), sizes.cumsum() - sizes
        hashes = tokens[starts]
        for place in range(1, sizes.max(initial=0)):
            longer = sizes > place
            hashes[longer] = hashes[longer] * _BASE + tokens[starts[longer] + place]
        return HashTable(hashes)


@dataclass(frozen=True, eq=False)
class HashedTokens:
    """The tokens of some texts, end to end. `rows` says which text each is from."""

    rows: np.ndarray
    hashes: np.ndarray
    texts: int

    @classmethod
    def of(cls, found: Tokens, texts: int) -> "HashedTokens":
        return cls(found.rows, found.tokens.hash().to_numpy(), texts)

    def runs(self, sizes: Sizes) -> Iterator[Runs]:
        """Those of each size that lie within one text, with their hashes."""
        hashes = self.hashes
        for size in range(1, sizes[1] + 1):
            if size > 1:
                hashes = hashes[:-1] * _BASE + self.hashes[size - 1 :]
            if size >= sizes[0]:
                starts = np.flatnonzero(self.rows[: len(hashes)] == self.rows[size - 1 :])
                yield size, starts, hashes.take(starts)

    def look_up(self, sizes: Sizes, table: HashTable) -> list[Runs]:
        """As `runs`, but only those in `table`, and with their numbers there."""
        found = []
        for size, starts, hashes in self.runs(sizes):
            numbers = table.numbers(hashes)
            known = np.flatnonzero(numbers != UNKNOWN)
            found.append((size, starts.take(known), numbers.take(known)))
        return found

    def count(self, found: list[Runs], width: int) -> scipy.sparse.csr_array:
        _, starts, numbers = zip(*found, strict=True)
        return count_matrix(
            self.rows.take(np.concatenate(starts)), np.concatenate(numbers), (self.texts, width)
        )


def count_commonest(
    parts: Sequence[HashedTokens], tokens: Vocabulary, sizes: Sizes, min_texts: int, most: int | None
) -> Counts:
    """The counts of runs among which are the `most` commonest of those in `min_texts` texts."""
    hashes, uses = _repeated(parts, sizes, min_texts)
    fewest_uses = (
        min_texts if most is None or len(uses) <= 2 * most else np.sort(uses)[-(most + most // 4 + 1)]
    )
    counts, vocabulary = _count(parts, tokens, sizes, HashTable(hashes[uses >= fewest_uses]))
    if most and fewest_uses > min_texts and (np.bincount(counts.indices) >= min_texts).sum() < most:
        return _count(parts, tokens, sizes, HashTable(hashes))  # many were common within a few texts only
    return counts, vocabulary


def _repeated(parts: Sequence[HashedTokens], sizes: Sizes, times: int) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the runs that are used so many times or more, and how often each is."""

    def of_size(size: int) -> tuple[np.ndarray, np.ndarray]:
        hashes = np.concatenate([hashes for part in parts for _, _, hashes in part.runs((size, size))])
        hashes, uses = np.unique(hashes, return_counts=True)
        return hashes[uses >= times], uses[uses >= times]

    hashes, uses = zip(*in_threads(of_size, range(sizes[0], sizes[1] + 1)), strict=True)
    return np.concatenate(hashes), np.concatenate(uses)


def _count(parts: Sequence[HashedTokens], tokens: Vocabulary, sizes: Sizes, table: HashTable) -> Counts:
    words = np.full((sizes[1], len(table)), UNKNOWN, np.int32)

    def count(part: HashedTokens) -> scipy.sparse.csr_array:
        found = part.look_up(sizes, table)
        for size, starts, numbers in found:  # a run is spelled where it is first met
            new = np.flatnonzero(words[0].take(numbers) == UNKNOWN)
            for place in range(size):
                words[place, numbers[new]] = tokens.table.numbers(part.hashes[starts[new] + place])
        return part.count(found, len(table))

    counts = stacked(in_threads(count, parts))
    columns = (tokens.terms.gather(pl.Series(numbers).replace(UNKNOWN, None)) for numbers in words)
    return counts, Vocabulary(pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series())
