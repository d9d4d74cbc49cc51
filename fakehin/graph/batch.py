"""What a model is given: some articles, their nodes and their features, as tensors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import scipy.sparse
import torch
from torch import Tensor

from fakehin.data.records import ARTICLE, Relation
from fakehin.graph.link_values import LinkSpace, LinkValues, single
from fakehin.graph.sparse import SparseMatrix

Features = SparseMatrix | Tensor
"""A row for each node: sparse, dense, or token ids padded with -1."""
_NO_VALUES = LinkValues(LinkSpace(), None, None, None)


def as_matrix(features: Features) -> Any:
    """As a numpy array or a scipy matrix."""
    return features.numpy(force=True) if isinstance(features, Tensor) else features.to_scipy()


class Edges(SparseMatrix):
    """The links of one node type, as a matrix of ones: [articles, nodes]. Edges are sorted by article.

    Links that join the same pair are one edge. Between nodes the matrix is [targets, sources].
    """

    def __init__(
        self,
        matrix: scipy.sparse.csr_array,
        device: torch.device | str = "cpu",
        link_values: LinkValues | None = None,
    ) -> None:
        super().__init__(matrix, device)
        self.link_values = link_values or _NO_VALUES

    def to(self, device: torch.device | str) -> Self:
        return type(self)(self._source, device, self.link_values)

    @cached_property
    def weights(self) -> Tensor | None:
        """[edges]: the sum of their links' weights, as given. A missing one counts as the typical weight."""
        weights = self.link_values.weights
        return None if weights is None else self._tensor(single(weights))

    @cached_property
    def strengths(self) -> Tensor:
        """[edges]: log2(1 + |weight| / typical weight), from 0 to 20. Without weights, ones."""
        strengths = self.link_values.strengths
        return self.values if strengths is None else self._tensor(strengths)

    @cached_property
    def kinds(self) -> Tensor | None:
        """[edges, kinds]: how many of their links are of each kind that training saw."""
        kinds = self.link_values.kinds
        return None if kinds is None else self._tensor(kinds.toarray())

    @cached_property
    def times(self) -> Tensor | None:
        """[edges]: the seconds until the first of their links, or NaN if that is not known."""
        times = self.link_values.times
        return None if times is None else self._tensor(times)

    @cached_property
    def attributes(self) -> Tensor | None:
        """[edges, dim], finite and scaled: signed strength, kinds, time, and whether the time is missing."""
        return self._tensor(self.link_values.attributes) if self.link_values.space.dim else None

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)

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
    node_edges: for each relation and its reverse, the links from neighbours into the articles' own nodes.
    """

    edges: Mapping[str, Edges]
    features: Mapping[str, Sequence[Features]]
    known: Mapping[str, Tensor]
    node_edges: Mapping[Relation, Edges] = field(default_factory=dict)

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
            {relation: edges.to(device) for relation, edges in self.node_edges.items()},
        )


class Targets(NamedTuple):
    """What travels beside a batch: each article's class, and its label's position in the dataset's."""

    classes: Tensor
    labels: Tensor

    def take(self, rows: Tensor) -> "Targets":
        return Targets(self.classes[rows], self.labels[rows])

    def to(self, device: torch.device) -> "Targets":
        return Targets(self.classes.to(device), self.labels.to(device))
