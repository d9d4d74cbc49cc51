"""Numbering terms, as quickly for one short text as for a million."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

UNKNOWN = -1


class HashTable:
    """Distinct 64-bit hashes, numbered in the order given.

    It is built once. A polars join or cast would build its own for every call, which takes milliseconds.
    """

    def __init__(self, hashes: np.ndarray) -> None:
        order, bits = hashes.argsort(), len(hashes).bit_length() + 1
        self._hashes = np.append(hashes[order], np.uint64(2**64 - 1))  # so that every search ends
        self._numbers = np.append(order, UNKNOWN).astype(np.int32)
        self._shift = np.uint64(64 - bits)
        sizes = np.bincount((hashes >> self._shift).view(np.int64), minlength=2**bits)
        self._first_of_bucket = (sizes.cumsum() - sizes).astype(np.int32)

    def __len__(self) -> int:
        return len(self._hashes) - 1

    def numbers(self, hashes: np.ndarray) -> np.ndarray:
        """Each hash's number, or `UNKNOWN`."""
        places = self._first_of_bucket.take((hashes >> self._shift).view(np.int64)).astype(np.int64)
        found = self._hashes.take(places)
        behind = np.flatnonzero(found < hashes)
        while len(behind):
            places[behind] = further = places.take(behind) + 1
            found[behind] = there = self._hashes.take(further)
            behind = behind[there < hashes.take(behind)]
        return np.where(found == hashes, self._numbers.take(places), UNKNOWN)


class Vocabulary:
    """Distinct terms, numbered in the order given. They are looked up by hashes, which are never stored."""

    def __init__(self, terms: pl.Series | Sequence[str]) -> None:
        self.terms = pl.Series("term", terms, dtype=pl.String)

    def __len__(self) -> int:
        return len(self.terms)

    def numbers(self, terms: pl.Series) -> np.ndarray:
        """Each term's number, or `UNKNOWN`."""
        return self.table.numbers(terms.hash().to_numpy())

    @cached_property
    def table(self) -> HashTable:
        return HashTable(self.terms.hash().to_numpy())
