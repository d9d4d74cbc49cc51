"""What GCN and GAT share: two layers on the News-HIN with its node types ignored.

Articles are numbered first, then the other nodes type after type. Each type's features have their own rows
of the first layer's matrix, as if they stood in separate columns of one feature matrix.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch, Edges
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.base import Model
from fakehin.models.inductive import (
    all_links,
    node_links,
    once,
    recall,
    table_rows,
    table_size,
    weighted,
    whole,
)


class Receivers(SparseMatrix):
    """Some consecutive rows of an adjacency matrix with self-loops: [receivers, senders]."""

    def __init__(self, adjacency: scipy.sparse.csr_array, span: slice, device: torch.device) -> None:
        super().__init__(adjacency[span], device)
        self.span = span


class FlatGraph:
    """Articles and nodes as one graph. `degrees` sums what each receives, its self-loop included."""

    def __init__(
        self,
        links: scipy.sparse.csr_array,
        node_links: scipy.sparse.csr_array | None,
        articles_send: bool,
        device: torch.device,
    ) -> None:
        back = links.T if articles_send else scipy.sparse.csr_array(links.shape[::-1], dtype=np.float32)
        loops = scipy.sparse.eye_array(sum(links.shape), dtype=np.float32, format="csr")
        self._adjacency = scipy.sparse.block_array([[None, links], [back, node_links]], format="csr") + loops
        self.links, self.node_links, self.device = SparseMatrix(links, device), node_links, device
        self.degrees = torch.as_tensor(self._adjacency.sum(axis=1), device=device)

    @cached_property
    def to_all(self) -> Receivers:
        return Receivers(self._adjacency, slice(None), self.device)

    @cached_property
    def to_articles(self) -> Receivers:
        return Receivers(self._adjacency, slice(self.links.shape[0]), self.device)

    @cached_property
    def to_nodes(self) -> Receivers:
        return Receivers(self._adjacency, slice(self.links.shape[0], None), self.device)

    @cached_property
    def apart(self) -> "FlatGraph":
        """The same articles with no node in common: each link leads to its own copy of its node."""
        links = self.links.to_scipy()
        copies = (links.data, np.arange(links.nnz, dtype=np.int32), links.indptr)
        return FlatGraph(
            scipy.sparse.csr_array(copies, (links.shape[0], links.nnz)), None, False, self.device
        )


@once
def flatten(batch: Batch, articles_send: bool, weights: bool) -> FlatGraph:
    read = weighted if weights else Edges.to_scipy
    between = node_links(batch, read) if batch.node_edges else None
    return FlatGraph(all_links(batch, read), between, articles_send, batch.device)


class TwoLayers(Model):
    """`messages` is the first layer with the second's matrix, and `logits` the rest of the second."""

    needs_links = True

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        types = (ARTICLE, *schema.node_types)
        self.project = nn.ModuleList(schema.projection(kind, self.hidden_width) for kind in types)
        self.hidden_bias = nn.Parameter(torch.zeros(self.hidden_width))
        self.classify = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(schema.num_classes, self.hidden_width))
        )
        self.bias = nn.Parameter(torch.zeros(schema.num_classes))
        self.node_degrees: Tensor = nn.Buffer(torch.ones(table_size(schema)))
        if not self.options.send:
            self.node_messages: Tensor = nn.Buffer(torch.zeros(table_size(schema), schema.num_classes))

    @property
    def hidden_width(self) -> int:
        return self.options.width

    def messages(self, states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        """[receivers, classes], from the projected [senders, width]."""
        raise NotImplementedError

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        """[receivers, classes] before the bias, from [senders, classes]."""
        raise NotImplementedError

    def remember(self, states: Tensor, graph: FlatGraph, rows: Tensor) -> None:
        """Keep what the training graph's nodes, at `rows` of the table, receive in the first layer."""
        raise NotImplementedError

    def messages_apart(self, states: Tensor, graph: FlatGraph, rows: Tensor, degrees: Tensor) -> Tensor:
        """The `messages` of `graph.apart`, where a copy has its node's training neighbours too."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        graph, states = flatten(batch, self.training, "weights" in self.reads), self._projected(batch)
        if self.training:
            messages = self.messages(states, graph.to_all, graph.degrees)
            return self.logits(messages, graph.to_articles, graph.degrees) + self.bias
        articles, rows = len(batch), table_rows(batch, self.schema)
        of_nodes = recall(self.node_degrees, rows, graph.degrees[articles:])
        if self.options.send:
            of_copies = of_nodes[graph.links.long_columns] + graph.links.values
            degrees = torch.cat([graph.degrees[:articles], of_copies])
            messages, graph = self.messages_apart(states, graph, rows, degrees), graph.apart
        else:
            degrees = torch.cat([graph.degrees[:articles], of_nodes])
            messages = self.messages(states, graph.to_all, degrees)
            messages = torch.cat([messages[:articles], recall(self.node_messages, rows, messages[articles:])])
        return self.logits(messages, graph.to_articles, degrees) + self.bias

    @torch.no_grad()
    def freeze(self, train: LabelledGraph) -> None:
        batch = whole(train.graph, self.bias.device)
        graph = flatten(batch, True, "weights" in self.reads)
        rows, states = table_rows(batch, self.schema), self._projected(batch)
        self.node_degrees[rows] = graph.degrees[len(batch) :]
        if self.options.send:
            self.remember(states, graph, rows)
        else:
            self.node_messages[rows] = self.messages(states, graph.to_nodes, graph.degrees)

    def _projected(self, batch: Batch) -> Tensor:
        types = zip((ARTICLE, *self.schema.node_types), self.project, strict=True)
        return torch.cat([project(batch.features[kind]) for kind, project in types])
