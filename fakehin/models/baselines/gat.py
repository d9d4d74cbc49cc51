"""GAT: Veličković and others, "Graph Attention Networks"."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu

from fakehin.config.options import Tune
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models import ops
from fakehin.models.baselines.homogeneous import FlatGraph, Receivers, TwoLayers
from fakehin.models.inductive import SendOptions, in_blocks, recall, table_size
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
        weights = ops.edge_softmax(self.scores(states, edges, receivers), edges)
        return ops.aggregate(ops.dropout(weights, self.options.dropout * self.training), states, edges)

    def scores(self, states: Tensor, edges: SparseMatrix, receivers: slice) -> Tensor:
        """[heads, edges], before the softmax."""
        heads = len(self.of_sender)
        to = ops.head_scores(self.of_receiver, states)[:, receivers].gather(1, edges.rows.expand(heads, -1))
        of = ops.head_scores(self.of_sender, states).gather(1, edges.long_columns.expand(heads, -1))
        return leaky_relu(to + of, self.options.slope)


class GAT(TwoLayers):
    """Two layers of graph attention, blind to the types of nodes."""

    reads = ("links", "numbers", "vectors", "node_links")

    class Options(AttentionOptions, SendOptions):
        pass

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        self.first = GraphAttention(self.options.heads, self.options.width, self.options)
        self.second = GraphAttention(1, schema.num_classes, self.options)
        if self.options.send:
            self.received: Tensor = nn.Buffer(torch.zeros(table_size(schema), self.hidden_width))
            self.log_totals: Tensor = nn.Buffer(torch.zeros(table_size(schema), self.options.heads))

    @property
    def hidden_width(self) -> int:
        return self.options.heads * self.options.width

    def messages(self, states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return self._read_out(self.first(states, edges, edges.span))

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return self.second(messages, edges, edges.span)

    def remember(self, states: Tensor, graph: FlatGraph, rows: Tensor) -> None:
        self.received[rows], self.log_totals[rows] = self._attend(states, graph.to_nodes)

    def messages_apart(self, states: Tensor, graph: FlatGraph, rows: Tensor, degrees: Tensor) -> Tensor:
        """One more score e in a softmax whose denominator was Z takes the share sigmoid(e - log Z)."""
        received, log_totals = self._attend(states, graph.to_nodes)
        # A node with no training article has all its neighbours here, and may be described by its row.
        here = graph.degrees[graph.links.shape[0] :]
        rows = rows.where(recall(self.node_degrees, rows, here) > here, -1)
        received, log_totals = (
            recall(self.received, rows, received),
            recall(self.log_totals, rows, log_totals),
        )
        links, heads = graph.links, (self.options.heads, self.options.width)
        articles, nodes = states.split(links.shape)
        to, of = (
            ops.head_scores(self.first.of_receiver, nodes).T,
            ops.head_scores(self.first.of_sender, articles).T,
        )
        messages = [self.messages(states, graph.to_articles, degrees)]
        for article, node in in_blocks(self.hidden_width, links.rows, links.long_columns):
            shares = (leaky_relu(to[node] + of[article], self.options.slope) - log_totals[node]).sigmoid()
            before, added = received[node].unflatten(1, heads), articles[article].unflatten(1, heads)
            messages.append(self._read_out((before + shares[..., None] * (added - before)).flatten(1)))
        return torch.cat(messages)

    def _attend(self, states: Tensor, edges: Receivers) -> tuple[Tensor, Tensor]:
        """The first layer's sums, and log Z of each softmax, which is its mean score plus its entropy."""
        scores = self.first.scores(states, edges, edges.span)
        weights = ops.edge_softmax(scores, edges)
        terms = weights * scores + torch.special.entr(weights)
        log_totals = terms.new_zeros(len(terms), edges.shape[0]).index_add_(1, edges.rows, terms)
        return ops.aggregate(weights, states, edges), log_totals.T

    def _read_out(self, sums: Tensor) -> Tensor:
        return ops.read(self.classify, elu(sums + self.hidden_bias)).T
