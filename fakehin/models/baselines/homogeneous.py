"""What GCN and GAT share: two layers on the News-HIN with its node types ignored.

Articles are numbered first, then the other nodes type after type. Each type's features have their own rows
of the first layer's matrix, as if they stood in separate columns of one feature matrix.
"""

from typing import Any

import numpy as np
import scipy.sparse
import torch
from torch import Tensor, nn

from fakehin.data.records import ARTICLE
from fakehin.graph.batch import Batch
from fakehin.graph.hin import LabelledGraph
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models.base import Model
from fakehin.models.inductive import all_links, once, recall, table_rows, table_size, whole


class Receivers(SparseMatrix):
    """Some consecutive rows of an adjacency matrix with self-loops: [receivers, senders]."""

    def __init__(self, adjacency: scipy.sparse.csr_array, span: slice, device: torch.device) -> None:
        super().__init__(adjacency[span], device)
        self.span = span


class FlatGraph:
    """A batch as one graph. `degrees` counts what each node receives, its self-loop included."""

    def __init__(self, batch: Batch, articles_send: bool) -> None:
        links, articles = all_links(batch), len(batch)
        back = links.T if articles_send else scipy.sparse.csr_array(links.shape[::-1], dtype=np.float32)
        loops = scipy.sparse.eye_array(sum(links.shape), dtype=np.float32, format="csr")
        adjacency = scipy.sparse.block_array([[None, links], [back, None]], format="csr") + loops
        self.to_all = Receivers(adjacency, slice(None), batch.device)
        self.to_articles = Receivers(adjacency, slice(articles), batch.device)
        self.to_nodes = Receivers(adjacency, slice(articles, None), batch.device)
        self.degrees = self.to_all.offsets.diff().float()


flatten = once(FlatGraph)


class TwoLayers(Model):
    """`messages` is the first layer with the second's matrix, and `logits` the rest of the second."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        types = (ARTICLE, *schema.node_types)
        self.project = nn.ModuleList(schema.projection(kind, self.hidden_width) for kind in types)
        self.hidden_bias = nn.Parameter(torch.zeros(self.hidden_width))
        self.classify = nn.Parameter(
            nn.init.xavier_uniform_(torch.empty(schema.num_classes, self.hidden_width))
        )
        self.bias = nn.Parameter(torch.zeros(schema.num_classes))
        self.node_messages: Tensor = nn.Buffer(torch.zeros(table_size(schema), schema.num_classes))
        self.node_degrees: Tensor = nn.Buffer(torch.ones(table_size(schema)))

    @property
    def hidden_width(self) -> int:
        return self.options.width

    def messages(self, projected: list[Tensor], edges: Receivers, degrees: Tensor) -> Tensor:
        """[receivers, classes], from each type's [nodes, width]."""
        raise NotImplementedError

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        """[receivers, classes] before the bias, from [senders, classes]."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        graph = flatten(batch, self.training)
        degrees = self._frozen(batch, self.node_degrees, graph.degrees)
        messages = self.messages(self._projected(batch), graph.to_all, degrees)
        messages = self._frozen(batch, self.node_messages, messages)
        return self.logits(messages, graph.to_articles, degrees) + self.bias

    @torch.no_grad()
    def freeze(self, train: LabelledGraph) -> None:
        batch = whole(train.graph, self.bias.device)
        graph, rows = flatten(batch, True), table_rows(batch, self.schema)
        self.node_degrees[rows] = graph.degrees[len(batch) :]
        self.node_messages[rows] = self.messages(self._projected(batch), graph.to_nodes, graph.degrees)

    def _projected(self, batch: Batch) -> list[Tensor]:
        types = zip((ARTICLE, *self.schema.node_types), self.project, strict=True)
        return [project(batch.features[kind]) for kind, project in types]

    def _frozen(self, batch: Batch, table: Tensor, values: Tensor) -> Tensor:
        """In eval mode, a node that training saw is as the training graph left it."""
        if self.training:
            return values
        of_nodes = recall(table, table_rows(batch, self.schema), values[len(batch) :])
        return torch.cat([values[: len(batch)], of_nodes])
