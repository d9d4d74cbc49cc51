"""The News-HIN: articles, the nodes that they link to, and the features of both."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse
import torch

from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch, Edges, Features, Targets
from fakehin.graph.sparse import SparseMatrix

Matrix = Any
"""A row for each text: a scipy sparse matrix, a float array, or an integer array of token ids."""

PADDING = -1
ONE_BATCH_ARTICLES = 50_000
ONE_BATCH_ENTRIES = 20_000_000
MINI_BATCH_ARTICLES = 16_384


@dataclass(frozen=True, eq=False)
class Nodes:
    """The nodes of one type. `known` is each one's number in the training graph, or -1."""

    keys: pl.Series
    texts: pl.Series
    known: np.ndarray
    features: Sequence[Matrix] = ()

    def __len__(self) -> int:
        return len(self.known)


@dataclass(frozen=True, eq=False)
class NewsHIN:
    """`nodes` has every type, `ARTICLE` included. `links` is [articles, nodes] for each of the others."""

    nodes: Mapping[str, Nodes]
    links: Mapping[str, scipy.sparse.csr_array]

    def __len__(self) -> int:
        return len(self.nodes[ARTICLE])

    def batch(self, rows: np.ndarray | None = None) -> Batch:
        """The articles at `rows`, or all of them, with just their own nodes."""
        kept: dict[str, np.ndarray | None] = {ARTICLE: rows}
        edges = {}
        for node_type, links in self.links.items():
            links, kept[node_type] = (links, None) if rows is None else _without_unlinked(links[rows])
            edges[node_type] = Edges(links)
        return Batch(
            edges,
            {kind: [_tensor(_take(m, kept[kind])) for m in of.features] for kind, of in self.nodes.items()},
            {kind: torch.tensor(_take(of.known, kept[kind])) for kind, of in self.nodes.items()},
        )

    def batches(self, rows: np.ndarray | None = None, size: int | None = None) -> Iterator[Batch]:
        """The articles at `rows`, or all of them, in order."""
        size = size or self.batch_size()
        if rows is None and 0 < len(self) <= size:
            yield self.batch()
            return
        rows = np.arange(len(self)) if rows is None else rows
        for start in range(0, len(rows), size):
            yield self.batch(rows[start : start + size])

    def batch_size(self) -> int:
        """All the articles if the graph is small, else as many as keep a batch small."""
        matrices = [*self.links.values(), *self.nodes[ARTICLE].features]
        entries = sum(matrix.size for matrix in matrices)
        if len(self) <= ONE_BATCH_ARTICLES and entries <= ONE_BATCH_ENTRIES:
            return max(len(self), 1)
        batches = max(math.ceil(len(self) / MINI_BATCH_ARTICLES), math.ceil(entries / ONE_BATCH_ENTRIES))
        return math.ceil(len(self) / batches)


@dataclass(frozen=True, eq=False)
class LabelledGraph:
    """A graph with the labels of its articles."""

    graph: NewsHIN
    targets: Targets

    def __len__(self) -> int:
        return len(self.graph)


def _without_unlinked(links: scipy.sparse.csr_array) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    kept, columns = np.unique(links.indices, return_inverse=True)
    renumbered = (links.data, columns.astype(links.indices.dtype), links.indptr)
    return scipy.sparse.csr_array(renumbered, shape=(links.shape[0], len(kept))), kept


def _take(matrix: Matrix, rows: np.ndarray | None) -> Matrix:
    return matrix if rows is None else matrix[rows]


def _tensor(matrix: Matrix) -> Features:
    if scipy.sparse.issparse(matrix):
        return SparseMatrix(matrix)
    if np.issubdtype(matrix.dtype, np.integer):
        longest = (matrix != PADDING).sum(axis=-1).max(initial=1)
        return torch.tensor(matrix[..., :longest], dtype=torch.int64)
    return torch.from_numpy(matrix)
