"""Small operations on scipy's CSR matrices, in which texts and links are both kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse


def entry_rows(matrix: scipy.sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def with_values(matrix: scipy.sparse.csr_array, values: np.ndarray) -> scipy.sparse.csr_array:
    """A matrix with the same stored entries, which hold `values`."""
    return scipy.sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def kept(matrix: scipy.sparse.csr_array, entries: np.ndarray) -> scipy.sparse.csr_array:
    """The matrix with only these of its stored entries."""
    places = np.flatnonzero(entries)
    offsets = places.searchsorted(matrix.indptr).astype(matrix.indptr.dtype)
    return scipy.sparse.csr_array((matrix.data[places], matrix.indices[places], offsets), matrix.shape)


def stacked(parts: Sequence[scipy.sparse.csr_array]) -> scipy.sparse.csr_array:
    return parts[0] if len(parts) == 1 else scipy.sparse.vstack(parts, format="csr")


def unit_rows(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """The matrix with each row scaled to a length of 1, but for rows of zeros."""
    sizes = np.diff(matrix.indptr)
    squares = np.add.reduceat(np.square(matrix.data), matrix.indptr[:-1][sizes > 0], dtype=np.float64)
    lengths = np.sqrt(squares).clip(1e-12).astype(np.float32).repeat(sizes[sizes > 0])
    return with_values(matrix, matrix.data / lengths)


def count_matrix(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    """How often each pair of a row and a column is given. One sort is quicker than scipy's of each row."""
    bits = shape[1].bit_length()
    kind: Any = np.int32 if shape[0] << bits < 2**31 else np.int64
    cells, counts = np.unique(rows.astype(kind) << bits | columns, return_counts=True)
    offsets = np.searchsorted(cells, np.arange(shape[0] + 1, dtype=kind) << bits).astype(np.int32)
    entries = counts.astype(np.float32), (cells & (2**bits - 1)).astype(np.int32), offsets
    return scipy.sparse.csr_array(entries, shape)
