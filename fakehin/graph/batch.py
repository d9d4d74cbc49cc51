"""What a model is given: some articles, their nodes and their features, as tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import scipy.sparse
import torch
from torch import Tensor

from fakehin.data.records import ARTICLE
from fakehin.graph.sparse import SparseMatrix

Features = SparseMatrix | Tensor
"""A row for each node: sparse, dense, or token ids padded with -1."""


def as_matrix(features: Features) -> Any:
    """As a numpy array or a scipy matrix."""
    return features.numpy(force=True) if isinstance(features, Tensor) else features.to_scipy()


class Edges(SparseMatrix):
    """The links of one node type, as a matrix of ones: [articles, nodes]. Edges are sorted by article."""

    @property
    def articles(self) -> Tensor:
        """Each edge's article."""
        return self.rows

    @property
    def nodes(self) -> Tensor:
        """Each edge's node."""
        return self.long_columns

    @cached_property
    def degrees(self) -> Tensor:
        """How many nodes each article links to."""
        return self.offsets.diff()

    @cached_property
    def at_most_one(self) -> bool:
        """Whether no article has two of these nodes."""
        return bool((self.degrees <= 1).all())


@dataclass(frozen=True, eq=False)
class Batch:
    """Articles, and their nodes numbered from 0 within the batch.

    edges: for each node type but `ARTICLE`.
    features: for each node type, `ARTICLE` included, an item for each of its featurizers.
    known: for each node type, `ARTICLE` included, each node's number in the training graph, or -1.
    """

    edges: Mapping[str, Edges]
    features: Mapping[str, Sequence[Features]]
    known: Mapping[str, Tensor]

    def __len__(self) -> int:
        return len(self.known[ARTICLE])

    @property
    def device(self) -> torch.device:
        return self.known[ARTICLE].device

    @cached_property
    def loops(self) -> Edges:
        """Each article linked to itself."""
        return Edges(scipy.sparse.eye_array(len(self), dtype="float32", format="csr"), self.device)

    @cached_property
    def present(self) -> Tensor:
        """[1 + node types, articles]: ones, then for each type a 1 where the article has such a node."""
        linked = [edges.degrees > 0 for edges in self.edges.values()]
        return torch.stack([torch.ones(len(self), device=self.device), *linked])

    def to(self, device: torch.device) -> "Batch":
        if device == self.device:
            return self
        return Batch(
            {kind: edges.to(device) for kind, edges in self.edges.items()},
            {kind: [item.to(device) for item in items] for kind, items in self.features.items()},
            {kind: known.to(device) for kind, known in self.known.items()},
        )


class Targets(NamedTuple):
    """What travels beside a batch: each article's class, and its label's position in the dataset's."""

    classes: Tensor
    labels: Tensor

    def take(self, rows: Tensor) -> "Targets":
        return Targets(self.classes[rows], self.labels[rows])

    def to(self, device: torch.device) -> "Targets":
        return Targets(self.classes.to(device), self.labels.to(device))
