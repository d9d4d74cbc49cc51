"""Numbering terms, as quickly for one short text as for a million."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

UNKNOWN = -1


class Vocabulary:
    """Distinct terms, numbered in the order given.

    They are looked up by 64-bit hashes, in a table that is built once. A polars join or cast would build
    its own for every call, which takes milliseconds. The hashes are never stored.
    """

    def __init__(self, terms: pl.Series | Sequence[str]) -> None:
        self.terms = pl.Series("term", terms, dtype=pl.String)

    def __len__(self) -> int:
        return len(self.terms)

    def numbers(self, terms: pl.Series) -> np.ndarray:
        """Each term's number, or `UNKNOWN`."""
        known, numbers, first_of_bucket, shift = self._table
        hashes = terms.hash().to_numpy()
        places = first_of_bucket[(hashes >> shift).view(np.int64)]
        behind = np.flatnonzero(known[places] < hashes)
        while len(behind):
            places[behind] += 1
            behind = behind[known[places[behind]] < hashes[behind]]
        return np.where(known[places] == hashes, numbers[places], UNKNOWN)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.uint64]:
        """The hashes in order with their terms' numbers, and where each bucket of leading bits begins."""
        hashes = np.append(self.terms.hash().to_numpy(), np.uint64(2**64 - 1))  # so that every search ends
        order = hashes.argsort()
        numbers = np.where(order < len(self), order, UNKNOWN).astype(np.int32)
        bits = len(hashes).bit_length() + 1
        shift = np.uint64(64 - bits)
        sizes = np.bincount((hashes >> shift).view(np.int64), minlength=2**bits)
        return hashes[order], numbers, (sizes.cumsum() - sizes).astype(np.int32), shift
