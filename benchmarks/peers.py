"""HGAT as a careful PyTorch Geometric user would write it, and the bare loop that trains it."""

import warnings

import numpy as np
import scipy.sparse
import torch
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv

warnings.filterwarnings("ignore", message="Sparse")


def csr(matrix):
    matrix = scipy.sparse.csr_array(matrix)
    return torch.sparse_csr_tensor(
        torch.tensor(matrix.indptr).long(),
        torch.tensor(matrix.indices).long(),
        torch.tensor(matrix.data),
        matrix.shape,
    )


class PygGraph:
    """The articles of one split with their nodes: CSR features, and an edge index for each node type."""

    def __init__(self, batch, classes):
        self.x = {kind: csr(items[0].to_scipy()) for kind, items in batch.features.items()}
        self.edges = {kind: torch.stack([edges.nodes, edges.articles]) for kind, edges in batch.edges.items()}
        self.present, self.y = batch.present.T.bool(), classes

    def to(self, device):
        self.x, self.edges = (
            {kind: t.to(device) for kind, t in each.items()} for each in (self.x, self.edges)
        )
        self.present, self.y = self.present.to(device), self.y.to(device)
        return self


class PygHGAT(nn.Module):
    """GATConv for node-level attention. Articles are projected once, and shared by all the types."""

    def __init__(self, graph, classes, width=12, hidden=8, dropout=0.4):
        super().__init__()
        self.dropout = dropout
        self.project = nn.Parameter(nn.init.xavier_uniform_(torch.empty(graph.x["article"].shape[1], width)))
        self.convs = nn.ModuleDict()
        for kind in graph.edges:
            sizes = (graph.x[kind].shape[1], width)
            conv = GATConv(
                sizes, width, negative_slope=0.1, dropout=dropout, add_self_loops=False, bias=False
            )
            conv.lin_dst = nn.Identity()
            self.convs[kind] = conv
        self.transform = nn.Linear(width, hidden, bias=False)
        self.attention = nn.Linear(2 * hidden, 1, bias=False)
        self.classify = nn.Linear(width, classes)

    def forward(self, graph):
        articles = graph.x["article"] @ self.project
        own = articles * F.dropout(articles.new_ones(len(articles), 1), self.dropout, self.training)
        gathered = [conv((graph.x[kind], articles), graph.edges[kind]) for kind, conv in self.convs.items()]
        nodes = F.elu(torch.stack([own, *gathered], dim=1))
        keys = self.transform(nodes)
        scores = self.attention(torch.cat([keys, keys[:, :1].expand_as(keys)], dim=-1)).squeeze(-1).sigmoid()
        weights = scores.masked_fill(~graph.present, -torch.inf).softmax(dim=1)
        return self.classify((weights.unsqueeze(-1) * nodes).sum(dim=1))


def bare_epochs(model, train, val):
    """Yields the validation loss after each epoch. `train` and `val` are lists of graphs."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01, weight_decay=5e-4, fused=True)
    while True:
        model.train()
        for graph in train:
            optimizer.zero_grad()
            F.cross_entropy(model(graph), graph.y).backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            loss = np.mean([F.cross_entropy(model(graph), graph.y).item() for graph in val])
        yield loss
