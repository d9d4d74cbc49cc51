"""What each node says of an article's label: a linear function of its features and of which node it is."""

import numpy as np
import torch
from torch import Tensor, nn

from fakehin.data.records import ARTICLE
from fakehin.featurizers.identity import Identity
from fakehin.graph.batch import Batch, Edges, Features, as_matrix
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.hgat_plus.ridge import Block, Ridge
from fakehin.models.inductive import averaging, in_table

POOLING = 0.5
"""An article's nodes of one type are summed, and divided by this power of their number."""


class Opinions(nn.Module):
    """An opinion is a vector of `width` numbers, and is zero for the average node of a type."""

    def __init__(self, schema: Schema, width: int) -> None:
        super().__init__()
        self.schema, self.types = schema, (ARTICLE, *schema.node_types)
        self.weight: Tensor = nn.Buffer(torch.zeros(sum(self._widths()), width))
        self.average: Tensor = nn.Buffer(torch.zeros(len(self._widths()), width))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """[nodes, width] for each type, `ARTICLE` included."""
        blocks = zip(self.weight.split(self._widths()), self.average, strict=True)
        opinions = {}
        for node_type in self.types:
            opinions[node_type] = self.weight.new_zeros(len(batch.known[node_type]), self.weight.shape[1])
            for features, (weight, average) in zip(self._features(batch, node_type), blocks, strict=False):
                opinions[node_type] += features @ weight - average
        return opinions

    def regression(self, batch: Batch) -> Ridge:
        """The problem whose weights make the pooled opinions add up to an article's target."""
        blocks = [Block(as_matrix(own), np.ones(len(batch))) for own in batch.features[ARTICLE]]
        for node_type in self.schema.node_types:
            links = averaging(batch.edges[node_type].to_scipy(), POOLING)
            blocks += [
                Block(links @ as_matrix(features), links.sum(axis=1))
                for features in self._features(batch, node_type)
            ]
        return Ridge(blocks)

    def adopt(self, regression: Ridge, weight: Tensor) -> None:
        parts = zip(regression.blocks, weight.split(regression.widths), strict=True)
        self.weight, self.average = weight, torch.stack([block.mean @ own for block, own in parts])

    def _features(self, batch: Batch, node_type: str) -> list[Features]:
        features = list(batch.features[node_type])
        if self._lacks_identity(node_type):
            identities = in_table(batch.known[node_type], self.schema.sizes[node_type])
            features.append(SparseMatrix(identities, batch.device))
        return features

    def _widths(self) -> list[int]:
        widths = []
        for node_type in self.types:
            widths += [space.dim for space in self.schema.features[node_type]]
            widths += [self.schema.sizes[node_type]] * self._lacks_identity(node_type)
        return widths

    def _lacks_identity(self, node_type: str) -> bool:
        spaces = self.schema.features[node_type]
        return node_type != ARTICLE and not any(isinstance(space, Identity) for space in spaces)


def pool(opinions: Tensor, edges: Edges) -> Tensor:
    """[articles, width], from the opinions of their nodes of one type."""
    return edges @ opinions / edges.degrees.clamp(min=1)[:, None] ** POOLING
