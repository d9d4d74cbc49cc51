"""What an article's links of one type say together: which communities they come from, and their statistics.

Which users shared a story may not carry over to the next story. What sort of users did, and how, often does.
"""

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.graph.batch import Edges
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.inductive import averaging, in_table

FEWEST_LINKS = 3
"""Articles that have fewer nodes of a type than this, on average, have no crowd of them."""
COMMUNITIES = 32
MOST_MEMBERS = 100_000
STEPS = 6


class Crowd(nn.Module):
    """Nothing here is learned from labels. The buffers stay empty where they would say nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.articles: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.int32))  # each training node's count
        self.members: Tensor = nn.Buffer(torch.zeros(0, dtype=torch.int32))  # its row in `positions`, or -1
        self.positions: Tensor = nn.Buffer(torch.zeros(0, 0))
        self.quantiles: Tensor = nn.Buffer(torch.zeros(0, 0))

    def fit(self, edges: Edges, known: Tensor) -> None:
        """From the whole training graph, whose nodes are in the order of `known`."""
        linked = edges.degrees > 0
        crowded = len(edges.nodes) > FEWEST_LINKS * linked.sum()
        if not linked.any() or not (crowded or edges.attributes is not None):
            return
        self.articles = edges.nodes.bincount(minlength=edges.shape[1]).int()
        statistics = self._statistics(edges, known, in_training=torch.ones_like(linked))[linked]
        self.quantiles = statistics.quantile(torch.linspace(0, 1, STEPS + 1), dim=0).T.contiguous()
        if crowded and (self.articles > 1).sum() > 1:
            self._place_members(edges.to_scipy())

    def communities(self, edges: Edges, known: Tensor) -> tuple[Tensor, Tensor]:
        """Each node's position, and the factor for each edge that gives an article's sum unit length."""
        rows = torch.where(known >= 0, self.members[known], -1)
        positions = SparseMatrix(in_table(rows, len(self.positions)), edges.device) @ self.positions
        return positions, 1 / (edges @ positions).norm(dim=1).clamp(min=1e-4)[edges.articles]

    def summary(self, edges: Edges, known: Tensor, in_training: Tensor) -> Tensor:
        """[articles, statistics * STEPS]: how far each statistic is up each step between its quantiles.

        A linear function of these can bend, and its prior is a random walk from step to step.
        """
        above = self._statistics(edges, known, in_training)[..., None] - self.quantiles[:, :-1]
        climbed = (above / self.quantiles.diff().clamp(min=0.01)).clamp(0, 1)
        return climbed.flatten(1) * (edges.degrees[:, None] > 0)

    def _statistics(self, edges: Edges, known: Tensor, in_training: Tensor) -> Tensor:
        """The number of links, and the mean and deviation of their values and of their nodes' activity."""
        activity = torch.where(known >= 0, self.articles[known], 0)[edges.nodes]
        others = activity - in_training[edges.articles].int()  # a new article is not in its nodes' counts
        values = [others.clamp(min=0).log1p(), *([] if edges.attributes is None else edges.attributes.T)]
        counts, ones = edges.degrees.clamp(min=1)[:, None], edges.values.new_ones(edges.shape[1], 1)
        columns = [counts.log()]
        for value in values:
            mean = edges.weighted_product(value, ones) / counts
            squares = edges.weighted_product((value - mean[edges.articles, 0]).square(), ones)
            columns += [mean, (squares / counts).sqrt()]
        return torch.cat(columns, dim=1)

    def _place_members(self, links: scipy.sparse.csr_array) -> None:
        """Nodes with the same articles lie together: the leading singular vectors of the normalized links."""
        counts = self.articles.numpy()
        kept = np.argsort(-counts, kind="stable")[: min(MOST_MEMBERS, np.count_nonzero(counts > 1))]
        scales = counts[kept].astype(np.float32) ** -0.5
        matrix = SparseMatrix(scipy.sparse.csr_array(averaging(links, 0.5)[:, kept] * scales))
        # Subspace iteration (Halko and others, 2011). torch's takes no fast sparse product.
        basis = torch.randn(len(kept), 2 * COMMUNITIES)
        for _ in range(4):
            basis = torch.linalg.qr(matrix.T @ (matrix @ basis)).Q
        _, values, directions = torch.linalg.svd(matrix @ basis, full_matrices=False)
        self.positions = (basis @ directions.T * values)[:, :COMMUNITIES] * torch.tensor(scales)[:, None]
        self.members = torch.full_like(self.articles, -1)
        self.members[kept] = torch.arange(len(kept), dtype=torch.int32)
