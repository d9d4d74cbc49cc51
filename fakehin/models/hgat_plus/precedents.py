"""Attention over training articles that say much the same, since claims are repeated and so are verdicts.

M remembered articles, N articles to score, K numbers in a message.
"""

from collections.abc import Iterable, Sequence

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.graph.batch import Features, as_matrix
from fakehin.graph.hin import Matrix
from fakehin.graph.sparse import SparseMatrix
from fakehin.text.csr import entry_rows, kept, unit_rows, with_values
from fakehin.text.terms import in_threads

COMMONEST = 1000
"""A term in more of the remembered articles than this is skipped."""
BUDGET = 15_000
"""The most entries of the index that one article reads. Each term's part of this follows its weight."""
_MOST_SCALE = 3
_PART_ROWS = 512


class Precedents(nn.Module):
    """Weighs each remembered article by a high power of its cosine, beside a weight of 1 for none of them.

    What it passes on is their residuals: how their verdicts differed from what was expected.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.votes: Tensor = nn.Buffer(torch.zeros(0, width + 1))  # a residual, and whether it counts

    def remember(self, features: Matrix) -> None:
        raise NotImplementedError

    def tally(self, parts: Sequence[Matrix]) -> Iterable[Tensor]:
        """For each part's articles, the weighted sum of `votes`."""
        raise NotImplementedError

    def adopt(self, residuals: Tensor, used: Tensor) -> None:
        """`residuals` is [M, K], and `used` is [M, 1]: 0 for an article to leave out."""
        self.votes = torch.cat([residuals * used, used], dim=1)

    def forward(self, features: Features) -> Tensor:
        """[N, K]."""
        return self.recall(as_matrix(features))

    def recall(self, matrix: Matrix) -> Tensor:
        if not len(self.votes) or not matrix.shape[0]:
            return self.votes.new_zeros(matrix.shape[0], self.votes.shape[1] - 1)
        starts = range(0, matrix.shape[0], _PART_ROWS)
        parts = [matrix[start : start + _PART_ROWS] for start in starts] if len(starts) > 1 else [matrix]
        sums = torch.cat(list(self.tally(parts)))
        return sums[:, :-1] / (1 + sums[:, -1:])


class SparsePrecedents(Precedents):
    """The fourth power, from an inverted index, [terms, M], kept in CSR's three arrays."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.values: Tensor = nn.Buffer(torch.zeros(0))
        self.articles: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.int32))
        self.offsets: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.int32))
        self.budget: Tensor = nn.Buffer(torch.tensor(2**62))  # none, as in a checkpoint of format 1

    def remember(self, features: Matrix) -> None:
        rare = np.bincount(features.indices, minlength=features.shape[1]) <= COMMONEST
        stored = SparseMatrix(kept(unit_rows(features), rare[features.indices]).T.tocsr())
        self.values, self.articles, self.offsets = stored.values, stored.columns, stored.offsets
        self.budget = torch.tensor(BUDGET)

    def tally(self, parts: Sequence[Matrix]) -> Iterable[Tensor]:
        arrays = tuple(part.numpy(force=True) for part in (self.values, self.articles, self.offsets))
        index = scipy.sparse.csr_array(arrays, (len(self.offsets) - 1, len(self.votes)))
        votes, uses, budget = self.votes.numpy(force=True), np.diff(index.indptr), int(self.budget)

        def of_part(features: Matrix) -> Tensor:
            cosines = _affordable(unit_rows(features), uses, budget) @ index
            np.square(np.square(cosines.data.clip(0, 1)), out=cosines.data)
            return torch.as_tensor(cosines @ votes, device=self.votes.device)

        return in_threads(of_part, parts)


class DensePrecedents(Precedents):
    """The sixth power, with angles measured from the mean, for an encoder's vectors all lean one way."""

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.vectors: Tensor = nn.Buffer(torch.zeros(0, 0))
        self.centre: Tensor = nn.Buffer(torch.zeros(0))

    def remember(self, features: Matrix) -> None:
        self.centre = torch.as_tensor(features).sum(0) / max(len(features), 1)
        self.vectors = self._directions(features)

    def tally(self, parts: Sequence[Matrix]) -> Iterable[Tensor]:
        for features in parts:
            # The floor keeps the powers clear of subnormal numbers, which are slow.
            yield (self._directions(features) @ self.vectors.T).clamp_(min=1e-3).square_().pow_(
                3
            ) @ self.votes

    def _directions(self, features: Matrix) -> Tensor:
        return nn.functional.normalize(torch.as_tensor(features).to(self.centre) - self.centre)


def _affordable(queries: scipy.sparse.csr_array, uses: np.ndarray, budget: int) -> scipy.sparse.csr_array:
    """Each unit row without the terms that cost much and add little: whose `uses` exceed their part.

    The rest are scaled up, so that a text still has the same product with a copy of itself.
    """
    rows, costs, parts = entry_rows(queries), uses[queries.indices], np.square(queries.data)
    indexed, affordable = costs > 0, costs <= parts * budget
    before, after = (np.bincount(rows, parts * indexed * of, queries.shape[0]) for of in (1, affordable))
    scales = (before / after.clip(1e-12)).clip(max=_MOST_SCALE).astype(np.float32)
    return kept(with_values(queries, queries.data * scales[rows]), indexed & affordable)
