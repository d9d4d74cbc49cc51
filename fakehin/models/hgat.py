"""HGAT: Ren and Zhang, "Fake News Detection on News-Oriented Heterogeneous Information Networks through
Hierarchical Graph Attention". The comments give its equation numbers.

N articles, T node types counting the article's own, K heads of width F, C classes.
"""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import elu_

from fakehin.config.options import Tune
from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch, Edges
from fakehin.graph.schema import Schema
from fakehin.models import ops
from fakehin.models.base import Attention, Model
from fakehin.plugins import base


def _glorot(*shape: int) -> nn.Parameter:
    return nn.Parameter(nn.init.xavier_uniform_(torch.empty(shape)))


class NodeAttention(nn.Module):
    """Weighs an article's neighbours of one type (equations 2 and 3)."""

    def __init__(self, heads: int, width: int, slope: float) -> None:
        super().__init__()
        self.of_article, self.of_node = _glorot(heads, width), _glorot(heads, width)
        self.slope = slope

    def forward(self, articles: Tensor, nodes: Tensor, edges: Edges) -> Tensor:
        """Alpha, [K, edges], from articles [N, KF] and nodes [nodes, KF]."""
        if edges.at_most_one:  # a softmax over one neighbour is 1
            return edges.values.expand(len(self.of_node), -1)
        scores = ops.head_scores(self.of_article, articles), ops.head_scores(self.of_node, nodes)
        return ops.attention_weights(*scores, edges, self.slope)


class HGAT(Model):
    """Hierarchical graph attention: over the neighbours of each type, then over the types."""

    needs_links = True

    class Options(base.Options):
        width: Annotated[int, Field(ge=1, le=4096), Tune(8, 64, log=True)] = 12
        """F, the width of one head."""
        heads: Annotated[int, Field(ge=1, le=64), Tune(1, 4)] = 1
        schema_width: int = Field(8, ge=1, le=4096)
        """The width of schema attention, for each head."""
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.4
        """Dropout of node-level attention weights."""
        slope: float = Field(0.1, ge=0)
        """LeakyReLU's slope in node-level attention."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        heads, width, slope = self.options.heads, self.options.width, self.options.slope
        self.project_articles = schema.projection(ARTICLE, heads * width)
        self.project_nodes = nn.ModuleList(schema.projection(t, heads * width) for t in schema.node_types)
        self.node_attention = nn.ModuleList(NodeAttention(heads, width, slope) for _ in schema.node_types)
        self.schema_transform = _glorot(heads * self.options.schema_width, heads * width)
        self.schema_attention = _glorot(2, heads * self.options.schema_width)
        self.classify = nn.Linear(heads * width, schema.num_classes)

    def forward(self, batch: Batch) -> Tensor:
        type_weights, logits = self._fuse(batch, self.schema_nodes(batch)[0])
        return ((type_weights * logits).sum(0) + self.classify.bias[:, None]).T  # equation 8

    def attention(self, batch: Batch) -> Attention:
        schema_nodes, weights = self.schema_nodes(batch)
        neighbours = {node_type: alpha.mean(0) for node_type, alpha in weights.items()}
        return Attention(self._fuse(batch, schema_nodes)[0].squeeze(1), neighbours)

    def schema_nodes(self, batch: Batch) -> tuple[list[Tensor], dict[str, Tensor]]:
        """T times [N, KF] (equations 1 to 5), and each type's alpha.

        The first schema node is the article's own, whose one neighbour is itself.
        """
        articles = self.project_articles(batch.features[ARTICLE])
        found = [self._gather(batch.loops.values.expand(self.options.heads, -1), articles, batch.loops)]
        weights = {}
        layers = zip(self.schema.node_types, self.project_nodes, self.node_attention, strict=True)
        for node_type, project, attend in layers:
            nodes, edges = project(batch.features[node_type]), batch.edges[node_type]
            weights[node_type] = attend(articles, nodes, edges)
            found.append(self._gather(weights[node_type], nodes, edges))
        return found, weights

    def type_weights(self, batch: Batch, scores: Tensor) -> Tensor:
        """Beta, [T, 1, N]: a softmax over the types that each article has (equations 6 and 7)."""
        weights = scores.sigmoid().exp() * batch.present[:, None]  # a sigmoid cannot overflow
        return weights / weights.sum(0)

    def _gather(self, weights: Tensor, nodes: Tensor, edges: Edges) -> Tensor:
        dropout = self.options.dropout if self.training else 0.0
        return elu_(ops.aggregate(ops.dropout(weights, dropout), nodes, edges))

    def _fuse(self, batch: Batch, schema_nodes: list[Tensor]) -> tuple[Tensor, Tensor]:
        """Beta, and the logits that each schema node alone would give, [T, C, N].

        Schema attention and the classifier are both linear in a schema node, so one product serves both.
        """
        readout = torch.cat([self.schema_attention @ self.schema_transform, self.classify.weight])
        read = torch.stack([ops.read(readout, nodes) for nodes in schema_nodes])
        as_neighbour, as_article, logits = read.split([1, 1, self.schema.num_classes], dim=1)
        return self.type_weights(batch, as_neighbour + as_article[:1]), logits
