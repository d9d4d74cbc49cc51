"""GAT: Veličković and others, "Graph Attention Networks"."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import elu

from fakehin.config.options import Tune
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models import ops
from fakehin.models.baselines.homogeneous import Receivers, TwoLayers
from fakehin.plugins import base


class AttentionOptions(base.Options):
    width: Annotated[int, Field(ge=1, le=4096), Tune(8, 64, log=True)] = 12
    """The width of one head."""
    heads: Annotated[int, Field(ge=1, le=64), Tune(1, 4)] = 1
    dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.4
    """Dropout of attention weights."""
    slope: float = Field(0.2, ge=0)
    """LeakyReLU's slope in attention."""


class GraphAttention(nn.Module):
    """Each receiver's attention-weighted sum of its senders' states, which are already projected."""

    def __init__(self, heads: int, width: int, options: AttentionOptions) -> None:
        super().__init__()
        self.of_receiver = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self.of_sender = nn.Parameter(nn.init.xavier_uniform_(torch.empty(heads, width)))
        self.options = options

    def forward(self, states: Tensor, edges: SparseMatrix, receivers: slice) -> Tensor:
        scores = (
            ops.head_scores(self.of_receiver, states)[:, receivers],
            ops.head_scores(self.of_sender, states),
        )
        weights = ops.attention_weights(*scores, edges, self.options.slope)
        return ops.aggregate(ops.dropout(weights, self.options.dropout * self.training), states, edges)


class GAT(TwoLayers):
    """Two layers of graph attention, blind to the types of nodes."""

    class Options(AttentionOptions):
        pass

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.first = GraphAttention(self.options.heads, self.options.width, self.options)
        self.second = GraphAttention(1, schema.num_classes, self.options)

    @property
    def hidden_width(self) -> int:
        return self.options.heads * self.options.width

    def messages(self, projected: list[Tensor], edges: Receivers, degrees: Tensor) -> Tensor:
        hidden = elu(self.first(torch.cat(projected), edges, edges.span) + self.hidden_bias)
        return ops.read(self.classify, hidden).T

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return self.second(messages, edges, edges.span)
