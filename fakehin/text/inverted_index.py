"""Finding the items that share the most with a query, at a cost that does not grow with their number."""

import numpy as np
import scipy.sparse

from fakehin.text.csr import entry_rows, kept

NO_ITEM = -1
_POSTINGS_AT_ONCE = 500_000


class InvertedIndex:
    """Reads a query's rarest terms first, as they are the most informative, up to `budget` postings."""

    def __init__(self, items: scipy.sparse.csr_array, weights: np.ndarray, budget: int) -> None:
        """`items` is [items, terms], and `weights` has the value of each item's entries."""
        self._postings, self._budget = items.T.tocsr(), budget
        self._postings.data = weights.astype(np.float32)[self._postings.indices]
        self._lengths = np.diff(self._postings.indptr)
        if self._lengths.max(initial=0) > budget:
            self._postings = kept(self._postings, _places(self._postings) < budget)

    def search(self, queries: scipy.sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Two of [queries, count], in no order: the items with the highest dot products, and those products.

        `NO_ITEM` fills the places that are left over.
        """
        affordable = self._affordable(queries)
        items, scores = np.full((queries.shape[0], count), NO_ITEM), np.zeros((queries.shape[0], count))
        step = max(_POSTINGS_AT_ONCE // self._budget, 1)
        for start in range(0, queries.shape[0], step):
            part = slice(start, start + step)
            items[part], scores[part] = _highest(affordable[part] @ self._postings, count)
        return items, scores

    def _affordable(self, queries: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
        lengths, rows = self._lengths[queries.indices], entry_rows(queries)
        rarest_first = np.argsort(rows << 32 | lengths, kind="stable")
        spent = np.concatenate([[0], np.minimum(lengths, self._budget)[rarest_first].cumsum()])
        affordable = np.empty(queries.nnz, dtype=bool)
        affordable[rarest_first] = spent[1:] - spent[queries.indptr[rows]] <= self._budget
        return kept(queries, affordable)


def _highest(scores: scipy.sparse.csr_array, count: int) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.diff(scores.indptr)
    width = max(sizes.max(), count)
    padded = np.zeros((len(sizes), width), scores.dtype)
    padded[np.arange(width) < sizes[:, None]] = scores.data
    places = np.argpartition(padded, -count, axis=1)[:, -count:]
    found = places < sizes[:, None]
    items = np.full(places.shape, NO_ITEM)
    items[found] = scores.indices[(scores.indptr[:-1, None] + places)[found]]
    return items, np.take_along_axis(padded, places, axis=1)


def _places(matrix: scipy.sparse.csr_array) -> np.ndarray:
    """Each entry's place in its row."""
    return np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))
