"""GCN: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks"."""

from typing import Annotated, Any

import numpy as np
import scipy.sparse
import torch
from pydantic import Field
from torch import Tensor, nn

from fakehin.config.options import Tune
from fakehin.data.records import spans
from fakehin.graph.schema import Schema
from fakehin.graph.sparse import SparseMatrix
from fakehin.models import ops
from fakehin.models.baselines.homogeneous import FlatGraph, Receivers, TwoLayers
from fakehin.models.inductive import SendOptions, block_rows, in_blocks, in_table, recall, table_size
from fakehin.text.csr import with_values


class GCN(TwoLayers):
    """Two layers of graph convolution, blind to the types of nodes."""

    reads = ("links", "weights", "numbers", "vectors", "node_links")
    without_texts = {"send": False}  # a text's words can be solved for from so wide a projection

    class Options(SendOptions):
        width: Annotated[int, Field(ge=1, le=4096), Tune(16, 512, log=True)] = 512
        """The width of the hidden layer."""
        dropout: Annotated[float, Field(ge=0, lt=1), Tune(0.0, 0.7)] = 0.5
        """Dropout of the hidden layer."""

    def __init__(self, schema: Schema, options: Any = None) -> None:
        super().__init__(schema, options)
        if self.options.send:
            self.received = KeptProduct(table_size(schema), self.hidden_width)

    def messages(self, states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return self._read_out(_convolve(states, edges, degrees))

    def logits(self, messages: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
        return _convolve(messages, edges, degrees)

    def remember(self, states: Tensor, graph: FlatGraph, rows: Tensor) -> None:
        """Each node's Σ w x_u / √d_u over its articles u. Its own degree, which will change, is left out."""
        articles = graph.links.shape[0]
        scaled = graph.links.to_scipy().T * graph.degrees[:articles].rsqrt().numpy(force=True)
        self.received.keep((in_table(rows, len(self.node_degrees)).T @ scaled).tocsr(), states[:articles])

    def messages_apart(self, states: Tensor, graph: FlatGraph, rows: Tensor, degrees: Tensor) -> Tensor:
        links, received = graph.links, self.received[rows]
        articles, nodes = states.split(links.shape)
        own_scales, scales = degrees.rsqrt()[:, None].split([len(articles), len(links.values)])
        weights = links.values[:, None] * own_scales[links.rows] * scales
        hidden = links.weighted_product(weights[:, 0], nodes).addcmul_(own_scales.square(), articles)
        messages, neighbours = [self._read_out(hidden)], None
        if graph.node_links is not None:
            before = recall(self.node_degrees, rows, graph.degrees[len(articles) :]).rsqrt()
            received += SparseMatrix(graph.node_links, graph.device) @ (before[:, None] * nodes)
            neighbours = _SharedNeighbours(graph, rows, scales[:, 0] - before[links.long_columns])
        for article, node, scale, weight in in_blocks(
            self.hidden_width, links.rows, links.long_columns, scales, weights
        ):
            hidden = received.index_select(0, node).addcmul_(scale, nodes.index_select(0, node))
            if neighbours:
                hidden += neighbours.changes(article, node) @ nodes
            hidden.mul_(scale).addcmul_(weight, articles.index_select(0, article))
            messages.append(self._read_out(hidden))
        return torch.cat(messages)

    def _read_out(self, hidden: Tensor) -> Tensor:
        return Readout.apply(hidden, self.hidden_bias, self.classify, self.options.dropout * self.training)


def _convolve(states: Tensor, edges: Receivers, degrees: Tensor) -> Tensor:
    scales = degrees.rsqrt()
    weights = scales[edges.span].index_select(0, edges.rows) * scales.index_select(0, edges.columns)
    return edges.weighted_product(edges.values * weights, states)


class _SharedNeighbours:
    """Where two of a new article's nodes are neighbours, each hears less of the other, whose degree grew."""

    def __init__(self, graph: FlatGraph, rows: Tensor, changes: Tensor) -> None:
        """`changes` is what each link does to its node's 1 / √d."""
        assert graph.node_links is not None
        self.between = graph.node_links
        changed = with_values(graph.links.to_scipy(), changes.numpy(force=True))
        # A batch may hold a node twice, as an article's and as a neighbour, so they are matched by row.
        table = in_table(rows, int(rows.numpy(force=True).max(initial=0)) + 1)
        senders = table.T * (self.between.sum(axis=0) > 0)
        self.changed = changed @ table @ senders.tocsr()

    def changes(self, articles: Tensor, nodes: Tensor) -> SparseMatrix:
        """[links, senders], for the links with these ends."""
        of_articles = self.changed[articles.numpy(force=True)]
        return SparseMatrix(self.between[nodes.numpy(force=True)] * of_articles, nodes.device)


class KeptProduct(nn.Module):
    """A table `sparse @ dense`, stored as its two factors where they are smaller.

    They are where nodes outnumber articles, as users do.
    """

    def __init__(self, rows: int, width: int) -> None:
        super().__init__()
        self.keep(scipy.sparse.csr_array((rows, 0)), torch.zeros(0, width))

    def keep(self, sparse: scipy.sparse.csr_array, dense: Tensor) -> None:
        if dense.numel() + 2 * sparse.nnz > sparse.shape[0] * dense.shape[1]:
            dense = SparseMatrix(sparse, dense.device) @ dense
            sparse = scipy.sparse.eye_array(len(dense), format="csr")
        matrix = SparseMatrix(sparse, dense.device)
        self.offsets, self.columns, self.values, self.dense = map(
            nn.Buffer, (matrix.offsets, matrix.columns, matrix.values, dense.to(torch.float32, copy=True))
        )

    def __getitem__(self, rows: Tensor) -> Tensor:
        """Zeros for a row of -1."""
        seen, table = rows >= 0, self.dense.new_zeros(len(rows), self.dense.shape[1])
        entries, counts = spans(self.offsets.numpy(force=True), rows[seen].numpy(force=True))
        values, columns = (part.numpy(force=True)[entries] for part in (self.values, self.columns))
        taken = scipy.sparse.csr_array(
            (values, columns, np.append(0, counts.cumsum())), (len(counts), len(self.dense))
        )
        return table.index_put_((seen,), SparseMatrix(taken, rows.device) @ self.dense)


class Readout(torch.autograd.Function):
    """`dropout(relu(hidden + bias)) @ matrix.T`, which overwrites `hidden` forwards and again backwards.

    At a width of 512 the time goes on memory, so it works on blocks of rows that fit the CPU's cache.
    """

    @staticmethod
    def forward(ctx: Any, hidden: Tensor, bias: Tensor, matrix: Tensor, rate: float) -> Tensor:
        ctx.rows = block_rows(len(bias), hidden.device)
        ctx.scale = 1 / (1 - rate)
        outputs = []
        for block in hidden.split(ctx.rows):
            block.copy_(ops.dropout(block.add_(bias).relu_(), rate))
            outputs.append(ops.read(matrix, block))
        ctx.save_for_backward(hidden, matrix)
        return torch.cat(outputs, dim=1).T.float()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        hidden, matrix = ctx.saved_tensors
        bias_grad, matrix_grad = torch.zeros_like(matrix[0]), torch.zeros_like(matrix)
        for block, block_grad in zip(hidden.split(ctx.rows), grad.split(ctx.rows), strict=True):
            matrix_grad.addmm_(block_grad.T, block)
            bias_grad += block.sign_().mul_((block_grad * ctx.scale) @ matrix).sum(dim=0)
        return hidden, bias_grad, matrix_grad, None
