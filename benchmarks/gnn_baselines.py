"""Time an epoch of GCN, GAT and HAN, through the real training path, beside PyG's layers in a bare loop.

PyG gets CSR features, edges and normalization prepared beforehand, a second layer that computes only the
rows that are scored, and the same number of meta-path neighbours.

python benchmarks/gnn_baselines.py [MODEL]...
"""

import statistics
import sys
from types import SimpleNamespace

import numpy as np
import scipy.sparse
import torch
from epoch import our_epoch, peer_epoch
from peers import bare_epochs, csr
from torch import nn
from torch.nn import functional as F
from torch_geometric.nn import GATConv, GCNConv, HANConv

from fakehin.config import Config
from fakehin.data.loading import load_data
from fakehin.models.inductive import in_table
from fakehin.training.experiment import Experiment, FoldCache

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


def compare(name):
    epochs, (peer, prepare) = EPOCHS[name], PEERS[name]
    config = Config.layered(
        {"data": "politifact", "model": name, "train": {"max_epochs": epochs, "patience": epochs}}
    )
    experiment, folds = Experiment.plan(config, load_data(config.data)), FoldCache()
    fold = folds.get(experiment.jobs()[0], experiment.data.records, experiment.task)
    train, val = prepare(fold.train, fold.train), prepare(fold.train, fold.val)
    ratios = []
    for _ in range(ROUNDS):  # in turns, so that a busy moment slows both
        ours, our_loss = our_epoch(experiment, folds, WARM_UP)
        loop = bare_epochs(peer(train, len(experiment.task.classes)), [train], [val])
        theirs, their_loss = peer_epoch(loop, epochs, WARM_UP)
        ratios.append(theirs / ours)
        print(
            f"{name}   fakehin {ours * 1e3:6.1f} ms   PyG {theirs * 1e3:6.1f} ms   {ratios[-1]:.2f}x   "
            f"(validation loss {our_loss:.3f} and {their_loss:.3f})"
        )
    print(f"{name}   median: {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    for name in sys.argv[1:] or PEERS:
        compare(name)
