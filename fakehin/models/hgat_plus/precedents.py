"""Attention over training articles that say much the same, since claims are repeated and so are verdicts.

M remembered articles, N articles to score, K numbers in a message.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.graph.batch import Features, as_matrix
from fakehin.graph.hin import Matrix
from fakehin.graph.sparse import SparseMatrix

COMMONEST = 1000
"""A term in more of the remembered articles than this is skipped, which bounds the work for an article."""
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

    def remember(self, features: Matrix) -> None:
        index = unit_rows(features).T.tocsr()
        uses = np.diff(index.indptr)
        index.data[np.repeat(uses > COMMONEST, uses)] = 0
        index.eliminate_zeros()
        kept = SparseMatrix(index)
        self.values, self.articles, self.offsets = kept.values, kept.columns, kept.offsets

    def tally(self, parts: Sequence[Matrix]) -> Iterable[Tensor]:
        arrays = tuple(part.numpy(force=True) for part in (self.values, self.articles, self.offsets))
        index = scipy.sparse.csr_array(arrays, (len(self.offsets) - 1, len(self.votes)))
        votes = self.votes.numpy(force=True)

        def of_part(features: Matrix) -> Tensor:
            cosines = unit_rows(features) @ index
            cosines.data = np.square(np.square(cosines.data.clip(0)))
            return torch.as_tensor(cosines @ votes, device=self.votes.device)

        if len(parts) == 1:
            return map(of_part, parts)
        with ThreadPoolExecutor(torch.get_num_threads()) as pool:  # scipy uses one core, but frees the GIL
            return pool.map(of_part, parts)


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


def unit_rows(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    sizes = np.diff(matrix.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    lengths = np.sqrt(np.bincount(rows, matrix.data**2)).clip(1e-12).astype(np.float32)
    return scipy.sparse.csr_array((matrix.data / lengths[rows], matrix.indices, matrix.indptr), matrix.shape)
