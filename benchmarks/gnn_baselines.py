"""Time an epoch of GCN, GAT and HAN, through the real training path, beside PyG's layers in a bare loop.

PyG gets CSR features, edges and normalization prepared beforehand, a second layer that computes only the
rows that are scored, and the same number of meta-path neighbours. Its validation articles only receive
messages, which is less work than fakehin's scoring of each as if it alone had been added to the graph.

python benchmarks/gnn_baselines.py [MODEL]...
"""

import sys
from types import SimpleNamespace

import numpy as np
import scipy.sparse
import torch
from epoch import race
from peers import csr
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, HANConv

from fakehin.models.inductive import in_table

ROUNDS, WARM_UP = 3, 3
EPOCHS = {"gcn": 12, "gat": 40, "han": 40}


def edge_index(adjacency):
    receivers, senders = adjacency.tocoo().coords
    return torch.tensor(np.stack([senders, receivers])).long()


def loops(size):
    return scipy.sparse.eye_array(size, dtype=np.float32)


def joined(train, scored):
    """The features and links of the scored articles, then of the training articles if those are others.

    An unseen node is left out, which spares PyG a little work. `sends` is 1 for training articles.
    """
    parts = [train.graph] if scored is train else [scored.graph, train.graph]
    x = scipy.sparse.vstack([part.nodes["article"].features[0] for part in parts])
    links = {
        kind: scipy.sparse.vstack(
            [
                part.links[kind] @ in_table(torch.tensor(part.nodes[kind].known), own.shape[1])
                for part in parts
            ]
        )
        for kind, own in train.graph.links.items()
    }
    sends = np.arange(x.shape[0]) >= x.shape[0] - len(train)
    return x, links, scipy.sparse.diags_array(sends.astype(np.float32))


def homogeneous(train, scored):
    x, links, sends = joined(train, scored)
    x = scipy.sparse.block_diag([x, *(train.graph.nodes[kind].features[0] for kind in links)])
    links = scipy.sparse.hstack(list(links.values()))
    adjacency = scipy.sparse.block_array([[None, links], [(sends @ links).T, None]], format="csr")
    adjacency = adjacency + loops(x.shape[0])
    scales = scipy.sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
    normalized, rows = (scales @ adjacency @ scales).sorted_indices(), slice(len(scored))
    return SimpleNamespace(
        x=csr(x),
        y=scored.targets.classes,
        normalized=[csr(normalized), csr(normalized[rows])],
        edges=[edge_index(adjacency), edge_index(adjacency[rows])],
    )


def meta_paths(train, scored, most=4):
    x, links, sends = joined(train, scored)
    rng, edges = np.random.default_rng(0), {}
    for kind, own in links.items():
        members = (sends @ own).T.tocsr()
        for start, end in zip(members.indptr, members.indptr[1:], strict=False):
            members.data[start + rng.permutation(end - start)[most:]] = 0
        edges["article", kind, "article"] = edge_index(own @ members + loops(x.shape[0]))
    return SimpleNamespace(x=csr(x), y=scored.targets.classes, edges=edges)


class PygGCN(nn.Module):
    def __init__(self, graph, classes, width=512):
        super().__init__()
        self.first = GCNConv(graph.x.shape[1], width, normalize=False)
        self.second = GCNConv(width, classes, normalize=False)

    def forward(self, graph):
        hidden = self.first(graph.x, graph.normalized[0]).relu_()
        return self.second(F.dropout(hidden, 0.5, self.training), graph.normalized[1])


class PygGAT(nn.Module):
    def __init__(self, graph, classes, width=12):
        super().__init__()
        self.first = GATConv(graph.x.shape[1], width, dropout=0.4, add_self_loops=False)
        self.second = GATConv(width, classes, dropout=0.4, add_self_loops=False)

    def forward(self, graph):
        hidden = F.elu(self.first(graph.x, graph.edges[0]))
        return self.second((hidden, hidden[: len(graph.y)]), graph.edges[1])


class PygHAN(nn.Module):
    def __init__(self, graph, classes, width=12, hidden=8):
        super().__init__()
        self.conv = HANConv(graph.x.shape[1], width, (["article"], list(graph.edges)), dropout=0.4)
        self.conv.k_lin = nn.Linear(width, hidden)
        self.conv.q = nn.Parameter(nn.init.xavier_uniform_(torch.empty(1, hidden)))
        self.classify = nn.Linear(width, classes)

    def forward(self, graph):
        return self.classify(self.conv({"article": graph.x}, graph.edges)["article"][: len(graph.y)])


PEERS = {"gcn": (PygGCN, homogeneous), "gat": (PygGAT, homogeneous), "han": (PygHAN, meta_paths)}


if __name__ == "__main__":
    for name in sys.argv[1:] or PEERS:
        race(name, "politifact", *PEERS[name], EPOCHS[name], WARM_UP, ROUNDS)
